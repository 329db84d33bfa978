"""`latentia query`."""

import re
from collections.abc import Collection
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from latentia.cli import options as o
from latentia.cli.output import show
from latentia.runtime.decoding import with_encoding
from latentia.runtime.errors import InputError

ModelFile = Annotated[
    Path, Argument(metavar="MODEL", help="A fitted model, a BIF file or a file of equations.")
]
Given = Annotated[
    list[str] | None,
    Option(
        metavar="A=VALUE",
        help="What is observed: a value, a range such as 'age<30', or a .npy file for an array.",
    ),
]
Interval = Annotated[
    float | None,
    Option(metavar="LEVEL", help="That of the intervals.  [default: 0.95, if fitted to data]"),
]
NoInterval = Annotated[bool, Option("--no-interval", help="Leave the intervals out.")]

_FOR_MODELS = (
    *("versus", "contrast", "mechanism", "most_probable"),
    *("interval", "no_interval", "method", "draws"),
)


def query(
    model: ModelFile,
    targets: Annotated[
        list[str] | None,
        Argument(metavar="NODE...", help="The nodes to ask about, or a condition: 'bwt<2500'."),
    ] = None,
    given: Given = None,
    do: Annotated[
        list[str] | None,
        Option(metavar="A=VALUE", help="What is set by intervention, or shifted: 'A=A+10'."),
    ] = None,
    versus: Annotated[
        list[str] | None, Option(metavar="A=VALUE", help="Give the difference of --do from this.")
    ] = None,
    contrast: Annotated[
        bool, Option("--contrast", help="Give the difference of --do from doing nothing.")
    ] = False,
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
    interval: Interval = None,
    no_interval: NoInterval = False,
    method: Annotated[str, Option(help="auto, exact or sampling.")] = "auto",
    draws: Annotated[int | None, Option(help="Samples, where the answer is not exact.")] = None,
    rows: Annotated[
        Path | None,
        Option(
            metavar="TABLE", help="Answer for each row: a counterfactual, or with an understudy."
        ),
    ] = None,
    arrays: o.Arrays = None,
    exclude: o.Exclude = None,
    encoding: o.Encoding = None,
    output: Annotated[
        Path | None,
        Option("--output", "-o", metavar="FILE", help="Save an array as .npy, or rows as .csv."),
    ] = None,
    seed: o.Seed = 0,
    as_json: o.Json = False,
) -> None:
    """Ask a causal model: what is likely, what would an action do, what would have been?"""
    import latentia as lt
    from latentia.neural.understudy.result import Understudy

    options = locals()
    if mechanism and not counterfactual:
        raise InputError("--mechanism is for counterfactuals. Add --counterfactual.")
    if most_probable and (targets or counterfactual or interval):
        raise InputError("--most-probable takes no nodes, no --counterfactual and no --interval.")
    if counterfactual or most_probable:
        other = "--counterfactual" if counterfactual else "--most-probable"
        o.refuse_options(query, options, ["versus", "contrast"], f"does not combine with {other}")
    loaded = lt.read_model(model)
    nodes = loaded.variables
    evidence = _evidence(given, nodes)
    asked = node_names(targets, nodes)
    settings: dict[str, Any] = {
        "interval": interval_from(interval, no_interval),
        "method": method,
        "draws": draws,
        "seed": seed,
    }
    if not (rows or arrays):
        o.refuse_options(query, options, ["exclude", "encoding"], "applies only to --rows")
    else:
        o.refuse_options(query, options, ["given"], "does not combine with --rows or --arrays")
    if isinstance(loaded, Understudy):
        if do or policy or counterfactual:
            loaded.intervene()
        o.refuse_options(query, options, _FOR_MODELS, "does not apply to an understudy")
        if rows or arrays:
            files = o.assignments("--arrays", arrays)
            answer: Any = loaded.query_rows(
                asked, with_encoding(rows, encoding), arrays=files, exclude=o.names(exclude)
            )
        else:
            answer = loaded.query(asked, evidence)
    else:
        o.refuse_options(query, options, ["arrays", "exclude"], "is for an understudy")
        if rows and not counterfactual:
            raise InputError("A model takes --rows for counterfactuals. Add --counterfactual.")
        actions = _actions("--do", do, loaded)
        if policy:
            actions |= loaded.changes(policy)
        if most_probable:
            answer = loaded.most_probable(evidence, actions)
        elif counterfactual:
            cases = with_encoding(rows, encoding) if rows else evidence
            answer = loaded.counterfactual(asked, cases, actions, mechanism=mechanism, **settings)
        elif versus or contrast:
            if len(asked) != 1:
                raise InputError("A contrast takes one node. Ask about each in turn.")
            other_actions = _actions("--versus", versus, loaded)
            answer = loaded.contrast(asked[0], actions, other_actions, evidence, **settings)
        else:
            answer = loaded.query(asked, evidence, actions, **settings)
    if output:
        _save(answer, output)
    show(answer, as_json)


def interval_from(level: float | None, declined: bool) -> float | bool | None:
    if declined and level is not None:
        raise InputError("--interval and --no-interval contradict each other. Keep one.")
    return False if declined else level


def node_names(texts: list[str] | None, nodes: Collection[str]) -> list[str]:
    return [n for text in texts or () for n in ([text] if text in nodes else o.names([text]) or [])]


def _evidence(items: list[str] | None, variables: Any) -> dict[str, Any]:
    """Values by node, and True for each condition."""
    from latentia.models.equations.conditions import COMPARISON

    def is_condition(item: str) -> bool:
        assigns = (sign.start() for sign in re.finditer("=(?!=)", item))
        named = any(item[:at].strip() in variables for at in assigns)
        return not named and bool(COMPARISON.search(item))

    every = o.names(items) or []
    values = ['"{}"'.format(item.replace('"', '""')) for item in every if not is_condition(item)]
    found = _with_arrays(o.node_values("--given", values, variables), variables)
    return found | dict.fromkeys(filter(is_condition, every), True)


def _actions(option: str, items: list[str] | None, model: Any) -> dict[str, Any]:
    """Values by node, and a kernel for each shift: what is no value, and names its own node."""
    from latentia.models.equations.parser import quoted

    actions = _with_arrays(o.node_values(option, items, model.variables), model.variables)
    for node, text in dict(actions).items():
        try:
            model.encode({node: text})
        except InputError:
            if not isinstance(text, str) or node not in text:
                raise
            actions |= model.changes(f"{quoted(node)} = {text}")
    return actions


def _with_arrays(texts: dict[str, str], variables: Any) -> dict[str, Any]:
    """The values, with the contents of its file for each array-valued node."""
    from latentia.neural.npy import read_array

    shaped = (node for node in texts if node in variables and variables[node].shape)
    return texts | {node: read_array(texts[node]) for node in shaped}


def _save(answer: Any, path: Path) -> None:
    from latentia.data.io.export import write_csv
    from latentia.models.queries.result import Estimate
    from latentia.models.queries.rowwise import RowCounterfactuals
    from latentia.neural.npy import write_array
    from latentia.neural.understudy.result import RowAnswers

    if isinstance(answer, RowAnswers):
        write_csv(answer.probabilities, path)
    elif isinstance(answer, RowCounterfactuals):
        write_csv(answer.to_frame(), path)
    elif isinstance(answer, Estimate) and path.suffix.lower() == ".npy":
        write_array(path, answer.mean)
    else:
        raise InputError(
            "--output takes a .npy file for the mean of an array or number, or a .csv file for "
            "--rows. For other answers, use --json."
        )
