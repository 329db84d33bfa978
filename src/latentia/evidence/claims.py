"""Which of two columns that say the same thing a search should keep."""

from collections.abc import Collection, Sequence

from latentia.data.audit.collinearity import NEEDED
from latentia.graph.knowledge import Knowledge


def claims_of(
    knowledge: Knowledge, asked: Collection[str], columns: Sequence[str]
) -> dict[str, float]:
    """Columns asked about, then those of required edges, then the earlier, then any with a tier."""
    known = knowledge.over(columns)
    last = len(known.tiers)
    claims: dict[str, float] = {name: 1.0 for pair in known.forbidden for name in pair}
    claims |= {name: 1.0 + last - tier for name, tier in known.tier_of.items()}
    claims |= {name: 2.0 + last for pair in known.required for name in pair}
    return claims | dict.fromkeys(asked, NEEDED)
