"""A fitted model as a credal network, with intervals as wide as its counts call for."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from math import inf

import numpy as np

from latentia.bounds.counterfactuals import counterfactual_bounds
from latentia.credal.logic.formula import Formula, Sentence, atom, conjunction
from latentia.credal.logic.parser import MAX_SENTENCES
from latentia.credal.network import CredalNetwork
from latentia.credal.semantics.credal_set import MAX_TABLE_PARENTS
from latentia.models.cpt_view import NodeTable, has_filled_gaps, node_tables, require_model
from latentia.models.model import Model
from latentia.runtime.arrays import Floats
from latentia.runtime.errors import InputError, LimitError, check_share
from latentia.stats.binomial import share_interval

__all__ = ["counterfactual_bounds", "credal_network"]

# From hits and trials to the lower and upper ends.
Widening = Callable[[Floats, Floats], tuple[Floats, Floats]]
# A node's states as (position, atom), the most frequent first.
States = Sequence[tuple[int, Formula]]
Claim = tuple[float, float, Formula, Formula]


def credal_network(
    model: Model, *, level: float = 0.95, strength: float | None = None
) -> CredalNetwork:
    """A model of probability tables as a credal network, with an atom `node=state` for each state.

    Args:
        model: A model whose kernels are tables.
        level: The confidence of the intervals.
        strength: Use Walley's (1996) imprecise Dirichlet model instead, as if this many more cases
            could fall anywhere.

    Returns:
        A network whose intervals all hold at once with probability `level`, so that its bounds
        cover the true answers too. A stated table stays precise.

    Examples:
        >>> model = lt.fit("X --> Y", lt.simulate("X --> Y", kind="categorical", levels=2).data)
        >>> bounds = credal.credal_network(model).bounds("X=a")
        >>> bounds.lower < model.query("X")["a"] < bounds.upper
        True
    """
    require_model(model)
    tables = node_tables(model, model.order)
    if has_filled_gaps(model):
        raise InputError(
            "The model's counts include cells that EM filled in, so intervals from them would be "
            "too narrow. Fit it to the complete rows."
        )
    states = {node: _states(model, node, table) for node, table in tables.items()}
    _check_size(tables, states)
    widening, note = _widening(tables, level, strength)
    claims = (claim for node in tables for claim in _claims(node, tables[node], states, widening))
    sentences = tuple(Sentence(f"s{number}", *claim) for number, claim in enumerate(claims, 1))
    counted = any(table.counts is not None for table in tables.values())
    return CredalNetwork(sentences, notes=(note,) if counted else ())


def _states(model: Model, node: str, table: NodeTable) -> States:
    weights = table.probabilities if table.counts is None else table.counts
    order = np.argsort(-weights.reshape(-1, weights.shape[-1]).sum(axis=0), kind="stable")
    return [(at, atom(f"{node}={model.variables[node].states[at]}")) for at in order.tolist()]


def _check_size(tables: Mapping[str, NodeTable], states: Mapping[str, States]) -> None:
    names = [formula.name for some in states.values() for _, formula in some]
    if len(set(names)) < len(names):
        twice = next(name for name in names if names.count(name) > 1)
        raise InputError(f"Two states would both be the atom {twice!r}. Rename one.")
    for node, table in tables.items():
        width = sum(len(states[member]) - 1 for member in (node, *table.parents))
        if width > MAX_TABLE_PARENTS + 1:
            raise LimitError(
                f"{node!r} and its parents need {width} atoms in one table, and the limit is "
                f"{MAX_TABLE_PARENTS + 1}. Merge states, or give it fewer parents."
            )
    if (cells := sum(table.probabilities.size for table in tables.values())) > MAX_SENTENCES:
        raise LimitError(
            f"The model's tables have {cells:,} cells, and a network holds at most "
            f"{MAX_SENTENCES:,} sentences. Use a smaller model."
        )


def _widening(
    tables: Mapping[str, NodeTable], level: float, strength: float | None
) -> tuple[Widening, str]:
    if strength is not None:
        if not isinstance(strength, int | float) or not 0 < strength < inf:
            raise InputError(f"strength must be a number above 0, but is {strength!r}.")
        return (
            lambda hits, trials: (
                hits / (trials + strength),
                (hits + strength) / (trials + strength),
            ),
            f"The intervals allow for {strength:g} more cases in each row of the model's tables. "
            "They are not confidence intervals.",
        )
    check_share("level", level)
    free = sum(t.counts[..., 1:].size for t in tables.values() if t.counts is not None)
    return (
        lambda hits, trials: share_interval(hits, trials, (1 - level) / max(free, 1)),
        f"The intervals come from the model's counts, and all hold with at least {100 * level:g}% "
        "confidence if its graph is right.",
    )


def _claims(
    node: str, table: NodeTable, states: Mapping[str, States], widening: Widening
) -> Iterator[Claim]:
    """Each state in turn takes a share of what the earlier ones left, and the last takes the rest.

    Every sentence then bounds one table entry, which keeps exact inference within reach.
    """
    order, atoms = zip(*states[node], strict=True)
    weights = (table.probabilities if table.counts is None else table.counts)[..., list(order)]
    left = np.cumsum(weights[..., ::-1], axis=-1)[..., ::-1]
    if table.counts is None:
        lower = upper = np.divide(weights, left, out=np.zeros(weights.shape), where=left > 0)
    else:
        lower, upper = widening(weights, left)
    parent_states = [_descriptions(states[parent]) for parent in table.parents]
    for turn, state in enumerate(atoms):
        unclaimed = [~earlier for earlier in atoms[:turn]]
        if turn:
            claimed = Formula("or", atoms[:turn]) if turn > 1 else atoms[0]
            yield 0.0, 0.0, state, claimed
        if turn == len(atoms) - 1:
            yield 1.0, 1.0, state, conjunction(unclaimed)
            continue
        for row in np.ndindex(weights.shape[:-1]):
            given = [part for some, at in zip(parent_states, row, strict=True) for part in some[at]]
            ends = float(lower[(*row, turn)]), float(upper[(*row, turn)])
            yield *ends, state, conjunction([*unclaimed, *given])


def _descriptions(states: States) -> dict[int, list[Formula]]:
    """Each state by the truth of all the node's atoms but the last, which they determine."""
    return {at: [a if k == at else ~a for k, a in states[:-1]] for at, _ in states}
