"""The scene of each kind of result."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from latentia.display.legend import meanings_of
from latentia.display.scene import Line, Node, Role, Scene
from latentia.graph.graph import Graph
from latentia.runtime.errors import InputError

if TYPE_CHECKING:
    from latentia.effects.result import Effect, EffectTable
    from latentia.latent.result import HiddenCauses


def scene_of(result: object) -> Scene:
    name = type(result).__name__
    if isinstance(result, Graph):
        return graph_scene(result)
    if name in _SCENES:
        return _SCENES[name](result)
    if isinstance(graph := getattr(result, "graph", None), Graph):
        return graph_scene(graph)
    raise InputError(f"This {name} has no graph to draw. Pass a Graph, or a result that holds one.")


def graph_scene(graph: Graph, roles: Mapping[Role, Iterable[str]] | None = None) -> Scene:
    """The graph as it is. The nodes that have `roles` become the targets."""
    role_of: dict[str, Role] = {}
    for role, names in (roles or {}).items():
        role_of |= {name: role for name in names if name in graph.nodes and name not in role_of}
    targets = tuple(role_of)
    role_of |= dict.fromkeys(graph.hidden, "hidden") | dict.fromkeys(graph.selected, "selected")
    return Scene(
        nodes={name: Node(name, role_of.get(name, "plain")) for name in graph.nodes},
        lines=[Line(*edge, hint=" ".join(edge)) for edge in graph.edges],
        meanings=meanings_of(graph.kind),
        targets=targets,
    )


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
    return graph_scene(effect.graph, roles)


def _effect_table(table: "EffectTable") -> Scene:
    treatments = [effect.treatment for effect in table]
    outcomes = [effect.outcome for effect in table]
    return graph_scene(table.graph, {"treatment": treatments, "outcome": outcomes})


def _hidden_causes(found: "HiddenCauses") -> Scene:
    if found.graph is None:
        raise InputError(f"There is no graph to draw. {found.reason}")
    scene, weights = graph_scene(found.graph), found.edge_weights()

    def weighted(line: Line) -> Line:
        weight = weights.get((line.a, line.b))
        doubted = line.b in found.impure or line.a in found.weak
        if weight is None:
            return replace(line, doubted=doubted)
        label = f"{weight:.2f}".replace("-", "−")
        return replace(line, label=label, strength=min(1, abs(weight)), doubted=doubted)

    caption = "Numbers are standardised: effects on arrows, correlations on plain lines."
    return replace(
        scene,
        lines=[weighted(line) for line in scene.lines],
        captions=(caption,) if weights else (),
        doubt="In doubt: an impure indicator, or a weakly supported hidden cause",
    )


# By name, so that drawing one result does not import the modules of all the others.
_SCENES: dict[str, Callable[[Any], Scene]] = {
    "Diagram": _diagram,
    "Effect": _effect,
    "EffectTable": _effect_table,
    "HiddenCauses": _hidden_causes,
}
