"""How do C and γ affect the classifier? LIBSVM on study B's moons, for each value of the page's sliders."""

from dataclasses import dataclass

from kernelscale.report.record import Recorder
from scripts.common.moons import MoonsProtocol
from scripts.common.moons_contours import record_contours


@dataclass(frozen=True)
class Parameters(MoonsProtocol):
    Cs: tuple[float, ...] = (0.1, 1, 10, 100, 1000)
    gammas: tuple[float, ...] = (0.125, 0.5, 2, 8, 32)
    holdout_row_count: int = 10_000
    holdout_seed: int = 1000


def run(p: Parameters, record: Recorder) -> None:
    train, test = p.generate_split()
    models = [p.make_svc(C=C, gamma=gamma).fit(*train) for C in p.Cs for gamma in p.gammas]
    record_contours(record, models, *train)
    for name, labelled_rows in {
        "train": train,
        "test": test,
        "holdout": p.generate_rows(p.holdout_row_count, p.holdout_seed),
    }.items():
        record.exact(f"{name}/accuracy", [model.score(*labelled_rows) for model in models])


if __name__ == "__main__":
    from kernelscale.report.runner import run_alone

    run_alone(__file__)
