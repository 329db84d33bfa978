"""Background knowledge in files: Tetrad's text, or JSON."""

import re
from fnmatch import fnmatchcase
from glob import escape
from itertools import permutations, product
from pathlib import Path

from latentia.formats import native
from latentia.formats.diagram import require_names
from latentia.formats.graphs import located
from latentia.graph.knowledge import OTHERS, Knowledge, Pair
from latentia.runtime.decoding import read_text, with_encoding
from latentia.runtime.errors import InputError, LimitError, check_choice, unknown_name
from latentia.runtime.files import PathLike, write_text
from latentia.runtime.names import Names, as_names

MAX_PAIRS = 1_000_000

_SECTIONS = ("addtemporal", "forbiddirect", "requiredirect", "forbiddengroup", "requiredgroup")
_TIER_NUMBER = re.compile(r"(\d+)(\*?)(-?)")
_FIELDS = ("tiers", "required", "forbidden")

_Line = tuple[int, list[str]]


def read_knowledge(
    path: PathLike, columns: Names | None = None, *, encoding: str | None = None
) -> Knowledge:
    """Read background knowledge.

    Args:
        path: A Tetrad knowledge file, or JSON with "tiers", "required" and "forbidden".
        columns: The table's names, which are needed only for Tetrad's wildcards, as in `gene*`.
        encoding: That of a text file, such as "cp1250", where it is guessed wrongly.

    Returns:
        The tiers, and the required and forbidden edges.

    Examples:
        >>> _ = Path("k.json").write_text('{"tiers": [["age"], ["*"]]}')
        >>> lt.read_knowledge("k.json").tiers
        (('age',), ('*',))
    """
    text = read_text(with_encoding(path, encoding))
    with located(path):
        if native.is_json(text):
            return _from_json(text)
        return _from_tetrad(text, None if columns is None else as_names(columns))


def write_knowledge(knowledge: Knowledge, path: PathLike, format: str | None = None) -> None:
    """Write background knowledge.

    Args:
        knowledge: What to write.
        path: The file.
        format: "tetrad" or "json". By default it is JSON where the name ends in .json.

    Examples:
        >>> formats.write_knowledge(lt.Knowledge(required=[("A", "B")]), "k.txt")
        >>> lt.read_knowledge("k.txt").required
        (('A', 'B'),)
    """
    default = "json" if Path(path).suffix.lower() == ".json" else "tetrad"
    write_text(path, knowledge_text(knowledge, format or default))


def knowledge_text(knowledge: Knowledge, format: str) -> str:
    check_choice("format for knowledge", format, ("tetrad", "json"))
    if format == "json":
        return native.stored_json("latentia-knowledge", knowledge.to_dict())
    rule = "its names have no spaces, commas or stars"
    require_names(
        [*knowledge.names, *knowledge.tier_of], r"(?!//)[^\s,*]+", "Tetrad's knowledge file", rule
    )
    forbidden = dict.fromkeys(knowledge.forbidden)
    lines = ["/knowledge", "addtemporal", ""]
    for number, tier in enumerate(knowledge.tiers, 1):
        closed = len(tier) > 1 and all(pair in forbidden for pair in permutations(tier, 2))
        for pair in permutations(tier, 2) if closed else ():
            del forbidden[pair]
        lines.append(f"{number}{'*' * closed} {' '.join(tier)}")
    lines += ["", "forbiddirect", *map(" ".join, forbidden)]
    lines += ["", "requiredirect", *map(" ".join, knowledge.required), ""]
    return "\n".join(lines)


def _from_json(text: str) -> Knowledge:
    stored = native.parse_json(text)
    native.check_version(stored)
    for key, value in stored.items():
        if key not in (*_FIELDS, "format", "version"):
            raise unknown_name("kind of knowledge", key, _FIELDS)
        if key in _FIELDS and not isinstance(value, list):
            raise InputError(f'"{key}" must be a list, such as [["A", "B"]].')
    return Knowledge(*(stored.get(key) for key in _FIELDS))


def _from_tetrad(text: str, columns: tuple[str, ...] | None) -> Knowledge:
    sections = _sections(text)
    tiers, forbidden = _tiers(sections["addtemporal"], columns)
    forbidden += _pairs(sections["forbiddirect"], sections["forbiddengroup"], columns)
    required = _pairs(sections["requiredirect"], sections["requiredgroup"], columns)
    return Knowledge(tiers, required, forbidden)


