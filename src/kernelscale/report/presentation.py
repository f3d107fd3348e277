"""The claims, figures and derived values that a study's present.py files declare."""

from collections.abc import Callable
from dataclasses import dataclass, field
from types import ModuleType
from typing import Any

from kernelscale.report.claims import Claim
from kernelscale.report.figures import FigureDefinition
from kernelscale.report.results import Results
from kernelscale.report.study import Study
from kernelscale.utils.errors import UserError


@dataclass(frozen=True)
class DerivedValue:
    name: str
    derive: Callable[[Results], Any]


def derived(derive: Callable[[Results], Any]) -> DerivedValue:
    """Declare a derived value in a present.py. Templates read it with `derived("name")`."""
    return DerivedValue(derive.__name__, derive)


@dataclass
class Presentation:
    claims: dict[str, Claim] = field(default_factory=dict)
    figures: dict[str, FigureDefinition] = field(default_factory=dict)
    values: dict[str, DerivedValue] = field(default_factory=dict)
    # The experiment that declares each claim, figure and value.
    declaring_experiments: dict[Claim | FigureDefinition | DerivedValue, str] = field(default_factory=dict)

    @classmethod
    def from_study(cls, study: Study) -> Presentation:
        presentation = cls()
        for script in sorted(study.root.glob("scripts/*/present.py")):
            presentation.register_module(script.parent.name, study.load_module(script))
        return presentation

    def register_module(self, experiment: str, module: ModuleType) -> None:
        registries: dict[type, dict[str, Any]] = {
            Claim: self.claims,
            FigureDefinition: self.figures,
            DerivedValue: self.values,
        }
        for item in vars(module).values():
            if type(item) in registries:
                name = item.id if isinstance(item, Claim) else item.name
                if duplicate := registries[type(item)].get(name):
                    raise UserError(
                        f"{name} is declared by both {self.declaring_experiments[duplicate]} "
                        f"and {experiment}."
                    )
                registries[type(item)][name] = item
                self.declaring_experiments[item] = experiment
