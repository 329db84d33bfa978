"""The scene of each kind of result."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from latentia.display.scene import Line, Node, Role, Scene, Standing
from latentia.graph.graph import Graph
from latentia.graph.meanings import meanings
from latentia.runtime.errors import InputError
from latentia.runtime.wording import figure, listed

if TYPE_CHECKING:
    from latentia.credal.results import Marginals
    from latentia.credal.semantics.chain_graph import DependencyGraph, Structure
    from latentia.discovery.results.discovery import Discovery
    from latentia.effects.result import Effect, EffectTable
    from latentia.evidence.checking import Check, Independence
    from latentia.latent.record import MeasuredFactor
    from latentia.latent.result import HiddenCauses
    from latentia.models.attribution.checking import KernelCheck
    from latentia.models.attribution.results import ArrowStrengths, ChangeCauses, RootCauses

MOST_VIOLATIONS = 8
# The labels of more arcs along one row would lie on top of each other.
MOST_ARCS_LABELLED = 4
# More of them would pull the items of one scale apart.
MOST_CROSS_LOADINGS = 4


def scene_of(result: object) -> Scene:
    name = type(result).__name__
    if isinstance(result, Graph | str):
        return graph_scene(Graph.of(result))
    if name in _SCENES:
        return _SCENES[name](result)
    if isinstance(graph := getattr(result, "graph", None), Graph):
        return graph_scene(graph)
    if hasattr(result, "structure"):
        return scene_of(result.structure)
    raise InputError(f"This {name} has no graph to draw. Pass a Graph, or a result that holds one.")


def has_scene(result: object) -> bool:
    drawn = getattr(result, "graph", getattr(result, "structure", result))
    return isinstance(drawn, Graph) or type(drawn).__name__ in _SCENES


def graph_scene(graph: Graph, roles: Mapping[Role, Iterable[str]] | None = None) -> Scene:
    """The graph as it is. The nodes that have `roles` become the targets."""
    role_of: dict[str, Role] = {}
    for role, names in (roles or {}).items():
        role_of |= {name: role for name in names if name in graph.nodes and name not in role_of}
    targets = tuple(role_of)
    for name in graph.hidden | graph.selected:
        role_of[name] = "hidden" if name in graph.hidden else "selected"
    return Scene(
        nodes={name: Node(name, role_of.get(name, "plain")) for name in graph.nodes},
        lines=[Line(*edge, hint=" ".join(edge)) for edge in graph.edges],
        meanings=meanings(graph.kind),
        targets=targets,
    )


def _with_factors(scene: Scene, factors: Iterable["MeasuredFactor"]) -> Scene:
    """Each shows its items, and is drawn as hidden unless it has another role."""
    nodes = dict(scene.nodes)
    for factor in factors:
        if node := nodes.get(factor.name):
            role = "hidden" if node.role == "plain" else node.role
            nodes[factor.name] = Node(node.label, role, listed(factor.loadings, most=5))
    return replace(scene, nodes=nodes)


def _diagram(diagram: Any) -> Scene:
    roles: dict[Role, Iterable[str]] = {
        "treatment": diagram.exposure,
        "outcome": diagram.outcome,
        "adjusted": diagram.adjusted,
    }
    return graph_scene(diagram.graph, roles)


def _effect(effect: "Effect") -> Scene:
    roles: dict[Role, Iterable[str]] = {
        "treatment": [effect.treatment],
        "outcome": [effect.outcome],
        "adjusted": effect.adjustment or (),
    }
    scene = _with_factors(graph_scene(effect.graph, roles), effect.factors)
    scene, captions = _with_doubts(scene, effect), []
    if effect.contrasts and effect.graph.kind in ("pag", "cpdag", "mpdag"):
        if effect.verdict == "assumed":
            captions.append("The estimate rests on its assumptions; these edges may be wrong.")
        if not any({line.a, line.b} == {effect.treatment, effect.outcome} for line in scene.lines):
            captions.append("A missing edge does not mean a zero effect.")
    return replace(scene, captions=(*captions, *scene.captions))


def _effect_table(table: "EffectTable") -> Scene:
    treatments = [effect.treatment for effect in table]
    outcomes = [effect.outcome for effect in table]
    scene = graph_scene(table.graph, {"treatment": treatments, "outcome": outcomes})
    return _with_doubts(scene, table.effects[0]) if table.effects else scene


def _with_doubts(scene: Scene, effect: "Effect") -> Scene:
    """The edges as the search judged them, or the user's with the dependences that they lack."""
    if effect.search is None or effect.search.graph != effect.graph:
        return replace(scene, lines=[*scene.lines, *_missing(effect.violations[:MOST_VIOLATIONS])])
    searched = _discovery(effect.search)
    return replace(scene, lines=searched.lines, doubt=searched.doubt, captions=searched.captions)


