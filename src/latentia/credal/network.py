"""A logical credal network: probability intervals over formulas, and a Markov condition."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from textwrap import shorten
from typing import Any

from latentia.credal.comparison import compare_conditions
from latentia.credal.consistency import check_consistency
from latentia.credal.credal_set import CredalSet, Question
from latentia.credal.formula import TRUE, Formula, Sentence, atom, conjunction, quoted
from latentia.credal.inference import Answer, Inference
from latentia.credal.markov import CONDITIONS, obstacle
from latentia.credal.programme import TIME_LIMIT, Deadline
from latentia.credal.results import Bounds, Consistency, Independences, Marginals
from latentia.credal.structure import DependencyGraph, Factor, Structure
from latentia.credal.syntax import parse_question, parse_sentences
from latentia.credal.wording import paragraphs
from latentia.runtime.errors import InputError, LimitError, unknown_name
from latentia.runtime.files import PathLike, write_text
from latentia.runtime.progress import Task
from latentia.runtime.results import Result, plain
from latentia.runtime.wording import counted, listed

MAX_ATOMS = 5_000

Evidence = str | Mapping[str, bool] | None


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
        query: str,
        given: Evidence = None,
        *,
        method: str = "auto",
        time_limit: float = TIME_LIMIT,
    ) -> Bounds:
        """The least and greatest P(query | given), over the distributions that make `given`
        possible. Both are formulas; `given` may also map atoms to truth values.

        "auto" gives exact bounds where it can and outer bounds otherwise, and "exact" refuses
        what is too large; "joint", "factorised" and "propagation" force one method. After
        `time_limit` seconds the result holds outer and inner bounds.
        """
        deadline = Deadline.after(time_limit)
        formula, condition = self._parsed(query, "query")
        question = Question(formula, condition & self._evidence(given))
        self._inference.check_method(method, frozenset())
        answer = self._polytree_answer(question, method, witnesses=True)
        answer = answer or self._inference.answer([question, question.negated()], method, deadline)
        self._require_answer(answer, question.given, deadline)
        notes = (*self.notes, *self._doubts([answer]))
        return self._result(question, answer, notes, witnesses=True)

    def marginals(
        self, given: Evidence = None, *, method: str = "auto", time_limit: float = TIME_LIMIT
    ) -> Marginals:
        """The bounds of every atom, as from `bounds`. They share the time limit."""
        deadline, inference = Deadline.after(time_limit), self._inference
        evidence = self._evidence(given)
        inference.check_method(method, frozenset(self.atoms))
        questions = {name: Question(atom(name), evidence) for name in self.atoms}
        quick = {n: self._polytree_answer(q, method, witnesses=False) for n, q in questions.items()}
        answers = {name: answer for name, answer in quick.items() if answer}
        if len(answers) < len(questions):
            inference.propagation.run(deadline if method == "propagation" else deadline.share(0.6))
        with Task("Bounding atoms", total=len(questions) - len(answers)) as task:
            for name in [name for name in questions if name not in answers]:
                share = deadline.share(1 / (len(questions) - len(answers)))
                pair = [questions[name], questions[name].negated()]
                answers[name] = inference.answer(
                    pair, method if deadline.left else "propagation", share
                )
                self._require_answer(answers[name], evidence, deadline)
                task.advance()
        bounds = {n: self._result(q, answers[n], (), witnesses=False) for n, q in questions.items()}
        notes = (*self.notes, *self._doubts(answers.values()))
        return Marginals(bounds, _text(evidence), CONDITIONS[self.markov], notes, self.structure)

    @cached_property
    def _inference(self) -> Inference:
        return Inference(CredalSet(self.structure, self.sentences, self.markov))

    def _parsed(self, text: str, what: str) -> tuple[Formula, Formula]:
        known = self.structure.boundary
        # An atom needs no quotes when it stands alone.
        if isinstance(text, str) and text in known:
            return atom(text), TRUE
        formula, given = parse_question(text, what)
        for name in sorted((formula.atoms | given.atoms) - known.keys()):
            raise unknown_name("atom", name, [quoted(other) for other in self.atoms])
        return formula, given

    def _evidence(self, given: Evidence) -> Formula:
        if given is None or isinstance(given, Mapping):
            return conjunction(self._literal(*item) for item in (given or {}).items())
        formula, condition = self._parsed(given, "evidence")
        if condition != TRUE:
            raise InputError(f"The evidence {given!r} has a bar. Write a disjunction as 'or'.")
        return formula

    def _literal(self, name: str, value: object) -> Formula:
        known = self.structure.boundary
        if f"{name}={value}" in known:
            return atom(f"{name}={value}")
        if name in known and value in (True, False):
            return atom(name) if value else ~atom(name)
        if name in known:
            raise InputError(f"Atom {name!r} is True or False, and cannot be {value!r}.")
        raise unknown_name("atom", name if isinstance(value, bool) else f"{name}={value}", known)

    def _polytree_answer(self, question: Question, method: str, witnesses: bool) -> Answer | None:
        plain_atom = question.formula.operator == "atom" and question.given == TRUE
        if not plain_atom or method in ("joint", "propagation"):
            return None
        return self._inference.polytree_answer(question.formula.name, witnesses)

    def _require_answer(self, answer: Answer, given: Formula, deadline: Deadline) -> None:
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

    def _doubts(self, answers: Iterable[Answer]) -> list[str]:
        if self._inference.beliefs.is_separate or any(answer.inner for answer in answers):
            return []
        return ["No distribution was found. If the network is inconsistent, the bounds are void."]

    def _result(
        self, question: Question, answer: Answer, notes: tuple[str, ...], witnesses: bool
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

    def to_dict(self) -> dict[str, Any]:
        return {
            "sentences": [str(sentence) for sentence in self.sentences],
            "markov": CONDITIONS[self.markov],
            "structure": self.structure.to_dict(),
            "dependency_graph": self.dependency_graph.to_dict(),
            "factorisation": plain(self.factorisation),
            "notes": list(self.notes),
        }

    def __str__(self) -> str:
        structure, factors = self.structure, self.factorisation
        if factors is None:
            shape = [
                f"It has a directed cycle through {listed(structure.cycle)}, so it need not factorise."
            ]
        else:
            whose = "Every distribution" if structure.is_dag else "Every positive distribution"
            product = " ".join(map(str, factors[:40])) + " ..." * (len(factors) > 40)
            shape = [f"It has no directed cycle. {whose} factorises as {product}."]
            shape += [factor.split() or "" for factor in factors[:40]]
        return paragraphs(
            f"A credal network of {counted(len(self.sentences), 'sentence')} over "
            f"{counted(len(self.atoms), 'atom')}, under {CONDITIONS[self.markov]}.",
            f"Its structure, which is not causal: {shorten(str(structure), 1000, placeholder=' ...')}",
            *shape,
            *(f"Note: {note}" for note in self.notes),
        )


def _text(given: Formula) -> str | None:
    return None if given == TRUE else str(given)
