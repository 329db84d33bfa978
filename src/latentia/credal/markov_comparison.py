"""The Markov conditions side by side."""

from latentia.credal.results import Difference, Independences
from latentia.credal.semantics import markov
from latentia.credal.semantics.chain_graph import Structure
from latentia.credal.semantics.markov import CONDITIONS
from latentia.runtime.errors import LimitError

MAX_LISTED_ATOMS = 500


def compare_conditions(structure: Structure, own: str) -> Independences:
    if len(structure.nodes) > MAX_LISTED_ATOMS:
        raise LimitError(
            f"Independences are listed for at most {MAX_LISTED_ATOMS} atoms, and the network has "
            f"{len(structure.nodes):,}. Look at its structure instead."
        )
    stated, notes, differences = {}, [], []
    for name in CONDITIONS:
        if error := markov.obstacle(structure, name):
            notes.append(str(error).partition(" Use markov")[0])
        else:
            stated[name] = markov.statements(structure, name)
    # On a DAG the conditions are equivalent, however each is worded.
    for other in () if structure.is_dag else stated:
        for a, b in ((own, other), (other, own)):
            if a != b and (extra := markov.unstated(stated[a], structure, b, stated[b])):
                differences.append(Difference(CONDITIONS[a], CONDITIONS[b], tuple(extra)))
    if structure.cycle:
        notes.append("With a directed cycle, the conditions can give different bounds.")
    elif differences:
        notes.append(
            "With no directed cycle, the conditions are equivalent for positive distributions. "
            "Bounds are often attained where some world is impossible, so they can still differ."
        )
    statements = {CONDITIONS[name]: tuple(found) for name, found in stated.items()}
    return Independences(CONDITIONS[own], statements, tuple(differences), tuple(notes), structure)
