"""Networks and tables that several test files use."""

from itertools import product

import pandas as pd

import latentia as lt

CHEST = """
s1: 0.05 <= P(B) <= 0.1
s2: 0.3 <= P(S) <= 0.4
s3: 0.1 <= P(B or C | S) <= 0.2
s4: 0.6 <= P(D | B and C) <= 0.7
s5: 0.7 <= P(!(X xor D) | C) <= 0.8
"""
BURGLARY = """
0.1 <= P(B) <= 0.2
0.05 <= P(E) <= 0.1
0.9 <= P(A | B and E) <= 0.99
0.8 <= P(A | B and !E) <= 0.9
0.2 <= P(A | !B and E) <= 0.4
0.01 <= P(A | !B and !E) <= 0.05
0.7 <= P(C | A) <= 0.9
0.05 <= P(C | !A) <= 0.1
"""
RING = [f"P({b} | {a}) = 0.8\nP({b} | !{a}) = 0.2" for a, b in zip("ABCD", "BCDA", strict=True)]


CLASH = """
rain: 0.3 <= P(Rain) <= 0.4
wind: 0.1 <= P(Wind) <= 0.9
wet: 0.9 <= P(Wet | Rain) <= 1
slip: 0.2 <= P(Slip | Wet) <= 0.3
dry: 0.8 <= P(!Wet) <= 1
"""


def counts(names, cells):
    frame = pd.DataFrame(list(product((0, 1), repeat=len(names))), columns=list(names))
    return frame.assign(n=cells)


VITAMIN_A = counts("ZXY", [74, 11514, 0, 0, 34, 2385, 12, 9663])


def ends(bounds):
    return bounds.lower, bounds.upper


def rows_of(table):
    return table.loc[table.index.repeat(table["n"])].drop(columns="n")


def fitted(graph, table):
    return lt.fit(lt.Graph.parse(graph), rows_of(table))
