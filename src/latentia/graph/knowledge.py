"""What the user knows before looking at the data."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from latentia.graph.edges import ARROW, TAIL
from latentia.graph.paths.ancestral import directed_cycle
from latentia.runtime.errors import InputError, unknown_name
from latentia.runtime.names import Name, Names, as_names
from latentia.runtime.results import Result
from latentia.runtime.wording import listed

Pair = tuple[str, str]

OTHERS = "*"


@dataclass(frozen=True, repr=False, init=False)
class Knowledge(Result):
    """Time order and direct causes that are known in advance.

    No column of a later tier causes one of an earlier tier, directly or not. Each pair is
    (cause, effect): a required one is a direct cause, a forbidden one is not. In a tier, "*"
    stands for all columns that no tier names.
    """

    tiers: tuple[tuple[str, ...], ...]
    required: tuple[Pair, ...]
    forbidden: tuple[Pair, ...]

    def __init__(
        self,
        tiers: Iterable[Names] | None = None,
        required: Iterable[tuple[Name, Name]] | None = None,
        forbidden: Iterable[tuple[Name, Name]] | None = None,
    ) -> None:
        self.__dict__.update(
            tiers=tuple(tuple(dict.fromkeys(t)) for t in map(as_names, tiers or ()) if t),
            required=_pairs("required", required),
            forbidden=_pairs("forbidden", forbidden),
        )
        self._check()

    @cached_property
    def tier_of(self) -> dict[str, int]:
        return {name: number for number, tier in enumerate(self.tiers) for name in tier}

    @cached_property
    def names(self) -> tuple[str, ...]:
        """Every name that a statement mentions."""
        in_pairs = (name for pair in (*self.required, *self.forbidden) for name in pair)
        return tuple(dict.fromkeys([*(n for n in self.tier_of if n != OTHERS), *in_pairs]))

    def __bool__(self) -> bool:
        return len(self.tiers) > 1 or bool(self.required or self.forbidden)

    def precedes(self, a: str, b: str) -> bool:
        """Whether the tiers put `a` before `b`."""
        return a in self.tier_of and self.tier_of[a] < self.tier_of.get(b, -1)

    def require_content(self) -> None:
        """Refuse one tier by itself, which orders nothing."""
        if len(self.tiers) == 1 and not (self.forbidden or self.required):
            tier = list(self.tiers[0])
            raise InputError(
                f"One tier says nothing about order. Put it before all other columns with "
                f"tiers=[{tier}, '*'], or after them with tiers=['*', {tier}]."
            )

    def over(self, columns: Collection[str]) -> "Knowledge":
        """The same knowledge with "*" spelled out."""
        if OTHERS not in self.tier_of or OTHERS in columns:
            return self
        others = [name for name in columns if name not in self.tier_of]
        tiers = (
            [n for name in t for n in (others if name == OTHERS else [name])] for t in self.tiers
        )
        return Knowledge(tiers, self.required, self.forbidden)

    def check_names(self, columns: Collection[str]) -> None:
        known = set(columns)
        for name in self.names:
            if name not in known:
                cause = unknown_name("column", name, columns)
                raise InputError(f"The knowledge names a column that is not in use. {cause}")

    def restricted_to(self, columns: Collection[str]) -> "Knowledge":
        """The statements about these columns alone."""
        kept = set(columns)
        return Knowledge(
            [[name for name in tier if name in kept] for tier in self.tiers],
            [pair for pair in self.required if kept.issuperset(pair)],
            [pair for pair in self.forbidden if kept.issuperset(pair)],
        )

    def _check(self) -> None:
        for number, tier in enumerate(self.tiers):
            for name in tier:
                if self.tier_of[name] != number:
                    raise InputError(
                        f"{name!r} is in tier {number + 1} and in tier {self.tier_of[name] + 1}. "
                        "Keep it in one."
                    )
        for a, b in sorted(set(self.required) & set(self.forbidden)):
            raise InputError(f"{a} --> {b} is both required and forbidden. Drop one statement.")
        if clash := self._cycle():
            raise InputError(
                f"The knowledge contradicts itself, by a cycle: {listed(clash)}. Drop one of them."
            )

    def _cycle(self) -> list[str]:
        """The statements of one cycle through required edges and tiers."""
        names = list(dict.fromkeys(name for pair in self.required for name in pair))
        at = {name: i for i, name in enumerate(names)}
        steps = {(at[a], at[b]): f"{a} --> {b} is required" for a, b in self.required}
        tiers = [present for tier in self.tiers if (present := [n for n in tier if n in at])]
        for earlier, later in pairwise(tiers):
            for a in earlier:
                for b in later:
                    steps.setdefault((at[a], at[b]), f"{a} is in an earlier tier than {b}")
        links: list[list[tuple[int, int, int]]] = [[] for _ in names]
        for i, j in steps:
            links[i].append((j, TAIL, ARROW))
            links[j].append((i, ARROW, TAIL))
        cycle = directed_cycle(links) or []
        return [steps[step] for step in pairwise(cycle + cycle[:1])]

    def as_code(self) -> str:
        stated = (f"{name}={value!r}" for name, value in self.to_dict().items() if value)
        return f"lt.Knowledge({', '.join(stated)})"

    def __str__(self) -> str:
        lines = [f"Tier {number}: {listed(tier)}" for number, tier in enumerate(self.tiers, 1)]
        for title, pairs in (("Required", self.required), ("Forbidden", self.forbidden)):
            if pairs:
                lines.append(f"{title}: {listed(f'{a} --> {b}' for a, b in pairs)}")
        return "\n".join(lines) or "No background knowledge."


def checked_knowledge(knowledge: object) -> Knowledge:
    """A `knowledge` argument, which is empty if it is None."""
    if knowledge is None:
        return Knowledge()
    if not isinstance(knowledge, Knowledge):
        raise InputError("knowledge must be an lt.Knowledge; lt.read_knowledge reads a file.")
    knowledge.require_content()
    return knowledge


def _pairs(option: str, pairs: Iterable[tuple[Name, Name]] | None) -> tuple[Pair, ...]:
    checked: dict[Pair, None] = {}
    for pair in pairs or ():
        names = as_names(pair)
        if len(names) != 2 or names[0] == names[1]:
            raise InputError(
                f"{option} takes (cause, effect) pairs of two different names, such as "
                f'[("A", "B")], but holds {pair!r}.'
            )
        checked[names[0], names[1]] = None
    return tuple(checked)
