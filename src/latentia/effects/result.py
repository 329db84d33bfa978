"""The answer to "what does X do to Y?"."""

from collections.abc import Iterator
from dataclasses import dataclass

from latentia.effects import summary
from latentia.effects.record import EffectRecord
from latentia.graph.graph import Graph
from latentia.runtime.errors import unknown_name
from latentia.runtime.names import Name
from latentia.runtime.results import Result


@dataclass(frozen=True, repr=False, kw_only=True)
class Effect(EffectRecord):
    """A verdict on one treatment and one outcome, and the estimate where there is one.

    `estimate`, `interval` and `standard_error` are those of the first of `contrasts`; there are
    more where the treatment or outcome has over two levels. `adjustment` is None where nothing
    was estimated, and empty where nothing needed adjusting for.
    """

    @property
    def headline(self) -> str:
        """The answer in one sentence."""
        return summary.headline(self)

    def __str__(self) -> str:
        return summary.describe(self)


@dataclass(frozen=True, repr=False)
class EffectTable(Result):
    """The effects of several treatments on several outcomes: `table["X", "Y"]` is an `Effect`.

    `refused` holds (treatment, outcome, reason) for the pairs that the data cannot support.
    """

    effects: tuple[Effect, ...]
    refused: tuple[tuple[str, str, str], ...]
    graph: Graph
    call: str

    def __iter__(self) -> Iterator[Effect]:
        return iter(self.effects)

    def __len__(self) -> int:
        return len(self.effects)

    def __getitem__(self, pair: tuple[Name, Name]) -> Effect:
        answers = {(effect.treatment, effect.outcome): effect for effect in self.effects}
        key = str(pair[0]), str(pair[1])
        if key not in answers:
            raise unknown_name("answer for", key, answers)
        return answers[key]

    def __str__(self) -> str:
        return summary.tabulate(self.effects, self.refused)