def _sections(text: str) -> dict[str, list[_Line]]:
    """The numbered lines under each heading, as words."""
    sections: dict[str, list[_Line]] = {name: [] for name in _SECTIONS}
    current = None
    for number, line in enumerate(text.split("\n"), 1):
        words = re.findall(r"[^\s,]+", line)
        if not words or words[0].startswith("//") or words[0].lower() == "/knowledge":
            continue
        if len(words) == 1 and words[0].lower() in sections:
            current = sections[words[0].lower()]
        elif current is None:
            raise InputError(
                f"Line {number}: {line.strip()[:60]!r} comes before any section. Tetrad's "
                "knowledge starts with /knowledge, and has the sections addtemporal, forbiddirect "
                "and requiredirect."
            )
        else:
            current.append((number, words))
    if current is None:
        raise InputError(
            "It has no section, such as addtemporal. Check that this is the right file."
        )
    return sections


def _tiers(
    lines: list[_Line], columns: tuple[str, ...] | None
) -> tuple[list[list[str]], list[Pair]]:
    """The tiers in order, and the pairs that a * or - after a tier's number forbids."""
    members: dict[int, list[str]] = {}
    closed, next_only = set(), set()
    for number, (label, *words) in lines:
        if not (match := _TIER_NUMBER.fullmatch(label)):
            raise InputError(
                f"Line {number}: {label!r} is neither a tier's number nor a section. Write a tier "
                'as "1 Age Sex".'
            )
        tier = int(match[1])
        # A lone star in a tier stands for the columns of no other tier.
        patterns = [word for word in words if word != OTHERS or match[2] or match[3]]
        members.setdefault(tier, []).extend(_matching(patterns, columns, number))
        members[tier] += [OTHERS] * (len(patterns) < len(words))
        closed |= {tier} if match[2] else set()
        next_only |= {tier} if match[3] else set()
    blocks = [(members[tier], members[tier]) for tier in sorted(closed)]
    for tier, later in product(sorted(next_only), sorted(members)):
        if later > tier + 1:
            blocks.append((members[tier], members[later]))
    return [members[tier] for tier in sorted(members)], _crossed(blocks)


def _pairs(direct: list[_Line], groups: list[_Line], columns: tuple[str, ...] | None) -> list[Pair]:
    if len(groups) % 2:
        raise InputError(
            f"Line {groups[-1][0]}: a group's causes need a line of effects below them."
        )
    sides = [(number, a, b) for (number, a), (_, b) in zip(groups[::2], groups[1::2], strict=True)]
    for number, words in direct:
        if len(words) != 2 or (words[0] == words[1] and "*" not in words[0]):
            raise InputError(
                f"Line {number}: {' '.join(words)!r} is not a pair. Write a cause, a space and its "
                "effect."
            )
        sides.append((number, words[:1], words[1:]))
    return _crossed([(_matching(a, columns, n), _matching(b, columns, n)) for n, a, b in sides])


def _crossed(blocks: list[tuple[list[str], list[str]]]) -> list[Pair]:
    """Each cause of a block with each of its effects."""
    if (count := sum(len(causes) * len(effects) for causes, effects in blocks)) > MAX_PAIRS:
        raise LimitError(
            f"Its starred tiers, groups and wildcards stand for {count:,} pairs, past the limit "
            f"of {MAX_PAIRS:,}. State the order as plain tiers, which have no limit."
        )
    return [(a, b) for block in blocks for a, b in product(*block) if a != b]


def _matching(words: list[str], columns: tuple[str, ...] | None, number: int) -> list[str]:
    names = []
    for word in words:
        if "*" not in word:
            names.append(word)
            continue
        if columns is None:
            raise InputError(
                f"Line {number}: {word!r} is a wildcard. Write the names out, or pass the table's "
                "names, as in lt.read_knowledge(path, columns=data.columns)."
            )
        pattern = "*".join(map(escape, word.split("*")))
        if not (matches := [name for name in columns if fnmatchcase(name, pattern)]):
            raise InputError(f"Line {number}: the wildcard {word!r} matches no column. Check it.")
        names += matches
    return names
