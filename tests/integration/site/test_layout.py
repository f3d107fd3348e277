"""Mobile layouts, language switching and translation."""

import pytest
lazy from playwright.sync_api import expect

pytestmark = pytest.mark.browser
LIST_OVERFLOWING_SCRIPT = "all => all.filter(e => e.scrollWidth > e.clientWidth + 1).map(e => e.textContent)"


@pytest.mark.parametrize("prefix", ["", "fr/"])
def test_formulas_and_main_table_fit_mobile_viewport(page, site_url, prefix):
    page.set_viewport_size({"width": 360, "height": 700})
    page.goto(f"{site_url}{prefix}whole-report.html")
    page.evaluate("document.fonts.ready")
    assert page.eval_on_selector_all("div.formula", LIST_OVERFLOWING_SCRIPT) == []
    page.set_viewport_size({"width": 390, "height": 700})
    assert page.locator("#index .md-typeset__scrollwrap").count() > 0
    assert page.eval_on_selector_all("#index .md-typeset__scrollwrap", LIST_OVERFLOWING_SCRIPT) == []
    assert page.locator("#conclusions .cards td > a").first.bounding_box()["height"] >= 40


def test_script_lines_wrap(page, site_url):
    page.goto(f"{site_url}scripts/approximation_frontier.html")
    assert page.locator("pre > code").count() > 0
    assert page.eval_on_selector_all("pre > code", LIST_OVERFLOWING_SCRIPT) == []


def test_language_switcher_preserves_passage_and_theme(page, site_url):
    page.goto(f"{site_url}fr/sweep.html#A16b")
    page.get_by_title("Passer au thème sombre").click()
    page.get_by_role("link", name="English", exact=True).click()
    page.wait_for_url(f"{site_url}sweep.html#A16b")
    expect(page.locator("#A16b")).to_be_in_viewport()
    expect(page.locator("body")).to_have_attribute("data-md-color-scheme", "slate")

    page.locator("article h2").nth(1).evaluate("heading => heading.scrollIntoView()")
    page.get_by_role("link", name="Français", exact=True).click()
    page.wait_for_url(f"{site_url}fr/sweep.html#*")
    expect(page.locator("article h2").nth(1)).to_be_in_viewport()


def test_french_site_translates_or_marks_english_text(page, site_url, site_directory):
    for path in (site_directory / "fr").glob("*.html"):
        assert "Permanent link" not in path.read_text()
        assert "Jump back" not in path.read_text()
    assert "Page introuvable" in (site_directory / "404.html").read_text()
    page.goto(f"{site_url}fr/what-to-use.html")
    link = page.locator("article a[href^='manual/']").first
    assert "en anglais" in link.evaluate("link => getComputedStyle(link, '::after').content")
    link.click()
    expect(page.locator("article [lang=en] h1")).to_be_visible()
