"""The answer to "what does X do to Y?"."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from latentia.effects import summary
from latentia.effects.paper import tables
from latentia.effects.paper.methods import MethodsSection, methods
from latentia.effects.record import Contrast, EffectRecord
from latentia.graph.graph import Graph
from latentia.runtime.errors import InputError, unknown_name
from latentia.runtime.names import Name
from latentia.runtime.results import Result

if TYPE_CHECKING:
    import pandas as pd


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

    @property
    def direct(self) -> Contrast | None:
        """With `through`: the effect if the mediators stayed as they would be without treatment."""
        return self.mediation.direct if self.mediation else None

    @property
    def indirect(self) -> Contrast | None:
        """With `through`: the effect, under treatment, of what it does to the mediators."""
        return self.mediation.indirect if self.mediation else None

    @property
    def balance(self) -> "pd.DataFrame":
        """A frame by covariate, where "before" and "after" are standardised differences."""
        rows = list(tables.balance(self))
        return _frame(rows, None if rows else tables.BALANCE_COLUMNS).set_index("covariate")

    @property
    def methods(self) -> MethodsSection:
        """A paragraph that says what was done, with its references."""
        return methods(self)

    def to_frame(self, show: str | None = None) -> "pd.DataFrame":
        """A row for each contrast, subgroup and part of the effect; with `doses`, for each dose.

        `show` chooses a table: "forest", "arms", "table_one", "balance", "overlap", "curve",
        "survival" or "sensitivity".
        """
        return _frame(tables.rows_of(self, show))

    def by_row(self) -> "pd.DataFrame":
        """Each row's "propensity" score, "weight" and, with by="auto", predicted "effect".

        The frame has the data's index. These figures enter no report, JSON or saved file.
        """
        rows, columns = self._rows, {}
        for name, own in (
            (("propensity", rows.propensities), ("weight", rows.weights)) if rows else ()
        ):
            if rows and own is not None:
                columns[name] = np.full(len(rows.index), np.nan)
                columns[name][rows.origin] = own
        if rows and rows.effects is not None:
            columns["effect"] = rows.effects
        if not (rows and columns):
            raise InputError(
                "This answer has no figures for single rows. They come with an estimate by "
                'adjustment, for a treatment with levels or with by="auto".'
            )
        return _frame(columns).set_axis(rows.index)

    def __str__(self) -> str:
        return summary.describe(self)


def _frame(cells: object, columns: tuple[str, ...] | None = None) -> "pd.DataFrame":
    import pandas as pd

    frame = pd.DataFrame(cells, columns=columns)
    return frame.astype({name: float for name in frame if frame[name].isna().all()})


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

    def to_frame(self, show: str | None = None) -> "pd.DataFrame":
        """The rows of each answer's own table, led by its treatment and outcome."""
        rows: list[tables.Row] = [
            {"treatment": effect.treatment, "outcome": effect.outcome} | row
            for effect in self.effects
            if effect.contrasts or show in (None, "forest")
            for row in tables.rows_of(effect, show)
        ]
        return _frame(
            rows + [{"treatment": x, "outcome": y, "note": n} for x, y, n in self.refused]
        )

    def __str__(self) -> str:
        return summary.tabulate(self.effects, self.refused)
