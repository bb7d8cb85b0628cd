"""Finds Lean, or installs it in the user's cache."""

import os
import shutil
import sys
from pathlib import Path

from filelock import FileLock, Timeout
from platformdirs import user_cache_path

from labkit.core.errors import InputError, LabkitError, optional_import
from labkit.core.files import PathLike
from labkit.core.processes.child import run_child
from labkit.core.progress import Progress, notify

VERSION = "4.33"
SIZE = "a download of 0.8 GB, and 3.7 GB on disk"
_ROOM = 4.5e9  # bytes


class NoLeanError(LabkitError):
    """Lean is not installed."""


def cache() -> Path:
    """Where Lean and its compiled drivers are kept."""
    return user_cache_path("labkit") / "lean"


def _installed() -> Path | None:
    prefix = cache() / VERSION
    folders = os.pathsep.join(str(prefix / each) for each in ("bin", "Library/bin"))
    found = shutil.which("lean", path=folders) if (prefix / "complete").exists() else None
    return Path(found) if found else None


def find_lean(named: PathLike | None = None, project: Path | None = None) -> Path:
    """The `lean` that is named here or in LABKIT_LEAN, or else one on PATH that works in the
    project's folder, or else the installed one.
    """
    if named := named or os.environ.get("LABKIT_LEAN"):
        if not (found := shutil.which(Path(named).expanduser())):
            raise InputError(f"{named} is not a program. Name Lean's own `lean` file.")
        return Path(found).absolute()
    on_path = shutil.which("lean")
    if lean := on_path if on_path and _is_lean_4(on_path, project) else _installed():
        return Path(lean).absolute()
    broken = f" {on_path} does not run as Lean 4; if it is elan's, try `elan default stable`."
    raise NoLeanError(
        f"Lean 4 was not found.{broken if on_path else ''} `labkit install-lean`, or "
        f"labkit.prover.install_lean(), puts Lean "
        f"{VERSION} in {cache()}: {SIZE}. If you have a Lean, name it: Lean(executable=...)."
    )


def _is_lean_4(lean: str, folder: Path | None) -> bool:
    try:
        return run_child([lean, "--version"], folder=folder).stdout.startswith("Lean (version 4.")
    except LabkitError:
        return False


def install_lean() -> Path:
    """Install conda-forge's Lean in the user's cache, unless there is a Lean, and return `lean`."""
    try:
        return find_lean()
    except NoLeanError:
        if sys.platform == "win32":
            raise LabkitError(
                "conda-forge has no Lean for Windows. Install it with elan."
            ) from None
        optional_import("rattler", purpose="Installing Lean", packages="py-rattler")
    try:
        cache().mkdir(parents=True, exist_ok=True)
        lock = FileLock(cache() / "install.lock")
        try:
            lock.acquire(timeout=0)
        except Timeout:
            notify("Waiting for another process, which is installing Lean.")
            lock.acquire()
        try:
            return _installed() or _download(cache() / VERSION)
        finally:
            lock.release()
    except OSError as error:
        raise LabkitError(f"Could not install Lean in {cache()}: {error}.") from error


def _download(prefix: Path) -> Path:
    """Until the file `complete` is there, what is in `prefix` counts for nothing."""
    shutil.rmtree(prefix, ignore_errors=True)
    downloads = prefix.with_name("downloads")  # kept after a failure, so that a retry is shorter
    if not downloads.exists() and shutil.disk_usage(cache()).free < _ROOM:
        raise LabkitError(f"There is no room for Lean in {cache()}: it is {SIZE}.")
    notify(f"Installing Lean {VERSION} in {prefix}: {SIZE}.")
    script = Path(__file__).with_name("download.py")
    command = [sys.executable, "-P", str(script), str(prefix), f"lean4 {VERSION}.*"]
    with Progress("Lean", "MB", None) as bar:

        def report(line: str) -> None:
            done, total = (int(word) // 10**6 for word in line.split())
            bar.update(done, "unpacking" if done == total else "", total)

        download = run_child(command, on_line=report)
    if not download.returncode:
        (prefix / "complete").touch()
        shutil.rmtree(downloads, ignore_errors=True)
    if not (lean := _installed()):
        cause = download.stderr.strip()[-500:]
        raise LabkitError(
            f"Could not install Lean from conda-forge: {cause}\nAll but proof search works without "
            "it. Try `labkit install-lean` again, or install Lean with elan."
        )
    return lean
