"""Why two nodes are separated or not, path by path."""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, pairwise

from latentia.graph.edges import ARROW, GLYPHS, TAIL, Links
from latentia.graph.paths.reachability import ancestors, connected
from latentia.graph.text import quoted
from latentia.runtime.results import Result
from latentia.runtime.wording import listed

MAX_PATHS = 50
# Paths are exponentially many, so the listing also stops after this many partial ones.
MAX_PARTIAL_PATHS = 100_000

_Steps = tuple[tuple[int, int, int], ...]


@dataclass(frozen=True)
class Path:
    """A path, and the first node that blocks it with its role: chain, fork or collider."""

    text: str
    nodes: tuple[str, ...]
    blocked_at: str | None = None
    role: str | None = None

    def __str__(self) -> str:
        if self.blocked_at is None:
            return f"open:    {self.text}"
        why = "neither it nor a descendant is given" if self.role == "collider" else "it is given"
        return f"blocked: {self.text}  (at the {self.role} {self.blocked_at}, as {why})"


@dataclass(frozen=True, repr=False)
class Separation(Result):
    """The shortest paths between two nodes. `complete` is False if longer ones were not listed."""

    a: str
    b: str
    given: tuple[str, ...]
    separated: bool
    open: tuple[Path, ...]
    blocked: tuple[Path, ...]
    complete: bool

    def __str__(self) -> str:
        state = "separated" if self.separated else "connected"
        lines = [f"{self.a} and {self.b} are {state} given {listed(self.given)}."]
        lines += [f"  {path}" for path in (*self.open, *self.blocked)]
        if not self.complete:
            lines.append("  Longer paths are not listed.")
        elif len(lines) == 1:
            lines.append("  No path joins them.")
        return "\n".join(lines)


def explain_separation(
    names: Sequence[str], links: Links, a: int, b: int, given: set[int]
) -> Separation:
    opened = ancestors(links, given)

    def blocker(steps: _Steps) -> tuple[str, str] | tuple[None, None]:
        for (node, _, arrival), (_, departure, _) in pairwise(steps):
            if arrival == departure == ARROW:
                if node not in opened:
                    return names[node], "collider"
            elif node in given:
                return names[node], "fork" if arrival == departure == TAIL else "chain"
        return None, None

    def described(steps: _Steps) -> Path:
        hops = "".join(f" {GLYPHS[near, far]} {quoted(names[node])}" for node, near, far in steps)
        nodes = (names[a], *(names[node] for node, _, _ in steps))
        return Path(quoted(names[a]) + hops, nodes, *blocker(steps))

    def paths(queue: deque[_Steps], only_open: bool) -> Iterator[Path]:
        for _ in range(MAX_PARTIAL_PATHS):
            if not queue:
                return
            steps = queue.popleft()
            if only_open and blocker(steps)[0] is not None:
                continue
            last = steps[-1][0] if steps else a
            if last == b:
                yield described(steps)
            else:
                used = {a, *(node for node, _, _ in steps)}
                queue.extend((*steps, link) for link in links[last] if link[0] not in used)

    open_queue: deque[_Steps] = deque([()])
    any_queue: deque[_Steps] = deque([()])
    open_paths = tuple(islice(paths(open_queue, True), MAX_PATHS))
    blocked = tuple(islice((p for p in paths(any_queue, False) if p.role), MAX_PATHS))
    return Separation(
        names[a],
        names[b],
        tuple(names[node] for node in sorted(given)),
        separated=b not in connected(links, [a], given),
        open=open_paths,
        blocked=blocked,
        complete=not open_queue and not any_queue,
    )
