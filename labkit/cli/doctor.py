"""`labkit doctor`: what is installed, and how to get what is not."""

import os
import platform
import subprocess
import sys
from collections.abc import Iterator
from importlib.metadata import PackageNotFoundError, version

from platformdirs import user_cache_path

import labkit
from labkit.core.errors import LabkitError
from labkit.modelcheck.maude import HOW_TO_GET_MAUDE

# Each purpose, and the packages that it needs.
_OPTIONAL = {
    "notebooks": "jupyterlab pandas",
    "installing Lean": "py-rattler",
    "prover models": "transformers openai",
    "Maude": "maude",
    "robot episodes": "av metaworld pyarrow transformers",
    "environments": "gymnasium gymnax",
    "OpenSpiel's games": "open-spiel",
    "Dask clusters": "distributed",
}
_MODULES = {"py-rattler": "rattler", "open-spiel": "pyspiel"}  # where the names differ
# Asked in a process of their own, since a broken install may crash it.
_DEVICES = {
    "torch": "import torch; print(*(torch.cuda.get_device_name(i) for i in "
    "range(torch.cuda.device_count())), 'CPU', sep=', ')",
    "jax": "import jax; print(*(each.device_kind for each in jax.devices()), sep=', ')",
}
_SELF_PLAY = "from labkit.alphazero.cuda.choice import examine; print(examine())"


def _version(package: str) -> str | None:
    try:
        return f"{package} {version(package)}"
    except PackageNotFoundError:
        return None


def _ask(*command: str) -> tuple[bool, str]:
    environment = os.environ | {"XLA_PYTHON_CLIENT_PREALLOCATE": "false"}
    try:
        done = subprocess.run(command, capture_output=True, text=True, timeout=120, env=environment)
    except (OSError, subprocess.TimeoutExpired) as error:
        return False, str(error)
    said = (done.stderr if done.returncode else done.stdout).strip().rpartition("\n")[2]
    return not done.returncode, said


def _examine(packages: list[str]) -> tuple[bool, str]:
    """Whether they all import; and their versions, how to get them, or their own error."""
    if missing := " ".join(name for name in packages if not _version(name)):
        return False, HOW_TO_GET_MAUDE if missing == "maude" else f"pip install {missing}"
    modules = ", ".join(_MODULES.get(name, name) for name in packages)
    works, said = _ask(sys.executable, "-c", f"import {modules}")
    versions = ", ".join(str(_version(name)) for name in packages)
    return works, versions if works else f"{versions}: installed, but the import fails. {said}"


def _findings() -> Iterator[tuple[bool, str, str]]:
    from labkit.prover.lean.install import find_lean

    for library, code in _DEVICES.items():
        works, said = _ask(sys.executable, "-c", code)
        yield works, _version(library) or library, f"devices: {said}" if works else said
    works, said = _ask(sys.executable, "-c", _SELF_PLAY)
    yield works, "self-play", said.removeprefix("labkit.core.errors.LabkitError: ")
    for purpose, packages in _OPTIONAL.items():
        works, said = _examine(packages.split())
        yield works, purpose, said
    try:
        lean = find_lean()
        works, said = _ask(str(lean), "--version")
        yield works, "Lean", f"{said} at {lean}"
    except LabkitError as error:
        yield False, "Lean", str(error)
    if _version("metaworld"):
        from labkit.progress.data.robots import opengl

        backend = opengl()
        yield bool(backend), "OpenGL", backend or "Meta-World gives states. On Debian: libosmesa6"


def report() -> Iterator[str]:
    """Lines to print."""
    from labkit.core.jit import cache_folder

    yield f"labkit {labkit.__version__}, Python {platform.python_version()}, {platform.platform()}"
    yield f"{os.cpu_count()} cores; caches in {user_cache_path('labkit')}"
    yield f"Compiled kernels in {cache_folder().parent}\n"
    for works, what, words in _findings():
        yield f"{'ok' if works else 'MISSING':<8}{what:<20}{words}"
