"""labkit as a user gets it: built, and away from the checkout."""

import os
import re
import shutil
import site
import subprocess
import sys
import venv
from pathlib import Path

import pytest

from labkit.cli import doctor, main
from labkit.core.errors import optional_import
from labkit.modelcheck import philosophers

ROOT = Path(__file__).parents[1]
USE = """
import labkit, sys
from labkit.alphazero import AlphaZero
from labkit.modelcheck import philosophers
from labkit.prover import Lean, RMaxTS
from labkit.search import BestFirst
assert labkit.__file__.startswith(sys.prefix)
assert AlphaZero.pretrained().steps and RMaxTS.recorded().show()._esm and Lean().version
assert BestFirst(philosophers(2)).run().path
"""


def committed(folder):
    """A repository of the sources as they are now, without what .gitignore hides."""
    for name in ("labkit", "notebooks", "docs"):
        shutil.copytree(ROOT / name, folder / name)
    for name in (".gitignore", "pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, folder)
    git = [
        "git",
        "-C",
        folder,
        "-c",
        "user.name=test",
        "-c",
        "user.email=",
        "-c",
        "commit.gpgsign=0",
    ]
    for command in (["init", "-q"], ["add", "."], ["commit", "-qm", "All"]):
        subprocess.run([*git, *command], check=True)
    return folder


@pytest.mark.parametrize("route", ["wheel", "git"])
@pytest.mark.slow
def test_all_its_files_come_along(route, tmp_path, lean):
    """The new environment borrows this one's libraries, which are gigabytes, but not its labkit."""
    venv.create(home := tmp_path / "home")
    python = next(home.glob("[bS]*/python*"))
    (next(home.glob("**/site-packages")) / "libraries.pth").write_text(
        "\n".join(site.getsitepackages())
    )
    pip = [sys.executable, "-m", "pip", "-q"]
    if route == "wheel":
        subprocess.run([*pip, "wheel", "--no-deps", "-w", tmp_path, ROOT], check=True)
        source = next(tmp_path.glob("labkit*.whl"))
    else:
        source = f"git+{committed(tmp_path / 'repository').as_uri()}"
    subprocess.run([*pip, "--python", python, "install", "--no-deps", "-I", source], check=True)
    away = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": ""}, "check": True}
    subprocess.run([python, "-c", USE], **away)
    subprocess.run([python, "-m", "labkit", "lab", "--copy-only"], **away)
    assert (tmp_path / "labkit-notebooks/06_proof_search.ipynb").exists()
    assert (tmp_path / "labkit-notebooks/docs/pictures/tree.png").exists()


def test_every_link_works_in_the_users_folder(tmp_path):
    assert main(["lab", "--copy-only", "--folder", str(tmp_path)]) == 0
    for page in [*tmp_path.glob("*.ipynb"), *tmp_path.glob("docs/*.md")]:
        links = re.findall(r"\]\((?!http|#)([\w./-]+)[#)]", page.read_text("utf-8"))
        assert links and [link for link in links if not (page.parent / link).exists()] == [], page


def test_lab_updates_notebooks_but_never_an_edited_one(tmp_path, monkeypatch, capsys):
    folder = tmp_path / "mine"
    shipped = {}
    monkeypatch.setattr("labkit.cli.lab._shipped", lambda: shipped)
    for text in ("old", "new"):
        shipped |= dict.fromkeys(["a.ipynb", "docs/b.md"], text.encode())
        assert main(["lab", "--copy-only", "--folder", str(folder)]) == 0
        if text == "old":
            (folder / "a.ipynb").write_text("my own")
    assert [(folder / name).read_text() for name in shipped] == ["my own", "new"]
    assert "a.ipynb was edited" in capsys.readouterr().out


def test_doctor_says_how_to_get_what_is_missing(monkeypatch, capsys):
    monkeypatch.setattr("labkit.cli.doctor._OPTIONAL", {"magic": "numpy no-such-package"})
    monkeypatch.setattr("labkit.cli.doctor._DEVICES", {"numpy": "print('abacus')", "jax": "1 / 0"})
    assert main(["doctor"]) == 0
    said = " ".join(capsys.readouterr().out.split())
    assert "MISSING magic pip install no-such-package" in said
    assert "ok self-play trees grow on " in said
    assert "devices: abacus MISSING jax" in said and "ZeroDivisionError" in said


def test_a_package_that_fails_to_import_shows_its_own_error(tmp_path, monkeypatch):
    (tmp_path / "gymnax.py").write_text("import no_such_helper")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    monkeypatch.delitem(sys.modules, "gymnax", raising=False)
    with pytest.raises(ImportError, match="No module named 'no_such_helper'") as error:
        optional_import("gymnax", purpose="This", packages="gymnax")
    assert "pip install" not in str(error.value)
    works, said = doctor._examine(["gymnax"])
    assert not works and "No module named 'no_such_helper'" in said


def test_where_maude_is_missing_it_is_explained(monkeypatch):
    monkeypatch.setattr("labkit.modelcheck.maude.model.find_spec", lambda name: None)
    monkeypatch.setattr(doctor, "_version", lambda name: None)
    with pytest.raises(ImportError, match="macOS 15"):
        philosophers(2)
    assert "macOS 15" in doctor._examine(["maude"])[1]
