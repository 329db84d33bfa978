"""Damaged copies of sound model files. `python -m benchmarks.models --fuzz 180` runs many more."""

import json
import re
from contextlib import suppress
from unittest.mock import patch

import latentia as lt
from latentia.models.model import Model
from latentia.models.queries import intervals
from tests.models.truth import with_gaps

BIF = """network "a net" { property note = "x;y"; }
/* Two nodes. */
variable Rain { type discrete [ 2 ] { no, yes }; property at = (1, 2); }
variable "Wet grass" { type discrete [ 3 ] { <5, 5-12, "very wet" }; }
variable Mud { type discrete[2] { no yes }; } // no commas
probability ( Rain ) { table 0.8, 0.2; }
probability ( "Wet grass" | Rain ) { (yes) 0.333, 0.333, 0.333; default 0.7, 0.2, 0.1; }
probability ( Mud Rain ) { table 0.9, 0.3, 0.1, 0.7; }
"""
EQUATIONS = """G = choice("a", "b")  # a group
`x 1` = normal(1, 2) if G == "a" else uniform(0, 1)
T = bernoulli(sigmoid(`x 1` - 1)); K = categorical(0.5, 0.5) + T * 2
Y = max(K, `x 1`)**2 / 3 + laplace() * (not T and 0 < K <= 2)
"""
_WORDS = [*"{}()[];,|\"'`#=*/-.\\\n\0 é", "1e999", "nan", "-1", "0", "9" * 30, "table", "if", "**"]
_VALUES = [None, True, -1, 0, 2, 1e308, 10**30, "", "x", [], [[]], [0], ["x"], {}, float("nan")]


def seeds(folder):
    """The text of a sound file of each kind, by suffix."""
    truth = Model.parse(
        "G = choice('a', 'b'); X = normal(); T = X + normal() > 0; Y = X + T + normal(); Z = Y"
    )
    data = truth.sample(150)
    data[["G", "T"]] = with_gaps(data[["G", "T"]], 0.1)
    model = lt.fit("G --> T; X --> T; T --> Y; X --> Y; Z", data, starts=2, resamples=1)
    model.intervene("Z = 2 * Y + normal()").intervene({"X": 1}).save(folder / "seed.json")
    return {".bif": BIF, ".scm": EQUATIONS, ".json": (folder / "seed.json").read_text()}


def damaged(text, rng):
    if text.startswith("{") and rng.random() < 0.8:
        return json.dumps(_with_another_value(json.loads(text), rng))
    pieces = re.findall(r"[\w.]+|\s+|.", text)
    for _ in range(rng.randint(1, 3)):
        at = rng.randrange(len(pieces))
        new = rng.choice([[], [rng.choice(_WORDS)], [rng.choice(pieces)], pieces[at : at + 9] * 2])
        pieces[at : at + rng.randint(0, 2)] = new
    return "".join(pieces[: rng.randrange(len(pieces))] if rng.random() < 0.05 else pieces)


def _with_another_value(document, rng):
    places, stack = [], [document]
    while stack:
        holder = stack.pop()
        for key in holder if isinstance(holder, dict) else range(len(holder)):
            places.append((holder, key))
            stack += [holder[key]] * isinstance(holder[key], dict | list)
    holder, key = rng.choice(places)
    if rng.random() < 0.2:
        del holder[key]
    else:
        holder[key] = rng.choice(_VALUES)
    return document


# A few draws read every field that an interval does.
@patch.multiple(intervals, POSTERIOR_DRAWS=2, POSTERIOR_DRAWS_IF_SAMPLED=2)
def use(path):
    """Whether the file loads. Reading it or using its model may raise only `InputError`."""
    try:
        model = lt.read_model(path)
    except lt.InputError:
        return False
    for action in (
        lambda: json.dumps(model.to_dict()),
        lambda: model.sample(3),
        lambda: str(model.query(model.order[-1], draws=50)),
        lambda: model.save(path.with_name("again.json")),
    ):
        with suppress(lt.InputError):
            action()
    return True
