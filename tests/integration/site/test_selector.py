import json
from pathlib import Path

import numpy as np
import pytest

pytestmark = pytest.mark.browser
METRICS = json.loads((Path(__file__).parents[3] / "results/approximation_frontier.json").read_text())[
    "metrics"
]


def get_displayed_text(page, name):
    return page.locator(f".selector [data-output={name}]").inner_text()


@pytest.mark.parametrize(("prefix", "decimal_separator"), [("", "."), ("fr/", ",")])
def test_keyboard_selects_most_accurate_model_per_dataset(page, site_url, prefix, decimal_separator):
    page.goto(f"{site_url}{prefix}what-to-use.html")
    assert page.locator(".selector-fallback").is_hidden()
    page.locator(".selector select").focus()
    for dataset in ("ijcnn1", "a9a", "letter"):
        page.keyboard.press("Tab")
        page.keyboard.press("End")
        test_errors = [
            np.mean(metric["values"], axis=-1).min()
            for name, metric in METRICS.items()
            if name.startswith(dataset) and name.endswith("test_error") and "sklearn" not in name
        ]
        accuracy = get_displayed_text(page, "accuracy")
        assert float(accuracy[:5].replace(decimal_separator, ".")) == pytest.approx(
            100 * (1 - min(test_errors)), abs=0.006
        )
        assert accuracy[2] == decimal_separator
        assert not accuracy.endswith("± 0")
        assert "gamma=" in get_displayed_text(page, "code")
        page.keyboard.press("Shift+Tab")
        page.keyboard.press("ArrowDown")


def test_accuracy_is_monotonic_in_time_budget(page, site_url):
    page.goto(f"{site_url}what-to-use.html")
    page.get_by_role("slider", name="Time to fit").press("Home")
    assert page.locator(".selector .none").is_visible()
    accuracies = []
    for _ in range(40):
        page.keyboard.press("ArrowRight")
        if page.locator(".selector dl").is_visible():
            accuracies.append(float(get_displayed_text(page, "accuracy")[:5]))
    assert accuracies == sorted(accuracies)
    assert len(set(accuracies)) > 2


def test_static_figure_is_shown_without_javascript(browser, site_url):
    with browser.new_context(java_script_enabled=False) as context:
        page = context.new_page()
        page.goto(f"{site_url}what-to-use.html")
        assert page.locator(".selector").is_hidden()
        assert page.locator(".selector-fallback img").is_visible()


def test_output_matches_controls_after_back_navigation(page, site_url):
    page.goto(f"{site_url}what-to-use.html")
    page.get_by_label("Data set").select_option("letter")
    page.get_by_role("slider").press("End")
    expected = get_displayed_text(page, "code"), get_displayed_text(page, "accuracy")
    page.get_by_role("link", name="the comparison of maps").click()
    page.wait_for_url("**/which-approximation.html")
    page.go_back()
    page.locator("[data-dataset=letter]").wait_for(timeout=5000)
    assert page.get_by_label("Data set").input_value() == "letter"
    assert (get_displayed_text(page, "code"), get_displayed_text(page, "accuracy")) == expected


def test_changing_dataset_preserves_budget_and_updates_description(page, site_url):
    page.goto(f"{site_url}what-to-use.html")
    budget = get_displayed_text(page, "budget")
    for dataset in page.locator(".selector option").all_inner_texts():
        page.get_by_label("Data set").select_option(dataset)
        assert get_displayed_text(page, "budget") == budget
        assert page.locator("[data-dataset]:visible").inner_text().startswith(dataset)


def test_slider_has_touch_target_size_and_focus_outline(page, site_url):
    page.goto(f"{site_url}what-to-use.html")
    page.locator(".selector select").focus()
    page.keyboard.press("Tab")
    slider = page.get_by_role("slider")
    assert slider.evaluate("slider => getComputedStyle(slider).outlineStyle") == "solid"
    assert slider.bounding_box()["height"] >= 44
