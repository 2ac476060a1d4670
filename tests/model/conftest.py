import pytest

import radiofix
from tests.sites import BETWEEN, GRID, reads_at


@pytest.fixture(scope="session")
def survey():
    return reads_at(GRID)


@pytest.fixture(scope="session")
def tested():
    return reads_at(BETWEEN, seed=1, name="t")


@pytest.fixture(scope="session")
def model(survey):
    return radiofix.fit(survey)
