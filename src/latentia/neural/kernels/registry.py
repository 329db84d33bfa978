"""The neural kernels by name: for stored models, and for the command line."""

from collections.abc import Collection, Mapping
from typing import Any

from latentia.graph.graph import Graph
from latentia.neural.kernels.autoencoder import VAE, Autoencoder
from latentia.neural.kernels.conditional import (
    CategoricalNetwork,
    GaussianNetwork,
    Network,
    NumberNetwork,
)

KERNELS = (CategoricalNetwork, NumberNetwork, GaussianNetwork, Autoencoder)


def with_networks(
    kinds: Mapping[str, str], graph: Graph, arrays: Collection[str], network: Network, vae: VAE
) -> dict[str, Any]:
    """`kernels=` for `lt.fit`, with "network" and "vae" replaced by these fitters.

    Array-valued nodes and their children, which no other kernel can fit, need not be named.
    """
    needed = {child: "network" for node in arrays for child in graph.children(node)}
    chosen = needed | dict.fromkeys(arrays, "vae") | dict(kinds)
    fitters = {"network": network, "vae": vae}
    return {node: fitters.get(kind.lower(), kind) for node, kind in chosen.items()}
