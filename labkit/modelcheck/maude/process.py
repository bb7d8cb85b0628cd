"""Starts a Maude worker, and sends it requests."""

import pickle
import shutil
import sys
import tempfile
import weakref
from pathlib import Path
from typing import Any

from labkit.core.errors import InputError, LabkitError, MissingPackageError
from labkit.core.processes import interrupts
from labkit.core.processes.child import Child, StoppedError
from labkit.modelcheck.maude.sources import Sources

# The worker's package is imported by itself, since labkit's would take seconds.
_START = (
    f"import sys; sys.path.insert(0, {str(Path(__file__).parent)!a}); "
    "from worker.serving import serve; serve()"
)


def _end(child: Child, folder: Path) -> None:
    child.kill()
    shutil.rmtree(folder, ignore_errors=True)


class Process:
    """One Maude, with a folder for its files. A timeout, a crash or Ctrl-C is the end of it."""

    def __init__(self, sources: Sources, syntax: str) -> None:
        self._sources, self.folder = sources, Path(tempfile.mkdtemp(prefix="labkit-maude-"))
        for name, text in (sources.copies | {"log": ""}).items():
            (self.folder / name).write_text(text, encoding="utf-8", newline="\n")
        command: list[str | Path] = [sys.executable, "-P", "-c", _START, self.folder, syntax]
        with (self.folder / "start").open("wb") as start:  # stderr, until the worker has its log
            self.child = Child("Maude", command, stderr=start)
        self.close = weakref.finalize(self, _end, self.child, self.folder)

    def ask(self, name: str, *arguments: Any, timeout: float) -> Any:
        """Call one of the worker's methods."""
        child = self.child
        try:
            with child.limited(timeout), interrupts.allowed():
                pickle.dump((name, arguments, timeout), child.stdin)
                child.stdin.flush()
                is_answer, answer = pickle.load(child.stdout)
        except StoppedError as error:
            raise self._explained(error, timeout) from None
        if not is_answer:
            raise InputError(f"{self._sources.path.name}: {self._sources.with_real_names(answer)}")
        return answer

    def _end_of(self, name: str) -> str:
        file = self.folder / name
        return file.read_bytes()[-3000:].decode(errors="replace") if file.exists() else ""

    def _explained(self, error: StoppedError, timeout: float) -> LabkitError:
        said, at_start = self._end_of("log"), self._end_of("start")
        self.close()
        if "import maude" in at_start:  # a line of a traceback
            fault = at_start.strip().rpartition("\n")[2]
            return MissingPackageError(f"maude is installed but fails to import. {fault}")
        name = self._sources.path.name
        if error.cause == "timeout" or "Timeout (" in said:  # the worker's own timer says that
            return StoppedError(
                f"{name}: Maude gave no answer in {timeout:g} s, and was stopped. An equation may "
                "loop. If the model is only slow, raise timeout=.",
                "timeout",
            )
        cause = "Its stack overflowed, as" if "stack overflow" in said else "That also happens"
        return StoppedError(
            f"{name}: Maude crashed (exit status {self.child.process.wait()}). {cause} when an "
            "equation recurses without end."
        )
