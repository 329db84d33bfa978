"""Correlations, loadings and fit beside lavaan's, where Rscript has it."""

import shutil
import subprocess

import pandas as pd
import pytest

import latentia as lt
from tests.latent import cases

SCRIPT = r"""
if (!suppressMessages(require(lavaan))) quit(status = 77)
data <- read.csv("items.csv")
ordered <- names(data)[sapply(data, is.integer)]
fit <- sem(readLines("model.lav"), data, ordered = if (length(ordered)) ordered,
           missing = if (anyNA(data)) "pairwise" else "listwise")
write.csv(standardizedSolution(fit), "solution.csv")
write.csv(cov2cor(lavInspect(fit, "sampstat")$cov), "correlations.csv")
write.csv(t(fitMeasures(fit)), "fit.csv")
"""


def differences(data, folder):
    """The largest from lavaan's figures for the model that we find, and None without lavaan."""
    if not shutil.which("Rscript"):
        return None
    found = lt.find_latents(data)
    data.convert_dtypes().to_csv(folder / "items.csv", index=False)
    lt.write_graph(found, folder / "model.lav")
    (folder / "fit.R").write_text(SCRIPT)
    done = subprocess.run(["Rscript", "fit.R"], cwd=folder, capture_output=True, check=False)
    if done.returncode == 77:
        return None
    assert done.returncode == 0, done.stderr
    theirs = pd.read_csv(folder / "solution.csv").query("op == '=~'").set_index(["lhs", "rhs"])
    ours = found.to_frame().set_index(["latent", "column"]).rename_axis(["lhs", "rhs"])
    fit = pd.read_csv(folder / "fit.csv").iloc[0]
    scaled = ".scaled" if found.fit.estimator == "WLSMV" else ""
    correlations = pd.read_csv(folder / "correlations.csv", index_col=0)
    return {
        "correlations": (found.item_correlations() - correlations).abs().max(axis=None),
        "loadings": (ours["estimate"].abs() - theirs["est.std"].abs()).abs().max(skipna=False),
        "errors": (ours["error"] / theirs["se"] - 1).abs().max(),
        "chi-square": abs(found.fit.chi_square / fit[f"chisq{scaled}"] - 1),
        "df": abs(found.fit.df - fit["df"]),
        "CFI": abs(found.fit.cfi - fit[f"cfi{scaled}"]),
        "RMSEA": abs(found.fit.rmsea - fit[f"rmsea{scaled}"]),
    }


def mixed_items():
    """Five-point, yes-or-no and continuous items, two of which share noise."""
    data = cases.scales(0, 1500, 3, 4, doublets=[("a1", "a2")])
    five, two = cases.coarsened(data, 0), cases.coarsened(data, 1, [0])
    return pd.concat([five.filter(like="a"), two.filter(like="b"), data.filter(like="c")], axis=1)


@pytest.mark.parametrize(("items", "margin"), [("[ab]", 0.001), ("[abc]", 0.02)])
def test_correlations_loadings_and_fit_are_those_of_lavaan(tmp_path, items, margin):
    """Of continuous items lavaan fits the covariances, and so weighs them a little otherwise."""
    if (found := differences(mixed_items().filter(regex=items), tmp_path)) is None:
        pytest.skip("R with lavaan is not installed")
    assert found["correlations"] < 1e-4
    assert max(found["loadings"], found["CFI"], found["RMSEA"], found["df"]) < margin
    assert max(found["errors"], found["chi-square"]) < 10 * margin
