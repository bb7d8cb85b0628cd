import os
import subprocess
import sys
from pathlib import Path

import pytest

from labkit.core import jit

KERNEL = """
from labkit.core.jit import kernel

@kernel
def triangle(n):
    return sum(range(n + 1))

print(triangle(100), len(triangle.stats.cache_hits))
"""
NO_ROOM = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))\n"
COMPILED, LOADED = "5050 0", "5050 1"


def start(folder, code=KERNEL):
    script = folder / "script.py"
    if not script.exists():
        script.write_text(code)
    environment = os.environ | {"NUMBA_CACHE_DIR": str(folder / "cache")}
    done = subprocess.run([sys.executable, script], capture_output=True, text=True, env=environment)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def cached(folder):
    return [path for path in (folder / "cache").rglob("*") if path.is_file()]


def test_a_damaged_kernel_is_compiled_and_cached_again(tmp_path):
    assert start(tmp_path) == COMPILED
    (path,) = cached(tmp_path)
    whole = path.read_bytes()
    for damaged in whole[:1024] + bytes(512) + whole[1536:], whole[: len(whole) // 2]:
        path.write_bytes(damaged)
        assert start(tmp_path) == COMPILED
    assert start(tmp_path) == LOADED


def test_with_no_room_for_the_cache_a_kernel_runs_uncached(tmp_path):
    pytest.importorskip("resource", reason="A file's size cannot be limited here")
    assert start(tmp_path, NO_ROOM + KERNEL) == COMPILED
    assert not cached(tmp_path)


def test_with_no_folder_for_the_cache_a_kernel_is_not_cached_elsewhere(tmp_path):
    (tmp_path / "cache").touch()
    assert [start(tmp_path), start(tmp_path)] == [COMPILED, COMPILED]


def test_a_kernel_can_be_recompiled(tmp_path):
    assert start(tmp_path, KERNEL + "triangle.recompile()") == COMPILED


def test_an_edit_to_any_file_with_compiled_code_leaves_the_old_kernels_behind():
    package = Path(jit.__file__).parents[2]
    importers = [path for path in package.rglob("*.py") if "core.jit" in path.read_text("utf-8")]
    owners = {path.relative_to(package).parts[0] for path in importers} - {"cli"}
    assert owners == set(jit._COMPILED)
