"""The site's search, queried through Chromium."""

import json

import pytest

pytestmark = pytest.mark.browser


def run_search(page, query):
    """Return the URL of the top-ranked section in each of the first three results."""
    search_box = page.locator("input.md-search__input")
    search_box.fill("")
    search_box.press("End")
    page.locator(".md-search-result__item").first.wait_for(state="detached")
    search_box.fill(query)
    search_box.press("End")
    page.locator(".md-search-result__item").first.wait_for()
    items = page.locator(".md-search-result__item").all()[:3]
    return [item.locator("a").first.get_attribute("href").partition("#")[0] for item in items]


@pytest.mark.parametrize(
    ("prefix", "expected_pages"),
    [
        (
            "",
            {
                "bibliography": "bibliography",
                "noisy": "glossary",
                "Nystrom": "nystroem",
                "Nystroem": "nystroem",
                "duality gap": "libsvm-opened",
            },
        ),
        (
            "fr/",
            {
                "Nystrom": "nystroem",
                "dualite": "libsvm-opened",
                "methode": "method",
                "saut de dualité": "glossary",
                "écart de dualité": "glossary",
                "vecteurs de support": "glossary",
                "l’empilement": "sweep",
                "descripteurs aléatoires": "random-features",
            },
        ),
    ],
)
def test_defining_page_is_among_first_three_results(page, site_url, prefix, expected_pages):
    page.goto(site_url + prefix)
    results = {query: run_search(page, query) for query in expected_pages}
    for query, name in expected_pages.items():
        assert f"{site_url}{prefix}{name}.html" in results[query], results
    if prefix:
        assert not [url for urls in results.values() for url in urls if "/manual/" in url]


def test_accents_and_stop_words_do_not_change_results(page, site_url):
    page.goto(f"{site_url}fr/")
    assert run_search(page, "l’écart de la dualité") == run_search(page, "ecart dualite")


def test_query_matches_other_inflections(page, site_url):
    page.goto(site_url)
    run_search(page, "noisy")
    assert page.locator(".md-search-result mark").first.text_content().lower().startswith("nois")


def test_index_has_readable_formulas_and_no_single_page(site_directory):
    documents = json.loads((site_directory / "search/search_index.json").read_text())["docs"]
    text = "".join(document["text"] for document in documents)
    assert "(1/2)‖w‖<sup>2</sup>" in text
    assert "12‖w‖2" not in text
    assert not [document for document in documents if document["location"].startswith("whole-report")]
