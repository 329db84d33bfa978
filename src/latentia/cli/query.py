"""`latentia query`."""

from collections.abc import Collection
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from latentia.cli import options as o
from latentia.cli.output import show
from latentia.runtime.errors import InputError

Given = Annotated[list[str] | None, Option(metavar="A=VALUE", help="What is observed.")]
Do = Annotated[list[str] | None, Option(metavar="A=VALUE", help="What is set by intervention.")]


def query(
    model: Annotated[
        Path, Argument(metavar="MODEL", help="A fitted model, a BIF file or a file of equations.")
    ],
    targets: Annotated[
        list[str] | None, Argument(metavar="NODE...", help="The nodes to ask about.")
    ] = None,
    given: Given = None,
    do: Do = None,
    policy: Annotated[
        str | None, Option(metavar="EQUATIONS", help="Intervene by a rule: 'T = age > 60'.")
    ] = None,
    counterfactual: Annotated[
        bool, Option("--counterfactual", help="Ask what would have been, had --do been done.")
    ] = False,
    mechanism: Annotated[
        str | None, Option(help="For counterfactuals from tables: monotone or gumbel.")
    ] = None,
    most_probable: Annotated[
        bool, Option("--most-probable", help="The likeliest values of all other nodes.")
    ] = False,
    interval: Annotated[
        float | None, Option(metavar="LEVEL", help="Add an interval, such as 0.95.")
    ] = None,
    method: Annotated[str, Option(help="auto, exact or sampling.")] = "auto",
    draws: Annotated[int | None, Option(help="Samples, where the answer is not exact.")] = None,
    seed: o.Seed = 0,
    as_json: o.Json = False,
) -> None:
    """Ask a causal model: what is likely, what would an action do, what would have been?"""
    import latentia as lt

    if mechanism and not counterfactual:
        raise InputError("--mechanism is for counterfactuals. Add --counterfactual.")
    if most_probable and (targets or counterfactual or interval):
        raise InputError("--most-probable takes no nodes, no --counterfactual and no --interval.")
    loaded = lt.read_model(model)
    nodes = loaded.graph.nodes
    evidence: dict[str, Any] = values("--given", given, nodes)
    actions: dict[str, Any] = values("--do", do, nodes)
    if policy:
        actions |= loaded.changes(policy)
    if most_probable:
        show(loaded.most_probable(evidence, actions), as_json)
        return
    asked = [name for text in targets or () for name in _split(text, nodes)]
    settings = {"interval": interval, "method": method, "draws": draws, "seed": seed}
    if counterfactual:
        answer = loaded.counterfactual(asked, evidence, actions, mechanism=mechanism, **settings)
    else:
        answer = loaded.query(asked, evidence, actions, **settings)
    show(answer, as_json)


def _split(text: str, nodes: Collection[str]) -> list[str]:
    return [text] if text in nodes else o.names([text]) or []


def values(option: str, items: list[str] | None, nodes: Collection[str]) -> dict[str, str]:
    """NODE=VALUE items. States such as >=5 hold "=" too, so the split comes after a known node."""
    found = {}
    for item in o.names(items) or ():
        ends = [i for i, sign in enumerate(item) if sign == "=" and item[:i].strip() in nodes]
        pair = (
            {item[: ends[0]].strip(): item[ends[0] + 1 :].strip()}
            if ends
            else o.assignments(option, [f'"{item}"'])
        )
        for node in pair.keys() & found.keys():
            raise InputError(f"{option} names {node!r} twice. Keep one value.")
        found |= pair
    return found
