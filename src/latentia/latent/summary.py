"""A `HiddenCauses` in plain sentences."""

from collections.abc import Iterator, Mapping

from latentia.graph.graph import Graph
from latentia.graph.text import edge_text
from latentia.latent.record import HiddenCausesRecord
from latentia.runtime.wording import bulleted, by_reason, counted, listed, wrapped

_SOURCES = {
    "strict": "The clusters pass the tests of the strict model.",
    "factors": "The clusters come from factor analysis.",
    "given": "The clusters are the ones you gave.",
}


def describe(found: HiddenCausesRecord) -> str:
    sections = [wrapped(headline(found))]
    if found.graph is not None:
        weights = ", with standardised loadings" if any(found.loadings.values()) else ""
        open_edges = any(glyph == "---" for _, glyph, _ in found.graph.edges)
        legend = " (the data do not tell the direction of ---)" if open_edges else ""
        sections += [
            bulleted(f"Hidden variables{weights}:", _measurements(found)),
            bulleted(f"Edges{legend}:", _edges(found, found.graph)),
        ]
    sections += [
        wrapped(str(found.fit or "")),
        bulleted("Weakly supported:", _by_reason(found.weak)),
        bulleted("Impure indicators:", _by_reason(found.impure)),
        bulleted("In no cluster:", _by_reason(found.unclustered)),
        bulleted("Left out:", _by_reason(found.left_out)),
        bulleted("Notes:", found.notes),
        bulleted("This assumes:", found.assumptions if found.latents else ()),
        bulleted("Trace:", found.trace),
    ]
    return "\n\n".join(filter(None, sections))


def headline(found: HiddenCausesRecord) -> str:
    if found.graph is None:
        return f"No latent polytree fits: {found.reason}."
    source = counted(len(found.graph.measured), "column")
    if found.rows is not None:
        source += f" and {counted(found.rows, 'row')}"
    if not found.latents:
        return f"Found no hidden variable in {source}."
    sentences = [f"Found {counted(len(found.latents), 'hidden variable')} in {source}."]
    if found.clustering:
        sentences.append(_SOURCES[found.clustering])
    if found.order:
        sentences.append(f"Causal order: {', then '.join(map(listed, found.order))}.")
    elif len(found.latents) > 1:
        sentences.append("No causal order among them is claimed.")
    return " ".join(sentences)


def _measurements(found: HiddenCausesRecord) -> Iterator[str]:
    for latent, columns in found.latents.items():
        loadings = found.loadings.get(latent, {})
        shown = [f"{c} ({loadings[c]:.2f})" if c in loadings else c for c in columns]
        yield f"{latent}: {', '.join(shown) or 'joined to other hidden variables only'}"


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
    for edge in shown:
        yield edge_text(edge) + numbers.get(frozenset((edge[0], edge[2])), "")


def _by_reason(reasons: Mapping[str, str]) -> Iterator[str]:
    groups = by_reason(reasons)
    return (f"{listed(names, most=30)}: {reason}" for reason, names in groups.items())
