"""The options of a search, checked before any data are read."""

from dataclasses import dataclass
from typing import Any

from latentia.discovery.methods import METHODS, Method
from latentia.discovery.orientation.colliders import POLICIES
from latentia.evidence.independence.registry import check_test
from latentia.graph.knowledge import Knowledge
from latentia.latent.record import MeasuredFactor
from latentia.runtime.errors import InputError, check_choice, check_count, check_share
from latentia.runtime.wording import listed

WINDOW_METHODS = ("auto", "icd")


@dataclass(frozen=True)
class Budget:
    """When a search must stop. `max_tests=None` means the default limit; `math.inf` lifts it."""

    max_order: int | None = None
    max_tests: float | None = None
    time_limit: float | None = None

    def __post_init__(self) -> None:
        if self.max_order is not None:
            check_count("max_order", self.max_order)
        for option, value in (("max_tests", self.max_tests), ("time_limit", self.time_limit)):
            if value is not None and not (isinstance(value, int | float) and value >= 0):
                raise InputError(f"{option} must be a number of at least 0, but is {value!r}.")


@dataclass(frozen=True)
class Options:
    method: str = "auto"
    test: Any = "auto"
    alpha: float = 0.01
    knowledge: Knowledge | None = None
    targets: tuple[str, ...] = ()
    selection_bias: bool = False
    seed: int = 0
    context: tuple[str, ...] = ()
    colliders: str = "auto"
    clusters: bool = False
    prefilter: int = 0
    # The steps of the window. Until "auto" is settled, any number above 0.
    lags: int = 0
    factors: tuple[MeasuredFactor, ...] = ()
    experiments: bool = False
    # That of the method asked for, which holds also where another takes over.
    weighs_marks: bool = False

    def __post_init__(self) -> None:
        check_choice("method", self.method, METHODS)
        check_choice("colliders", self.colliders, POLICIES)
        check_test(self.test)
        check_share("alpha", self.alpha)
        check_count("seed", self.seed)
        check_count("prefilter", self.prefilter)
        if conflict := self._conflict():
            raise InputError(conflict)

    @property
    def algorithm(self) -> Method:
        return METHODS[self.method]

    @property
    def allows_hidden(self) -> bool:
        return self.algorithm.allows_hidden

    @property
    def reads_scales(self) -> bool:
        """Whether the table may choose how ordered columns are read. Named methods and tests
        keep to their definitions."""
        return self.method == self.test == "auto" and not self.selection_bias

    @property
    def collider_policy(self) -> str:
        """`auto` takes the best in the table of collider policies in docs/discovery.md."""
        if self.colliders != "auto":
            return self.colliders
        return "majority" if self.allows_hidden else "max_p"

    def _clash(self) -> list[str]:
        names = ("lags", "experiments", "targets", "context", "selection_bias", "clusters")
        used = [name for name in names if getattr(self, name)]
        return used if used[1:] and (self.lags or self.experiments) else []

    def _conflict(self) -> str | None:
        if self.algorithm.needs_targets and not self.targets:
            return 'SNAP learns the graph around `targets`. Name some, or use method="pc".'
        if self.prefilter and (not self.targets or self.algorithm.prunes_each_round):
            return (
                "prefilter sets how long to prune for `targets` before the search. It needs "
                "targets, and is not for snap or icd, which prune after every round."
            )
        if self.clusters and not self.algorithm.takes_clusters:
            fitting = listed(name for name, method in METHODS.items() if method.takes_clusters)
            return f"clusters=True works with {fitting}. Choose one as the method."
        if self.lags and self.method not in WINDOW_METHODS:
            return f"lags works with the methods auto and icd, but not {self.method}. Choose one."
        if self.experiments and not self.algorithm.stages:
            return f'The {self.method} method cannot use experiments. Use method="auto" or "pc".'
        if clash := self._clash():
            return f"{clash[0]} cannot be combined with {clash[1]}. Leave one of them out."
        if not self.selection_bias:
            return None
        if not self.allows_hidden:
            return f'The {self.method} method assumes no selection bias. Use method="icd".'
        if self.knowledge or self.context:
            return (
                "Under selection bias, knowledge and context columns do not settle any mark, as a "
                "column may act on the selection. Drop them, or drop selection_bias."
            )
        if self.targets:
            return "Pruning for `targets` is unsound under selection bias. Drop one of the two."
        return None
