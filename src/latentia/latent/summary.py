"""A `HiddenCauses` in plain sentences."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from latentia.graph.graph import Graph
from latentia.graph.text import edge_text
from latentia.latent.record import HiddenCausesRecord, MeasuredFactor
from latentia.runtime.wording import bulleted, by_reason, counted, listed, wrapped

_SOURCES = {
    "strict": "The clusters pass the tests of the strict model.",
    "factors": "The clusters come from factor analysis.",
    "given": "The clusters are the ones you gave.",
}
_WITH_IMPURITIES = "The clusters come from rank tests, and allow for some impure indicators."
# Past this many, the weaker correlations of latents are left to the result's fields.
MOST_CORRELATIONS = 15
MOST_BLOCKS = 6


def describe(found: HiddenCausesRecord) -> str:
    sections = [wrapped(headline(found))]
    if found.graph is not None:
        weights = ", with standardised loadings" if any(found.loadings.values()) else ""
        open_edges = any(glyph == "---" for _, glyph, _ in found.graph.edges)
        legend = " (the data do not tell the direction of ---)" if open_edges else ""
        residuals = (f"{a} and {b} ({r:.2f})" for a, b, r in found.residual_correlations)
        sections += [
            bulleted(f"Hidden variables{weights}:", _measurements(found, found.graph)),
            bulleted("Cross-loadings:", (_loaded(*row) for row in found.cross_loadings.items())),
            bulleted("Correlated residuals:", filter(None, ["; ".join(residuals)])),
            bulleted(f"Edges{legend}:", _edges(found, found.graph)),
            wrapped(general_factor(found)),
        ]
    sections += [
        wrapped(str(found.fit or "")),
        bulleted("Weakly supported:", _by_reason(found.weak)),
        bulleted("Impure indicators, which the model leaves as they are:", _unmodelled(found)),
        bulleted("A hidden cause fits these, but direct links fit as well:", both_fit(found)),
        bulleted("In no cluster:", _by_reason(_unexplained(found))),
        bulleted("Left out:", _by_reason(found.left_out)),
        bulleted("Notes:", found.notes),
        bulleted("This assumes:", found.assumptions if found.latents else ()),
        bulleted("Trace:", found.trace),
    ]
    return "\n\n".join(filter(None, sections))


def described_scales(scales: Iterable[MeasuredFactor]) -> str:
    lines = (f"{_loaded(scale.name, scale.loadings)}; omega {scale.omega:.2f}" for scale in scales)
    return bulleted("Factors, with the standardised loadings of their items:", lines)


def block_notice(blocks: Sequence[Sequence[str]]) -> str:
    """For a search that found blocks of items."""
    if not blocks:
        return ""
    named = "; ".join(listed(block, most=8) for block in blocks[:MOST_BLOCKS])
    more = f"; and {len(blocks) - MOST_BLOCKS:,} more groups" if blocks[MOST_BLOCKS:] else ""
    return (
        f"These columns look like items that measure hidden factors: {named}{more}. Links among "
        "items are then no causes. To search over the factors in their place, pass latents=True "
        "(--latents)."
    )


def general_factor(found: HiddenCausesRecord) -> str:
    if not found.general or len(found.general) < len(found.latents):
        return ""
    tested = "" if len(found.general) > 3 else " Any three correlated latents fit one, though."
    return (
        f"{_loaded('One general factor accounts for these correlations', found.general)}.{tested} "
        'method="hierarchy" draws it.'
    )


def both_fit(found: HiddenCausesRecord) -> Iterator[str]:
    for columns in found.possible:
        yield f"{listed(columns, most=30)}. If they form one scale, name them in `clusters`."


def _unexplained(found: HiddenCausesRecord) -> dict[str, str]:
    told = {column for columns in found.possible for column in columns}
    return {column: why for column, why in found.unclustered.items() if column not in told}


def _unmodelled(found: HiddenCausesRecord) -> Iterator[str]:
    shown = {column for columns in found.cross_loadings.values() for column in columns}
    shown.update(*(pair[:2] for pair in found.residual_correlations))
    return _by_reason({column: why for column, why in found.impure.items() if column not in shown})


def headline(found: HiddenCausesRecord) -> str:
    if found.graph is None:
        return f"No latent polytree fits: {found.reason}."
    source = counted(len(found.graph.measured), "column")
    if found.rows is not None:
        source += f" and {counted(found.rows, 'row')}"
    if not found.latents:
        need = " that the data call for" if found.possible else ""
        return f"Found no hidden variable{need} in {source}."
    sentences = [f"Found {counted(len(found.latents), 'hidden variable')} in {source}."]
    if found.clustering:
        is_pure = not (found.cross_loadings or found.residual_correlations)
        as_named = is_pure or found.clustering != "strict"
        sentences.append(_SOURCES[found.clustering] if as_named else _WITH_IMPURITIES)
    if found.order:
        sentences.append(f"Causal order: {', then '.join(map(listed, found.order))}.")
    elif len(found.latents) > 1:
        sentences.append("No causal order among them is claimed.")
    return " ".join(sentences)


def _loaded(latent: str, loadings: Mapping[str, float]) -> str:
    return f"{latent}: {', '.join(f'{name} ({value:.2f})' for name, value in loadings.items())}"


def _measurements(found: HiddenCausesRecord, graph: Graph) -> Iterator[str]:
    for latent, columns in found.latents.items():
        loadings = found.loadings.get(latent, {})
        shown = [f"{c} ({loadings[c]:.2f})" if c in loadings else c for c in columns]
        role = (
            "a general factor over"
            if latent not in found.general and found.general
            else "joined to"
        )
        text = (
            ", ".join(shown) or f"no column of its own; {role} {listed(graph.neighbours(latent))}"
        )
        figures = found.reliability.get(latent)
        yield f"{latent}: {text}" + (f"; omega {figures.omega:.2f}" if figures else "")


def _edges(found: HiddenCausesRecord, graph: Graph) -> Iterator[str]:
    numbers = {
        frozenset((e.cause, e.effect)): (
            f": effect {e.estimate:.2f} standard deviations "
            f"(95% interval {e.interval[0]:.2f} to {e.interval[1]:.2f})"
        )
        for e in found.effects
    }
    numbers |= {frozenset((a, b)): f": correlation {r:.2f}" for a, b, r in found.correlations}
    # In a measurement model, the edges to measured columns only repeat the clusters.
    shown = [e for e in graph.edges if found.method == "polytree" or e[2] in graph.hidden]
    weakest = sorted(found.correlations, key=lambda pair: -abs(pair[2]))[MOST_CORRELATIONS:]
    passed_over = {frozenset(pair[:2]) for pair in weakest}
    for edge in shown:
        if (ends := frozenset((edge[0], edge[2]))) not in passed_over:
            yield edge_text(edge) + numbers.get(ends, "")
    if weakest:
        yield f"{len(weakest):,} more, with correlations of at most {abs(weakest[0][2]):.2f}"


def _by_reason(reasons: Mapping[str, str]) -> Iterator[str]:
    groups = by_reason(reasons)
    return (f"{listed(names, most=30)}: {reason}" for reason, names in groups.items())
