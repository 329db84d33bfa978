"""What a credal network answers."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Literal

from latentia.credal.logic.formula import probability_text
from latentia.credal.semantics.chain_graph import Structure
from latentia.credal.semantics.credal_set import ExtremePoint
from latentia.credal.semantics.markov import MarkovStatement
from latentia.optimize.program import Interval
from latentia.runtime.errors import unknown_name
from latentia.runtime.results import Result
from latentia.runtime.wording import counted, listed, paragraphs, span

Status = Literal["consistent", "inconsistent", "unknown"]

_METHOD_WORDS = {
    "joint": "the joint programme",
    "factorised": "the factorised programme",
    "propagation": "propagation",
}
_MAX_PRINTED = 40
_OUTER = "Outer bounds are guaranteed to hold, but the exact ones may be narrower."


@dataclass(frozen=True, repr=False)
class Bounds(Result):
    """Every distribution of the network puts P(query | given) in [lower, upper].

    If `exact`, the witnesses attain these ends to within 5e-5. Otherwise they are outer bounds,
    and `inner`, if any, is the range that the witnesses span. `markov` names the condition used.
    """

    query: str
    given: str | None
    lower: float
    upper: float
    exact: bool
    inner: Interval | None
    method: str
    markov: str
    notes: tuple[str, ...]
    lower_witness: ExtremePoint | None
    upper_witness: ExtremePoint | None
    structure: Structure = field(repr=False)

    @property
    def kind(self) -> str:
        return "exact" if self.exact else "outer"

    def __str__(self) -> str:
        inner = ""
        if self.inner and not self.exact:
            inner = (
                f"Distributions were found that span the inner bounds {span(*self.inner)}; "
                "the exact bounds lie between the two. A larger time_limit may close the gap."
            )
        return paragraphs(
            f"{probability_text(self.query, self.given)} lies in {span(self.lower, self.upper)}.",
            f"These are {self.kind} bounds under {self.markov}, by {_METHOD_WORDS[self.method]}.",
            "" if self.exact else inner or _OUTER,
            *(f"Note: {note}" for note in self.notes),
        )


@dataclass(frozen=True, repr=False)
class Marginals(Result):
    """Bounds on each atom, without witnesses: `marginals["A"].lower`."""

    bounds: Mapping[str, Bounds]
    given: str | None
    markov: str
    notes: tuple[str, ...]
    structure: Structure = field(repr=False)

    def __getitem__(self, atom: str) -> Bounds:
        if atom not in self.bounds:
            raise unknown_name("atom", atom, self.bounds)
        return self.bounds[atom]

    def __iter__(self) -> Iterator[str]:
        return iter(self.bounds)

    @property
    def exact(self) -> bool:
        return all(bounds.exact for bounds in self.bounds.values())

    def __str__(self) -> str:
        width = max((len(atom) for atom in self.bounds), default=0)
        lines = [
            f"  {atom:<{width}}  {span(b.lower, b.upper)}  {b.kind}"
            + (f"; inner {span(*b.inner)}" if b.inner and not b.exact else "")
            for atom, b in self.bounds.items()
        ]
        given = f", given {self.given}," if self.given else ""
        head = paragraphs(f"The probability of each atom{given} under {self.markov}:")
        tail = paragraphs("" if self.exact else _OUTER, *(f"Note: {note}" for note in self.notes))
        return "\n".join([head, *lines, tail]).rstrip()


@dataclass(frozen=True, repr=False)
class Consistency(Result):
    """Whether some distribution fits. If none does, `clash` holds the labels of `sentences` that
    cannot hold together in this structure; `minimal` says that each of them is proven needed."""

    status: Status
    clash: tuple[str, ...]
    sentences: tuple[str, ...]
    minimal: bool | None
    markov: str
    witness: ExtremePoint | None
    structure: Structure = field(repr=False)

    def __str__(self) -> str:
        if self.status == "consistent":
            return f"The network is consistent under {self.markov}: a distribution fits it."
        if self.status == "unknown":
            return paragraphs(
                f"Whether the network is consistent under {self.markov} is unknown: no clash was "
                "found, and no distribution either. It is too large, or needs a larger time_limit."
            )
        head = (
            f"The network is inconsistent under {self.markov}. With its structure's "
            f"independences, no distribution meets {listed(self.clash)}:"
        )
        tail = "Each is needed for the clash." if self.minimal else "Fewer may clash already."
        lines = [f"  {sentence}" for sentence in self.sentences[:_MAX_PRINTED]]
        lines += ["  ..."] * (len(self.sentences) > _MAX_PRINTED)
        way_on = (
            "Widen or remove one, or add a sentence that lets their atoms depend on each other."
        )
        return "\n".join([paragraphs(head), *lines, paragraphs(f"{tail} {way_on}")])


@dataclass(frozen=True)
class Difference:
    """Independences that one Markov condition states and another does not."""

    stated_by: str
    not_by: str
    statements: tuple[MarkovStatement, ...]


@dataclass(frozen=True, repr=False)
class Independences(Result):
    """The statements of each Markov condition that applies, and where they differ from those of
    the network's own, `markov`."""

    markov: str
    statements: Mapping[str, tuple[MarkovStatement, ...]]
    differences: tuple[Difference, ...]
    notes: tuple[str, ...]
    structure: Structure = field(repr=False)

    def __str__(self) -> str:
        own = self.statements[self.markov]
        count = counted(len(own), "independence") if own else "no independence"
        lines = [f"{self.markov}, the condition in use, states {count}{':' if own else '.'}"]
        lines += [f"  {statement}" for statement in own]
        for difference in self.differences:
            lines.append(f"Stated by {difference.stated_by} and not by {difference.not_by}:")
            lines += [f"  {statement}" for statement in difference.statements]
        differing = {name for d in self.differences for name in (d.stated_by, d.not_by)}
        same = [name for name in self.statements if name not in {*differing, self.markov}]
        tail = paragraphs(f"It agrees with {listed(same)}." if same else "", *self.notes)
        return "\n".join([*lines, tail]).rstrip()
