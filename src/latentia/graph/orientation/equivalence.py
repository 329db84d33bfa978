"""Between one DAG or MAG and the class of graphs with the same independences."""

from latentia.graph.edges import ARROW, TAIL, Links
from latentia.graph.orientation import meek, zhang
from latentia.graph.orientation.extension import extend
from latentia.graph.orientation.marks import Marks, Reason


def class_marks(member: Links, kind: str) -> Marks:
    """The CPDAG of a DAG, or the PAG of a MAG."""
    marks = Marks(([other for other, _, _ in row] for row in member), sufficient=kind != "pag")
    for b, row in enumerate(member):
        into = {a for a, near, _ in row if near == ARROW}
        for a in into:
            for c in into - marks.adjacent[a]:
                if c != a:
                    place_collider_end(marks, a, b, Reason("collider", (a, b, c)))
                    break
    complete(marks, member)
    return marks


def place_collider_end(marks: Marks, a: int, b: int, reason: Reason) -> None:
    """Put an arrowhead at b. Without hidden causes, that also makes a its cause."""
    if marks.sufficient:
        marks.direct(a, b, reason)
    else:
        marks.put(a, b, ARROW, reason)


def complete(marks: Marks, member: Links) -> None:
    """Add what the rules derive from `marks`, which must all be marks of `member`."""
    if marks.sufficient:
        meek.close(marks)
        return

    def is_collider(path: tuple[int, ...]) -> bool:
        return any(c == path[-1] and near == ARROW for c, near, _ in member[path[-2]])

    zhang.close_arrowheads(marks, is_collider)
    if any(near == far == TAIL for row in member for _, near, far in row):
        zhang.close_selection(marks)
    zhang.close_tails(marks)


def member_links(links: Links, kind: str) -> Links:
    """One DAG of a CPDAG or MPDAG, or one MAG of a PAG."""
    return extend(Marks.from_links(links, sufficient=kind != "pag"))
