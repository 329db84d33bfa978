"""The default choice of a kernel: a line where a line holds, and otherwise what predicts best."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtr

from latentia.models.additive.base import AdditiveKernel
from latentia.models.additive.continuation_ratio import ContinuationRatioKernel, choices
from latentia.models.additive.counts import CountKernel, CountLevelsKernel, as_count, holds_counts
from latentia.models.additive.numbers import MARGIN, best_number
from latentia.models.additive.penalised import Response
from latentia.models.additive.screening import misfit, normality
from latentia.models.additive.stepwise import Stepwise, gain
from latentia.models.additive.terms import MANY_STATES
from latentia.models.kernels import design_matrix
from latentia.models.kernels.base import Family, Kernel
from latentia.models.kernels.cpt import NO_COUNT
from latentia.models.kernels.linear_gaussian import LEAST_SPREAD, Gaussian, GaussianKernel
from latentia.models.kernels.logistic import Logistic, LogisticKernel
from latentia.runtime.arrays import Floats
from latentia.runtime.errors import InputError, check_choice

# The chances at which a true line is searched further for its mean, and for its spread or its
# noise. A search costs as much as 50 lines, so these keep a linear model's fit within 3 times
# that of its lines alone.
BENT, UNEVEN = 0.004, 0.001
# Fewer rows than this cannot show more than a line.
LEAST_ROWS = 25
# A form is chosen on this many rows at most, and then fitted to all.
SEARCHED_ROWS = 20_000

KINDS = ("auto", "real", "positive", "bounded", "count", "ordinal")


@dataclass(frozen=True)
class Additive:
    """Fit a kernel whose form the rows choose.

    `kind` fixes the family: "real", "positive", "bounded" or "count" for a number, and "ordinal"
    for states. With "auto" the rows choose that too, and a line is kept where a line holds.
    """

    kind: str = "auto"

    def __post_init__(self) -> None:
        check_choice("kind", self.kind, KINDS)

    def fit(self, family: Family, seed: int) -> Kernel:
        _check_kind(family, self.kind)
        grouped = any(len(parent.states) > MANY_STATES for parent in family.parents)
        line = None
        if self.kind != "auto" or (grouped and len(family.node.states) != 1):
            design_matrix.check_distinct(without_grouping(family))
        else:
            line = (Logistic() if family.node.discrete else Gaussian()).fit(family, seed)
            if line_holds(line, family):
                return line
        searched = thinned(family)
        kernel = (
            self._states(searched, line) if family.node.discrete else self._number(searched, line)
        )
        if not isinstance(kernel, AdditiveKernel):
            return kernel
        if searched is not family:
            kernel = kernel.refitted(family)
        empty = []
        if isinstance(line, GaussianKernel) and line.separate and line.counts is not None:
            empty = np.flatnonzero(line.counts < NO_COUNT).tolist()
        return replace(kernel, absent=design_matrix.absent_states(family), empty=tuple(empty))

    def _number(self, family: Family, line: Kernel | None) -> Kernel:
        found = best_number(family, () if self.kind == "auto" else (self.kind,))
        if not isinstance(line, GaussianKernel) or line.counts is None:
            return found.kernel
        logs, cases = line.log_prob(family.values, family.parent_values), family.row_weights()
        # A pile's probability cannot be set against a density, and a line has no pile.
        comparable = found.kernel.kind != "piled" or found.kernel.is_whole
        price = line.free_parameters * cases.sum() / line.counts.sum()
        better = gain(found.logs, logs, cases) + price > MARGIN
        return found.kernel if better or not comparable or _crosses_zero(line, family) else line

    def _states(self, family: Family, line: Kernel | None) -> Kernel:
        node, cases = family.node, family.row_weights()
        if self.kind == "count":
            count, _ = best_number(as_count(family), ("count",))
            assert isinstance(count, CountKernel)
            return CountLevelsKernel(node, family.parents, count)
        counts = np.bincount(family.values, cases, len(node.states))
        order = np.flatnonzero(counts > 0)
        if len(order) < 2:
            return line or Logistic().fit(family, 0)
        shared = (node.ordered or self.kind == "ordinal") and 2 < len(order) <= MANY_STATES
        if len(order) > 2 and not shared:
            order = order[np.argsort(-counts[order], kind="stable")]
        steps, held_out = [], 0.0
        for rows in choices(family, tuple(order.tolist()), shared):
            response = Response("binary", rows.values * 1.0, rows.row_weights())
            fit = Stepwise(rows, free_last=shared, tamed=True).grown(response)
            steps.append(fit.predictor)
            held_out -= float(response.cases @ response.losses(fit.held_out))
        best: Kernel = ContinuationRatioKernel(
            node, family.parents, tuple(order.tolist()), tuple(steps)
        )
        if isinstance(line, LogisticKernel):
            own = cases @ line.log_prob(family.values, family.parent_values) - line.free_parameters
            if held_out < own + (0 if shared else MARGIN / 2):
                best, held_out = line, float(own)
        if self.kind == "auto" and holds_counts(node):
            count, logs = best_number(as_count(family), ("count",))
            if isinstance(count, CountKernel) and cases @ logs > held_out - MARGIN:
                return CountLevelsKernel(node, family.parents, count)
        return best


def line_holds(line: Kernel, family: Family) -> bool:
    """Whether the rows give no clear sign against a linear-Gaussian or logistic kernel."""
    rows, weights = len(family.values), family.weights
    if (rows if weights is None else weights.sum()) < LEAST_ROWS:
        return True
    terms = design_matrix.terms(family.parents, family.parent_values, rows).T
    numeric = design_matrix.numeric_terms(family.parents)
    if isinstance(line, LogisticKernel):
        return _odds_hold(line, family, terms, numeric)
    if not isinstance(line, GaussianKernel):
        return True
    if line.spreads.max() < 10 * LEAST_SPREAD:
        return True
    residuals = line.residuals(family.values, family.parent_values)
    if normality(residuals, weights) < UNEVEN or _crosses_zero(line, family):
        return False
    found = misfit(terms, numeric, residuals, weights)
    return found.mean > BENT and found.spread > UNEVEN


def _crosses_zero(line: GaussianKernel, family: Family) -> bool:
    """Whether the line would have given several negative values, where the rows have none."""
    if family.values.min() < 0:
        return False
    zero = line.residuals(np.zeros(len(family.values)), family.parent_values)
    return bool(family.row_weights() @ ndtr(zero) > -np.log(UNEVEN))


def _odds_hold(line: LogisticKernel, family: Family, terms: Floats, numeric: list[int]) -> bool:
    states = len(family.node.states)
    if family.node.ordered and states > 2:
        return not family.parents  # An ordinal kernel has fewer parameters, and deserves a try.
    chances, cases = (
        np.exp(line.state_logs(family.parent_values, terms.shape[1])),
        family.row_weights(),
    )
    for state in range(states == 2, states):
        chance = chances[:, state].clip(1e-4, 1 - 1e-4)
        information = chance * (1 - chance)
        working = ((family.values == state) - chance) / information
        weights = cases * information / np.average(information, weights=cases)
        if misfit(terms, numeric, working, weights).mean < 10 * BENT / (states - 1 or 1):
            return False
    return True


def _check_kind(family: Family, kind: str) -> None:
    name, values = family.node.name, family.values
    if kind == "auto" or (kind == "count" and holds_counts(family.node)):
        return
    if family.node.discrete != (kind == "ordinal"):
        has, wanted = ("states", "continuous") if family.node.discrete else ("numbers", "ordinal")
        raise InputError(
            f"The {kind} kernel does not suit {name!r}, which has {has}. Declare it "
            f'"{wanted}" in `types`, or choose another kernel.'
        )
    needs = {
        "positive": (values < 0, "of 0 or more"),
        "bounded": ((values < 0) | (values > 100), "from 0 to 1, or from 0 to 100"),
        "count": ((values < 0) | (values != np.rint(values)), "that are whole and 0 or more"),
    }
    if kind in needs and (wrong := int(needs[kind][0].sum())):
        raise InputError(
            f"The {kind} kernel needs values {needs[kind][1]}, unlike {wrong:,} of those of "
            f'{name!r}. Choose another kernel, or leave it to "auto".'
        )


def without_grouping(family: Family) -> Family:
    """Less the parent with the most states, if they are many."""
    sizes = [len(parent.states) for parent in family.parents]
    most = sizes.index(max(sizes)) if max(sizes, default=0) > MANY_STATES else None
    kept = [at for at in range(len(sizes)) if at != most]
    rest = family._replace(
        parents=tuple(family.parents[at] for at in kept),
        parent_values=[family.parent_values[at] for at in kept],
    )
    design_matrix.check_size(rest, len(design_matrix.owners(rest.parents)))
    return rest


def thinned(family: Family, most: int = SEARCHED_ROWS) -> Family:
    """Evenly spaced rows, in an order that their values alone decide, with both extremes and
    every state of the node."""
    rows = len(family.values)
    if rows <= most:
        return family
    pairs = zip(family.parents, family.parent_values, strict=True)
    blend = sum(np.sin(1e3 * (c if p.discrete else p.standard(c))) for p, c in pairs)
    own = family.values * 1.0 if family.node.discrete else family.node.standard(family.values)
    order = np.argsort(own + 1e-7 * blend)
    at = np.linspace(0, rows - 1, most).round().astype(np.intp)
    if family.node.discrete:
        at = np.union1d(at, np.flatnonzero(np.diff(family.values[order])) + 1)
    return family.take(order[at])
