import pytest

from tests.engine.hall import HallModel


@pytest.fixture(scope="session")
def hall():
    return HallModel()
