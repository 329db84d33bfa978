"""The verdict from learned graphs, and how often it comes back on halves of the rows."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from latentia.effects.identification.finding import Finding
from latentia.effects.identification.learned_graph import by_graph
from latentia.effects.identification.search import Searched, SearchOptions, search
from latentia.effects.identification.temporal_order import by_time, earlier_columns
from latentia.evidence.resampling import on_halves
from latentia.evidence.sample import WIDE, Sample
from latentia.runtime.errors import InputError
from latentia.runtime.executor import Executor
from latentia.runtime.wording import listed

Pair = tuple[str, str]

# Past this many columns, the search first keeps to what may cause the columns asked about.
PRUNE_ABOVE = 300


def judge(searched: Searched, x: str, y: str) -> Finding:
    known = searched.knowledge
    if known.precedes(y, x) or (y, x) in known.required:
        return Finding("not_a_cause", f"You stated that {y} comes before {x}.")
    if (earlier := earlier_columns(searched, x, y)) is not None:
        return by_time(searched, earlier, x, y)
    if untested := searched.plan.untested:
        raise InputError(
            f"{listed(untested)} can be adjusted for but not searched over, so the order of the "
            f"other columns must be known. Name all that came before {x} in `before`."
        )
    return by_graph(searched, x, y)


def search_and_judge(
    sample: Sample, plan: SearchOptions, pairs: Sequence[Pair], executor: Executor
) -> tuple[Searched, list[Finding]]:
    """One search for all pairs.

    Pruning is sound, but with hidden causes it can lose the evidence for a mark. So an undecided
    answer is tried again on all columns, where they are not too many.
    """
    wide = len(sample.names) > PRUNE_ABOVE
    targets = list(dict.fromkeys(name for pair in pairs for name in pair)) if wide else []
    searched = search(sample, plan, targets, executor)
    findings = [judge(searched, x, y) for x, y in pairs]
    if not wide or all(finding.verdict != "ambiguous" for finding in findings):
        return searched, findings
    if len(sample.names) > WIDE:
        note = (
            "Only columns that may cause those asked about were examined. Others might settle the "
            f"answer; they are tried too in a table of up to {WIDE:,} columns."
        )
        return searched, [
            replace(f, notes=(*f.notes, note)) if f.verdict == "ambiguous" else f for f in findings
        ]
    searched = search(sample, plan, [], executor)
    return searched, [judge(searched, x, y) for x, y in pairs]


def verdict_shares(
    sample: Sample, plan: SearchOptions, pairs: Sequence[Pair], count: int, executor: Executor
) -> list[dict[str, float]]:
    """For each pair, the share of `count` half-samples that give each verdict."""
    halves = on_halves(sample, partial(_verdicts, plan, pairs), count, plan.seed, executor)
    tallies = map(Counter, zip(*halves, strict=True))
    return [{verdict: times / count for verdict, times in t.most_common()} for t in tallies]


def _verdicts(plan: SearchOptions, pairs: Sequence[Pair], sample: Sample) -> list[str]:
    return [finding.verdict for finding in search_and_judge(sample, plan, pairs, Executor())[1]]
