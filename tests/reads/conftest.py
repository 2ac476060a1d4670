import logging

import pytest


@pytest.fixture
def write(tmp_path):
    """Write a small file, with `|` for a line break, and return its path."""

    def write(text, name="reads.csv"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else text.replace("|", "\n").encode())
        return path

    return write


@pytest.fixture
def notes(caplog):
    caplog.set_level(logging.INFO, "radiofix")
    return caplog
