"""The small table that the tests of hard inputs start from."""

import latentia as lt

TRUE = lt.Graph.parse("A --> C; B --> C; C --> D; D --> E")
CPDAG, PAG = TRUE.to_cpdag(), TRUE.to_pag()
METHODS = ("auto", "icd", "fci", "rfci", "fci+", "pc", "boss")


def base(seed=1, rows=2000):
    return lt.simulate(TRUE, rows, weights=0.8, seed=seed).data


def truth_for(method):
    return CPDAG if method in ("pc", "boss") else PAG
