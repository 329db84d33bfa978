"""The table of search methods."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from latentia.discovery.constraint_based import fci, fci_plus, icd, rfci
from latentia.discovery.functional import lingam
from latentia.discovery.hybrid import gfci
from latentia.discovery.score_based.boss import Parents, best_dag
from latentia.discovery.skeleton.background import Constraints
from latentia.discovery.skeleton.state import SearchState
from latentia.evidence.sample import Sample


@dataclass(frozen=True)
class Method:
    """A search is a `start`, `stages` of tests, or the one and then the other.

    `start` gives a DAG and whether it finished before a deadline. `stages` remove edges, and yield
    each size of conditioning set that they finish. An `anytime` method's marks are true after each
    of those, and it can resume. A `partial` one's marks need not be those of a whole class.
    """

    title: str
    allows_hidden: bool
    stages: Callable[[SearchState], Iterable[int]] | None = None
    start: Callable[[Sample, Constraints, float | None], tuple[Parents, bool]] | None = None
    # The edges of the start's DAG whose direction it shows, beyond those of the DAG's class.
    directs: Callable[[Sample, Parents], list[tuple[int, int]]] | None = None
    assumption: str = ""
    # The method to run where no score fits the data.
    otherwise: str | None = None
    # Its share of the default budget of tests.
    work_share: float = 1.0
    anytime: bool = False
    partial: bool = False
    prunes_each_round: bool = False
    needs_targets: bool = False
    # Whether each mark gets a confidence, and only those that reach the bar are asserted.
    weighs_marks: bool = False

    @property
    def takes_clusters(self) -> bool:
        return not (self.start or self.prunes_each_round)


METHODS = {
    "auto": Method(
        "an order search refined by tests",
        True,
        gfci.refine,
        best_dag,
        otherwise="icd",
        work_share=gfci.WORK_SHARE,
        weighs_marks=True,
    ),
    "icd": Method("ICD", True, icd.rounds, anytime=True, prunes_each_round=True),
    "fci": Method("FCI", True, fci.stages),
    "rfci": Method("RFCI", True, rfci.stages, partial=True),
    "fci+": Method("FCI+", True, fci_plus.stages),
    "pc": Method("PC", False, SearchState.levels),
    "snap": Method("SNAP", False, SearchState.levels, prunes_each_round=True, needs_targets=True),
    "boss": Method("the order search", False, start=best_dag),
    "lingam": Method(
        "DirectLiNGAM",
        False,
        start=lingam.lingam_dag,
        directs=lingam.shown_by_noise,
        assumption="Relations are linear, with independent noise. An edge is directed by the shape "
        "of that noise, unless it looks Gaussian at both ends. Only complete rows are used.",
    ),
}
