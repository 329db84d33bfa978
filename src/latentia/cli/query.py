"""`latentia query`."""

from collections.abc import Collection
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from latentia.cli import options as o
from latentia.cli.output import show
from latentia.runtime.decoding import with_encoding
from latentia.runtime.errors import InputError

Given = Annotated[
    list[str] | None, Option(metavar="A=VALUE", help="What is observed; a .npy file for an array.")
]

_FOR_MODELS = ("mechanism", "most_probable", "interval", "method", "draws")


def query(
    model: Annotated[
        Path, Argument(metavar="MODEL", help="A fitted model, a BIF file or a file of equations.")
    ],
    targets: Annotated[
        list[str] | None, Argument(metavar="NODE...", help="The nodes to ask about.")
    ] = None,
    given: Given = None,
    do: o.Do = None,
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
    rows: Annotated[
        Path | None, Option(metavar="TABLE", help="For an understudy: answer for each row.")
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
    loaded = lt.read_model(model)
    nodes = loaded.variables
    evidence = _with_arrays(o.node_values("--given", given, nodes), nodes)
    actions = _with_arrays(o.node_values("--do", do, nodes), nodes)
    asked = [name for text in targets or () for name in _split(text, nodes)]
    settings: dict[str, Any] = {
        "interval": interval,
        "method": method,
        "draws": draws,
        "seed": seed,
    }
    if not (rows or arrays):
        o.refuse_options(query, options, ["exclude", "encoding"], "applies only to --rows")
    if isinstance(loaded, Understudy):
        if actions or policy or counterfactual:
            loaded.intervene()
        o.refuse_options(query, options, _FOR_MODELS, "does not apply to an understudy")
        if rows or arrays:
            o.refuse_options(query, options, ["given"], "does not combine with --rows or --arrays")
            files = o.assignments("--arrays", arrays)
            answer: Any = loaded.query_rows(
                asked, with_encoding(rows, encoding), arrays=files, exclude=o.names(exclude)
            )
        else:
            answer = loaded.query(asked, evidence)
    else:
        why = "is for an understudy; a model takes one case in --given"
        o.refuse_options(query, options, ["rows", "arrays"], why)
        if policy:
            actions |= loaded.changes(policy)
        if most_probable:
            answer = loaded.most_probable(evidence, actions)
        elif counterfactual:
            answer = loaded.counterfactual(
                asked, evidence, actions, mechanism=mechanism, **settings
            )
        else:
            answer = loaded.query(asked, evidence, actions, **settings)
    if output:
        _save(answer, output)
    show(answer, as_json)


def _with_arrays(texts: dict[str, str], variables: Any) -> dict[str, Any]:
    """The values, with the contents of its file for each array-valued node."""
    from latentia.neural.npy import read_array

    shaped = (node for node in texts if node in variables and variables[node].shape)
    return texts | {node: read_array(texts[node]) for node in shaped}


def _save(answer: Any, path: Path) -> None:
    from latentia.data.io.export import write_csv
    from latentia.models.queries.result import Estimate
    from latentia.neural.npy import write_array
    from latentia.neural.understudy.result import RowAnswers

    if isinstance(answer, RowAnswers):
        write_csv(answer.probabilities, path)
    elif isinstance(answer, Estimate) and path.suffix.lower() == ".npy":
        write_array(path, answer.mean)
    else:
        raise InputError(
            "--output takes a .npy file for the mean of an array or number, or a .csv file for "
            "--rows. For other answers, use --json."
        )


def _split(text: str, nodes: Collection[str]) -> list[str]:
    return [text] if text in nodes else o.names([text]) or []
