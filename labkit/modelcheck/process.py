"""The near end of a Maude worker."""

import pickle
import shutil
import subprocess
import sys
import tempfile
import weakref
from contextlib import suppress
from pathlib import Path
from typing import Any

from labkit.core import interrupts
from labkit.core.errors import InputError, LabkitError
from labkit.modelcheck.sources import Sources


class MaudeTimeoutError(LabkitError):
    """Maude was stopped."""


def _end(process: subprocess.Popen[bytes], folder: Path) -> None:
    process.kill()
    process.wait()
    for pipe in filter(None, (process.stdin, process.stdout)):
        with suppress(OSError):
            pipe.close()
    shutil.rmtree(folder, ignore_errors=True)


class Process:
    """After a timeout, a crash or Ctrl-C it is not `alive`, and its owner starts another."""

    def __init__(self, sources: Sources, syntax: str) -> None:
        self._sources, self.folder = sources, Path(tempfile.mkdtemp(prefix="labkit-maude-"))
        for name, text in (sources.copies | {"log": ""}).items():
            (self.folder / name).write_text(text, encoding="utf-8", newline="\n")
        script = Path(__file__).with_name("maude_worker.py")
        self._process = subprocess.Popen(
            [sys.executable, "-P", str(script), str(self.folder), syntax],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,  # Ctrl-C would leave Maude unable to reduce
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )
        self.pid = self._process.pid
        self.close = weakref.finalize(self, _end, self._process, self.folder)

    @property
    def alive(self) -> bool:
        """Whether it can answer."""
        return self.close.alive

    def ask(self, name: str, *arguments: Any, timeout: float) -> Any:
        """Call one of the worker's methods."""
        requests, answers = self._process.stdin, self._process.stdout
        assert requests and answers
        try:
            with interrupts.allowed():
                pickle.dump((name, arguments, timeout), requests)
                requests.flush()
                fine, answer = pickle.load(answers)
        except (OSError, EOFError, pickle.UnpicklingError):
            raise self._death(timeout) from None
        except BaseException:  # its answer is still to come, and would be taken for the next one's
            self.close()
            raise
        if not fine:
            raise InputError(f"{self._sources.path.name}: {self._sources.with_real_names(answer)}")
        return answer

    def _death(self, timeout: float) -> LabkitError:
        self._process.wait()
        said = (self.folder / "log").read_bytes()[-3000:].decode(errors="replace")
        self.close()
        name = self._sources.path.name
        if "Timeout (" in said:
            return MaudeTimeoutError(
                f"{name}: Maude gave no answer in {timeout:g} s, and was stopped. An equation may "
                "loop. If the model is only slow, raise timeout=."
            )
        cause = "Its stack overflowed, as" if "stack overflow" in said else "That also happens"
        return LabkitError(
            f"{name}: Maude crashed (exit status {self._process.returncode}). {cause} when an "
            "equation recurses without end."
        )
