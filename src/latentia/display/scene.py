"""What a picture shows, apart from how it is drawn."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from latentia.runtime.errors import unknown_name
from latentia.runtime.wording import counted, listed

Role = Literal[
    "plain",
    "treatment",
    "outcome",
    "target",
    "adjusted",
    "hidden",
    "selected",
    "formula",
    "blamed",
    "misfit",
]
Standing = Literal["firm", "doubted", "missing"]

_SYMMETRIC = ("---", "o-o", "<->")


@dataclass(frozen=True)
class Node:
    label: str
    role: Role = "plain"
    detail: str = ""


@dataclass(frozen=True)
class Line:
    """An edge. `strength`, from 0 to 1, sets its weight on the page; `hint` shows on hovering.

    A "missing" line is no edge of the graph, but a dependence that the graph lacks.
    """

    a: str
    glyph: str
    b: str
    label: str = ""
    strength: float | None = None
    standing: Standing = "firm"
    hint: str = ""
    # Drawn between its ends wherever the other lines put them.
    aside: bool = False


@dataclass(frozen=True)
class Scene:
    """Nodes by key, the lines between them, and the words that explain both.

    `meanings` says what each glyph means here, with {a} and {b} for its ends, and `doubt` what a
    doubted line does. `targets` are the nodes that a cropped picture keeps, most important first.
    The nodes of `row` are drawn side by side. With a `grid`, each node stays at its column and row.
    """

    nodes: Mapping[str, Node]
    lines: Sequence[Line]
    meanings: Mapping[str, str]
    targets: tuple[str, ...] = ()
    captions: tuple[str, ...] = ()
    doubt: str = ""
    row: tuple[str, ...] = ()
    grid: Mapping[str, tuple[int, int]] = field(default_factory=dict)

    def around(self, targets: Sequence[str], most_nodes: int, most_lines: int) -> "Scene":
        """The part nearest to `targets` that fits the limits, with a caption if it is not all."""
        for target in targets:
            if target not in self.nodes:
                raise unknown_name("node", target, self.nodes)
        if len(self.nodes) <= most_nodes and len(self.lines) <= most_lines:
            return self
        joined = self._joined()
        centres = targets or [max(self.nodes, key=lambda key: len(joined[key]))]
        kept: set[str] = set()
        lines = 0
        for key in _outwards(centres, joined, go_on=not targets):
            lines += sum(count for other, count in joined[key].items() if other in kept)
            if len(kept) == most_nodes or lines > most_lines:
                break
            kept.add(key)
        return self._cropped(kept, centres, chosen=bool(targets))

    def flowing_lines(self) -> list[Line]:
        """The lines, with those that look alike from both ends turned to follow the arrows."""
        joined = self._joined()
        arrows = {(line.a, line.b) for line in self.lines if line.glyph not in _SYMMETRIC}
        waiting = Counter(b for _, b in arrows)
        place: dict[str, int] = {}
        # A hidden node without arrows is a factor of factors, and belongs on top.
        causes = {a for a, _ in arrows}
        tops = {key for key, node in self.nodes.items() if node.role == "hidden"} - causes
        for start in sorted(self.nodes, key=lambda key: (key not in tops, -len(joined[key]))):
            queue = [start]
            for key in queue:
                if key not in place and not waiting[key]:
                    place[key] = len(place)
                    waiting.subtract(other for other in joined[key] if (key, other) in arrows)
                    queue += joined[key]
        return [
            replace(line, a=line.b, b=line.a)
            if line.glyph in _SYMMETRIC and place.get(line.a, 0) > place.get(line.b, len(place))
            else line
            for line in self.lines
        ]

    def _joined(self) -> dict[str, Counter[str]]:
        joined: dict[str, Counter[str]] = {key: Counter() for key in self.nodes}
        for line in self.lines:
            joined[line.a][line.b] += 1
            joined[line.b][line.a] += 1
        return joined

    def _cropped(self, kept: set[str], centres: Sequence[str], chosen: bool) -> "Scene":
        lines = [line for line in self.lines if line.a in kept and line.b in kept]
        centre = listed((self.nodes[key].label for key in centres), most=4)
        caption = (
            f"Shown: {len(kept):,} of {counted(len(self.nodes), 'node')} and {len(lines):,} of "
            f"{counted(len(self.lines), 'edge')}, nearest to {centre}"
            f"{'' if chosen else ', which has the most edges'}."
        )
        nodes = {key: node for key, node in self.nodes.items() if key in kept}
        row = tuple(key for key in self.row if key in kept)
        return replace(self, nodes=nodes, lines=lines, row=row, captions=(caption, *self.captions))


def _outwards(
    centres: Sequence[str], joined: Mapping[str, Counter[str]], go_on: bool
) -> Iterator[str]:
    """Nodes by their distance from `centres`; with `go_on`, then those of other components."""
    queue = list(dict.fromkeys(centres))
    seen = set(queue)
    others = iter(sorted(joined, key=lambda key: -len(joined[key])) if go_on else ())
    for key in queue:
        yield key
        found = [other for other in joined[key] if other not in seen]
        if not found and key == queue[-1]:
            found = next(([other] for other in others if other not in seen), [])
        seen.update(found)
        queue += found
