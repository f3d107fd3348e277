from kernelscale.report.claims import Finding, claim, within
from kernelscale.report.figures import Series, figure


@claim("C1")
def check_success_rate(results):
    """The interval of the success rate is close to one half."""
    success_rate = results["bernoulli"].estimate("success_rate")[-1]
    return Finding(within(success_rate, 0.45, 0.55), success_rate=success_rate)


@figure("success_rate")
def plot_success_rate(results, canvas):
    result = results["bernoulli"]
    series = Series("Successes", "Succès", "#0072B2")
    canvas.curve(canvas.axes(), result.parameters["sample_sizes"], result.estimate("success_rate"), series)
