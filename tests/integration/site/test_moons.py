"""The interactive C and γ widget, compared with LIBSVM models that the tests fit."""

import numpy as np
import pytest

from scripts.common.moons import MoonsProtocol
from scripts.common.moons_contours import PATH_SCALE, decode_polylines

pytestmark = pytest.mark.browser
PAGE_NAME = "libsvm-opened.html"
TRAIN_SET, TEST_SET = MoonsProtocol().generate_split()


def assert_displays_model(page, C, gamma, decimal_separator="."):
    model = MoonsProtocol().make_svc(C=C, gamma=gamma).fit(*TRAIN_SET)
    assert page.inner_text("[data-output=gamma]") == f"{gamma:g}".replace(".", decimal_separator)
    assert page.inner_text("[data-output=test]") == f"{model.score(*TEST_SET):.3f}".replace(
        ".", decimal_separator
    )
    assert page.inner_text("[data-output=vectors]") == str(len(model.support_))
    point_css_classes = page.eval_on_selector_all(
        ".moons :is(circle, rect)", "all => all.map(p => p.classList[0])"
    )
    assert np.flatnonzero(np.array(point_css_classes) != "zero").tolist() == sorted(model.support_)
    for name, level in {"boundary": 0, "margins": 1}.items():
        contour_points = np.vstack(decode_polylines(page.get_attribute(f".moons path.{name}", "d")))
        assert np.median(abs(abs(model.decision_function(contour_points)) - level)) < 0.05


@pytest.mark.parametrize(
    ("prefix", "labels", "decimal_separator"),
    [("", ("Penalty C", "Kernel γ"), "."), ("fr/", ("Pénalité C", "γ du noyau"), ",")],
)
def test_keyboard_controls_both_sliders(page, site_url, prefix, labels, decimal_separator):
    page.goto(site_url + prefix + PAGE_NAME)
    assert page.locator(".moons-fallback").is_hidden()
    assert_displays_model(page, 1, 2, decimal_separator)
    page.get_by_role("slider", name=labels[0]).press("ArrowRight")
    assert_displays_model(page, 10, 2, decimal_separator)
    page.keyboard.press("Tab")
    page.keyboard.press("ArrowLeft")
    assert_displays_model(page, 10, 0.5, decimal_separator)
    assert (
        page.get_by_role("slider", name=labels[1]).get_attribute("aria-valuetext") == f"0{decimal_separator}5"
    )


def test_widget_updates_over_file_url(page, site_directory):
    page.goto((site_directory / PAGE_NAME).as_uri())
    page.get_by_label("Kernel γ").press("End")
    assert_displays_model(page, 1, 32)


def test_plot_and_sliders_fit_mobile_viewport(page, site_url):
    page.set_viewport_size({"width": 320, "height": 568})
    page.goto(f"{site_url}fr/{PAGE_NAME}")
    slider = page.get_by_label("Pénalité C")
    plot_box, output_box = (
        page.locator(".moons svg").bounding_box(),
        page.locator(".moons dl").bounding_box(),
    )
    assert output_box["y"] + output_box["height"] - plot_box["y"] < 568
    assert plot_box["x"] + plot_box["width"] <= 320
    slider.click(position={"x": 2, "y": 20})
    assert_displays_model(page, 0.1, 2, ",")


def test_points_are_rendered_at_data_coordinates(page, site_url):
    page.goto(site_url + PAGE_NAME)
    centers = page.eval_on_selector_all(
        ".moons :is(circle, rect)",
        "all => all.map(p => p.getBoundingClientRect()).map(b => [b.x + b.width / 2, -b.y - b.height / 2])",
    )
    rendered_centers, expected = (
        points - points.mean(axis=0) for points in (np.array(centers), TRAIN_SET[0])
    )
    np.testing.assert_allclose(
        rendered_centers * expected.std() / rendered_centers.std(), expected, atol=2 / PATH_SCALE
    )


@pytest.mark.parametrize(("scheme", "is_light"), [("light", False), ("dark", True)])
def test_boundary_contrasts_with_both_themes(page, site_url, scheme, is_light):
    page.emulate_media(color_scheme=scheme)
    page.goto(site_url + PAGE_NAME)
    red_channel = page.eval_on_selector(
        "path.boundary", r"line => getComputedStyle(line).stroke.match(/\d+/)[0]"
    )
    assert (int(red_channel) > 128) == is_light


def test_static_figure_is_shown_without_javascript(browser, site_url):
    with browser.new_context(java_script_enabled=False) as context:
        page = context.new_page()
        page.goto(site_url + PAGE_NAME)
        assert page.locator(".moons").is_hidden()
        assert page.locator(".moons-fallback img").bounding_box()["height"] > 200
