"""Random networks, and their answers by brute force from the definitions."""

from dataclasses import dataclass
from itertools import product

import numpy as np

from latentia.credal import CredalNetwork
from latentia.credal.logic.parser import parse_question


@dataclass
class CredalDag:
    """`rows` maps (atom, its parents' values) to an interval."""

    parents: dict
    rows: dict

    @classmethod
    def random(cls, rng, atoms, *, loose=8, most_parents=2, ends=None):
        """At most `loose` rows are true intervals. `ends` are values to draw some ends from."""
        names = [f"X{i}" for i in rng.permutation(atoms)]
        parents = {
            name: tuple(
                map(str, rng.permutation(names[:at])[: rng.integers(most_parents + 1) or 1])
            )
            for at, name in enumerate(names)
        }
        keys = [(n, row) for n in names for row in product((0, 1), repeat=len(parents[n]))]
        wide = set(rng.permutation(len(keys))[:loose])

        def end():
            return rng.choice(ends) if ends and rng.random() < 0.4 else rng.integers(2, 99) / 100

        rows = {k: sorted([end(), end()]) if i in wide else [end()] * 2 for i, k in enumerate(keys)}
        return cls(parents, rows)

    def network(self):
        lines = []
        for (name, row), (lower, upper) in self.rows.items():
            literals = zip(self.parents[name], row, strict=True)
            given = " and ".join(parent if true else f"!{parent}" for parent, true in literals)
            lines.append(f"{lower} <= P({name} | {given or 'true'}) <= {upper}")
        return CredalNetwork.parse(lines)

    def corner_bounds(self, text):
        """The least and greatest answer over all corners; None if the evidence is impossible."""
        names = list(self.parents)
        corners = np.array(list(product(*(sorted({*ends}) for ends in self.rows.values()))))
        chosen = dict(zip(self.rows, corners.T, strict=True))
        joints = np.ones((2,) * len(names) + (len(corners),))
        for values in product((0, 1), repeat=len(names)):
            world = dict(zip(names, values, strict=True))
            for name in names:
                true = chosen[name, tuple(world[parent] for parent in self.parents[name])]
                joints[values] *= true if world[name] else 1 - true
        formula, given = (part.table(names) for part in parse_question(text, "query"))
        part, whole = joints[formula & given].sum(axis=0), joints[given].sum(axis=0)
        answers = part[whole > 0] / whole[whole > 0]
        return (answers.min(), answers.max()) if len(answers) else None


def random_formula(rng, atoms, size):
    literals = [rng.choice(["", "!"]) + name for name in rng.permutation(atoms)[:size]]
    return f" {rng.choice(['and', 'and', 'or', 'xor'])} ".join(literals)


def random_question(rng, atoms):
    formula = random_formula(rng, atoms, rng.choice([1, 1, 2]))
    return f"{formula} | {random_formula(rng, atoms, rng.integers(3)) or 'true'}"


def random_network(rng, atoms, sentences):
    """Any structure: undirected edges, cycles, and sentences that are no table entries."""
    names, lines = [f"X{i}" for i in range(atoms)], []
    for _ in range(sentences):
        lower = rng.integers(0, 60) / 100
        flag = "; True" * (rng.random() < 0.2)
        mixed, size = rng.permutation(names), rng.choice([1, 1, 2])
        formula = random_formula(rng, mixed[:size], size)
        given = random_formula(rng, mixed[size:], rng.integers(3)) or "true"
        lines.append(f"{lower} <= P({formula} | {given}) <= {lower + 0.4:.2f} {flag}")
    return CredalNetwork.parse(lines)


def chain_text(atoms):
    links = (
        f"0.7 <= P(X{i + 1} | X{i}) <= 0.9\n0.1 <= P(X{i + 1} | !X{i}) <= 0.2"
        for i in range(1, atoms)
    )
    return "\n".join(["0.3 <= P(X1) <= 0.5", *links])


def joint_of(network, witness):
    worlds = product((False, True), repeat=len(network.atoms))
    masses = [witness.probability(dict(zip(network.atoms, w, strict=True))) for w in worlds]
    return np.reshape(masses, (2,) * len(network.atoms))


def answer_in(network, witness, text):
    formula, given = (part.table(network.atoms) for part in parse_question(text, "query"))
    joint = joint_of(network, witness)
    return joint[formula & given].sum() / joint[given].sum()


def violation(network, witness):
    """How far a witness is from being a distribution that meets the network."""
    atoms, joint = network.atoms, joint_of(network, witness)
    worst = max(abs(joint.sum() - 1), -joint.min())
    for s in network.sentences:
        whole, part = (joint[f.table(atoms)].sum() for f in (s.given, s.formula & s.given))
        worst = max(worst, s.lower * whole - part, part - s.upper * whole)
    return max(worst, dependence(network, joint))


def dependence(network, joint):
    """How far a joint distribution is from meeting the network's Markov condition."""
    atoms, worst = network.atoms, 0.0

    def margin(*groups):
        kept = {atom for group in groups for atom in group}
        return joint.sum(tuple(i for i, a in enumerate(atoms) if a not in kept), keepdims=True)

    stated = network.independences()
    for s in stated.statements[stated.markov]:
        together = margin(s.atoms, s.others, s.given) * margin(s.given)
        apart = margin(s.atoms, s.given) * margin(s.others, s.given)
        worst = max(worst, np.abs(together - apart).max())
    return worst
