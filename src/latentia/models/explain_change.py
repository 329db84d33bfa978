"""`lt.explain_change`: a shift between two tables, shared among the mechanisms that changed.

After Budhathoki, Janzing, Bloebaum and Ng (2021).
"""

import os
from collections.abc import Iterator, Mapping, Sequence
from math import sqrt
from typing import TYPE_CHECKING, Any

import numpy as np

from latentia.data.api import Data, as_table, column_names, opened
from latentia.data.io.export import to_frame
from latentia.data.rows.api import Role
from latentia.data.source import Types
from latentia.data.table import State
from latentia.graph.graph import Graph, GraphLike
from latentia.models.attribution import shapley
from latentia.models.attribution.mechanism_change import change_p_value
from latentia.models.attribution.residuals import holm
from latentia.models.attribution.results import ChangeCauses, with_causes
from latentia.models.estimation.api import as_dag, fit
from latentia.models.estimation.fitters import KernelChoices
from latentia.models.estimation.reading import with_groups
from latentia.models.inference.dispatch import SolverOptions
from latentia.models.inference.problem import Kernels, Solution
from latentia.models.kernels.base import Family, Mechanism
from latentia.models.kernels.variable import Values, Variable
from latentia.models.model import Model
from latentia.models.queries import counterfactuals, intervals
from latentia.models.queries.cases import CaseColumns, read_cases
from latentia.models.queries.deferred import Later
from latentia.runtime.arrays import Flags, Positions
from latentia.runtime.calls import describe_call
from latentia.runtime.decoding import with_encoding
from latentia.runtime.errors import InputError, check_share, unknown_name
from latentia.runtime.names import Name
from latentia.runtime.wording import listed

if TYPE_CHECKING:
    import pandas as pd

SAMPLES, _POSTERIOR_DRAWS = 48_000, 60
# More rows of one table than this share, outside the other's range, are worth a note.
_NOTABLE_SHARE = 0.02
# The column of groups in the pooled table.
_GROUP = "the group in its table"


