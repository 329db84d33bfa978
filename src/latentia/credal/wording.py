"""How results about bounds are printed."""

from latentia.runtime.wording import wrapped


def span(lower: float, upper: float) -> str:
    return f"[{round(lower, 4) + 0.0:.4f}, {round(upper, 4) + 0.0:.4f}]"


def paragraphs(*sentences: str) -> str:
    """Each wrapped on lines of its own; empty ones are skipped."""
    return "\n".join(wrapped(text) for text in sentences if text)
