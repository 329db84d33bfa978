"""Reports in headless Chromium, from local files."""

import shutil

import pytest

import latentia as lt
from tests.display.examples import AWKWARD, CAUSES, KINDS, result

CHROMIUM = shutil.which("chromium")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="Chromium is not installed")


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def visit(browser, tmp_path):
    """Opens a page, and at the end fails on any error, dialog or request for another file."""
    page, path, trouble = browser.new_page(), tmp_path / "page.html", []
    page.on("console", lambda message: trouble.append(message.text))
    page.on("pageerror", lambda error: trouble.append(error.message))
    page.on("dialog", lambda dialog: (trouble.append(dialog.message), dialog.dismiss()))
    page.on("request", lambda request: trouble.append(request.url))

    def open_page(source, width=1200):
        path.write_text(source, encoding="utf-8")
        page.set_viewport_size({"width": width, "height": 800})
        page.goto(path.as_uri())
        return page

    yield open_page
    page.close()
    assert set(trouble) == {path.as_uri()}


@pytest.mark.parametrize("width", [1200, 360])
@pytest.mark.parametrize("kind", KINDS)
def test_a_report_fits_the_screen_and_shows_names_as_text(visit, kind, width):
    page = visit(lt.report(result(kind)).html, width)
    assert page.locator("script").count() == 0
    assert set(AWKWARD) <= set(page.locator(".lt-graph text").all_text_contents())
    assert page.locator("h1").bounding_box()["y"] < 200
    assert page.evaluate("document.documentElement.scrollWidth") == width
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")


def test_an_interval_is_drawn_to_scale(visit):
    answer = result("effect")
    page = visit(lt.report(answer).html)
    zero, bar, dot = (page.locator(f".lt-{p}").first.bounding_box() for p in ("zero", "bar", "dot"))
    unit = (dot["x"] + dot["width"] / 2 - zero["x"]) / answer.estimate
    ends = [(x - zero["x"]) / unit for x in (bar["x"], bar["x"] + bar["width"])]
    assert ends == pytest.approx(answer.interval, rel=0.02)


def test_a_notebook_view_keeps_its_styles_and_its_names_to_itself(visit):
    host = '<meta charset="utf-8"><link rel="icon" href="data:,"><main><h1>a</h1><h2>a</h2><p>a</p>'
    host += (
        "<ul><li>a</li></ul><dl><dt>a</dt></dl><pre>a</pre><svg></svg><details></details></main>"
    )
    styles = """[...document.querySelectorAll('main, main *')].map(element => {
        const style = getComputedStyle(element);
        return [...style].map(key => style.getPropertyValue(key)).join();
    })"""
    before = visit(host).evaluate(styles)
    views = "".join(shown._repr_html_() for shown in [CAUSES, *map(result, KINDS)])
    page = visit(f'{host}<div style="height: 100px; overflow: auto">{views}</div>')
    assert page.evaluate(styles) == before
    assert page.locator(".lt-graph").count() == len(KINDS) + 1
    assert page.locator("script, [id]").count() == 0
