import os
import shutil
import subprocess
import sys
from pathlib import Path

import labkit


def python(code, **options):
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done


def test_import_loads_nothing_heavy():
    loaded = python("import labkit, sys; print(*sys.modules)").stdout.split()
    assert not {"numpy", "numba", "pydantic", "torch", "jax", "matplotlib"} & set(loaded)


def test_algorithms_run_without_jupyter_and_say_what_is_missing():
    code = """
import sys
for name in "anywidget ipywidgets IPython traitlets matplotlib torch jax pyspiel".split():
    sys.modules[name] = None
import labkit
from labkit.games import OpenSpielGame, TicTacToe
from labkit.search import MCTS
search = MCTS(TicTacToe()).run(20)
print(search.trace.explain(20)[0].why)
for call in (search.show, lambda: OpenSpielGame("hex")):
    try:
        call()
    except labkit.LabkitError as error:
        print(error)
"""
    why, view, game = python(code).stdout.splitlines()
    assert why.startswith("Chose")
    assert view.endswith("pip install anywidget ipywidgets matplotlib")
    assert game.endswith("pip install open-spiel")


def test_kernels_are_cached_until_a_callee_in_another_file_changes(tmp_path):
    shutil.copytree(Path(labkit.__file__).parent, tmp_path / "labkit")
    options = {"cwd": tmp_path, "env": os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}}
    code = "from labkit.search import Bandit; print(Bandit().run(200).regret)"
    cold, warm = python(code, **options), python(code, **options)
    assert "compiling" in cold.stderr and "compiling" not in warm.stderr
    assert cold.stdout == warm.stdout
    rules = tmp_path / "labkit" / "search" / "rules.py"
    rules.write_text(
        rules.read_text("utf-8").replace("1 / math.sqrt(n)", "9 / math.sqrt(n)"), "utf-8"
    )
    assert python(code, **options).stdout != cold.stdout
