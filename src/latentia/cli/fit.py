"""`latentia fit`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

from latentia.cli import options as o
from latentia.cli.output import show
from latentia.runtime.errors import InputError

_FOR_UNDERSTUDIES = ("strategy", "penalty", "exclude")
_FOR_KERNELS = (
    *("kernels", "prior", "equivalent_rows", "states", "group", "weights", "experiments"),
    *("starts", "max_iterations", "resamples", "latent"),
)

Kernels = Annotated[
    list[str] | None,
    Option(
        metavar="NODE=KIND",
        help="table, logistic, ordinal, gaussian, linear, real, positive, bounded, count, network "
        "or vae. `gaussian` alone gives straight lines throughout.  [default: auto]",
    ),
]


def fit(
    table: o.TableFile,
    graph: Annotated[str | None, o.graph_option("The DAG.")] = None,
    output: Annotated[
        Path | None,
        Option("--output", "-o", metavar="FILE", help="Save the model, as .json or .bif."),
    ] = None,
    member: Annotated[
        bool, Option("--member", help="Take one DAG of a graph that has undirected edges.")
    ] = False,
    kernels: Kernels = None,
    prior: Annotated[
        str, Option(help="For tables: mle, bdeu, laplace, jeffreys or a pseudo-count.")
    ] = "mle",
    equivalent_rows: Annotated[float, Option(help="The weight of the bdeu prior.")] = 5.0,
    types: o.Types = None,
    encoding: o.Encoding = None,
    states: Annotated[
        list[str] | None,
        Option(metavar="H=2,A=x|y", help="How many states a hidden node has, or a column's list."),
    ] = None,
    group: o.Group = None,
    weights: Annotated[
        str | None, Option(metavar="COLUMN", help="How many cases each row stands for.")
    ] = None,
    experiments: Annotated[
        str | None, Option(metavar="COLUMN", help="Names the nodes that were set in each row.")
    ] = None,
    starts: Annotated[int | None, Option(help="Random starts of EM.")] = None,
    max_iterations: Annotated[int, Option(help="The limit for each start of EM.")] = 1000,
    resamples: Annotated[
        int | None, Option(help="Bootstrap fits to keep, for intervals.  [default: as needed]")
    ] = None,
    arrays: o.Arrays = None,
    understudy: Annotated[
        bool,
        Option("--understudy", help="Train one network that only conditions; any graph, or none."),
    ] = False,
    strategy: Annotated[
        str | None, Option(help="How an understudy learns the graph: reg, cor or plain.")
    ] = None,
    penalty: Annotated[float | None, Option(help="The weight of reg.  [default: 10]")] = None,
    exclude: o.Exclude = None,
    rate: Annotated[
        float | None, Option(help="The learning rate of networks.  [default: 0.003]")
    ] = None,
    steps: Annotated[
        int | None, Option(help="The limit for training a network.  [default: 20000]")
    ] = None,
    latent: Annotated[int | None, Option(help="The length of a vae's code.  [default: 16]")] = None,
    seed: o.Seed = 0,
    as_json: o.Json = False,
    plot: o.Plot = None,
    report: o.Report = None,
) -> None:
    """Fit a causal model: a table, an equation or a network for each node of your graph."""
    import latentia as lt
    from latentia import neural
    from latentia.neural.kernels.registry import with_networks
    from latentia.neural.npy import read_array

    options = locals()
    if understudy:
        o.refuse_options(fit, options, _FOR_KERNELS, "does not apply to --understudy")
    else:
        o.refuse_options(fit, options, _FOR_UNDERSTUDIES, "applies only to --understudy")
    drawn = o.graph_from(graph)
    drawn = drawn.member() if drawn and member else drawn
    training = neural.Training(**_given(rate=rate, steps=steps))
    cells = {node: read_array(path) for node, path in o.assignments("--arrays", arrays).items()}
    declared = o.assignments("--types", types) or None
    if understudy:
        model: Any = lt.understudy(
            table,
            drawn,
            strategy=strategy,
            penalty=penalty,
            exclude=o.names(exclude),
            training=training if _given(rate=rate, steps=steps) else None,
            arrays=cells or None,
            types=declared,
            seed=seed,
            encoding=encoding,
        )
    elif drawn is None:
        raise InputError("A causal model needs a graph. Pass --graph.")
    else:
        networks = neural.Network(training), neural.VAE(training=training, **_given(latent=latent))
        chosen = kernel_choices(kernels)
        if not isinstance(chosen, str):
            chosen = with_networks(chosen, drawn, cells, *networks)
        if isinstance(chosen, str) or not any(kind in networks for kind in chosen.values()):
            o.refuse_options(fit, options, ("rate", "steps", "latent"), "needs a neural kernel")
        model = lt.fit(
            drawn,
            table,
            kernels=chosen or None,
            prior=float(prior) if prior.replace(".", "", 1).isdecimal() else prior,
            equivalent_rows=equivalent_rows,
            states={
                node: int(text) if text.isdecimal() else text.split("|")
                for node, text in o.assignments("--states", states).items()
            }
            or None,
            group=o.column_or_none(group),
            weights=weights,
            experiments=experiments,
            starts=starts,
            max_iterations=max_iterations,
            resamples=resamples,
            arrays=cells or None,
            types=declared,
            seed=seed,
            encoding=encoding,
        )
    if output:
        model.save(output)
    show(model, as_json, plot, report)


def kernel_choices(items: list[str] | None) -> str | dict[str, Any]:
    """One kind for all nodes, or a kind by node."""
    if items and len(items) == 1 and "=" not in items[0]:
        return items[0].strip()
    return o.assignments("--kernels", items)


def _given(**values: Any) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}
