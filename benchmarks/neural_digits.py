"""digit --> image <-- style, on the 8 x 8 digits that scikit-learn bundles (Alpaydin and Kaynak
1998, UCI Machine Learning Repository). The style, plain or inverted, is applied here."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from sklearn.datasets import load_digits
from sklearn.svm import SVC

import latentia as lt
from latentia.neural import VAE

GRAPH = lt.Graph.parse("digit --> image; style --> image")
STYLES = ("plain", "inverted")
HELD_OUT = 500


def restyled(images, styles):
    """Inverts the images whose style says so; doing it twice restores them."""
    return np.where(np.asarray(styles)[:, None, None] == "inverted", 16 - images, images)


@dataclass
class Digits:
    table: pd.DataFrame
    images: np.ndarray

    def fit(self, seed):
        arrays, kernels = {"image": self.images}, {"image": VAE()}
        return lt.fit(GRAPH, self.table, arrays=arrays, kernels=kernels, seed=seed)

    def judge(self):
        """A support vector machine, trained on these images, that names styled images' digits."""

        def pixels(images, styles):
            return restyled(images, styles).reshape(len(images), -1)

        machine = SVC(gamma=0.001).fit(
            pixels(self.images, self.table["style"]), self.table["digit"]
        )
        return lambda images, styles: machine.predict(pixels(images, styles))


def split(seed):
    """The rows to train on, and the held-out ones."""
    rng, digits = np.random.default_rng(seed), load_digits()
    styles = rng.choice(STYLES, len(digits.target))
    table = pd.DataFrame({"digit": pd.Categorical(digits.target), "style": styles})
    images, order = restyled(digits.images, styles), rng.permutation(len(table))
    parts = order[HELD_OUT:], order[:HELD_OUT]
    return [Digits(table.iloc[rows].reset_index(drop=True), images[rows]) for rows in parts]


def inferred(model, test):
    """The share of images whose likeliest digit is the right one; the style is not given."""
    found = (model.query("digit", given={"image": image}) for image in test.images)
    return np.mean(
        np.array([max(answer, key=answer.get) for answer in found]) == test.table["digit"]
    )


def drawn(model, digit, count, seed=0, **others):
    rows = model.sample(count, do={"digit": digit, **others}, seed=seed)
    return np.stack(rows["image"]), rows["style"]


def recognised(model, judge):
    """The share of images drawn under do(digit = k) that the judge calls k."""
    return np.mean([judge(*drawn(model, k, 100, seed=k)) == k for k in range(10)])


def imagined(model, test, row, **do):
    seen = {"image": test.images[row], **test.table.iloc[row]}
    return model.counterfactual("image", given=seen, do=do).mean


def recognised_counterfactuals(model, test, judge, count=100):
    """The same for held-out images, had they shown another digit."""
    others = (test.table["digit"].to_numpy()[:count] + 1 + np.arange(count) % 9) % 10
    images = np.stack([imagined(model, test, row, digit=k) for row, k in enumerate(others)])
    return np.mean(judge(images, test.table["style"][:count]) == others)


def save_pictures(model, test, folder):
    samples = [
        [drawn(model, k, 1, seed=10 * line + k, style=style)[0][0] for k in range(10)]
        for line, style in enumerate(np.repeat(STYLES, 2))
    ]
    _save_sheet(samples, [f"digit={k}" for k in range(10)], folder / "neural-interventions.png")
    changes = [
        [
            test.images[row],
            imagined(model, test, row, style=STYLES[test.table["style"][row] == "plain"]),
            *(imagined(model, test, row, digit=k) for k in range(10)),
        ]
        for row in range(4)
    ]
    titles = ["observed", "other style", *(f"digit={k}" for k in range(10))]
    _save_sheet(changes, titles, folder / "neural-counterfactuals.png")


def _save_sheet(images, titles, path):
    from matplotlib.figure import Figure

    figure = Figure(figsize=(0.7 * len(titles), 0.7 * len(images) + 0.2), layout="constrained")
    grid = figure.subplots(len(images), len(titles))
    for axes, image in zip(grid.flat, np.concatenate(images), strict=True):
        axes.imshow(image, cmap="gray_r", vmin=0, vmax=16)
        axes.set(xticks=[], yticks=[])
    for axes, title in zip(grid[0], titles, strict=True):
        axes.set_title(title, fontsize=8)
    figure.savefig(path, dpi=90, metadata={"Software": None})
