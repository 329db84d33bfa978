"""One run of a method: its stages in order, and the graph at any point between them."""

import copy
import time
from dataclasses import replace
from functools import cached_property

import numpy as np

from latentia.discovery.confidence.features import Features
from latentia.discovery.confidence.model import Chances, chances
from latentia.discovery.constraint_based import clustering, snap
from latentia.discovery.experiments.ancestry import Shown, shown_by
from latentia.discovery.experiments.responses import Responses
from latentia.discovery.hybrid import gfci
from latentia.discovery.methods import Method
from latentia.discovery.options import Budget, Options
from latentia.discovery.orientation.colliders import Colliders, decide
from latentia.discovery.orientation.conflicts import reopen_contradictions
from latentia.discovery.orientation.orient import (
    BY_EXPERIMENT,
    BY_TIME,
    KNOWN,
    Oriented,
    class_of_dag,
    orient_dag_class,
    orient_pag,
)
from latentia.discovery.series.tails import Past
from latentia.discovery.series.weighing import WindowFeatures, over_window
from latentia.discovery.skeleton.background import Constraints
from latentia.discovery.skeleton.scheduler import OutOfBudget, Scheduler
from latentia.discovery.skeleton.state import SearchState
from latentia.evidence.independence.batch import IndependenceTest, OneAtATime
from latentia.evidence.independence.registry import TESTS, choose_test
from latentia.evidence.sample import Sample
from latentia.graph.knowledge import Knowledge
from latentia.graph.orientation.marks import Marks
from latentia.runtime.errors import InputError, LimitError, unknown_name
from latentia.runtime.executor import Executor
from latentia.runtime.progress import Task

MAX_COLUMNS = 15_000
# An unfinished skeleton with more paths of two edges than this gets arrowheads only, as the
# rules for tails would take longer than the search did; past the second limit it gets no graph.
MAX_TRIPLES_FOR_TAILS = 20_000
MAX_TRIPLES_UNFINISHED = 5_000_000