def explain_change(
    graph: GraphLike,
    old: Data,
    new: Data,
    target: Name,
    *,
    state: State | None = None,
    alpha: float = 0.05,
    group: Role = None,
    kernels: KernelChoices = None,
    types: Types = None,
    interval: float | bool | None = None,
    draws: int | None = None,
    seed: int = 0,
    encoding: str | None = None,
) -> ChangeCauses:
    """Share the shift in a node's mean between two tables among the mechanisms that changed.

    A node's mechanism is how it follows its parents. One that only passes on a change from above
    gets no share.

    Args:
        graph: A DAG, or its text, that holds for both tables.
        old: The earlier table, in any form that `fit` takes.
        new: The later table.
        target: The node whose shift is to be explained.
        state: For a discrete target, the state whose share is meant; by default the one that rose
            most.
        alpha: The chance that any unchanged mechanism is called changed.
        group: As in `fit`.
        kernels: As in `fit`.
        types: "continuous", "ordinal" or "categorical", by column, where the inferred type is
            wrong.
        interval: The level of the intervals, or False for none. By default it is 0.95.
        draws: The number of simulated cases.
        seed: The seed of everything random.
        encoding: That of text files, such as "cp1250", where it is guessed wrongly.

    Returns:
        `{node: contribution}` in the target's units, with intervals and the nodes that `changed`.

    Examples:
        >>> old = lt.Model.parse("X = normal(); Y = 2 * X + normal()").sample(4000)
        >>> new = lt.Model.parse("X = normal(1, 1); Y = 2 * X + normal()").sample(4000, seed=1)
        >>> found = lt.explain_change("X --> Y", old, new, "Y")
        >>> found.changed, round(found["X"])
        (('X',), 2)
    """
    call = describe_call(explain_change, locals() | {"old": _path(old), "new": _path(new)})
    check_share("alpha", alpha)
    settings = SolverOptions("auto", draws, seed).checked()
    dag = _causes(as_dag(Graph.of(graph)), target)
    if isinstance(kernels, Mapping):
        Graph.of(graph).indices(kernels)
        kernels = {str(node): choice for node, choice in kernels.items() if str(node) in dag.nodes}
    tables = [with_encoding(data, encoding) for data in (old, new)]
    both, is_new, declared, read = _pooled(dag, tables, types, group)
    units = both[_GROUP].to_numpy() if _GROUP in both else np.arange(len(both))
    pooled = fit(dag, both, kernels=kernels, types=declared, group=_group_of(both), seed=seed)
    level, cases = intervals.read_level(pooled, interval), read_cases(pooled.variables, both)
    p_values = holm(_p_values(pooled, cases, is_new, units, seed))
    changed = [node for node in pooled.order if p_values[node] < alpha]
    node = pooled.variables[str(target)]
    code = _state(node, state, cases, is_new)
    measure, filled = shapley.measure(node, code), ~cases.blank(node.name)
    scale, means = node.scale, []
    for part in (~is_new, is_new):
        means.append(float(node.natural(measure(cases.columns[node.name][part & filled]).mean())))
    models = [
        pooled,
        *(_refitted(pooled, both, part, kernels, seed) for part in (~is_new, is_new) if changed),
    ]
    game = _Game(pooled, changed, node.name, measure)
    solution = game.solve([model.kernels for model in models], settings)
    assert solution.error is not None
    shares = dict.fromkeys(pooled.order, 0.0) | dict(
        zip(changed, (scale * solution.values).tolist(), strict=False)
    )
    way = 1 if means[1] >= means[0] else -1
    ranked = sorted(shares, key=lambda n: (n not in changed, -way * shares[n], p_values[n]))
    ends = Later(lambda: game.interval(models, solution, level, settings))

    def limits(found: intervals.Ends) -> dict[str, tuple[float, float]] | None:
        if found.values is None:
            return None
        own = dict(zip(changed, map(tuple, (scale * found.values.T).tolist()), strict=False))
        return {name: own[name] for name in ranked if name in own}

    notes = (*read, *_notes(pooled, cases, is_new, changed, node.name))
    return ChangeCauses(
        targets=(node.name,),
        method="sampling",
        level=level,
        graph=dag,
        contributions={name: shares[name] for name in ranked},
        error=dict(zip(changed, (scale * solution.error).tolist(), strict=False)),
        interval=ends.then(limits),
        old=means[0],
        new=means[1],
        rest=means[1] - means[0] - sum(shares.values()),
        state=None if code is None else node.decode(code),
        changed=tuple(name for name in ranked if name in changed),
        p_values={name: p_values[name] for name in ranked},
        rows=(int((~is_new).sum()), int(is_new.sum())),
        assumptions=pooled.record.assumptions if pooled.record else (),
        notes=ends.then(lambda found: (*notes, *found.notes)),
        call=call,
    )


def _path(data: Any) -> Any:
    """What the call may show of a table: its path, and never its rows."""
    return data if isinstance(data, str | os.PathLike) else object()


def _causes(dag: Graph, target: Name) -> Graph:
    if hidden := sorted((causes := with_causes(dag, target)).hidden):
        raise InputError(
            f"{listed(hidden)} is hidden, so the tables cannot tell a change in it from one in its "
            "children. Measure it, or take it out of the graph if it is no common cause."
        )
    return causes


