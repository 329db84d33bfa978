"""The understudy that users hold: its queries, its description and its file."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from math import prod
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np

from latentia.graph.graph import Graph
from latentia.models.inference.problem import Evidence
from latentia.models.kernels.variable import Variable, grid, sizes
from latentia.models.queries.result import Distribution
from latentia.neural.stopping import History
from latentia.neural.understudy.answering import Answerer, Cases
from latentia.neural.understudy.storage import FORMAT, restored_network, stored_network
from latentia.runtime.documents import built, write_document
from latentia.runtime.errors import InputError, LimitError, unknown_name
from latentia.runtime.files import PathLike
from latentia.runtime.names import Name, Names, as_names
from latentia.runtime.results import Document, Result
from latentia.runtime.wording import counted, figure, listed, paragraphs, wrapped

if TYPE_CHECKING:
    import pandas as pd

MAX_JOINT_STATES = 100_000

_TAUGHT = {
    "plain": "It was taught no independences.",
    "reg": "It was taught the graph's independences by a penalty (REG).",
    "cor": "It was taught the graph's independences by corrupting irrelevant evidence (COR).",
}
_ONLY_CONDITIONS = (
    "An understudy only conditions, so it cannot answer an intervention or a counterfactual. Ask a "
    "causal model from lt.fit (latentia fit, without --understudy), or use lt.effect. If the value "
    "was merely observed, pass it in `given`."
)
_APPROXIMATE = "This is a neural network's approximation. It describes association, not an effect."


@dataclass(frozen=True, repr=False, eq=False)
class RowAnswers(Result):
    """`probabilities` is a frame with a row for each case and a column for each state.

    `guessed` lists the cases, by position, whose evidence few training rows have, or none.
    """

    target: str
    probabilities: "pd.DataFrame" = field(repr=False)
    guessed: tuple[int, ...]
    notes: tuple[str, ...]

    def to_dict(self) -> Document:
        frame = self.probabilities
        table = {"states": frame.columns.tolist(), "probabilities": frame.to_numpy().tolist()}
        return super().to_dict() | table

    def __str__(self) -> str:
        head = (
            f"P({self.target} | each row's evidence), for {counted(len(self.probabilities), 'row')}"
        )
        body = self.probabilities.to_string(max_rows=20, float_format="{:.4f}".format)
        return "\n".join(filter(None, [wrapped(head), body, paragraphs(*self.notes)]))


@dataclass(frozen=True, repr=False, eq=False)
class Understudy(Result):
    """One network that answers P(target | any evidence). It comes from `lt.understudy`.

    `violation` is the mean squared change of a probability when evidence changes that the graph
    calls irrelevant. It is 0 for a Bayesian network, and None where there is no such evidence.
    """

    graph: Graph | None
    strategy: str
    rows: int
    history: History
    violation: float | None
    types: Mapping[str, str]
    left_out: Mapping[str, str]
    assumptions: tuple[str, ...]
    notes: tuple[str, ...]
    call: str
    _network: Answerer

    def query(self, targets: Names, given: Evidence = None, do: object = None) -> Distribution:
        """P(targets | given), which reads as `{state: probability}`. `do` is refused.

        Several targets are joined by the chain rule, in an order that does not depend on how
        they are listed.
        """
        if do:
            self.intervene()
        if given is not None and not hasattr(given, "items"):
            raise InputError('`given` maps nodes to their values, as in given={"X": 1}.')
        pairs = () if given is None else given.items()
        known = {str(name): self._variable(name).encode(value) for name, value in pairs}
        asked = self._targets(targets, known)
        chances, unseen = self._joint(asked, known)
        states = [[v.states[k] for k in codes] for v, codes in zip(asked, grid(asked), strict=True)]
        keys = zip(*states, strict=True) if len(asked) > 1 else states[0]
        shown = {name: self._variable(name).decode(value) for name, value in known.items()}
        guess = _guess(listed(_spelled(name, shown[name]) for name in shown if name in unseen))
        return Distribution(
            targets=tuple(variable.name for variable in asked),
            probabilities=dict(zip(keys, chances.tolist(), strict=True)),
            given=shown,
            method="understudy",
            rests_on_prior=bool(unseen),
            notes=(guess, _APPROXIMATE) if unseen else (_APPROXIMATE,),
        )

    def query_rows(
        self,
        target: Names,
        evidence: Any = None,
        *,
        arrays: Mapping[Any, Any] | None = None,
        exclude: Names | None = None,
    ) -> RowAnswers:
        """P(target | evidence) for each row of a table, or each of a list of dicts.

        A blank cell is unobserved, and the target's own column is not used. `arrays` gives
        array-valued nodes, rows first; `exclude` names columns that are not evidence.
        """
        import pandas as pd

        from latentia.neural.understudy.reading import read_evidence

        variable, *others = self._targets(target, ())
        if others:
            raise InputError("A table of evidence takes one target. Ask about each in turn.")
        unused = [variable.name, *self.left_out, *as_names(exclude)]
        cases, rows, notes = read_evidence(evidence, arrays, self.variables, unused)
        chances, unseen = self._network.ask(variable.name, cases, rows)
        index = evidence.index if isinstance(evidence, pd.DataFrame) else None
        guessed = tuple(np.flatnonzero(unseen.any(axis=1)).tolist())
        guess = _guess(f"the evidence of {counted(len(guessed), 'row')} here (see `guessed`)")
        return RowAnswers(
            variable.name,
            pd.DataFrame(chances, index=index, columns=list(variable.states)),
            guessed,
            (*notes, *([guess] if guessed else []), _APPROXIMATE),
        )

    def intervene(self, *arguments: object, **options: object) -> NoReturn:
        """Refused: an understudy only conditions."""
        raise InputError(_ONLY_CONDITIONS)

    def counterfactual(self, *arguments: object, **options: object) -> NoReturn:
        """Refused: an understudy only conditions."""
        raise InputError(_ONLY_CONDITIONS)

    def save(self, path: PathLike) -> None:
        """Write versioned JSON, which `lt.read_model` loads."""
        if Path(path).suffix.lower() == ".bif":
            raise InputError("BIF holds probability tables, not a network. End the name in .json.")
        write_document(path, {**FORMAT.heading, **self.to_dict(), **stored_network(self._network)})

    @classmethod
    def from_dict(cls, document: Document, source: object = "The file") -> "Understudy":
        """The understudy in a parsed file."""
        with FORMAT.loading(document, source) as stored:
            graph = stored["graph"] and Graph.from_dict(stored["graph"])
            understudy = built(cls, stored, graph=graph, _network=restored_network(stored))
            str(understudy)
            return understudy

    @property
    def variables(self) -> Mapping[str, Variable]:
        return self._network.layout.by_name

    def _variable(self, name: Name) -> Variable:
        if str(name) not in self.variables:
            raise unknown_name("measured node", name, self.types)
        return self.variables[str(name)]

    def _targets(self, targets: Names, given: Iterable[str]) -> list[Variable]:
        asked = [self._variable(name) for name in dict.fromkeys(as_names(targets))]
        if not asked:
            raise InputError("Name at least one target.")
        for variable in asked:
            if variable.name in given:
                raise InputError(f"{variable.name!r} is both a target and given. Name it once.")
            if not variable.discrete:
                raise InputError(
                    f"{variable.name!r} is not discrete, so an understudy takes it as evidence "
                    "only. Cut it into categories, or ask a model from lt.fit."
                )
        if (count := prod(sizes(asked))) > MAX_JOINT_STATES:
            raise LimitError(
                f"These targets have {count:,} joint states; the limit is {MAX_JOINT_STATES:,}. "
                "Ask about fewer at a time."
            )
        return asked

    def _joint(self, asked: list[Variable], known: Mapping[str, Any]) -> tuple[Any, set[str]]:
        """The probabilities on the targets' grid, and the given nodes that make it a guess."""
        layout = self._network.layout
        chain = sorted(asked, key=lambda variable: layout.positions[variable.name])
        joint, unseen = np.ones(1), set()
        for i, variable in enumerate(chain):
            cases: Cases = {
                **{n: self._variable(n).repeated(value, len(joint)) for n, value in known.items()},
                **{v.name: codes for v, codes in zip(chain[:i], grid(chain[:i]), strict=True)},
            }
            chances, marks = self._network.ask(variable.name, cases, len(joint))
            joint = (joint[:, None] * chances).ravel()
            if i == 0:
                unseen = {layout.variables[j].name for j in np.flatnonzero(marks[0])}
        return joint.reshape(sizes(chain)).transpose([*map(chain.index, asked)]).ravel(), unseen

    def __str__(self) -> str:
        nodes, rows = counted(len(self.types), "node"), counted(self.rows, "row")
        sentences = [f"A neural understudy for {nodes}, trained on {rows}.", _TAUGHT[self.strategy]]
        if self.violation is not None:
            sentences.append(
                "Evidence that the graph calls irrelevant moves a probability by about "
                f"{figure(self.violation**0.5, 2)}."
            )
        remarks = [
            str(self.history),
            "It answers P(target | evidence), and cannot tell the effect of an intervention.",
            *([f"Left out: {listed(self.left_out)}."] if self.left_out else []),
            *self.notes,
            *(f"Assumed: {sentence}" for sentence in self.assumptions),
        ]
        return paragraphs(" ".join(sentences), *remarks)


def _spelled(name: str, value: Any) -> str:
    return f"an array like this {name}" if np.ndim(value) else f"{name} = {value}"


def _guess(evidence: str) -> str:
    return (
        f"Few training rows had {evidence}, if any did, so the network is guessing. The case may "
        "be impossible."
    )
