"""Graphs that the converters are tried on."""

from itertools import pairwise

import latentia as lt

AWKWARD = ["<script>alert(1)</script>", 'a"b', "=1+1", "x -> y", "温度", "blood pressure", "7"]

EVERY_MARK = lt.Graph.parse(
    "B --> A; C o-> A; D <-> A; E o-o C; G --o F; G --- H; Z", "pag", partial=True
)
KINDS = {
    "dag": lt.Graph.parse("B --> A; C --> A; Z", "dag"),
    "admg": lt.Graph.parse("B --> A; B <-> A; C <-> B; Z", "admg"),
    "cpdag": lt.Graph.parse("B --> A; C --> A; C --- D; Z", "cpdag"),
    "mpdag": lt.Graph.parse("B --> A; C --- B; Z", "mpdag"),
    "mag": lt.Graph.parse("B --> A; C <-> A; Z", "mag"),
    "pag": EVERY_MARK,
}


def chain(names):
    return lt.Graph([(a, "-->", b) for a, b in pairwise(names)])
