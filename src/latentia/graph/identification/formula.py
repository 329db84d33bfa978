"""Formulas over the joint distribution of measured nodes."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import cached_property

from latentia.graph.text import quoted

# A nested formula can double in length with every node.
MAX_TEXT = 4_000


@dataclass(frozen=True, eq=False)
class Probability:
    node: str
    given: tuple[str, ...]

    @cached_property
    def free(self) -> frozenset[str]:
        return frozenset((self.node, *self.given))


@dataclass(frozen=True, eq=False)
class Product:
    factors: tuple["Expression", ...]

    @cached_property
    def free(self) -> frozenset[str]:
        return frozenset().union(*(factor.free for factor in self.factors))


@dataclass(frozen=True, eq=False)
class Quotient:
    top: "Expression"
    bottom: "Expression"

    @cached_property
    def free(self) -> frozenset[str]:
        return self.top.free | self.bottom.free


@dataclass(frozen=True, eq=False)
class Sum:
    over: tuple[str, ...]
    body: "Expression"

    @cached_property
    def free(self) -> frozenset[str]:
        return self.body.free - set(self.over)


Expression = Probability | Product | Quotient | Sum


def factors_of(expression: Expression) -> tuple[Expression, ...]:
    return expression.factors if isinstance(expression, Product) else (expression,)


def nodes_of(expression: Expression) -> set[str]:
    """Both the free ones and those that are summed over."""
    queue, seen, nodes = [expression], {expression}, set[str]()
    for part in queue:
        nodes |= part.free
        inner: tuple[Expression, ...] = ()
        match part:
            case Product(factors):
                inner = factors
            case Quotient(top, bottom):
                inner = top, bottom
            case Sum(_, body):
                inner = (body,)
        queue += set(inner) - seen
        seen.update(inner)
    return nodes


def product(parts: Iterable[Expression]) -> Expression:
    factors = tuple(factor for part in parts for factor in factors_of(part))
    return factors[0] if len(factors) == 1 else Product(factors)


def quotient(top: Expression, bottom: Expression) -> Expression:
    above, below = factors_of(top), factors_of(bottom)
    rest = [factor for factor in below if factor not in above]
    top = product(factor for factor in above if factor not in below)
    return Quotient(top, product(rest)) if rest else top


def summed(nodes: Collection[str], body: Expression) -> Expression:
    """A conditional that nothing else depends on sums to one, and other factors move outside."""
    if nodes and isinstance(body, Sum):
        return summed({*nodes, *body.over}, body.body)
    over, factors = set(nodes), list(factors_of(body))
    while lone := [
        factor
        for factor in factors
        if isinstance(factor, Probability)
        and factor.node in over
        and sum(factor.node in other.free for other in factors) == 1
    ]:
        over.remove(lone[0].node)
        factors.remove(lone[0])
    inside = product(factor for factor in factors if factor.free & over)
    outside = [factor for factor in factors if not factor.free & over]
    return product([*outside, Sum(tuple(sorted(over)), inside)] if over else outside)


def as_text(expression: Expression, taken: Collection[str]) -> str:
    """A node that is summed over while its name is `taken` gets a prime."""
    return _text(expression, dict.fromkeys(taken, 0))


def _text(expression: Expression, primes: dict[str, int]) -> str:
    def name(node: str, primes: dict[str, int]) -> str:
        return quoted(node) + "'" * primes.get(node, 0)

    match expression:
        case Probability(node, given):
            condition = f" | {', '.join(name(each, primes) for each in given)}" if given else ""
            return f"P({name(node, primes)}{condition})"
        case Sum(over, body):
            inner = primes | {node: primes.get(node, -1) + 1 for node in over}
            return f"sum over {', '.join(name(n, inner) for n in over)} of [{_text(body, inner)}]"
        case Quotient(top, bottom):
            return _joined(" / ", (f"({_text(part, primes)})" for part in (top, bottom)))
    return _joined(" ", (_text(factor, primes) for factor in expression.factors)) or "1"


def _joined(separator: str, parts: Iterable[str]) -> str:
    text = ""
    for part in parts:
        text += separator * bool(text) + part
        if len(text) > MAX_TEXT:
            return f"{text[:MAX_TEXT]} ..."
    return text
