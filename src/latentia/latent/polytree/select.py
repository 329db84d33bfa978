"""Latent polytrees from tests that can err: try several levels, choose, and check the choice."""

from collections import Counter
from itertools import chain, product

import numpy as np

from latentia.evidence.independence.batch import IndependenceTest
from latentia.latent.draft import Draft
from latentia.latent.indicators import Indicators
from latentia.latent.polytree.diagnostics import Checks
from latentia.latent.polytree.direct_links import leads
from latentia.latent.polytree.evidence import AtLevels, Evidence
from latentia.latent.polytree.recover import NoPolytree, recover
from latentia.latent.sem.fit_indices import CLOSE_RMSEA
from latentia.latent.sem.model import LinearModel
from latentia.runtime.arrays import Floats
from latentia.runtime.progress import Task
from latentia.runtime.wording import counted, listed

# The tests given one column grow with the cube of this.
MAX_POLYTREE_COLUMNS = 200

LINEAR_TESTS = ("fisher_z", "rank")
# A difference of BIC that counts as positive evidence, by the usual convention.
_CLEARLY = 2.0

_TIE = "direct links among its neighbours fit as well, though they would close a loop"
_LOWER_BOUND = (
    "The number of hidden variables is a lower bound: this is the polytree with the fewest that "
    "has these independences. One with a single child, for example, leaves no trace in them."
)
_DIRECT_LINKS = (
    "Direct links among a hidden node's neighbours can give the same independences. The "
    "assumption of no loops is what rules them out."
)


def find_polytree(
    test: IndependenceTest,
    alpha: float,
    trace: list[str],
    strength: Floats | None = None,
    indicators: Indicators | None = None,
) -> tuple[Draft, LinearModel | None]:
    """The best candidate that survives its checks, with its model if the test is a linear one."""
    linear = indicators if test.name in LINEAR_TESTS else None
    with Task("Testing independences") as task:
        evidence = Evidence(test, strength, task)
        faults = []
        for draft, model in _ranked(_candidates(evidence, alpha, trace), linear):
            fault = _fault(Checks(evidence, draft), draft, model, test.exact, alpha)
            if not fault and indicators:
                fault = _beaten(indicators, draft, model)
            if not fault:
                draft.notes += [_LOWER_BOUND, *([_DIRECT_LINKS] if draft.hidden else [])]
                return draft, model
            trace.append(f"Candidate refused: {fault}.")
            faults.append(fault)
    raise NoPolytree(faults[0])


def _fault(
    checks: Checks, draft: Draft, model: LinearModel | None, exact: bool, alpha: float
) -> str | None:
    """Why the draft cannot stand. Lesser doubts are marked on it."""
    if broken := checks.broken_independence(alpha):
        return broken
    if model and model.fit.exceeds(CLOSE_RMSEA, alpha / 10):
        return (
            "the polytree that matches the independences misses the correlations (chi-square "
            f"{model.fit.chi_square:,.1f} on {model.fit.df} df). Hidden variables may cause each "
            'other, which method="gin" can find'
        )
    for node, separated in chain(checks.separations(alpha), checks.false_colliders(alpha)):
        if exact:
            return f"the only candidate misses the independence of {separated}"
        # On a sample the dependence may just be faint.
        draft.weak[node] = f"{separated} look independent, so direct links may explain it"
    return None


def _beaten(indicators: Indicators, draft: Draft, model: LinearModel | None) -> str | None:
    """Whether direct links do better than a hidden node. Where they do as well, that is marked.
    Without a linear test the comparison is a rough one, and only marks."""
    if not draft.hidden:
        return None
    fitted = model or indicators.likelihood_fit(draft.layout(also=range(draft.measured)))
    for node, lead in leads(indicators, draft, fitted):
        if model and lead < -_CLEARLY:
            near = (indicators.names[a + b - node] for a, b in draft.edges if node in (a, b))
            return (
                f"direct links among {listed(sorted(near))} fit better than its hidden node there"
            )
        if lead < _CLEARLY:
            draft.weak.setdefault(node, _TIE)
    return None


def _candidates(evidence: Evidence, alpha: float, trace: list[str]) -> list[Draft]:
    """One draft for each pair of levels at which the answers are those of a polytree."""
    strictest = alpha / max(160, len(evidence.marginal) ** 2 / 2)
    levels = [alpha] if evidence.test.exact else [alpha / 10, alpha, strictest, min(5 * alpha, 0.5)]
    drafts, refusals = [], []
    for marginal, conditional in product(levels, repeat=2):
        try:
            drafts.append(recover(AtLevels(evidence, marginal, conditional)))
            edges, hidden = len(drafts[-1].edges), len(drafts[-1].hidden)
            outcome = f"{counted(edges, 'edge')} and {counted(hidden, 'hidden node')}"
        except NoPolytree as refusal:
            refusals.append(refusal)
            outcome = str(refusal)
        trace.append(f"Marginal level {marginal:.2g}, conditional {conditional:.2g}: {outcome}.")
    if not drafts:
        raise refusals[0]
    return drafts


def _ranked(
    drafts: list[Draft], linear: Indicators | None
) -> list[tuple[Draft, LinearModel | None]]:
    """The distinct drafts by BIC, or without a linear model by the number of levels that agree."""
    distinct = {frozenset(draft.edges): draft for draft in drafts}
    if linear is None:
        votes = Counter(frozenset(draft.edges) for draft in drafts)
        order = sorted(distinct, key=lambda edges: (-votes[edges], len(edges)))
        return [(distinct[edges], None) for edges in order]
    columns = range(len(linear.names))
    fitted = [
        (draft, linear.likelihood_fit(draft.layout(also=columns))) for draft in distinct.values()
    ]
    # Each edge was picked from many pairs. Without this charge, wide noise yields hidden nodes.
    charge = 2 * np.log(len(columns))
    fitted.sort(key=lambda pair: round(pair[1].bic + charge * len(pair[0].edges), 4))
    return [*fitted]
