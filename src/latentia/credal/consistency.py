"""Whether any distribution fits a network, and which sentences clash if none does."""

from dataclasses import replace

from latentia.credal.inference.engine import BoundsEngine
from latentia.credal.logic.formula import TRUE, Sentence
from latentia.credal.results import Consistency, Status
from latentia.credal.semantics.chain_graph import reachable
from latentia.credal.semantics.credal_set import CredalQuery, CredalSet, ExtremePoint
from latentia.optimize.program import Deadline
from latentia.runtime.progress import Task

_ANY_DISTRIBUTION = CredalQuery(~TRUE, TRUE)
_FIRST_SUSPECTS = 16


def check_consistency(inference: BoundsEngine, condition: str, deadline: Deadline) -> Consistency:
    beliefs = inference.beliefs
    status, witness = _decide(inference, deadline.share(0.6))
    clash, minimal = _clash(inference, deadline) if status == "inconsistent" else ((), None)
    return Consistency(
        status=status,
        clash=tuple(sentence.label for sentence in clash),
        sentences=tuple(map(str, clash)),
        minimal=minimal,
        markov=condition,
        witness=witness and beliefs.witness(witness),
        structure=beliefs.structure,
    )


def _decide(inference: BoundsEngine, deadline: Deadline) -> tuple[Status, ExtremePoint | None]:
    if not inference.beliefs.is_separate:
        # The linear steps are quick, and conclusive where they fail.
        inference.propagation.run(deadline.share(0.5))
        if inference.propagation.contradiction is not None:
            return "inconsistent", None
    answer = inference.minima([_ANY_DISTRIBUTION], "auto", deadline)
    if answer.empty:
        return "inconsistent", None
    witness = answer.sides[0].witness
    return "consistent" if witness else "unknown", witness


def _clash(inference: BoundsEngine, deadline: Deadline) -> tuple[tuple[Sentence, ...], bool]:
    """Sentences that clash with the structure held fixed, and whether each is proven needed.

    This is QuickXplain (Junker 2004): halves that are not needed go in one step.
    """
    beliefs, statuses = inference.beliefs, set[Status]()

    def clashes(sentences: list[Sentence]) -> bool:
        task.advance()
        status = _decide_subset(replace(beliefs, sentences=tuple(sentences)), deadline.share(0.3))
        statuses.add(status)
        return status == "inconsistent"

    def needed(kept: list[Sentence], doubtful: list[Sentence], grew: bool) -> list[Sentence]:
        if grew and clashes(kept):
            return []
        if len(doubtful) == 1:
            return doubtful
        early, late = doubtful[: len(doubtful) // 2], doubtful[len(doubtful) // 2 :]
        of_late = needed(kept + early, late, grew=True)
        return needed(kept + of_late, early, grew=bool(of_late)) + of_late

    with Task("Looking for the sentences that clash") as task:
        suspects, count = _nearest_first(inference), _FIRST_SUSPECTS
        while count < len(suspects) and not clashes(suspects[:count]):
            count *= 2
        clash = needed([], suspects[:count], grew=False)
        clash.sort(key=beliefs.sentences.index)
        if "unknown" not in statuses:
            return tuple(clash), True
        rests = (clash[:at] + clash[at + 1 :] for at in range(len(clash)))
        return tuple(clash), all(_fits_alone(beliefs, rest, deadline) for rest in rests)


def _nearest_first(inference: BoundsEngine) -> list[Sentence]:
    """The sentences, from those around the atoms at which propagation failed, if it did."""
    structure, start = inference.beliefs.structure, inference.propagation.contradiction or ()
    adjacent = {node: structure.boundary[node] | structure.onward[node] for node in structure.nodes}
    rank = {node: at for at, node in enumerate(reachable(adjacent, start))}
    return sorted(
        inference.beliefs.binding,
        key=lambda s: max((rank.get(atom, len(rank)) for atom in s.atoms), default=0),
    )


def _decide_subset(beliefs: CredalSet, deadline: Deadline) -> Status:
    return _decide(BoundsEngine(beliefs), deadline)[0] if deadline.left else "unknown"


def _fits_alone(beliefs: CredalSet, sentences: list[Sentence], deadline: Deadline) -> bool:
    """Whether a distribution on these sentences' own atoms fits. With every other atom constant,
    it then meets the Markov condition of the whole structure, however large that is."""
    atoms = {atom for sentence in sentences for atom in sentence.atoms}
    alone = replace(beliefs, sentences=tuple(sentences)).within(atoms)
    return _decide_subset(alone, deadline) == "consistent"
