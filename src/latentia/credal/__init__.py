"""Bounds where one number is not justified: logical credal networks and causal bounds."""

from importlib import import_module
from typing import Any

# Names load on first use, so that causal bounds do not wait for the grammar of networks.
_HOMES = {
    "CausalBounds": "causal_result",
    "CredalNetwork": "network",
    "causal_bounds": "causal",
    "counterfactual_bounds": "counterfactuals",
    "credal_network": "conversion",
    "effect_bounds": "causal",
    "read_credal": "reading",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
