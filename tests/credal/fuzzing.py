"""Damaged network files, for the tests and for the benchmark's longer run."""

SEED = (
    's1: 0.05 <= P(!(X xor D) | "a b" and C) <= .1 ; True  # why\n'
    "s2: P((A nand ¬B | true ∨ C)) = 1e-3\n"
    "0 ≤ P(A ↔ B nor 0) ≤ 1; false"
)
PIECES = [
    *"()|!&^/=;:#\"\\'.,-+<>{}%e019 \t\n\r\0\ufeff\ud800\u2028²٣ſİ⊤Aé",
    *["P(", " and ", " or ", "not", "<=", "1e999", "nan", "\\u", "\\ud800", "((((" * 30, "!" * 99],
]


def mutated(rng):
    text = SEED
    for _ in range(rng.integers(1, 5)):
        at, source = rng.integers(len(text) + 1, size=2)
        piece = PIECES[rng.integers(len(PIECES))]
        inserted = ["", piece, piece, text[source : source + 12]][rng.integers(4)]
        text = text[:at] + inserted + text[at + rng.integers(4) :]
    return text
