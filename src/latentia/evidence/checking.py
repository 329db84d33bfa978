"""Testing a graph against data: do the independences that it implies hold?"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from latentia.data.api import Data, column_names
from latentia.data.rows.api import Role, RowOptions, known_types, with_structure
from latentia.data.rows.search import Scope
from latentia.data.source import Types
from latentia.evidence.independence.batch import Batch, IndependenceTest
from latentia.evidence.independence.function import FunctionTest, TestFunction
from latentia.evidence.independence.registry import check_test, choose_test
from latentia.evidence.preparation import prepare
from latentia.evidence.sample import Sample
from latentia.graph.graph import Graph, GraphLike
from latentia.graph.implications import implied_independences
from latentia.runtime.arrays import Floats
from latentia.runtime.calls import describe_call
from latentia.runtime.decoding import with_encoding
from latentia.runtime.errors import InputError, check_share, unknown_name
from latentia.runtime.names import Name
from latentia.runtime.progress import Task
from latentia.runtime.results import Result
from latentia.runtime.wording import bulleted, counted, listed, wrapped

MAX_SHOWN = 20


@dataclass(frozen=True)
class Independence:
    """The graph says that a and b are independent given `given`.

    `adjusted` is Holm's correction of `p_value`. Both are None where the test cannot be computed.
    """

    a: str
    b: str
    given: tuple[str, ...]
    p_value: float | None = None
    adjusted: float | None = None

    def __str__(self) -> str:
        return f"{self.a} and {self.b}" + (f" given {listed(self.given)}" if self.given else "")


@dataclass(frozen=True, repr=False)
class Check(Result):
    """`independences` holds one statement for each pair that the graph separates."""

    graph: Graph
    violations: tuple[Independence, ...]
    independences: tuple[Independence, ...]
    test: str
    alpha: float
    rows: int | None
    types: Mapping[str, str]
    left_out: Mapping[str, str]
    notes: tuple[str, ...]
    call: str

    @property
    def headline(self) -> str:
        tested = sum(statement.p_value is not None for statement in self.independences)
        if not self.independences:
            return "The graph implies no independence, so the data cannot contradict it."
        if not tested:
            return "None of the independences that the graph implies could be tested."
        implied = f"{counted(tested, 'independence')} that it implies"
        if self.violations:
            return (
                f"The data contradict the graph: they reject {len(self.violations)} of {implied}."
            )
        return f"The data do not contradict the graph: they reject none of {implied}."

    def __str__(self) -> str:
        others = [s for s in self.independences if s not in self.violations]
        groups = {
            "Dependent, though the graph says not (an edge or a hidden cause is missing, or an "
            "arrow is reversed):": self.violations,
            "Not rejected:": [s for s in others if s.p_value is not None],
            "Could not be tested:": [s for s in others if s.p_value is None],
        }
        method = (
            f"Each was put to the {self.test} test, with Holm's correction at alpha "
            f"{self.alpha:g}. Passing is no proof: other graphs imply the same independences."
        )
        sections = [
            wrapped(self.headline),
            *(bulleted(title, _lines(list(group))) for title, group in groups.items()),
            bulleted("Notes:", [method, *self.notes] if self.independences else self.notes),
        ]
        return "\n\n".join(filter(None, sections))


def _lines(statements: list[Independence]) -> Iterator[str]:
    for s in statements[:MAX_SHOWN]:
        yield str(s) if s.adjusted is None else f"{s} (corrected p = {s.adjusted:.2g})"
    if len(statements) > MAX_SHOWN:
        yield f"... and {len(statements) - MAX_SHOWN:,} more (see to_dict() or --json)"


def check(
    graph: GraphLike,
    data: Data,
    test: str | TestFunction = "auto",
    alpha: float = 0.05,
    *,
    group: Role = None,
    time: Role = None,
    weights: Name | None = None,
    types: Types = None,
    seed: int = 0,
    encoding: str | None = None,
) -> Check:
    """Test the conditional independences that a graph implies.

    Args:
        graph: A graph, its text, or a result that has one.
        data: A pandas or polars frame, an Arrow table, a dict of columns, a 2-D array or a path.
        test: The independence test, as in `discover`.
        alpha: If the graph is right, the chance of any violation is at most this.
        group: The column of clinics, people or sampling units, whose rows share their luck. By
            default one is looked for; False says that there is none.
        time: The column of dates or periods, of one series or of each group. Likewise.
        weights: The column of sampling weights. Their scale does not matter.
        types: "continuous", "ordinal" or "categorical", by column, where the inferred type is
            wrong.
        seed: The seed of everything random.
        encoding: That of a text file, such as "cp1250", where it is guessed wrongly.

    Returns:
        Each independence with its p-value, and the `violations` among them.

    Examples:
        >>> data = lt.simulate("A --> B --> C", 2000).data
        >>> print(lt.check("A --> B <-- C", data).violations[0])
        A and C
    """
    call = describe_call(check, locals())
    data = with_encoding(data, encoding)
    check_test(test)
    check_share("alpha", alpha)
    graph = Graph.of(graph)
    implied = [Independence(*statement) for statement in implied_independences(graph)]
    sample: Sample | None = None
    rows = RowOptions(group, time, weights)
    if callable(test):
        rows.require_none("your own test")
        bound: IndependenceTest = FunctionTest(graph.measured, test)
    else:
        sample = _sample(graph, data, test, types, rows)
        bound = choose_test(sample, test, seed)
    p_values = _p_values(bound, implied)
    tested = [
        s if np.isnan(p) else Independence(s.a, s.b, s.given, p, adjusted)
        for s, p, adjusted in zip(implied, p_values.tolist(), holm(p_values).tolist(), strict=True)
    ]
    tested.sort(key=lambda s: (2.0 if s.p_value is None else s.p_value, s.a, s.b))
    return Check(
        graph,
        violations=tuple(s for s in tested if s.adjusted is not None and s.adjusted <= alpha),
        independences=tuple(tested),
        test=bound.name,
        alpha=alpha,
        rows=sample.rows if sample else None,
        types=sample.types if sample else {},
        left_out=dict(sample.left_out) if sample else {},
        notes=(*(sample.notes if sample else ()), *bound.notes),
        call=call,
    )


def _sample(graph: Graph, data: Any, test: Any, types: Any, rows: RowOptions) -> Sample:
    try:
        if isinstance(data, Sample):
            return data.select(graph.measured)
        nodes = graph.measured

        def scopes(names: tuple[str, ...]) -> list[Scope]:
            used = [name for name in names if name in set(nodes)]
            return [Scope(used, used, fixed=used, declared=known_types(types, names))]

        data = with_structure(data, rows, scopes)
        return prepare(data, columns=graph.measured, types=types, test=test, claims=None).whole()
    except InputError:
        columns = data.names if isinstance(data, Sample) else column_names(data)
        for node in sorted(set(graph.measured) - set(columns)):
            cause = unknown_name("column", node, columns)
            raise InputError(f"{cause} If it was not measured, mark it hidden: ({node}).") from None
        raise


def _p_values(test: IndependenceTest, implied: list[Independence]) -> Floats:
    at = {name: i for i, name in enumerate(test.names)}
    queries = [(at[s.a], at[s.b], [at[z] for z in s.given]) for s in implied]
    largest = max((len(statement.given) for statement in implied), default=0)
    step, parts = max(1, int(0.05 / test.cost(largest))), [np.empty(0)]
    with Task("Testing the graph", len(queries)) as task:
        for first in range(0, len(queries), step):
            parts.append(test.p_values(Batch.of(queries[first : first + step])))
            task.advance(len(parts[-1]))
    return np.concatenate(parts)


def holm(p_values: Floats) -> Floats:
    """Holm's (1979) adjusted p-values, which hold under any dependence. NaN stays NaN."""
    order = np.argsort(p_values)
    remaining = np.count_nonzero(~np.isnan(p_values)) - np.arange(len(order))
    adjusted = np.empty(len(order))
    adjusted[order] = np.minimum(np.maximum.accumulate(p_values[order] * remaining), 1)
    return adjusted
