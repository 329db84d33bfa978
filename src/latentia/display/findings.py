"""What a report says about a result, beyond the result's own sentences."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import combinations
from types import ModuleType
from typing import TYPE_CHECKING

from latentia.display.plot import readable
from latentia.display.result_scenes import scene_of
from latentia.display.scene import Line
from latentia.graph.edges import CIRCLE, MARK_NAMES, MARKS
from latentia.graph.meanings import meanings
from latentia.latent.summary import block_notice
from latentia.runtime.wording import counted, listed

if TYPE_CHECKING:
    from latentia.discovery.results.discovery import Discovery
    from latentia.discovery.results.provenance import Separator
    from latentia.discovery.results.record import Stability, TimeOrder
    from latentia.effects.result import EffectTable
    from latentia.latent.result import HiddenCauses

MOST_SEPARATORS = 10


@dataclass(frozen=True)
class Link:
    """One edge of a search, with all that is known about it."""

    line: Line
    meaning: str
    p_value: float | None
    reasons: tuple[str, ...]
    stability: "Stability | None"
    confidence: str
    strength: str


def p_value(value: float | None) -> str:
    if value is None:
        return "not tested"
    return "p < 0.0001" if value < 1e-4 else f"p = {value:.2g}"


def sentence(text: str) -> str:
    """With a full stop. The first letter stays as it is, since it may belong to a name."""
    return text if text.endswith((".", "?")) else f"{text}."


def links(found: "Discovery", targets: Collection[str]) -> list[Link]:
    """The edges: those at a target first, then the firm ones, then by strength of evidence."""
    from latentia.discovery.results.summary import figures_of

    shares = {(pair.a, pair.b): pair for pair in found.stability}
    confidences = dict(zip(found.graph.edges, found.confidences, strict=False))
    every = []
    for line, evidence in zip(scene_of(found).lines, found.evidence, strict=True):
        sure = confidences.get(evidence.edge)
        ends = zip((line.a, line.b), MARKS[line.glyph], evidence.reasons, strict=True)
        reasons = tuple(
            f"The {MARK_NAMES[mark]} at {end}: {why}."
            for end, mark, why in ends
            if why and not (sure and mark == CIRCLE)
        )
        if len(reasons) == 2 and len(set(evidence.reasons)) == 1:
            reasons = (f"Both marks: {evidence.reasons[0]}.",)
        meaning = meanings(found.graph.kind)[line.glyph].format(a=line.a, b=line.b)
        # A required edge is in every resample whatever the data say.
        stability = None if line.label == "required" else shares.get((line.a, line.b))
        figures = figures_of(line.glyph, sure) if sure and line.label != "required" else ""
        every.append(
            Link(
                line, meaning, evidence.p_value, reasons, stability, figures, evidence.strength_text
            )
        )
    return sorted(
        every,
        key=lambda link: (
            link.line.a not in targets and link.line.b not in targets,
            link.line.standing != "firm",
            1 if link.p_value is None else link.p_value,
        ),
    )


def claims(every: list[Link]) -> Iterator[tuple[str, list[Link]]]:
    """The links under headings that say how much is known about them."""
    headings = {
        "-->": "Cause and effect",
        "<->": "A shared hidden cause",
        "o->": "A cause, or a shared hidden cause",
    }
    groups: dict[str, list[Link]] = {heading: [] for heading in headings.values()}
    groups |= {"Linked, direction unknown": [], "In doubt": []}
    for link in every:
        heading = headings.get(link.line.glyph, "Linked, direction unknown")
        groups[heading if link.line.standing == "firm" else "In doubt"].append(link)
    return ((heading, group) for heading, group in groups.items() if group)


def discovery_headline(found: "Discovery") -> str:
    from latentia.discovery.results.summary import counted_nodes

    graph = found.graph
    around = f" that may bear on {listed(found.targets, most=4)}" if found.targets else ""
    count = counted(len(graph.edges), "link") if graph.edges else "no link"
    return f"The search found {count} among {counted_nodes(found)}{around}."


def block_warning(found: "Discovery") -> list[str]:
    return [block_notice(found.item_blocks)] if found.item_blocks else []


def leanings(found: "Discovery") -> list[str]:
    from latentia.discovery.results.summary import WORTH_SAYING

    return [str(each) for each in found.leanings if each.confidence >= WORTH_SAYING]


def trust_note(found: "Discovery") -> str:
    from latentia.discovery.results import summary

    return summary.trust_note(found)


def time_question(order: "TimeOrder") -> tuple[str, str]:
    from latentia.discovery.results import summary

    return summary.time_question(order)


def unlinked(found: "Discovery") -> list[str]:
    return [node for node in found.graph.nodes if not found.graph.neighbours(node)]


def closest_calls(found: "Discovery") -> list["Separator"]:
    """Among the drawn columns, the missing edges that came nearest to staying."""
    pairs = combinations(readable(scene_of(found)).nodes, 2)
    separators = (found.separator(a, b) for a, b in pairs if not found.graph.edge(a, b))
    tested = [s for s in separators if s and s.p_value is not None]
    return sorted(tested, key=lambda s: s.p_value or 0)[:MOST_SEPARATORS]


def often_linked(found: "Discovery") -> list["Stability"]:
    return [s for s in found.stability if s.present >= 0.5 and not found.graph.edge(s.a, s.b)]


def effect_words() -> ModuleType:
    """Imported only for an effect's report, as it loads the numerical libraries."""
    from latentia.effects import summary

    return summary


def pooled(table: "EffectTable", field: str) -> list[str]:
    """The sentences in that field of any of the answers, once each."""
    return list(dict.fromkeys(text for effect in table for text in getattr(effect, field)))


def latent_headline(found: "HiddenCauses") -> tuple[str, str]:
    """The first sentence, and the rest."""
    from latentia.latent.summary import headline

    first, _, rest = headline(found).partition(". ")
    return sentence(first), rest
