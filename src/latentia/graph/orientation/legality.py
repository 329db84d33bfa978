"""Whether a drawing can be a graph of its kind, and if not, why."""

from collections.abc import Sequence

from latentia.graph.edges import GLYPHS, Links
from latentia.graph.orientation import meek
from latentia.graph.orientation.equivalence import class_marks, member_links
from latentia.graph.orientation.marks import Marks, Reason
from latentia.graph.paths import ancestral


def find_defect(names: Sequence[str], links: Links, kind: str, partial: bool) -> str | None:
    if cycle := ancestral.directed_cycle(links):
        return f"it has the cycle {' --> '.join(names[node] for node in [*cycle, cycle[0]])}"
    if kind in ("dag", "admg"):
        return None
    if kind in ("mag", "pag"):
        defect = _ancestral_defect(names, links, maximal=kind == "mag")
        if defect or kind == "mag" or partial:
            return defect
    member = member_links(links, kind)
    marks = class_marks(member, kind)
    if kind == "mpdag":
        _add_known_directions(marks, links, member)
    for a, (row, expected) in enumerate(zip(links, marks.links(), strict=True)):
        for b, near, far in sorted(set(expected) - set(row)):
            return (
                f"its marks do not fit together; given the others, the edge of {names[a]} and "
                f"{names[b]} would be {names[a]} {GLYPHS[near, far]} {names[b]}"
            )
    return None


def narrows_one_class(names: Sequence[str], links: Links) -> bool:
    """Whether a drawing is some class's PAG with circles filled in as one of its MAGs has them."""
    member = member_links(links, "pag")
    if find_defect(names, member, "mag", partial=False):
        return False
    of_class, drawn, whole = class_marks(member, "pag"), *map(Marks.from_links, (links, member))
    return all(
        of_class.arrows[b] <= drawn.arrows[b] <= whole.arrows[b]
        and of_class.tails[b] <= drawn.tails[b] <= whole.tails[b]
        for b in drawn.nodes
    )


def _ancestral_defect(names: Sequence[str], links: Links, maximal: bool) -> str | None:
    above = ancestral.ancestor_bits(links)
    for a, b in ancestral.false_arrowheads(links, above):
        return f"{names[a]} is an ancestor of {names[b]}, but their edge points at {names[a]}"
    for node in ancestral.arrowheads_at_undirected(links):
        return f"{names[node]} has both an undirected edge and an arrowhead"
    for path in ancestral.inducing_paths(links, above) if maximal else ():
        return f"nothing separates {names[path[0]]} and {names[path[-1]]}, yet no edge joins them"
    return None


def _add_known_directions(cpdag: Marks, drawn: Links, member: Links) -> None:
    shared = [list(set(a) & set(b)) for a, b in zip(drawn, member, strict=True)]
    known = Marks.from_links(shared, sufficient=True)
    for b in known.nodes:
        for a in known.arrows[b]:
            cpdag.direct(a, b, Reason("knowledge"))
    meek.close(cpdag)
