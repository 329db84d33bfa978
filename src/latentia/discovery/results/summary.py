"""A search's result in words for someone who has never seen a PAG."""

import json
from collections.abc import Iterable, Iterator

from latentia.discovery.confidence.model import bar
from latentia.discovery.methods import METHODS
from latentia.discovery.results.record import Confidence, DiscoveryRecord, TimeOrder, chance_text
from latentia.graph.edges import CIRCLE, MARK_NAMES, MARKS, Edge
from latentia.graph.lags import series_of, split
from latentia.graph.meanings import meanings
from latentia.graph.text import edge_text
from latentia.latent.summary import block_notice, described_scales
from latentia.runtime.wording import bulleted, counted, listed, wrapped

MAX_LISTED = 40
# On real tables, leanings below this confidence are right no more often than a coin.
WORTH_SAYING = 0.7
STRENGTH = (
    "r is the correlation of the two ends given their other causes, and no effect. Categories of "
    "three or more levels give it no sign."
)


def summary(found: DiscoveryRecord) -> str:
    factors = wrapped(block_notice(found.item_blocks)), described_scales(found.factors)
    sections = [_opening(found), *factors, *_edges(found), *_doubts(found), *_caveats(found)]
    return "\n\n".join(section for section in sections if section)


def counted_nodes(found: DiscoveryRecord) -> str:
    if found.lags:
        return f"{len(series_of(found.graph.nodes)):,} series"
    factors = len(found.latents.keys() & set(found.graph.nodes))
    counts = (factors, "factor"), (len(found.graph.nodes) - factors, "column")
    return listed(counted(*each) for each in counts if each[0])


def _opening(found: DiscoveryRecord) -> str:
    source = f" in {counted(found.rows, 'window' if found.lags else 'row')}" if found.rows else ""
    around = f" that may bear on {listed(found.targets)}" if found.targets else ""
    method = METHODS[found.method].title if found.method in METHODS else found.method
    if found.tests_run:
        method += f" ({counted(found.tests_run, f'{found.test} test')} at alpha {found.alpha:g})"
    opening = (
        f"Found {counted(len(_listed_edges(found)), 'link')} among {counted_nodes(found)}"
        f"{around}{source}, by {method}."
    )
    if found.lags:
        opening += (
            f" The search looked {counted(found.lags, 'step')} back. Each link holds at every "
            "step, and A[-1] is A one step earlier."
        )
    return wrapped(opening if found.complete else f"{opening} INCOMPLETE. {found.guarantee}")


def _listed_edges(found: DiscoveryRecord) -> list[Edge]:
    return [edge for edge in found.graph.edges if found.stands_for_itself(*edge[::2])]


def _edges(found: DiscoveryRecord) -> Iterator[str]:
    shares = {(s.a, s.b): s for s in found.stability}

    required = set(found.knowledge.required if found.knowledge else ())
    confidences = dict(zip(found.graph.edges, found.confidences, strict=False))
    sizes = {each.edge: each.strength_text for each in found.evidence if each.strength is not None}

    def line(edge: Edge) -> str:
        if edge[::2] in required:
            return f"{edge_text(edge)}   (required)"
        figures = [f"r = {sizes[edge]}"] if edge in sizes else []
        figures += [figures_of(edge[1], confidences[edge])] if confidences else []
        if stability := shares.get((edge[0], edge[2])):
            same = stability.shares.get(edge[1], 0.0)
            figures.append(f"linked in {stability.present:.0%}, so marked in {same:.0%}")
        return edge_text(edge) + (f"   ({'; '.join(figures)})" if figures else "")

    for glyph, meaning in meanings(found.graph.kind).items():
        if edges := [edge for edge in _listed_edges(found) if edge[1] == glyph]:
            title = f"A {glyph} B: {meaning.format(a='A', b='B')}."
            yield "\n".join([wrapped(title), *(f"  {text}" for text in _cut(map(line, edges)))])
    if sizes:
        yield wrapped(STRENGTH)
    linked = {_column(found, node) for edge in found.graph.edges for node in edge[::2]}
    if lone := [n for n in found.graph.nodes if found.stands_for_itself(n) and n not in linked]:
        yield wrapped(f"No link was found for {listed(lone)}.")
    if found.resamples:
        absent = [s for s in found.stability if s.present >= 0.5 and not found.graph.edge(s.a, s.b)]
        absent = [s for s in absent if found.stands_for_itself(s.a, s.b)]
        often = listed(f"{s.a} and {s.b} ({s.present:.0%})" for s in absent)
        yield wrapped(
            f"Shares are of {counted(found.resamples, 'random half', 'random halves')} of the "
            "rows. Stable does not mean true: a search can make the same mistake every time."
            + (f" Often linked there, but not in the whole table: {often}." if absent else "")
        )


def _column(found: DiscoveryRecord, node: str) -> str:
    return split(node)[0] if found.lags else node


def figures_of(glyph: str, confidence: Confidence) -> str:
    """The confidence in a link, and in each mark that its glyph asserts."""
    ends = ((confidence.b, confidence.at_b, glyph[2]), (confidence.a, confidence.at_a, glyph[0]))
    marks = (
        f"{at.mark}{f' at {node}' * (glyph == '<->')} {chance_text(at.confidence)}"
        for node, at, drawn in ends
        if at and drawn != "o"
    )
    return ", ".join([f"link {chance_text(confidence.edge)}", *marks])


def trust_note(found: DiscoveryRecord) -> str:
    if found.trust is None or not found.graph.edges:
        return ""
    said = f"Percentages are confidences; a mark needs {chance_text(bar(found.trust))} to be drawn."
    if found.trust >= 0.5:
        return said
    return (
        f"{said} As in most real tables, the independences here are not clean enough to show "
        "directions by themselves, so few are drawn."
    )


