"""Bounds on a model's counterfactuals, over every mechanism that gives its tables."""

from collections.abc import Mapping

import numpy as np

from latentia.bounds.districts import Districts, World
from latentia.bounds.frequencies import Shares
from latentia.bounds.response_types import Extremes, Quantity, ResponseProgramme
from latentia.bounds.result import CausalBounds
from latentia.data.table import State
from latentia.models.cpt_view import NodeTable, has_filled_gaps, node_tables, require_model
from latentia.models.model import Model
from latentia.optimize.program import TIME_LIMIT, Deadline
from latentia.runtime.errors import InputError, check_share
from latentia.runtime.names import ByName
from latentia.runtime.wording import listed
from latentia.stats.binomial import share_interval

States = ByName[State]


def counterfactual_bounds(
    model: Model,
    outcome: States,
    given: States | None = None,
    do: States | None = None,
    *,
    level: float = 0.95,
    time_limit: float = TIME_LIMIT,
) -> CausalBounds:
    """Bound a counterfactual probability over all mechanisms that fit a model's tables.

    Args:
        model: A model whose kernels are tables.
        outcome: The states that would have held, by node.
        given: The states that really held.
        do: The states that would have been set.
        level: The confidence of the interval.
        time_limit: The seconds after which outer bounds must do.

    Returns:
        The bounds. A model that was fitted to complete rows also gives an interval.

    Examples:
        >>> model = lt.fit("X --> Y", lt.simulate("X --> Y", kind="categorical", levels=2).data)
        >>> seen = {"X": "a", "Y": "a"}
        >>> bounds = credal.counterfactual_bounds(model, {"Y": "b"}, seen, do={"X": "b"})
        >>> bounds.lower < bounds.upper
        True
    """
    require_model(model)
    check_share("level", level)
    deadline = Deadline.after(time_limit)
    if not isinstance(outcome, Mapping) or not outcome:
        raise InputError('`outcome` maps nodes to the states in question, as in {"Y": "yes"}.')
    asked, seen, done = (model.encode(states) for states in (outcome, given, do))
    nodes = [*asked, *seen, *done]
    tables = node_tables(model, model.graph.ancestors(nodes))
    # A stated model's hidden nodes have known tables, so here they are like any other.
    diagram = Districts.of(model.graph.replace(hidden=()), nodes)
    sizes = {node: table.probabilities.shape[-1] for node, table in tables.items()}
    actual = World({}, seen)
    quantity = Quantity((actual, World(done, asked)), given=(actual,) if seen else None)

    def bounds(risk: float | None, deadline: Deadline) -> Extremes:
        shares = [_shares(node, tables[node], diagram, risk) for node in diagram.parents]
        found = ResponseProgramme(diagram, sizes, shares, quantity).bounds(deadline)
        if found is None:
            raise InputError(
                f"The evidence {_worded(model, seen)} is impossible in the model, so nothing "
                "follows from it. Check it."
            )
        return found

    cells = sum(table.counts.size for table in tables.values() if table.counts is not None)
    sampled = model.record is not None and cells > 0 and not has_filled_gaps(model)
    found = bounds(None, deadline.share(0.5 if sampled else 1.0))
    interval = bounds((1 - level) / cells, deadline)[:2] if sampled else None
    return CausalBounds(
        estimand="counterfactual",
        question=_question(model, asked, seen, done),
        lower=found.lower,
        upper=found.upper,
        sharp=found.attained,
        method="response types",
        interval=interval,
        level=level if sampled else None,
        rows=model.record.rows if sampled and model.record else None,
        graph=model.graph,
        assumptions=("The model's graph is right, and no two nodes share a cause outside it.",),
        notes=() if sampled else ("The model's tables are taken as exact.",),
    )


def _shares(node: str, table: NodeTable, diagram: Districts, risk: float | None) -> Shares:
    """The table as it stands, or with `risk` its sampling error. An unseen row can be anything."""
    lower = np.where(table.unseen, 0.0, table.probabilities)
    upper = np.where(table.unseen, 1.0, table.probabilities)
    if risk is not None and table.counts is not None:
        least, most = share_interval(table.counts, table.counts.sum(-1, keepdims=True), risk)
        lower, upper = np.minimum(lower, least), np.maximum(upper, most)
    context = diagram.parents[node]
    axes = [*map(table.parents.index, context), len(context)]
    events = np.eye(lower.shape[-1], dtype=bool)
    return Shares((node,), context, events, lower.transpose(axes), upper.transpose(axes))


def _worded(model: Model, codes: Mapping[str, int]) -> str:
    return listed(f"{node} = {model.variables[node].decode(code)}" for node, code in codes.items())


def _question(model: Model, *parts: Mapping[str, int]) -> str:
    asked, seen, done = (_worded(model, codes) if codes else "" for codes in parts)
    text = f"The probability of {asked}"
    text += f", had we set {done}" if done else ""
    text += f", in a case where {seen} really happened" if seen else ""
    return text + "," * bool(done or seen)
