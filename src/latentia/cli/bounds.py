"""`latentia bounds`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from latentia.cli import options as o
from latentia.cli.output import show
from latentia.runtime.errors import InputError, check_choice
from latentia.runtime.wording import listed

_MODEL_SUFFIXES = (".bif", ".json")
_NETWORK_SUFFIXES = (".lcn", ".txt", "")
_VIEWS = ("structure", "dependencies", "independences", "consistency")


def _text(metavar: str, meaning: str) -> Any:
    return Option(metavar=metavar, help=meaning)


def bounds(
    file: Annotated[
        Path, Argument(metavar="FILE", help="An .lcn network, a saved model, or a table.")
    ],
    query: Annotated[
        str | None, _text("FORMULA", "Network: what to bound.  [default: every atom]")
    ] = None,
    given: Annotated[str | None, _text("FORMULA", "Network: the evidence.")] = None,
    markov: Annotated[
        str | None, _text("NAME", "Network: lcn (the default), structure, chain, directed, global.")
    ] = None,
    method: Annotated[
        str | None, _text("NAME", "Network: auto, exact, joint, factorised or propagation.")
    ] = None,
    view: Annotated[
        str | None,
        Option("--show", metavar="PART", help=f"Network: its {listed(_VIEWS, last='or')}."),
    ] = None,
    do: Annotated[
        str | None,
        _text("A=STATE", "Model: bound a counterfactual; --query and --given then take A=STATE."),
    ] = None,
    strength: Annotated[
        float | None, Option(help="Model: imprecise Dirichlet intervals, not confidence ones.")
    ] = None,
    treatment: Annotated[str | None, _text("COLUMN", "Table: the treatment.")] = None,
    outcome: Annotated[str | None, _text("COLUMN", "Table: the outcome.")] = None,
    instrument: Annotated[str | None, _text("COLUMN", "Table: an instrument.")] = None,
    graph: Annotated[str | None, o.graph_option("Table: a DAG or ADMG.")] = None,
    estimand: Annotated[
        str | None, _text("NAME", "Table: ate (the default), att, risk, pn, ps or pns.")
    ] = None,
    treated: Annotated[str | None, _text("STATE", "Table: the treated state.")] = None,
    control: Annotated[str | None, _text("STATE", "Table: the state to compare with.")] = None,
    event: Annotated[str | None, _text("STATE", "Table: the outcome's state to count.")] = None,
    experiment: Annotated[Path | None, _text("TABLE", "Table: rows of a randomised trial.")] = None,
    monotone: Annotated[
        bool, Option("--monotone", help="Table: the treatment never prevents the event.")
    ] = False,
    counts: Annotated[str | None, _text("COLUMN", "Table: the cases in each row.")] = None,
    types: o.Types = None,
    encoding: o.Encoding = None,
    level: Annotated[
        float | None, Option(help="Table or model: the confidence.  [default: 0.95]")
    ] = None,
    time_limit: Annotated[
        float | None, _text("SECONDS", "When to settle for outer bounds.  [default: 30]")
    ] = None,
    as_json: o.Json = False,
    plot: o.Plot = None,
    report: o.Report = None,
) -> None:
    """Bound a probability in a credal network, or an effect that a table does not identify."""
    import latentia as lt
    from latentia import credal
    from latentia.formats.models import read_causal_model

    asked = _Options(locals())
    suffix = file.suffix.lower()
    if treatment or outcome or suffix not in (*_MODEL_SUFFIXES, *_NETWORK_SUFFIXES):
        if not (treatment and outcome):
            raise InputError(
                f"Bounds from a table need --treatment and --outcome. If {file} is a credal "
                "network, end its name in .lcn."
            )
        chosen = asked.only("a table", *_TABLE_OPTIONS, "level", "time_limit")
        chosen["types"] = o.assignments("--types", types) or None
        chosen["graph"] = o.graph_from(graph)
        result = lt.causal_bounds(file, **chosen)
    elif suffix in _MODEL_SUFFIXES and do:
        asked.only("a counterfactual", "query", "given", "do", "level", "time_limit")
        if not query:
            raise InputError("--do needs --query, which names the outcome's state: --query Y=yes.")
        parts = {"--query": query, "--given": given, "--do": do}
        states = (o.assignments(option, [text or ""]) for option, text in parts.items())
        settings = asked.pick("level", "time_limit")
        result = credal.counterfactual_bounds(read_causal_model(file), *states, **settings)
    elif suffix in _MODEL_SUFFIXES:
        asked.only("a model", *_NETWORK_OPTIONS, "level", "strength")
        network = credal.credal_network(read_causal_model(file), **asked.pick("level", "strength"))
        result = _from_network(network.under(markov or "lcn"), asked)
    else:
        asked.only("a network", *_NETWORK_OPTIONS)
        result = _from_network(lt.read_credal(file, **asked.pick("markov")), asked)
    show(result, as_json, plot, report)


_NETWORK_OPTIONS = ("query", "given", "markov", "method", "show", "time_limit")
_TABLE_OPTIONS = (
    *("treatment", "outcome", "instrument", "graph", "estimand", "treated", "control", "event"),
    *("experiment", "monotone", "counts", "types", "encoding"),
)


class _Options:
    """The options that the user gave. One that does not apply is refused, never ignored."""

    def __init__(self, arguments: dict[str, Any]) -> None:
        arguments = arguments | {"show": arguments["view"]}
        names = (*_NETWORK_OPTIONS, *_TABLE_OPTIONS, "do", "level", "strength")
        given = (n for n in names if arguments[n] is not None and arguments[n] is not False)
        self.given = {name: arguments[name] for name in given}

    def pick(self, *names: str) -> dict[str, Any]:
        return {name: value for name, value in self.given.items() if name in names}

    def only(self, purpose: str, *names: str) -> dict[str, Any]:
        if stray := [f"--{name.replace('_', '-')}" for name in self.given if name not in names]:
            raise InputError(f"{listed(stray)} cannot be used for {purpose}. See --help.")
        return self.pick(*names)


def _from_network(network: Any, asked: _Options) -> Any:
    if (view := asked.given.get("show")) is None:
        chosen = asked.pick("query", "given", "method", "time_limit")
        return network.bounds(**chosen) if "query" in chosen else network.marginals(**chosen)
    check_choice("part to --show", view, _VIEWS)
    asked.only(f"--show {view}", "show", "markov", "time_limit", "level", "strength")
    if view == "consistency":
        return network.consistency(**asked.pick("time_limit"))
    if view == "independences":
        return network.independences()
    return network if view == "structure" else network.dependency_graph
