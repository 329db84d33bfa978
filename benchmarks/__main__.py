"""`python -m benchmarks` runs us beside the peers. `python -m benchmarks.NAME [STUDY ...]` runs
one module's studies, or those named."""

from benchmarks import accuracy, kernel_tests, latents, models, speed
from benchmarks.harness import run_studies

run_studies(
    [*speed.STUDIES, kernel_tests.speed, accuracy.default_search, latents.peer, models.peers]
)
