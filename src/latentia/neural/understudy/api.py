"""`lt.understudy`: from a table, and optionally a graph, to one network for every query."""

from typing import Any, get_args

import numpy as np
from numpy.typing import ArrayLike

from latentia.data.api import Data
from latentia.data.source import Types
from latentia.graph.graph import Graph, GraphLike
from latentia.neural.arrangement import arrangement
from latentia.neural.layers import Tree
from latentia.neural.settings import Training, check_number
from latentia.neural.understudy import masked
from latentia.neural.understudy.answering import Answerer, InputLayout
from latentia.neural.understudy.losses import Losses, Strategy
from latentia.neural.understudy.masked import Codes
from latentia.neural.understudy.reading import TrainingRows, read_training_rows
from latentia.neural.understudy.relations import Relations, draw_relations
from latentia.neural.understudy.result import Understudy
from latentia.neural.understudy.support import Support
from latentia.runtime.calls import describe_call
from latentia.runtime.decoding import with_encoding
from latentia.runtime.errors import InputError, check_choice, check_count
from latentia.runtime.files import PathLike
from latentia.runtime.names import ByName, Names

PENALTY = 10.0

_INDEPENDENCES = "The graph's independences are true. A missing edge biases the answers."
_NO_RELATIONS = "No independence was found in the graph, so there was none to teach."


def understudy(
    data: Data,
    graph: GraphLike | None = None,
    *,
    strategy: str | None = None,
    penalty: float | None = None,
    arrays: ByName[ArrayLike | PathLike] | None = None,
    columns: Names | None = None,
    exclude: Names | None = None,
    types: Types = None,
    training: Training | None = None,
    seed: int = 0,
    encoding: str | None = None,
) -> Understudy:
    """Train one masked network that answers P(target | any evidence), as a Bayesian network would.

    Continuous columns and arrays are evidence only. After Rabaey, De Boom and Demeester (2022).

    Args:
        data: A pandas or polars frame, an Arrow table, a dict of columns, a 2-D array or a path.
        graph: A graph of any kind, its text, or a result that has one. It enters only through its
            independences.
        strategy: How those are taught: "reg" (the default), "cor", or "plain" for not at all.
        penalty: The weight of "reg"; 10 by default.
        arrays: By node, an array or .npy file with an image or embedding for each row.
        columns: Use only these columns.
        exclude: Leave these columns out.
        types: "continuous", "ordinal" or "categorical", by column, where the inferred type is
            wrong.
        training: The settings of the optimiser.
        seed: The seed of everything random.
        encoding: That of a text file, such as "cp1250", where it is guessed wrongly.

    Returns:
        The trained network.

    Examples:
        >>> data = lt.simulate("X --> Y", kind="categorical", levels=2).data
        >>> network = lt.understudy(data, training=neural.Training(steps=50))
        >>> sorted(network.query("Y", given={"X": "a"}))
        ['a', 'b']
    """
    call = describe_call(understudy, locals())
    data = with_encoding(data, encoding)
    from latentia.neural.training import train

    check_count("seed", seed)
    settings = Training() if training is None else training
    if not isinstance(settings, Training):
        raise InputError("training takes latentia.neural.Training(...).")
    chosen = _checked_strategy(strategy, penalty, graph is not None)
    read = read_training_rows(data, graph, arrays, columns, exclude, types)
    layout, codes, wiring = _arranged(read)
    for_relations, rng, for_violation = np.random.default_rng(seed).spawn(3)
    relations = _relations(read.graph, layout, for_relations)
    lessons = Losses(codes, wiring, chosen, relations, PENALTY if penalty is None else penalty)
    start = _start(wiring, codes, settings, rng)
    weights, history = train(lessons, start, len(codes), settings, rng)
    support = Support.of(wiring, codes, _families(read.graph, layout))
    taught = relations is not None and chosen != "plain"
    none_to_teach = relations is None and chosen != "plain"
    return Understudy(
        graph=read.graph,
        strategy=chosen if taught else "plain",
        rows=len(codes),
        history=history,
        violation=lessons.violation(weights, for_violation),
        types=read.types,
        left_out=read.left_out,
        assumptions=(*([_INDEPENDENCES] if taught else []), *read.assumptions),
        notes=(*read.notes, *([_NO_RELATIONS] if none_to_teach else [])),
        call=call,
        _network=Answerer(layout, weights, support),
    )


def _checked_strategy(strategy: Any, penalty: float | None, has_graph: bool) -> Strategy:
    if strategy is None:
        strategy = "reg" if has_graph else "plain"
    check_choice("strategy", strategy, get_args(Strategy))
    if strategy != "plain" and not has_graph:
        raise InputError(
            f'The strategy "{strategy}" teaches a graph\'s independences, but there is no graph. '
            'Pass one, such as from lt.discover, or use strategy="plain".'
        )
    if penalty is not None:
        check_number("penalty", penalty)
        if strategy != "reg":
            raise InputError(f'penalty belongs to the strategy "reg", not "{strategy}". Drop it.')
    return strategy


def _arranged(read: TrainingRows) -> tuple[InputLayout, Codes, masked.Wiring]:
    rows, order = arrangement(read.variables, [read.cases[v.name] for v in read.variables])
    cases = {name: column[rows] for name, column in read.cases.items()}
    layout = InputLayout.of([read.variables[j] for j in order], cases)
    return layout, *layout.questions(cases, len(rows))


def _relations(
    graph: Graph | None, layout: InputLayout, rng: np.random.Generator
) -> Relations | None:
    if graph is None:
        return None
    relations = draw_relations(graph, list(layout.positions), len(layout.targets), rng)
    return relations if relations.unmoved.any() else None


def _start(
    wiring: masked.Wiring, codes: Codes, settings: Training, rng: np.random.Generator
) -> Tree:
    states = codes[:, : wiring.membership.shape[1]].T
    counts = [
        np.bincount(column[column != masked.UNKNOWN], minlength=size) + 0.5
        for column, size in zip(states, np.bincount(wiring.node), strict=True)
    ]
    base_rates = np.concatenate([count / count.sum() for count in counts])
    width = int(np.clip(64 * np.ceil(len(base_rates) / 64), 64, 512))
    return masked.new_network(wiring, base_rates, settings.hidden or (width, width), rng)


def _families(graph: Graph | None, layout: InputLayout) -> list[list[int]]:
    """Each node with the nodes that point into it, as far as they are discrete."""
    if graph is None:
        return []
    discrete = {variable.name: j for j, variable in enumerate(layout.targets)}
    member = graph.member()
    families = ((node, *member.parents(node)) for node in graph.nodes)
    return [[discrete[node] for node in family if node in discrete] for family in families]