def _pooled(
    dag: Graph, tables: Sequence[Any], types: Types, group: Role
) -> tuple["pd.DataFrame", Flags, dict[str, Any], list[str]]:
    """Both tables as one, so that a column gets one type and one list of states; which rows are
    new; those types; and notes on the reading."""
    import pandas as pd

    declared = (
        dict.fromkeys(dag.nodes, types)
        if isinstance(types, str)
        else {str(n): t for n, t in (types or {}).items()}
    )
    frames, groups, notes = [], [], []
    for word, data in zip(("old", "new"), tables, strict=True):
        try:
            names = column_names(data := opened(data))
            for node in dag.nodes:
                if node not in names:
                    raise unknown_name("column", node, names)
            data = with_groups(data, group, dag.nodes, (), declared)
            table = as_table(data, columns=dag.nodes, types=declared)
            for node, gaps in zip(table.names, table.missing, strict=True):
                if gaps == table.rows:
                    raise InputError(f"Column {node!r} has no values. Check the data.")
        except InputError as error:
            raise type(error)(f"In the {word} table: {error}") from None
        frames.append(to_frame(table))
        groups.append(table.structure.groups)
        notes += [f"In the {word} table: {note}" for note in table.notes]
    columns, kinds = {}, {}
    for node in dag.nodes:
        first, second = (frame[node] for frame in frames)
        ordered = [getattr(column.dtype, "ordered", None) for column in (first, second)]
        if None in ordered:
            try:
                columns[node] = np.concatenate([first.astype(float), second.astype(float)])
            except ValueError:
                raise InputError(
                    f"Column {node!r} has numbers in one table and text in the other. Code it "
                    "alike in both."
                ) from None
            kinds[node] = "continuous"
            continue
        longer, shorter = sorted(
            (c.cat.categories.tolist() for c in (first, second)), key=len, reverse=True
        )
        states = list(dict.fromkeys([*longer, *shorter]))
        states = states if any(isinstance(s, str) for s in states) else sorted(states)
        columns[node] = pd.Categorical([*first, *second], states, ordered=any(ordered))
        kinds[node] = "ordinal" if any(ordered) else "categorical"
    is_new = np.arange(sum(map(len, frames))) >= len(frames[0])
    if any(own is not None for own in groups):
        # Counting a group that is in both tables as two errs on the safe side.
        a, b = (np.arange(len(f)) if g is None else g for f, g in zip(frames, groups, strict=True))
        columns[_GROUP] = np.concatenate([a, a.max() + 1 + b])
    return pd.DataFrame(columns), is_new, kinds, notes


def _group_of(both: "pd.DataFrame") -> Role:
    return _GROUP if _GROUP in both else False


def _p_values(
    pooled: Model, cases: CaseColumns, is_new: Flags, units: Positions, seed: int
) -> dict[str, float]:
    found = {}
    for node, kernel in pooled.kernels.items():
        members = [member.name for member in (*kernel.parents, kernel.node)]
        at = cases.complete(members)
        *parents, values = (cases.columns[name][at] for name in members)
        family = Family(kernel.node, kernel.parents, values, parents)
        rng = np.random.default_rng(seed)
        found[node] = change_p_value(kernel, family, is_new[at], units[at], rng)
    return found


def _state(node: Variable, state: State | None, cases: CaseColumns, is_new: Flags) -> int | None:
    if state is not None and not node.discrete:
        raise InputError(f"{node.name!r} is a number, so it has no states. Leave `state` out.")
    if state is not None or shapley.is_graded(node):
        return None if state is None else int(node.encode(state))
    if node.states in ((0, 1), (False, True)):
        return 1
    column, filled = cases.columns[node.name], ~cases.blank(node.name)
    before, after = (
        np.bincount(column[part & filled], minlength=len(node.states)) for part in (~is_new, is_new)
    )
    return int((after / after.sum() - before / before.sum()).argmax())


def _refitted(
    pooled: Model, both: "pd.DataFrame", part: Flags, kernels: KernelChoices, seed: int
) -> Model:
    """The model of one table, with the nodes as the pooled model has them."""
    variables = pooled.variables
    states = {name: v.states for name, v in variables.items() if v.discrete}
    types = {
        n: "continuous" if v.continuous else "ordinal" if v.ordered else "categorical"
        for n, v in variables.items()
    }
    try:
        return fit(
            pooled.graph,
            both[part],
            kernels=kernels,
            types=types,
            states=states,
            group=_group_of(both),
            seed=seed,
        )
    except InputError as error:
        raise type(error)(f"In the {'new' if part[-1] else 'old'} table: {error}") from None


