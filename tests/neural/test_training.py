import subprocess
import sys

import jax
import numpy as np
import pytest

import latentia as lt
from benchmarks import neural_asia as asia
from latentia.neural import Training
from latentia.neural.stopping import Stopping
from latentia.neural.understudy import masked
from latentia.neural.understudy.losses import Losses
from latentia.neural.understudy.relations import draw_relations


def followed(curve):
    stopping = Stopping(held_out_rows=200)
    for step in range(50, 20_001, 50):
        stopping.see(curve(step), step, f"weights {step}")
        if stopping.stopped:
            break
    return stopping.kept[2], step


def test_a_rising_held_out_loss_gives_back_the_best_weights():
    kept, last = followed(lambda step: 1 + ((step - 500) / 1000) ** 2)
    assert kept == "weights 500" and last < 1000


def test_a_level_held_out_loss_gives_the_latest_weights():
    assert followed(lambda step: 1 + 1e-4 * np.sin(step)) == ("weights 4050", 4050)


def test_a_falling_held_out_loss_does_not_stop():
    assert followed(lambda step: -step / 1e5) == ("weights 20000", 20_000)


def test_the_traced_gradient_matches_finite_differences_of_the_numpy_loss():
    rng = np.random.default_rng(0)
    codes = np.column_stack([asia.draw(30, rng), np.arange(30), np.arange(30)]).astype(np.int32)
    wiring = masked.Wiring.of([2] * 7, rng.normal(size=(30, 1)), [rng.normal(size=(30, 5))])
    graph = lt.Graph.parse(f"{asia.GRAPH}; age --> lung; lung --> note")
    relations = draw_relations(graph, [*asia.NODES, "age", "note"], 7, rng)
    batches = Losses(codes, wiring, "reg", relations, 10.0).batches(np.arange(30)[None], rng)
    batch = jax.tree.map(lambda part: part[0], batches)
    weights = masked.new_network(wiring, np.full(14, 0.5), (8,), rng)
    direction = jax.tree.map(lambda leaf: rng.normal(size=leaf.shape), weights)

    def moved(step):
        return masked.loss(
            jax.tree.map(lambda w, d: w + step * d, weights, direction), wiring, batch
        )

    gradient = jax.jit(jax.grad(masked.loss))(weights, wiring, batch)
    slope = sum(jax.tree.leaves(jax.tree.map(np.vdot, gradient, direction)))
    assert slope == pytest.approx((moved(1e-6) - moved(-1e-6)) / 2e-6, rel=1e-3)


@pytest.mark.parametrize("rate", [3, 1e4, 1e30])
def test_a_diverging_loss_is_an_error_that_names_the_rate(asia_table, rate):
    with pytest.raises(lt.InputError, match=r"diverged.*Lower the learning rate"):
        lt.understudy(asia_table, asia.GRAPH, training=Training(rate=rate))


def test_training_reports_progress_and_stops_on_ctrl_c(asia_table):
    steps = []

    def listener(step):
        if step.task.startswith("Training") and not step.finished:
            steps.append(step.done)
            if step.done == 150:
                raise KeyboardInterrupt

    with lt.progress(listener), pytest.raises(KeyboardInterrupt):
        lt.understudy(asia_table, asia.GRAPH)
    assert steps == [50, 100, 150]


def test_training_stops_early_and_says_when_it_was_cut_short(asia_table, asia_understudy):
    history = asia_understudy.history
    assert history.stopped_early and history.steps < 20_000 and history.held_out_rows == 200
    short = lt.understudy(asia_table, asia.GRAPH, training=Training(steps=100))
    assert "more steps may help" in str(short.history)


@pytest.mark.parametrize(
    "setting",
    [{"rate": 0}, {"rate": float("nan")}, {"batch": 0}, {"steps": 1.5}, {"held_out": 0.9},
     {"hidden": 64}, {"hidden": (0,)}, {"hidden": (1,) * 17}, {"weight_decay": -1},
     {"batch": 10**9}],
)  # fmt: skip
def test_a_bad_setting_is_named(setting):
    with pytest.raises(lt.InputError, match=next(iter(setting))):
        Training(**setting)


def test_a_huge_network_is_refused_before_it_is_built(asia_table):
    with pytest.raises(lt.InputError, match="the limit is"):
        lt.understudy(asia_table, training=Training(hidden=(10**6, 10**6)))


def test_without_jax_only_training_is_refused(asia_understudy, asia_table, tmp_path):
    asia_understudy.save(tmp_path / "asia.json")
    asia_table.to_csv(tmp_path / "asia.csv", index=False)
    script = """
import sys
sys.modules["jax"] = sys.modules["optax"] = None
import latentia as lt, latentia.neural
lt.fit("smoke --> lung", "asia.csv").query("lung")
print(lt.read_model("asia.json").query("lung")["yes"])
for train in (
    lambda: lt.understudy("asia.csv"),
    lambda: lt.fit("smoke --> lung", "asia.csv", kernels={"lung": latentia.neural.Network()}),
):
    try:
        train()
    except lt.InputError as error:
        print(error)
"""
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True, check=True
    )
    chance, *errors = done.stdout.splitlines()
    assert float(chance) == asia_understudy.query("lung")["yes"]
    assert len(errors) == 2 and all('pip install ".[neural]"' in line for line in errors)
