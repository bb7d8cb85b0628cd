"""One resident Lean process."""

import json
import queue
import secrets
import subprocess
import threading
import time
from collections import deque
from contextlib import suppress
from typing import IO, Any

import psutil

from labkit.core.errors import LabkitError
from labkit.prover.toolchain import Toolchain

_LOADING = 900.0  # seconds for a header; Mathlib from a cold disk takes minutes
_GLANCE = 0.05  # seconds between two looks at the clock and the memory


class LostError(Exception):
    """A check that got no answer. Its arguments are the cause, a sentence and the seconds spent."""


def _listen(output: IO[bytes], mark: bytes, answers: queue.SimpleQueue[Any], noise: Any) -> None:
    with output:
        for line in output:
            if line.startswith(mark):
                answers.put(line[len(mark) :])
            elif line.strip():
                noise.append(line[:300].decode(errors="replace").strip())
    answers.put(None)


class Worker:
    """The driver ends when its input does, so it cannot outlive this process."""

    def __init__(self, toolchain: Toolchain) -> None:
        self.imports: set[tuple[str, ...]] = set()  # each list that it was given
        self._at_rest: dict[int, float] = {}  # its gigabytes once that many lists were loaded
        self._mark = secrets.token_hex(8)  # a proof may print, but cannot pose as the driver
        self._answers: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        self._noise: deque[str] = deque(maxlen=4)
        try:
            self.process = psutil.Popen(
                toolchain.command,
                env=toolchain.environment,
                cwd=toolchain.folder,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                start_new_session=True,  # Ctrl-C is not meant for it
                creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
            )
        except OSError as error:
            raise LabkitError(f"Could not start Lean: {error}.") from error
        arguments = self.process.stdout, self._mark.encode(), self._answers, self._noise
        threading.Thread(target=_listen, args=arguments, name="labkit lean", daemon=True).start()

    @property
    def gigabytes(self) -> float:
        """Its own memory. Libraries are mapped from disk, and shared between workers."""
        with suppress(psutil.Error):
            memory = self.process.memory_info()
            return float(memory.rss - getattr(memory, "shared", 0)) / 1e9
        return 0.0

    @property
    def growth(self) -> float:
        """The gigabytes that it has gained since its latest import."""
        return self.gigabytes - self._at_rest[len(self.imports)]

    def ask(self, request: dict[str, Any], timeout: float, memory: float) -> tuple[Any, float]:
        """The answer, and the seconds that it took once the header was loaded."""
        with suppress(OSError, ValueError):  # if it has died, the wait says so
            line = json.dumps(request | {"mark": self._mark}, ensure_ascii=False)
            self.process.stdin.write(line.encode() + b"\n")
            self.process.stdin.flush()
        try:
            self._wait(_LOADING, memory)
        except LostError as lost:
            raise LabkitError(f"The header was not loaded. {lost.args[1]}") from None
        if len(self.imports) not in self._at_rest:
            self._at_rest[len(self.imports)] = self.gigabytes
        start = time.monotonic()
        answer = self._wait(timeout, memory)
        return json.loads(answer.decode(errors="replace")), time.monotonic() - start

    def _wait(self, timeout: float, memory: float) -> bytes:
        start = time.monotonic()
        while True:
            try:
                if (answer := self._answers.get(timeout=_GLANCE)) is not None:
                    return answer
                lost = "crash", f"Lean crashed. {' '.join(self._noise)}".strip()
            except queue.Empty:
                if self.gigabytes > memory:
                    lost = "memory", f"Lean outgrew its limit of {memory:g} GB, and was stopped."
                elif time.monotonic() - start > timeout:
                    lost = "timeout", f"Lean gave no answer in {timeout:g} s, and was stopped."
                else:
                    continue
            self.kill()
            raise LostError(*lost, time.monotonic() - start)

    def kill(self) -> None:
        """End it, and whatever it has started."""
        with suppress(psutil.Error):
            for process in [*self.process.children(recursive=True), self.process]:
                process.kill()
            self.process.wait()
        with suppress(OSError):
            self.process.stdin.close()
