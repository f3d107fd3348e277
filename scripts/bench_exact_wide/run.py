"""How does KernelSVC compare with its peers on dense high-dimensional data, where matrix products dominate?

The problems are generated, with the shapes of embeddings and of small images.
"""

from dataclasses import dataclass

from sklearn.datasets import make_classification

from kernelscale.report.record import Recorder
from scripts.common.exact_benchmark import ExactParameters, open_exact_benchmark, run_exact_case
from scripts.common.fits import Case


@dataclass(frozen=True)
class Parameters(ExactParameters):
    # (n_samples, n_features, n_classes)
    shapes: tuple[tuple[int, int, int], ...] = (
        (12_000, 128, 2),
        (5000, 1024, 2),
        (1000, 4000, 2),
        (3000, 512, 15),
        (500, 3072, 50),
    )
    n_informative: int = 20
    n_test: int = 1000
    seed: int = 0


def run(p: Parameters, record: Recorder) -> None:
    with open_exact_benchmark(record, p) as benchmark:
        for n_samples, n_features, n_classes in p.shapes:
            X, y = make_classification(
                n_samples + p.n_test,
                n_features,
                n_informative=p.n_informative,
                n_redundant=n_features // 4,
                n_classes=n_classes,
                random_state=p.seed,
            )
            case = Case(X[:n_samples], y[:n_samples], X[n_samples:], y[n_samples:])
            run_exact_case(benchmark, p, f"{n_samples}x{n_features}", case, C=1, gamma="scale")


if __name__ == "__main__":
    from kernelscale.report.runner import run_alone

    run_alone(__file__)
