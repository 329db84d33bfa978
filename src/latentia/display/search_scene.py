"""A search's picture, with how sure it is of each edge."""

from dataclasses import replace
from itertools import pairwise

from latentia.discovery.results.discovery import Discovery
from latentia.discovery.results.provenance import EdgeEvidence
from latentia.discovery.results.record import Confidence, Stability, chance_text
from latentia.discovery.results.summary import figures_of
from latentia.display.scene import Line, Scene
from latentia.runtime.wording import counted

# A link that is less likely than this, or in fewer of the resamples, is drawn as doubted.
_FIRM = 0.5


def judged(scene: Scene, found: Discovery) -> Scene:
    """`scene` has the search's edges, in their order."""
    shares = {(pair.a, pair.b): pair for pair in found.stability}
    sure = {(each.a, each.b): each for each in found.confidences}
    # Confidences already allow for tests that conflict.
    disputed = () if sure else found.disputed
    unsettled = {frozenset(pair) for dispute in disputed for pair in pairwise(dispute.nodes)}
    unsettled |= set(map(frozenset, found.untested))
    required = set(found.knowledge.required if found.knowledge else ())

    def weighed(line: Line) -> Line:
        ends = line.a, line.b
        if ends in required:
            against = f"{line.a} --> {line.b} is required"
            contradicted = any(said.startswith(against) for said in found.overruled)
            return replace(line, label="required", standing="doubted" if contradicted else "firm")
        if frozenset(ends) in unsettled:
            line = replace(line, standing="doubted")
        if ends in shares:
            return _by_resamples(line, shares[ends])
        return _by_confidence(line, sure[ends]) if ends in sure else line

    doubt = "the tests conflict or could not be run"
    if sure:
        doubt = "likelier absent than present, or untested"
    if found.resamples:
        doubt = f"{'untested' if sure else doubt}, or linked in under half of the resamples"
    lines = list(map(_with_strength, map(weighed, scene.lines), found.evidence))
    return replace(scene, lines=lines, captions=_captions(found), doubt=f"in doubt: {doubt}")


def _with_strength(line: Line, evidence: EdgeEvidence) -> Line:
    if line.label == "required":
        return line
    text = evidence.strength_text.replace("-", "−")
    return replace(line, label=", ".join(filter(None, [text, line.label])))


def _figured(line: Line, link: float, figures: tuple[str, str], hint: str) -> Line:
    linked, marked = figures
    return replace(
        line,
        label=linked if marked == linked else f"{linked} ({marked})",
        strength=link,
        standing="doubted" if link < _FIRM else line.standing,
        hint=hint,
    )


def _by_confidence(line: Line, sure: Confidence) -> Line:
    ends = (sure.at_a, line.glyph[0]), (sure.at_b, line.glyph[2])
    least = min([sure.edge, *(at.confidence for at, drawn in ends if at and drawn != "o")])
    hint = f"{line.hint}: {figures_of(line.glyph, sure)}"
    return _figured(line, sure.edge, (chance_text(sure.edge), chance_text(least)), hint)


def _by_resamples(line: Line, pair: Stability) -> Line:
    hint = "; ".join(
        f"{'no edge' if glyph == 'none' else f'{line.a} {glyph} {line.b}'}: {share:.0%}"
        for glyph, share in pair.shares.items()
    )
    figures = f"{pair.present:.0%}", f"{pair.shares.get(line.glyph, 0):.0%}"
    return _figured(line, pair.present, figures, hint)


def _captions(found: Discovery) -> tuple[str, ...]:
    captions = []
    if any(each.strength is not None for each in found.evidence):
        captions.append("Decimals are the correlations of the ends, given their other causes.")
    if found.resamples:
        halves = counted(found.resamples, "random half", "random halves")
        captions.append(
            f"Percentages are the share of {halves} of the rows that gave the link and, in "
            "brackets where fewer, these very marks. Stable does not mean true."
        )
    elif found.confidences:
        captions.append(
            "Percentages are the confidence in the link and, in brackets where lower, in its marks."
        )
    if not found.complete:
        captions.append("The search was cut short, so some edges may be spare.")
    if found.not_examined:
        captions.append(
            f"Not examined, and not drawn: {counted(len(found.not_examined), 'column')}."
        )
    return tuple(captions)
