"""Closing the gap between a bound and a witness of the joint programme, cheapest step first."""

import math
from collections.abc import Iterator

from latentia.credal.inference.buckets import Decomposition, decompose, restrict
from latentia.credal.inference.joint import JointProgramme
from latentia.credal.logic.formula import TRUE, Formula
from latentia.credal.semantics import markov
from latentia.credal.semantics.chain_graph import reachable
from latentia.credal.semantics.credal_set import CredalQuery, CredalSet, Extreme, ExtremePoint
from latentia.optimize.program import TOLERANCE, Deadline
from latentia.optimize.sequential_lp import descend
from latentia.optimize.solvers import GAP, minimise, minimise_linear
from latentia.runtime.arrays import Floats

# So many DAGs are drawn in which to seek witnesses, and so many descents precede branching.
RESTRICTIONS = 8
DESCENTS = 6


class JointSearch:
    """Bounds under one piece of evidence. Questions share their programmes and witnesses."""

    def __init__(self, beliefs: CredalSet, given: Formula) -> None:
        self._beliefs, self._given = beliefs, given
        self._atoms = sorted(beliefs.structure.nodes)
        self._statements = markov.constraints(beliefs.structure, beliefs.markov)
        self._programmes: dict[tuple[frozenset[str], int | None], JointProgramme] = {}
        self._built: dict[Decomposition, JointProgramme] = {}
        self._witnesses: list[tuple[ExtremePoint, Floats]] = []

    def least(self, question: CredalQuery, deadline: Deadline) -> Extreme:
        whole = self._programme(question)
        relaxed, start = minimise_linear(whole.programme, whole.objective(question), deadline)
        best = Extreme(relaxed)
        if start is None:
            return best
        for found in self._steps(question, start, deadline):
            best = best.with_best_of(found)
            if best.gap < -TOLERANCE:
                # A witness below the bound shows that rounding has spoilt that bound.
                best = best._replace(bound=relaxed)
            if best.gap <= GAP or best.bound == math.inf:
                break
        # A slight widening changes a probability slightly, but it can change a ratio at will.
        return Extreme(best.bound) if whole.programme.loosened and self._given != TRUE else best

    def _steps(self, question: CredalQuery, start: Floats, deadline: Deadline) -> Iterator[Extreme]:
        """Ever costlier witnesses and bounds. `start` is the optimum without the products."""
        whole, early = self._programme(question), deadline.share(0.5)
        programme, objective = whole.programme, whole.objective(question)
        if not programme.products:
            yield self._witness(question, whole, start)
            return
        yield self._best_known(question)[0]
        yield from self._in_dags(question, early)
        for attempt in range(DESCENTS):
            joint = self._best_known(question)[1]
            near = start if attempt or joint is None else whole.point(joint)
            for point in descend(programme, objective, near, attempt, early):
                yield self._witness(question, whole, point)
            if attempt == 0:
                yield self._among_ancestors(question, early.share(0.5))
        joint = self._best_known(question)[1]
        known = None if joint is None else whole.point(joint)
        bound, found = minimise(programme, objective, deadline, start=known)
        if found is not None:
            yield self._witness(question, whole, found)
        yield Extreme(bound)

    def _in_dags(self, question: CredalQuery, deadline: Deadline) -> Iterator[Extreme]:
        tried = set()
        for seed in range(RESTRICTIONS):
            if not deadline.left or (part := self._programme(question, seed)) in tried:
                continue
            tried.add(part)
            objective = part.objective(question)
            least, start = minimise_linear(part.programme, objective, deadline)
            known = self._best_known(question)[0].value
            if start is not None and (known is None or least < known - GAP):
                for point in descend(part.programme, objective, start, 0, deadline):
                    yield self._witness(question, part, point)

    def _among_ancestors(self, question: CredalQuery, deadline: Deadline) -> Extreme:
        """What lies below the question seldom narrows it, and without that it is far smaller."""
        above = reachable(self._beliefs.structure.boundary, question.atoms)
        if len(above) == len(self._atoms) or not deadline.left:
            return Extreme(-math.inf)
        search = JointSearch(self._beliefs.within(above), self._given)
        return Extreme(search.least(question, deadline).bound)

    def _programme(self, question: CredalQuery, seed: int | None = None) -> JointProgramme:
        """That of all distributions, or with a seed that of some."""
        beliefs = self._beliefs
        # Every atom has a marginal of its own.
        asked = question.atoms if len(question.atoms) > 1 else frozenset()
        if (asked, seed) not in self._programmes:
            scopes = [asked, *(sentence.atoms for sentence in beliefs.binding)]
            if seed is None:
                parts = decompose(frozenset(self._atoms), self._statements, scopes)
            else:
                parts = restrict(beliefs.structure, self._statements, scopes, seed)
            if parts not in self._built:
                self._built[parts] = JointProgramme(
                    parts, beliefs.binding, self._given, beliefs.tables
                )
            self._programmes[asked, seed] = self._built[parts]
        return self._programmes[asked, seed]

    def _witness(self, question: CredalQuery, source: JointProgramme, point: Floats) -> Extreme:
        witness = source.distribution(point)
        joint = witness.table(self._atoms)
        if (evidence := joint[self._given.table(self._atoms)].sum()) > 0:
            self._witnesses.append((witness, joint / evidence))
        return self._best_known(question)[0]

    def _best_known(self, question: CredalQuery) -> tuple[Extreme, Floats | None]:
        """The best witness so far, and its joint distribution scaled to make P(given) = 1."""
        if not self._witnesses:
            return Extreme(-math.inf), None
        holds = (question.formula & self._given).table(self._atoms)
        witness, joint = min(self._witnesses, key=lambda found: found[1][holds].sum())
        return Extreme(-math.inf, float(joint[holds].sum()), witness), joint