def time_question(order: TimeOrder) -> tuple[str, str]:
    """The question, and the knowledge to paste."""
    parts = [
        f"{listed(names)} settled {side} the other columns"
        for names, side in ((order.first, "before"), (order.last, "after"))
        if names
    ]
    verb = "Were" if (order.first or order.last)[1:] else "Was"
    return (
        f"{verb} {', and '.join(parts)}? That would give {order.settles} of the "
        f"{counted(order.open, 'open link')} an arrowhead. These are guesses: move or drop any "
        "column that you do not know to be so, then pass this as knowledge:",
        json.dumps(order.tiers, ensure_ascii=False),
    )


def _doubts(found: DiscoveryRecord) -> Iterator[str]:
    yield bulleted("Conditions:", _cut(map(str, found.conditions)))
    yield wrapped(trust_note(found))
    likely = (f"{leaning}." for leaning in found.leanings if leaning.confidence >= WORTH_SAYING)
    yield bulleted("Left open, though the data lean that way:", _cut(likely, 8))
    if found.would_settle:
        question, tiers = time_question(found.would_settle)
        yield (
            f"{wrapped(question)}\n  knowledge=lt.Knowledge(tiers={tiers})\n"
            f'  or, in a file for --knowledge: {{"tiers": {tiers}}}'
        )


def _caveats(found: DiscoveryRecord) -> Iterator[str]:
    # Where each mark has its own confidence, a list of disputes adds only noise.
    if found.disputed and found.trust is None:
        disputes = (
            f"{' - '.join(d.nodes)}: {d.reason}."
            for d in found.disputed
            if found.stands_for_itself(*d.nodes)
        )
        yield bulleted("Marks not to rely on:", _cut(disputes, 8))
    yield bulleted("Where knowledge and data disagree:", _cut(found.overruled, 8))
    if found.untested:
        pairs = listed((f"{a} - {b}" for a, b in found.untested), most=8)
        yield wrapped(f"Kept because a test could not be computed: {pairs}.")
    for title, reasons in (("Not examined:", found.not_examined), ("Left out:", found.left_out)):
        yield bulleted(title, _cut((f"{name}: {why}" for name, why in reasons.items()), 8))
    types = {name: kind for name, kind in found.types.items() if found.stands_for_itself(name)}
    kinds = sorted(set(types.values()))
    typed = (f"{listed(n for n, t in types.items() if t == k)} as {k}" for k in kinds)
    reading = f"Read all columns as {kinds[0]}." if len(kinds) == 1 else f"Read {'; '.join(typed)}."
    yield bulleted("Notes:", [*([reading] if kinds else []), *found.notes])
    yield bulleted("This assumes:", found.assumptions)


def _cut(lines: Iterable[str], most: int = MAX_LISTED) -> list[str]:
    every = list(lines)
    rest = [f"... and {len(every) - most:,} more (see to_dict() or --json)"]
    return every if len(every) <= most + 1 else every[:most] + rest


def explanation(found: DiscoveryRecord, a: str, b: str) -> str:
    for name in (a, b):
        if name in found.not_examined:
            return wrapped(f"{name} was not examined: {found.not_examined[name]}.")
    if found.graph.edge(a, b) is None:
        return wrapped(_why_missing(found, a, b))
    evidence = next(e for e in found.evidence if {e.edge[0], e.edge[2]} == {a, b})
    left, glyph, right = evidence.edge
    meaning = meanings(found.graph.kind)[glyph].format(a=left, b=right)
    strength = (
        ""
        if evidence.p_value is None
        else f" (given their other causes, p = {evidence.p_value:.2g})"
    )
    required = found.knowledge and {(a, b), (b, a)} & set(found.knowledge.required)
    lines = ["The knowledge requires it." if required else f"Nothing separated them{strength}."]
    sure = None if found.trust is None else found.confidence(left, right)
    favoured = (sure.at_a, sure.at_b) if sure else (None, None)
    for node, mark, why, at in zip(
        (left, right), MARKS[glyph], evidence.reasons, favoured, strict=True
    ):
        how_sure = f" ({chance_text(at.confidence)})" if at else ""
        if at and mark == CIRCLE:
            lines.append(
                f"The end at {node} is open. The {at.mark} there is too doubtful{how_sure}: {why}."
            )
        elif why:
            lines.append(f"The {MARK_NAMES[mark]} at {node}{how_sure}: {why}.")
        else:
            lines.append(f"The end at {node} is open: the data fit either way.")
    for dispute in found.disputed:
        if {a, b} in ({*dispute.nodes[:2]}, {*dispute.nodes[1:]}):
            lines.append(f"In dispute, {' - '.join(dispute.nodes)}: {dispute.reason}.")
    return bulleted(f"{edge_text(evidence.edge)}: {meaning}.", lines)


def _why_missing(found: DiscoveryRecord, a: str, b: str) -> str:
    separator, lead = found.separator(a, b), f"{a} and {b} have no edge:"
    if separator is None:
        barred = any(
            sentence.startswith((f"{a} and {b} ", f"{b} and {a} ")) for sentence in found.overruled
        )
        return f"{lead} {'the knowledge forbids it' if barred else 'they looked independent'}."
    given = f"given {listed(separator.given)}" if separator.given else "with nothing held fixed"
    if separator.p_value is None:
        return f"{lead} in the order search it did not improve the score, {given}."
    return f"{lead} {given}, they look independent (p = {separator.p_value:.2g})."
