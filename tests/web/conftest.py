import shutil

import pytest

from tests.web.visitor import CHROMIUM_OPTIONS, Visitor


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api", reason="Playwright is not installed")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("there is no `chromium` on PATH")
    with playwright.sync_playwright() as running:
        yield running.chromium.launch(executable_path=chromium, args=CHROMIUM_OPTIONS)


@pytest.fixture
def visit(browser, tmp_path):
    """Open a link. The test fails on any console error, or any request to another host."""
    visitors = []

    def visit(link, **options):
        visitors.append(Visitor(browser, tmp_path, link, **options))
        return visitors[-1]

    yield visit
    for visitor in visitors:
        visitor.page.context.close()
    assert [fault for visitor in visitors for fault in visitor.faults] == []