class Run:
    """`source` is the sample, or a test that needs none."""

    def __init__(
        self,
        source: Sample | IndependenceTest,
        options: Options,
        responses: Responses | None = None,
    ) -> None:
        self.responses = responses
        # What the experiments showed, when the graph was last oriented.
        self.shown: Shown | None = None
        self.sample = source if isinstance(source, Sample) else None
        self.columns = source.source.names if isinstance(source, Sample) else source.names
        for name in options.targets:
            if name not in self.columns:
                raise unknown_name("column", name, self.columns)
        if options.knowledge is not None:
            aside = self.sample.aside.columns if self.sample else {}
            taken = self.sample.structure.taken if self.sample else {}
            options.knowledge.check_names([*self.columns, *aside, *taken])
            options = replace(options, knowledge=options.knowledge.over(self.columns))
        self.options = options
        self.not_examined: dict[str, str] = {}
        # What ended the search early: "max_order", "max_tests", "time_limit" or "interrupt".
        self.stopped: str | None = None
        self.finished = False
        if self.sample and not options.targets:
            self._check_width()
            self.sample = self.sample.whole()
        test = source if isinstance(source, IndependenceTest) else self._test()
        self.scheduler = Scheduler(test, options.alpha)
        self._search: SearchState | None = None

    @property
    def search(self) -> SearchState:
        """Built on first use: its square arrays should wait until a wide table is pruned."""
        if self._search is None:
            self._search = SearchState(self.scheduler, self._constraints())
        return self._search

    def copy(self) -> "Run":
        twin = copy.copy(self)
        twin._search, twin.not_examined = self.search.copy(), dict(self.not_examined)
        twin.scheduler = twin._search.scheduler
        return twin

    def advance(self, budget: Budget, executor: Executor) -> None:
        """Go on until the method ends or the budget does."""
        scheduler = self.scheduler
        deadline = None if budget.time_limit is None else time.monotonic() + budget.time_limit
        self.stopped = None
        with Task("Searching") as scheduler.task:
            scheduler.executor = executor
            try:
                if self._search is None and self.options.targets:
                    self._prune_marginally()
                self.search.max_order = budget.max_order
                with scheduler.budget(
                    budget.max_tests, deadline, self.options.algorithm.work_share
                ):
                    self._stages()
                self.finished = True
            except OutOfBudget as stop:
                self.stopped = stop.args[0]
            except KeyboardInterrupt:
                if self._search is None or self.search.skeleton.order < 0:
                    raise
                self.stopped = "interrupt"
            finally:
                scheduler.executor = Executor()

    def _stages(self) -> None:
        method = self.options.algorithm
        for order in self.search.levels() if self.options.prefilter else ():
            self._prune()
            if order >= self.options.prefilter:
                break
        if method.start:
            self._start(method)
        # A compiled test tries every set sooner than the likeliest could be picked.
        if self.options.clusters and isinstance(self.scheduler.test, OneAtATime):
            clustering.thin_by_clusters(self.search, self.options.seed)
        for order in method.stages(self.search) if method.stages else ():
            if order and method.prunes_each_round:
                self._prune()

    def _start(self, method: Method) -> None:
        if self.search.skeleton.order >= 0:
            max_order = self.search.max_order
            self._narrow(self.search.pruned)
            self.search.max_order = max_order
        assert self.sample and method.start
        search, deadline = self.search, self.scheduler.deadline
        parents, converged = method.start(self.sample, search.constraints, deadline)
        gfci.start_from(search, parents)
        search.moments = self.sample.moments
        if not converged:
            late = deadline is not None and time.monotonic() > deadline
            raise OutOfBudget("time_limit" if late else "interrupt")
        if search.constraints.required:
            gfci.check_required(search)

    def _targets(self) -> list[int]:
        return sorted(map(self.scheduler.test.names.index, set(self.options.targets)))

    def _prune_marginally(self) -> None:
        reasons = snap.prune_marginally(
            self.scheduler, self._constraints(), self._targets(), self.sample
        )
        if self.sample:
            self._narrow(reasons)
        else:
            self.search.prune(reasons)

    def _prune(self) -> None:
        if self.options.targets:
            snap.prune_behind_colliders(self.search, self._targets())

    def _narrow(self, pruned: dict[int, str]) -> None:
        """Start afresh on the columns that are left, which makes every later step smaller."""
        assert self.sample is not None
        names = self.scheduler.test.names
        self.not_examined |= {names[node]: reason for node, reason in pruned.items()}
        self.sample = self.sample.select([n for i, n in enumerate(names) if i not in pruned])
        self.scheduler.use(self._test())
        self._search = None

    def _test(self) -> IndependenceTest:
        assert self.sample is not None
        test = choose_test(self.sample, self.options.test, self.options.seed)
        return self.responses.guarded(test) if self.responses else test

    def _constraints(self) -> Constraints:
        names, options = self.scheduler.test.names, self.options
        return Constraints.of(names, options.knowledge, options.context, options.lags > 0)

    def _check_width(self) -> None:
        if len(self.columns) > MAX_COLUMNS:
            raise LimitError(
                f"A search of all {len(self.columns):,} columns is past the limit of "
                f"{MAX_COLUMNS:,}. Name `targets`, or choose `columns`."
            )

    def order_graph(self) -> Oriented | None:
        if self.search.parents is None:
            return None
        parents, directs = self.search.parents, self.options.algorithm.directs
        shown = directs(self.sample, parents) if directs and self.sample and self.finished else []
        stated = replace(self.search.constraints, causes=frozenset(), no_causes=frozenset())
        return class_of_dag(gfci.dag_links(parents), stated, shown)

    def orient(self, executor: Executor) -> Oriented:
        """The graph as it stands. If the search is unfinished, no further test is run for it."""
        search, options = self.search, self.options
        if options.algorithm.stages is None:
            return self.order_graph() or self._without_tests()
        if search.skeleton.order < 0:
            return self._without_tests()
        triples = search.skeleton.count_triples()
        if not self.finished and triples > MAX_TRIPLES_UNFINISHED:
            raise self._nothing_to_show()
        with Task("Orienting") as self.scheduler.task:
            self.scheduler.executor = executor
            try:
                self._read_experiments()
                if not options.allows_hidden:
                    return self._orient_dag_class()
                hasty = not self.finished and triples > MAX_TRIPLES_FOR_TAILS
                oriented = orient_pag(
                    search,
                    self._colliders(),
                    options.selection_bias,
                    partial=hasty or options.algorithm.partial,
                    tails=not hasty,
                )
                if options.weighs_marks and search.constraints.stationarity and not hasty:
                    self.past(oriented.marks).place_oldest_tails()
                    reopen_contradictions(oriented.marks, search.constraints)
                return oriented
            finally:
                self.scheduler.executor = Executor()

    def _read_experiments(self) -> None:
        if self.responses:
            search, known = self.search, self.options.knowledge or Knowledge()
            self.shown = shown = shown_by(self.responses, search, known, self.options.allows_hidden)
            search.constraints = replace(
                search.constraints, causes=shown.causes, no_causes=shown.no_causes
            )

    def weigh(self, marks: Marks, rival: Oriented | None) -> Chances | None:
        """The confidence of each edge and mark, if the method gives one."""
        if not (self.options.weighs_marks and self.sample and self.search.skeleton.order >= 0):
            return None
        found, window = chances(self.features(marks, rival)), self.search.constraints.stationarity
        return over_window(found, self.past(marks), window) if window else found

    def past(self, marks: Marks) -> Past:
        assert self.sample is not None
        return Past(self.sample, self._widest_test, marks)

    @cached_property
    def _widest_test(self) -> IndependenceTest:
        wider = self.sample and self.sample.wider
        options = self.options
        return choose_test(wider, options.test, options.seed) if wider else self.scheduler.test

    def features(self, marks: Marks, rival: Oriented | None) -> Features:
        assert self.sample is not None
        known = {
            end
            for end, reason in marks.reasons.items()
            if reason in (KNOWN, BY_TIME, BY_EXPERIMENT)
        }
        nodes = np.flatnonzero(self.search.active).tolist()
        test, ordered = self.scheduler.test, rival.marks if rival else None
        if window := self.search.constraints.stationarity:
            return WindowFeatures(self.sample, test, marks, known, ordered, window)
        return Features(self.sample, test, marks, known, ordered, nodes)

    def _colliders(self) -> Colliders:
        settled = self.finished or self.stopped == "max_order"
        policy = self.options.collider_policy if settled else "standard"
        if self.search.parents is not None:
            return gfci.colliders(self.search, self.search.parents, policy)
        return decide(self.search, policy)

    def _orient_dag_class(self) -> Oriented:
        search = self.search
        search.remove_impossible_edges()
        colliders = self._colliders()
        oriented = orient_dag_class(search, colliders)
        if not (self.options.targets and self.finished):
            return oriented
        snap.prune_finally(search, oriented, self._targets())
        return orient_dag_class(search, colliders.among(search.active))

    def _without_tests(self) -> Oriented:
        """The complete graph, which claims nothing."""
        size = int(self.search.active.sum())
        if size**3 > 2 * MAX_TRIPLES_UNFINISHED:
            raise self._nothing_to_show()
        blank = self.search.copy()
        blank.keep_all_pairs()
        nothing = decide(blank, "standard")
        if self.options.allows_hidden:
            return orient_pag(blank, nothing, self.options.selection_bias)
        return orient_dag_class(blank, nothing)

    def _nothing_to_show(self) -> BaseException:
        if self.stopped == "interrupt":
            return KeyboardInterrupt()
        return LimitError(
            f"The search reached {self.stopped or 'this round'} while nearly all columns were "
            "still joined, which leaves no graph worth showing. Allow more, or name `targets`."
        )


def resolved(options: Options, sample: Sample | None) -> Options:
    """The options with the method that takes over where a score does not fit the data."""
    method = options.algorithm
    scorable = sample is not None and TESTS[options.test].scorable
    if method.start and not method.otherwise and not scorable:
        raise InputError(
            f'The {options.method} method scores a table and runs no tests. Use method="pc" with '
            "this test."
        )
    weighs_marks = method.weighs_marks and sample is not None and not options.selection_bias
    options = replace(options, weighs_marks=weighs_marks)
    too_gapped = sample is not None and sample.heavy_gaps and not sample.all_discrete
    if method.otherwise and (not scorable or too_gapped or options.selection_bias):
        return replace(options, method=method.otherwise, prefilter=0)
    return options
