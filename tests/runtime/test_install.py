"""What depends on how the package is installed and started."""

import math
import os
import subprocess
import sys

import numba
import numpy as np

import latentia as lt
from latentia.runtime import compiled

EXTRAS = ("jax", "sklearn", "matplotlib", "pygraphviz", "jinja2", "pyscipopt", "dask", "pyarrow")
SEARCH = """
import latentia as lt
print(lt.discover(lt.Covariance([[1, 0, .5], [0, 1, .5], [.5, .5, 1]], 500), "pc").graph)
"""
COLLIDER = "X1 --> X3; X2 --> X3\n"


def python(code, **environment):
    arguments = [sys.executable, "-c", code]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen(arguments, env=os.environ | environment, text=True, **pipes)


def output(process):
    out, err = process.communicate(timeout=600)
    assert process.returncode == 0, err
    return out


def test_every_public_name_loads():
    assert all(callable(getattr(lt, name)) for name in lt.__all__)


def test_the_command_starts_without_the_numerical_libraries():
    code = "import sys, latentia.cli.app; print(*sys.modules)"
    assert not {"numpy", "pandas", "numba", *EXTRAS} & set(output(python(code)).split())


def test_discovery_and_effects_work_without_any_extra():
    code = f"""
import sys
sys.modules.update(dict.fromkeys({EXTRAS}))
import latentia as lt
data = lt.simulate("Z --> X --> Y; Z --> Y", 2000, weights=0.5).data
print(len(lt.discover(data).graph.edges), lt.effect(data, "X", "Y", before="Z").verdict)
for needs_extra in (lambda: lt.plot(lt.Graph.parse("A")), lambda: lt.understudy(data > 0)):
    try:
        needs_extra()
    except lt.InputError as error:
        print(error)
"""
    found, plot, neural = output(python(code)).splitlines()
    assert found == "3 assumed"
    assert "[plot]" in plot
    assert "[neural]" in neural


def test_several_processes_can_start_on_a_cold_compile_cache(tmp_path):
    processes = [python(SEARCH, NUMBA_CACHE_DIR=str(tmp_path)) for _ in range(3)]
    assert [output(process) for process in processes] == [COLLIDER] * 3
    assert list(tmp_path.rglob("*.nbi"))
    assert output(python(SEARCH, NUMBA_CACHE_DIR=str(tmp_path))) == COLLIDER


def test_compiling_is_announced_once(tmp_path):
    said = [python(SEARCH, NUMBA_CACHE_DIR=str(tmp_path)).communicate()[1] for _ in range(2)]
    assert [text.count("Compiling") for text in said] == [1, 0]


def test_an_install_with_no_writable_folder_works():
    # Permissions do not bind root, so the refusal is staged where Numba probes for it.
    refuse = """
import numba.core.caching as caching
def refuse(self):
    raise PermissionError
caching._CacheLocator.ensure_cache_path = refuse
"""
    assert output(python(refuse + SEARCH)) == COLLIDER


def test_a_first_small_search_does_not_wait_for_the_order_search_to_compile(tmp_path):
    code = SEARCH.replace('"pc"', '"boss"')
    assert output(python(code, NUMBA_CACHE_DIR=str(tmp_path))) == COLLIDER
    assert not list(tmp_path.rglob("local_search*"))


def test_small_jobs_are_interpreted_until_compiling_pays(monkeypatch):
    @numba.njit
    def count(cell):
        cell[0] += 1

    cell = np.zeros(1)
    for allowance, compiled_forms in ((math.inf, 0), (0, 1), (math.inf, 1)):
        monkeypatch.setattr(compiled, "MAX_SECONDS_INTERPRETED", allowance)
        compiled.soonest(count, cell)
        assert len(count.signatures) == compiled_forms
    assert cell[0] == 3
