"""A simulated study with a known truth, for `latentia demo`."""

from dataclasses import dataclass

import numpy as np

from latentia.effects.api import effect
from latentia.effects.result import Effect
from latentia.graph.graph import Graph
from latentia.runtime.arrays import Floats
from latentia.runtime.results import Result
from latentia.runtime.wording import wrapped

ROWS = 6_000
TRUTH = -1.0
TREATMENT, OUTCOME = "exercise", "blood_pressure"
BEFORE = ("age", "km_to_park", "salt", "checkups_cost")

_STORY = (
    f"Does exercise lower blood pressure? We simulated a survey of {ROWS:,} adults, so the truth "
    "is known. Two things were not measured. People who care about their health exercise more, eat "
    "less salt and spend more on checkups. People with a family history of heart disease have "
    "higher blood pressure, and spend more on checkups too."
)


def survey(seed: int) -> dict[str, Floats]:
    """Exercise is in hours a week, salt in grams a day, and blood pressure in mmHg."""
    normal = np.random.default_rng(seed).normal
    care, family_history = normal(size=(2, ROWS))
    age, km_to_park = normal(50, 9, ROWS), normal(3, 0.8, ROWS)
    exercise = normal(13 + 1.2 * care - 0.06 * age - 1.3 * km_to_park, 0.7)
    salt = normal(9 - care, 1.5)
    checkups_cost = normal(400 + 70 * care + 70 * family_history, 35)
    pressure = normal(100 + TRUTH * exercise + 0.4 * age + 1.5 * salt + 5 * family_history, 3)
    columns = age, km_to_park, salt, checkups_cost, exercise, pressure
    names = *BEFORE, TREATMENT, OUTCOME
    return {name: column.round(2) for name, column in zip(names, columns, strict=True)}


@dataclass(frozen=True, repr=False)
class Demonstration(Result):
    """Our `answer` beside the truth, and beside a regression on every other column."""

    truth: float
    adjusting_for_everything: float
    answer: Effect

    def __str__(self) -> str:
        answer = self.answer
        assert answer.naive
        ours = "no estimate" if answer.estimate is None else f"{answer.estimate:5.2f}"
        table = {
            "The plain association": f"{answer.naive.estimate:5.2f}",
            "Adjusting for every column": f"{self.adjusting_for_everything:5.2f}",
            "Latentia": ours,
            "The truth": f"{self.truth:5.2f}",
        }
        lines = "\n".join(f"  {name:<28}{value}" for name, value in table.items())
        return "\n\n".join(
            [
                wrapped(_STORY),
                f"The change in blood pressure (mmHg) for each weekly hour of exercise:\n{lines}",
                "Latentia was told only which columns came before exercise. Its answer in full:",
                str(answer),
            ]
        )


def demonstrate(seed: int = 1) -> Demonstration:
    data = survey(seed)
    edges = [(name, "-->", end) for name in BEFORE for end in (TREATMENT, OUTCOME)]
    everything = Graph([*edges, (TREATMENT, "-->", OUTCOME)])
    return Demonstration(
        TRUTH,
        effect(data, TREATMENT, OUTCOME, graph=everything).contrasts[0].estimate,
        effect(data, TREATMENT, OUTCOME, before=BEFORE),
    )