def _missing(violations: Iterable["Independence"]) -> list[Line]:
    return [Line(v.a, "---", v.b, standing="missing", hint=str(v)) for v in violations]


def _discovery(found: "Discovery") -> Scene:
    from latentia.display.search_scene import judged

    if found.lags:
        from latentia.display.series_scenes import series_scene

        return series_scene(found, None)
    return judged(
        _with_factors(graph_scene(found.graph, {"target": found.targets}), found.factors), found
    )


def _check(check: "Check") -> Scene:
    scene, shown = graph_scene(check.graph), check.violations[:MOST_VIOLATIONS]
    caption = f"The {len(shown)} clearest of {len(check.violations):,} violations are drawn."
    return replace(
        scene,
        lines=[*scene.lines, *_missing(shown)],
        targets=tuple(dict.fromkeys(end for v in shown for end in (v.a, v.b))),
        captions=(caption,) if len(shown) < len(check.violations) else (),
    )


def _hidden_causes(found: "HiddenCauses") -> Scene:
    if found.graph is None:
        raise InputError(f"There is no graph to draw: {found.reason}.")
    hidden, weights = found.graph.hidden, found.edge_weights()
    scene, in_a_row = graph_scene(found.graph), found.method == "gin"
    crowded = in_a_row and len(found.effects) + len(found.correlations) > MOST_ARCS_LABELLED

    def weighted(line: Line) -> Line:
        is_crossing = line.b in found.cross_loadings.get(line.a, ())
        is_impure = is_crossing or (found.clustering == "given" and line.b in found.impure)
        doubted = is_impure or (line.a in found.weak and line.b not in hidden)
        standing: Standing = "doubted" if doubted else "firm"
        if (weight := weights.get((line.a, line.b))) is None:
            return replace(line, standing=standing)
        label = "" if crowded and line.b in hidden else f"{weight:.2f}".replace("-", "−")
        return replace(line, label=label, strength=min(1, abs(weight)), standing=standing)

    residuals = (
        Line(a, "<->", b, strength=abs(r), hint=f"{a} and {b}: {r:.2f}", aside=True)
        for a, b, r in found.residual_correlations
    )
    among = "" if crowded else ", effects and correlations"
    caption = f"Figures are standardised loadings{among}."
    crossing = {(latent, item) for latent, own in found.cross_loadings.items() for item in own}
    undrawn = crossing if len(crossing) > MOST_CROSS_LOADINGS else set()
    if undrawn:
        caption += f" The text lists {len(undrawn)} cross-loadings, which are not drawn."
    drawn = (line for line in scene.lines if (line.a, line.b) not in undrawn)
    return replace(
        scene,
        lines=[*map(weighted, drawn), *residuals],
        meanings={
            **scene.meanings,
            "---": "they are related, but the data do not give the order",
            "<->": "their residuals are correlated",
        },
        captions=(caption,) if weights else (),
        doubt="in doubt: a second loading, an impure indicator, or a weakly supported cluster",
        row=tuple(found.latents) if in_a_row else (),
    )