class _Game:
    """The target's mean, as the changed nodes go over from their old kernels to their new."""

    def __init__(self, pooled: Model, changed: list[str], target: str, measure: Any) -> None:
        self._order, self._changed, self._target, self._measure = (
            pooled.order,
            changed,
            target,
            measure,
        )
        self._rows = pooled.record.rows if pooled.record else 0

    def solve(self, kernels: Sequence[Kernels], settings: SolverOptions) -> Solution:
        """`kernels` are the pooled ones, the old and the new."""
        if not self._changed:
            return Solution("sampling", np.zeros(0), error=np.zeros(0))
        light = int(intervals.DRAWS_PER_ROOT_ROW * sqrt(max(self._rows, 400)))
        wanted = light if settings.paired else settings.draws or SAMPLES
        samples = shapley.affordable(wanted, len(self._changed), len(self._order))
        orders = shapley.Orders(self._changed, samples, settings.seed)
        values: dict[str, Values] = {}
        for node in self._order:
            parents = [values[parent.name] for parent in kernels[0][node].parents]
            own = kernels[1:] if node in self._changed else kernels[:1]
            drawn = [_drawn(each[node], parents, orders) for each in own]
            values[node] = np.where(orders.switched(node), drawn[-1], drawn[0])
        return orders.shares(self._measure(values[self._target]))

    def interval(
        self,
        models: Sequence[Model],
        solution: Solution,
        level: float | None,
        settings: SolverOptions,
    ) -> intervals.Ends:
        """The doubts about the three models are apart, and add in squares."""
        if level is None or not self._changed:
            return intervals.Ends(None if level is None else np.zeros((2, 0)))
        squares = np.zeros((2, len(solution.values)))
        for at, model in enumerate(models):

            def solve(kernels: Kernels, settings: SolverOptions, at: int = at) -> Solution:
                return self.solve(
                    [kernels if k == at else m.kernels for k, m in enumerate(models)], settings
                )

            used = [node for node in self._order if (node in self._changed) == bool(at)]
            exact = solution._replace(error=None)
            ends = intervals.interval(model, solve, used, exact, level, settings, _POSTERIOR_DRAWS)
            if ends.values is None:
                return ends
            squares += (ends.values - solution.values) ** 2
        assert solution.error is not None
        shares = solution._replace(values=solution.values[:-1], error=solution.error[:-1])
        return intervals.with_simulation_error(np.sqrt(squares)[:, :-1], shares, level)


def _drawn(kernel: Any, parents: Sequence[Values], orders: shapley.Orders) -> Values:
    if kernel.node.continuous and not isinstance(kernel, Mechanism):
        raise InputError(
            f"The kernel of {kernel.node.name!r} must be a Mechanism here. Choose another."
        )
    mechanism = counterfactuals.as_mechanism(kernel, {})
    return mechanism.apply(orders.noise(mechanism), parents)


def _notes(
    pooled: Model, cases: CaseColumns, is_new: Flags, changed: Sequence[str], target: str
) -> Iterator[str]:
    yield "A change too small to detect counts as none."
    apart = []
    for node, variable in pooled.variables.items():
        filled = ~cases.blank(node)
        old, new = (cases.columns[node][part & filled] for part in (~is_new, is_new))
        shares = (
            np.mean(~np.isin(a, b) if variable.discrete else (a < b.min()) | (a > b.max()))
            - 2 / len(b)
            for a, b in ((old, new), (new, old))
        )
        if node != target and max(shares) > _NOTABLE_SHARE:
            apart.append(node)
    if apart:
        yield (
            f"The tables reach different values of {listed(apart)}. There a change in a child's "
            "mechanism cannot be told from what its parent does, and the shares extrapolate."
        )
    if cases.blank(target).any():
        yield f"The two means are those of the rows that record {target}."
