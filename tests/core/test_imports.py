import ast
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import labkit


def python(code, **options):
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done


def test_import_loads_nothing_heavy():
    loaded = python("import labkit, sys; print(*sys.modules)").stdout.split()
    assert not {"numpy", "numba", "pydantic", "torch", "jax", "matplotlib"} & set(loaded)


def test_core_names_nothing_above_it_even_in_a_string():
    package = Path(labkit.__file__).parent
    above = {path.stem for path in package.iterdir()} - {"core"}
    for path in package.glob("core/**/*.py"):
        tree = ast.parse(path.read_text("utf-8"))
        for node in ast.walk(tree):
            if isinstance(node, ast.Constant) and isinstance(node.value, str):
                module = re.fullmatch(r"labkit\.(\w+)[\w.:]*", node.value)
                assert not (module and module[1] in above), path
            if isinstance(node, ast.Name | ast.Attribute) and path.name != "errors.py":
                assert not ast.unparse(node).endswith(("import_module", "__import__")), path


def test_a_view_loads_only_its_own_system():
    code = "import sys; from labkit.search import Bandit; Bandit().show(); print(*sys.modules)"
    assert not {"torch", "jax", "labkit.prover"} & set(python(code).stdout.split())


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
    assert view.endswith("pip install anywidget IPython ipywidgets matplotlib")
    assert game.endswith("pip install open-spiel")


@pytest.mark.slow
def test_kernels_are_cached_outside_the_install_until_a_callee_changes(tmp_path):
    """So a read-only install has them too."""
    ignore = shutil.ignore_patterns("__pycache__")
    package = shutil.copytree(Path(labkit.__file__).parent, tmp_path / "labkit", ignore=ignore)
    files = set(package.rglob("*"))
    home = {"HOME": str(tmp_path), "XDG_CACHE_HOME": str(tmp_path / "cache"), "NUMBA_CACHE_DIR": ""}
    options = {"cwd": tmp_path, "env": os.environ | home | {"PYTHONDONTWRITEBYTECODE": "1"}}
    code = "from labkit.search import Bandit; print(Bandit().run(200).regret)"
    cold, warm = python(code, **options), python(code, **options)
    assert "compiling" in cold.stderr and "compiling" not in warm.stderr
    assert cold.stdout == warm.stdout and set(package.rglob("*")) == files
    rules = tmp_path / "labkit" / "search" / "rules.py"
    rules.write_text(rules.read_text("utf-8").replace("score > best", "score < best"), "utf-8")
    assert python(code, **options).stdout != cold.stdout