def _with_details(graph: Graph, details: Mapping[str, str], roles: Any) -> Scene:
    scene = graph_scene(graph, roles)
    nodes = {key: replace(node, detail=details.get(key, "")) for key, node in scene.nodes.items()}
    return replace(scene, nodes=nodes)


def _causes(found: "RootCauses | ChangeCauses") -> Scene:
    target, blamed = found.targets[0], found.blamed
    parts = {
        node: f"{'+' * (part > 0)}{figure(part)}".replace("-", "−") for node, part in found.items()
    }
    scene = _with_details(found.graph, parts, {"blamed": blamed, "outcome": [target]})
    return replace(scene, captions=(f"Figures are each node's part in {found.subject}.",))


def _strengths(found: "ArrowStrengths") -> Scene:
    def weighted(line: Line) -> Line:
        if (share := found.get((line.a, line.b))) is None:
            return line
        return replace(line, label=f"{share:.0%}", strength=min(1, share**0.5))

    scene = graph_scene(found.graph)
    return replace(
        scene,
        lines=[weighted(line) for line in scene.lines],
        targets=tuple(dict.fromkeys(child for _, child in found)),
        captions=("Figures are the share of its child's variance that each arrow carries.",),
    )


def _kernel_check(check: "KernelCheck") -> Scene:
    details = {
        node: f"wrong {listed(fit.faults)}" if fit.faults else "fits" for node, fit in check.items()
    }
    details |= dict.fromkeys(check.skipped, "not checked")
    return _with_details(check.graph, details, {"misfit": check.faulty})


def _structure(structure: "Structure") -> Scene:
    captions = ["Arcs say what may depend on what. They are not causal."]
    if structure.cycle:
        captions.append(f"There is a directed cycle through {listed(structure.cycle)}.")
    return Scene(
        nodes={atom: Node(atom) for atom in structure.nodes},
        lines=[Line(*edge) for edge in structure.edges],
        meanings={
            "-->": "a sentence about {b} has {a} in its condition",
            "---": "{a} and {b} may depend on each other",
        },
        captions=tuple(captions),
    )


def _marginals(marginals: "Marginals") -> Scene:
    from latentia.runtime.wording import span

    scene = _structure(marginals.structure)
    spans = {
        atom: Node(atom, detail=span(bounds.lower, bounds.upper))
        for atom, bounds in marginals.bounds.items()
    }
    given = f" given {marginals.given}" if marginals.given else ""
    caption = (
        f"Figures are {'exact' if marginals.exact else 'outer'} bounds on each atom's "
        f"probability{given}, under {marginals.markov}."
    )
    return replace(scene, nodes={**scene.nodes, **spans}, captions=(caption, *scene.captions))


def _dependency_graph(graph: "DependencyGraph") -> Scene:
    formulas = {key: Node(text, "formula") for key, text in graph.formulas.items()}
    return Scene(
        nodes={key: formulas.get(key, Node(key)) for key in graph.nodes},
        lines=[Line(*edge) for edge in graph.edges],
        meanings={"-->": "{b} may depend on {a}; this is no claim about causes"},
    )


# By name, so that drawing one result does not import the modules of all the others.
_SCENES: dict[str, Callable[[Any], Scene]] = {
    "Diagram": _diagram,
    "Discovery": _discovery,
    "EffectOverTime": lambda answer: _discovery(answer.search),
    "Check": _check,
    "Effect": _effect,
    "EffectTable": _effect_table,
    "HiddenCauses": _hidden_causes,
    "RootCauses": _causes,
    "ChangeCauses": _causes,
    "ArrowStrengths": _strengths,
    "KernelCheck": _kernel_check,
    "Structure": _structure,
    "Marginals": _marginals,
    "DependencyGraph": _dependency_graph,
}
