"""The ways in which an effect can be identified. `given` are the covariates of each."""

from dataclasses import dataclass, field
from typing import ClassVar

from latentia.graph.identification.formula import Expression


@dataclass(frozen=True)
class Strategy:
    given: tuple[str, ...]
    # Whether only rows of one group are compared.
    within: ClassVar[bool] = False
    # Whether rows without the outcome are left out, as a prediction for them would undo the design.
    needs_outcome: ClassVar[bool] = False

    @property
    def columns(self) -> tuple[str, ...]:
        """All that an estimate needs, beside the treatment and the outcome."""
        return self.given

    @property
    def assigning(self) -> tuple[str, ...]:
        """The columns that assign the treatment. To impute one would blur or fake its work."""
        return ()


@dataclass(frozen=True)
class Backdoor(Strategy):
    """Adjustment for covariates that close every non-causal path."""


@dataclass(frozen=True)
class FrontDoor(Strategy):
    mediators: tuple[str, ...]

    @property
    def columns(self) -> tuple[str, ...]:
        return *self.given, *self.mediators


@dataclass(frozen=True)
class InstrumentalVariable(Strategy):
    instruments: tuple[str, ...]

    @property
    def columns(self) -> tuple[str, ...]:
        return *self.given, *self.instruments

    @property
    def assigning(self) -> tuple[str, ...]:
        return self.instruments


@dataclass(frozen=True)
class FixedEffects(Strategy):
    """Changes within each group, less what all groups share at one time."""

    within = True


@dataclass(frozen=True)
class DifferenceInDifferences(Strategy):
    """Each adopting cohort's change since before adoption, less that of the untreated."""

    needs_outcome = True


@dataclass(frozen=True)
class Discontinuity(Strategy):
    """The jump where the `running` column reaches the `cutoff`."""

    running: str
    cutoff: float
    needs_outcome = True

    @property
    def columns(self) -> tuple[str, ...]:
        return *self.given, self.running

    @property
    def assigning(self) -> tuple[str, ...]:
        return (self.running,)


@dataclass(frozen=True)
class Proximal(Strategy):
    """Noisy measures of one hidden confounder, each the instrument for the others."""

    proxies: tuple[str, ...]

    @property
    def columns(self) -> tuple[str, ...]:
        return *self.given, *self.proxies


@dataclass(frozen=True)
class ByFormula(Strategy):
    """The formula of the ID algorithm, over these `others`."""

    others: tuple[str, ...]
    text: str
    expression: Expression = field(compare=False)
    needs_outcome = True

    @property
    def columns(self) -> tuple[str, ...]:
        return *self.given, *self.others
