"""Writing a file so that a crash or an error leaves the old one whole."""

import os
import shutil
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from radiofix.core.errors import InputError


def check_output(path: str | os.PathLike[str], inputs: Iterable[Path] = ()) -> Path:
    """Return the file that writing to `path` would replace, or refuse before any long work."""
    target = Path(path).resolve()
    if Path(path).exists() and not target.is_file():
        raise InputError(f"{path} is not a regular file. Give the name of a file to write.")
    if not target.parent.is_dir():
        raise InputError(f"{path}: the folder {Path(path).parent} does not exist. Create it first.")
    if any(target == source.resolve() for source in inputs):
        raise InputError(f"{path} is also an input, and would be lost. Give the output another name.")
    return target


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Yield a binary file that takes the place of `path` once the block ends without an error."""
    target = check_output(path)
    draft = target.with_name(f".{target.name[:80]}.{uuid.uuid4().hex[:8]}.tmp")
    try:
        with draft.open("xb") as file:
            if target.exists():
                shutil.copymode(target, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
    if os.name == "posix":  # the rename is durable only once its folder is synced
        folder = os.open(target.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)
