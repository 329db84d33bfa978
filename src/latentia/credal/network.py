"""A logical credal network: probability intervals over formulas, and a Markov condition."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from textwrap import shorten

from latentia.credal.consistency import check_consistency
from latentia.credal.inference.engine import BoundsEngine, QueryBounds
from latentia.credal.logic.formula import TRUE, Formula, Sentence, atom
from latentia.credal.logic.parser import parse_sentences
from latentia.credal.markov_comparison import compare_conditions
from latentia.credal.questions import Claim, read_evidence, read_question
from latentia.credal.results import Bounds, Consistency, Independences, Marginals
from latentia.credal.semantics.chain_graph import DependencyGraph, Factor, Structure
from latentia.credal.semantics.credal_set import CredalQuery, CredalSet
from latentia.credal.semantics.markov import CONDITIONS, obstacle
from latentia.optimize.program import TIME_LIMIT, Deadline
from latentia.runtime.decoding import read_text, with_encoding
from latentia.runtime.errors import InputError, LimitError
from latentia.runtime.files import PathLike, write_text
from latentia.runtime.results import Document, Result, plain
from latentia.runtime.wording import counted, listed, paragraphs

MAX_ATOMS = 5_000

_MAX_PRINTED_FACTORS = 40


@dataclass(frozen=True, repr=False)
class CredalNetwork(Result):
    """All distributions over true-or-false atoms that meet the sentences and a Markov condition
    (Marinescu et al. 2022). Build one with `parse`, `read_credal` or `credal_network`.

    `markov` is "lcn" for LMC(LCN), "structure" for LMC(C-STR), "chain" for LMC(C), "directed"
    for LMC(D), or "global" for GMC(C).
    """

    sentences: tuple[Sentence, ...]
    markov: str = "lcn"
    notes: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if not all(isinstance(sentence, Sentence) for sentence in self.sentences):
            raise InputError("Build a network from text with CredalNetwork.parse(text).")
        if len(self.atoms) > MAX_ATOMS:
            raise LimitError(
                f"The network has {len(self.atoms):,} atoms, and the limit is {MAX_ATOMS:,}. "
                "Split it into parts."
            )
        if error := obstacle(self.structure, self.markov):
            raise error

    @classmethod
    def parse(cls, text: str | Iterable[str], *, markov: str = "lcn") -> "CredalNetwork":
        """Read sentences such as `s1: 0.1 <= P(A or B | !C) <= 0.2`, one to a line or an item."""
        sentences, notes = parse_sentences(text if isinstance(text, str) else "\n".join(text))
        return cls(tuple(sentences), markov, tuple(notes))

    def save(self, path: PathLike) -> None:
        """Write an `.lcn` file. It holds the sentences, and not the Markov condition."""
        write_text(path, "".join(f"{sentence}\n" for sentence in self.sentences))

    def under(self, markov: str) -> "CredalNetwork":
        """The same sentences under another Markov condition."""
        return replace(self, markov=markov)

    @property
    def atoms(self) -> tuple[str, ...]:
        return self.structure.nodes

    @cached_property
    def structure(self) -> Structure:
        return Structure.of(self.sentences)

    @cached_property
    def dependency_graph(self) -> DependencyGraph:
        return DependencyGraph.of(self.sentences)

    @property
    def factorisation(self) -> tuple[Factor, ...] | None:
        """A factor for each undirected component; None if there is a directed cycle."""
        return self.structure.factorisation

    def independences(self) -> Independences:
        """What each Markov condition states, and where the others differ from this network's."""
        return compare_conditions(self.structure, self.markov)

    def consistency(self, *, time_limit: float = TIME_LIMIT) -> Consistency:
        """Consistent with a witness, inconsistent with the sentences that clash, or unknown."""
        deadline = Deadline.after(time_limit)
        return check_consistency(self._inference, CONDITIONS[self.markov], deadline)

    def bounds(
        self,
        query: Claim,
        given: Claim | None = None,
        *,
        method: str = "auto",
        time_limit: float = TIME_LIMIT,
    ) -> Bounds:
        """The least and greatest P(query | given), over the distributions that make `given`
        possible. Each is a formula, or maps atoms to truth values.

        "auto" gives exact bounds where it can and outer bounds otherwise, and "exact" refuses
        what is too large; "joint", "factorised" and "propagation" force one method. After
        `time_limit` seconds the result holds outer and inner bounds.
        """
        deadline = Deadline.after(time_limit)
        question = read_question(self.structure.boundary, query, given)
        answer = self._inference.bounds(question, method, deadline)
        self._require_answer(answer, question.given, deadline)
        notes = (*self.notes, *self._doubts([answer]))
        return self._result(question, answer, notes, witnesses=True)

    def marginals(
        self, given: Claim | None = None, *, method: str = "auto", time_limit: float = TIME_LIMIT
    ) -> Marginals:
        """The bounds of every atom, as from `bounds`. They share the time limit."""
        deadline = Deadline.after(time_limit)
        evidence = read_evidence(self.structure.boundary, given)
        answers = self._inference.marginals(evidence, method, deadline)
        for answer in answers.values():
            self._require_answer(answer, evidence, deadline)
        bounds = {
            name: self._result(
                CredalQuery(atom(name), evidence), answers[name], (), witnesses=False
            )
            for name in self.atoms
        }
        notes = (*self.notes, *self._doubts(answers.values()))
        return Marginals(bounds, _text(evidence), CONDITIONS[self.markov], notes, self.structure)

    @cached_property
    def _inference(self) -> BoundsEngine:
        return BoundsEngine(CredalSet(self.structure, self.sentences, self.markov))

    def _require_answer(self, answer: QueryBounds, given: Formula, deadline: Deadline) -> None:
        if not answer.empty:
            return
        found = self.consistency(time_limit=max(deadline.left, 1.0))
        if found.status == "inconsistent":
            raise InputError(str(found))
        if given == TRUE:
            raise InputError(f"No distribution fits the network under {found.markov}. Widen it.")
        either = "" if found.status == "consistent" else " (or the network is inconsistent)"
        raise InputError(
            f"The evidence {given} is impossible in every distribution of the network{either}, "
            "so nothing follows from it. Check the evidence and the sentences."
        )

    def _doubts(self, answers: Iterable[QueryBounds]) -> list[str]:
        if self._inference.beliefs.is_separate or any(answer.inner for answer in answers):
            return []
        return ["No distribution was found. If the network is inconsistent, the bounds are void."]

    def _result(
        self, question: CredalQuery, answer: QueryBounds, notes: tuple[str, ...], witnesses: bool
    ) -> Bounds:
        found = [
            self._inference.beliefs.witness(side.witness) if witnesses and side.witness else None
            for side in answer.sides
        ]
        return Bounds(
            str(question.formula),
            _text(question.given),
            *answer.outer,
            answer.exact,
            answer.inner,
            answer.method,
            CONDITIONS[self.markov],
            notes,
            found[0],
            found[1],
            self.structure,
        )

    def to_dict(self) -> Document:
        return {
            "sentences": [str(sentence) for sentence in self.sentences],
            "markov": CONDITIONS[self.markov],
            "structure": self.structure.to_dict(),
            "dependency_graph": self.dependency_graph.to_dict(),
            "factorisation": plain(self.factorisation),
            "notes": list(self.notes),
        }

    def __str__(self) -> str:
        drawn = shorten(str(self.structure), 1000, placeholder=" ...")
        return paragraphs(
            f"A credal network of {counted(len(self.sentences), 'sentence')} over "
            f"{counted(len(self.atoms), 'atom')}, under {CONDITIONS[self.markov]}.",
            f"Its structure, which is not causal: {drawn}",
            *self._factorisation_text(),
            *(f"Note: {note}" for note in self.notes),
        )

    def _factorisation_text(self) -> list[str]:
        if self.factorisation is None:
            cycle = listed(self.structure.cycle)
            return [f"It has a directed cycle through {cycle}, so it need not factorise."]
        whose = "Every distribution" if self.structure.is_dag else "Every positive distribution"
        shown = self.factorisation[:_MAX_PRINTED_FACTORS]
        product = " ".join(map(str, shown)) + " ..." * (len(shown) < len(self.factorisation))
        return [
            f"It has no directed cycle. {whose} factorises as {product}.",
            *(factor.split() or "" for factor in shown),
        ]


def _text(given: Formula) -> str | None:
    return None if given == TRUE else str(given)


def read_credal(
    path: PathLike, *, markov: str = "lcn", encoding: str | None = None
) -> CredalNetwork:
    """Read a logical credal network.

    Args:
        path: An `.lcn` file.
        markov: lcn, structure, chain, directed or global.
        encoding: That of a text file, such as "cp1250", where it is guessed wrongly.

    Returns:
        The network, under the Markov condition.

    Examples:
        >>> _ = Path("rain.lcn").write_text("0.2 <= P(rain) <= 0.3")
        >>> lt.read_credal("rain.lcn").atoms
        ('rain',)
    """
    sentences, notes = parse_sentences(read_text(with_encoding(path, encoding)), source=str(path))
    return CredalNetwork(tuple(sentences), markov, tuple(notes))
