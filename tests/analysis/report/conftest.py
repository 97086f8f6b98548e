"""A real browser that has no network."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]
PROGRAMS = {
    "chromium": ("chromium", "chromium-browser", "google-chrome"),
    "firefox": ("firefox", "firefox-esr"),
}
expect.set_options(timeout=60_000)


@pytest.fixture(
    scope="module", params=["chromium", pytest.param("firefox", marks=pytest.mark.slow)]
)
def browser(request):
    names = PROGRAMS[request.param]
    if not (found := next(filter(None, map(shutil.which, names)), None)):
        pytest.skip(f"needs a browser on the PATH: one of {', '.join(names)}")
    # This channel drives a stock Firefox, by WebDriver BiDi. Firefox ESR 153 needs the pinned
    # Playwright: 1.66 sends it a command that it lacks.
    how = {"args": QUIET} if request.param == "chromium" else {"channel": "moz-firefox"}
    with sync_playwright() as playwright:
        yield getattr(playwright, request.param).launch(executable_path=found, **how)


@pytest.fixture
def show(browser):
    """Opens a page. A script error, a dialog or a request for anything else fails the test."""
    context, trouble = browser.new_context(offline=True), []
    context.set_default_timeout(120_000)

    def show(path, width=1200):
        page = context.new_page()
        page.set_viewport_size({"width": width, "height": 900})
        page.on(
            "request", lambda x: x.url.startswith((path.as_uri(), "blob:")) or trouble.append(x.url)
        )
        page.on("pageerror", lambda error: trouble.append(error))
        page.on("dialog", lambda dialog: (trouble.append(dialog.message), dialog.dismiss()))
        page.goto(path.as_uri())
        page.wait_for_selector("body[data-ready]")
        return page

    yield show
    context.close()
    assert not trouble


@pytest.fixture(scope="session")
def point_at():
    def point_at(plot, across, down):
        """Moves the mouse to a place in a plot, given as shares of its width and height."""
        plot.scroll_into_view_if_needed()
        box = plot.locator(".nsewdrag").bounding_box()
        place = box["x"] + across * box["width"], box["y"] + down * box["height"]
        plot.page.mouse.move(*place, steps=3)
        return place

    return point_at
