import gc

import pytest

from tests.driver import App, chromium, launched, required, served


def pytest_collection_modifyitems(items):
    for item in items:
        if {"browser", "firefox"} & set(item.fixturenames):
            item.add_marker(pytest.mark.browser)
    gc.freeze()  # or every full collection walks all the imported libraries


@pytest.fixture(scope="module")
def browser():
    """One for each module: Playwright holds this thread's event loop while it runs."""
    required(chromium(), "Chromium was not found on PATH or in PSDVIZ_CHROMIUM.")
    with launched() as instance:
        yield instance


@pytest.fixture(scope="session")
def server():
    with served() as process:
        yield process.url


@pytest.fixture
def visit(browser):
    """Opens tabs, and fails the test if one logs an error or asks another host for anything."""
    tabs = []

    def new_tab(url, **options):
        tabs.append(App(browser, url, **options))
        tabs[-1].block_outside_requests()
        return tabs[-1]

    yield new_tab
    problems = [problem for tab in tabs for problem in tab.problems]
    for tab in tabs:
        tab.context.close()
    assert problems == []


@pytest.fixture
def app(visit, server):
    """A tab on the app. Call `app.open(query)` first."""
    return visit(server)
