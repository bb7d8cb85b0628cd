"""Each extra resolves to wheels on each platform, except where docs/install.md says otherwise."""

import os
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement

ROOT = Path(__file__).parents[1]
EXTRAS = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]
PYTHONS = "3.11", "3.12", "3.13", "3.14"
# By its name in the manual: uv's name for it, and the release of macOS.
PLATFORMS = {
    "Linux, x86-64": ("x86_64-manylinux_2_28", ""),
    "Linux, arm64": ("aarch64-manylinux_2_28", ""),
    "macOS 15 or later, Apple silicon": ("aarch64-apple-darwin", "15.0"),
    "macOS 14, Apple silicon": ("aarch64-apple-darwin", "14.0"),
    "macOS 13, Apple silicon": ("aarch64-apple-darwin", "13.0"),
    "Windows, x86-64": ("x86_64-pc-windows-msvc", ""),
}


def resolves(platform, python, extras):
    """The versions that were chosen, as text. It is empty if none fit."""
    target, macos = PLATFORMS[platform]
    command = [sys.executable, "-m", "uv", "pip", "compile", "pyproject.toml"]
    command += ["--python-platform", target, "--python-version", python, "--only-binary", ":all:"]
    command += ["--no-python-downloads", *(f"--extra={extra}" for extra in extras)]
    environment = os.environ | {"MACOSX_DEPLOYMENT_TARGET": macos}
    done = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)
    assert not done.returncode or "No solution found" in done.stderr, done.stderr
    return done.stdout


@pytest.mark.parametrize("platform", PLATFORMS)
@pytest.mark.slow
def test_the_manual_lists_the_extras_that_do_not_resolve(platform):
    (row,) = re.findall(rf"\| {platform} \|(.*)", (ROOT / "docs/install.md").read_text("utf-8"))
    listed = re.findall(r"`(\w+)`", row)
    for python in PYTHONS:
        assert resolves(platform, python, set(EXTRAS) - {"dev", *listed}), python
        assert not any(resolves(platform, python, [extra]) for extra in listed), python


@pytest.mark.slow
def test_the_extra_cuda_gets_a_numpy_that_numba_cuda_can_import():
    assert "numpy==2.4." in resolves("Linux, x86-64", "3.12", ["cuda"])


@pytest.mark.parametrize(
    ("system", "machine", "release", "extras"),
    [
        ("linux", "x86_64", "6.5.0-1025-azure", {"maude", "robot"}),
        ("linux", "aarch64", "5.15.24.1", {"robot"}),
        ("darwin", "arm64", "22.6.0", set()),
        ("darwin", "arm64", "23.6.0", {"robot"}),
        ("darwin", "arm64", "24.1.0", {"maude", "robot"}),
        ("win32", "AMD64", "11", {"maude", "robot"}),
    ],
)
def test_the_lab_asks_for_a_system_only_where_it_resolves(system, machine, release, extras):
    """uv does not know the release of another machine, so the test above cannot see this."""
    place = {"sys_platform": system, "platform_machine": machine, "platform_release": release}
    optional = [each for each in map(Requirement, EXTRAS["lab"]) if each.marker]
    assert {min(each.extras) for each in optional if each.marker.evaluate(place)} == extras
