"""The ways in which an effect can be identified. `given` are the covariates of each."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Strategy:
    given: tuple[str, ...]

    @property
    def columns(self) -> tuple[str, ...]:
        """All that an estimate needs, beside the treatment and the outcome."""
        return self.given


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
    instrument: str

    @property
    def columns(self) -> tuple[str, ...]:
        return *self.given, self.instrument
