from matplotlib.layout_engine import ConstrainedLayoutEngine

from kernelscale.report.figures import figure, render_figure


@figure
def draw_two_panels(results, canvas):
    for axes in canvas.axes(rows=2):
        axes.plot([1, 20, 300], [3, 1, 2], label="A line")
        axes.set(xscale="log", ylabel="Seconds")
    canvas.legend()


def test_linear_ticks_share_localized_decimals():
    definition = figure("line")(lambda results, canvas: canvas.axes().set(xlim=(0, 1), ylim=(0, 0.05)))
    svg = render_figure(definition, {}, "fr")["svg"].decode()
    assert all(f">{label}</text>" in svg for label in ("0,0", "1,0", "0,00", "0,05"))


def test_svg_is_insensitive_to_layout_rounding(monkeypatch):
    expected_svg, execute_layout = (
        render_figure(draw_two_panels, {}, "fr")["svg"],
        ConstrainedLayoutEngine.execute,
    )

    def execute_perturbed_layout(engine, fig):
        execute_layout(engine, fig)
        for axes in fig.axes:
            axes.set_position(axes.get_position(original=True).translated(1e-8, -1e-8))

    monkeypatch.setattr(ConstrainedLayoutEngine, "execute", execute_perturbed_layout)
    assert render_figure(draw_two_panels, {}, "fr")["svg"] == expected_svg
