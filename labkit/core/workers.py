"""Spreads shards of work over this process, helper processes or a user's Executor.

A job is a function that returns a generator, which yields every few milliseconds and returns the
result. Jobs are seeded and results come back in order, so who ran what makes no difference.
"""

import contextlib
import inspect
import os
import pickle
import sys
import threading
import time
import warnings
import weakref
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent import futures
from functools import cache
from typing import Any, Generic, Literal, TypeAlias, TypeVar

from labkit.core.errors import InputError, LabkitError, brief, whole_number

T = TypeVar("T")
Work: TypeAlias = Generator[Any, None, T]
Workers: TypeAlias = int | Literal["auto"] | futures.Executor

_PATIENCE = 0.5  # seconds of work before "auto" thinks helpers worth starting
_IDLE = 120  # seconds, after which a helper ends
_FAREWELL = 2  # seconds that Python's exit waits for a busy helper
_MOST = 8
_handed_out: weakref.WeakSet[futures.Future[Any]] = weakref.WeakSet()
_imported: dict[str, Any] = {}  # each module's spec, when work was last spread


def finish(work: Work[T]) -> T:
    """Do all of `work`, and return its result."""
    try:
        while True:
            next(work)
    except StopIteration as end:
        result: T = end.value
        return result


def check_workers(workers: Any) -> Workers:
    """`workers`, if it is a count, "auto" or an Executor. A Dask client gives its Executor."""
    if hasattr(workers, "get_executor"):
        workers = workers.get_executor(pure=False)
    if workers is None or workers == "auto":
        return "auto"
    if isinstance(workers, futures.Executor):
        context = getattr(workers, "_mp_context", None)
        if context is not None and context.get_start_method() == "fork":
            raise InputError(
                "This Executor forks, and a forked process hangs once torch has run. Pass a number "
                'of workers, or make it with mp_context=multiprocessing.get_context("spawn").'
            )
        return workers
    if not isinstance(workers, int | float) and not hasattr(workers, "__index__"):
        raise InputError(
            f'workers must be a number of processes, "auto" or a concurrent.futures.Executor, '
            f"not {brief(workers)}."
        )
    return whole_number("workers", workers, 1)


@cache
def spare_cores() -> int:
    """What "auto" takes: all cores but one, at least two if there are two, and at most eight."""
    import loky

    cores = int(loky.cpu_count(only_physical_cores=True))
    return min(max(cores - 1, 2), cores, _MOST)


def _become_helper(parent: int) -> None:
    """Give way to other programs, leave Ctrl-C to the parent, and never outlive it."""
    import signal

    import psutil

    def watch() -> None:
        with contextlib.suppress(psutil.Error):
            process = psutil.Process(parent)
            while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(1)
        os._exit(1)

    os.environ["LOKY_MAX_CPU_COUNT"] = "1"  # so a helper starts none of its own
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    with contextlib.suppress(psutil.Error):
        psutil.Process().nice(getattr(psutil, "BELOW_NORMAL_PRIORITY_CLASS", 10))
    threading.Thread(target=watch, daemon=True).start()


def _dismiss(pool: Any) -> None:
    """Helpers are killed only if they are still busy, since a killed one cannot tidy up."""
    pool.shutdown(kill_workers=bool(futures.wait(list(_handed_out), _FAREWELL).not_done))


@cache
def _helpers(count: int) -> futures.Executor:
    """Processes that are started afresh, since a forked one hangs once torch has run."""
    import loky

    no_leak = {"LOKY_MAX_MEMORY_LEAK_SIZE": "1e12"}  # loky would take importing torch for one
    pool = loky.ProcessPoolExecutor(
        count, timeout=_IDLE, initializer=_become_helper, initargs=(os.getpid(),), env=no_leak
    )
    # Python would otherwise wait at its exit for shards that nobody wants any more.
    if register := getattr(threading, "_register_atexit", None):
        pool.submit(int)  # loky registers its own wait on first use, and later ones run earlier
        register(_dismiss, pool)
    executor: futures.Executor = pool
    return executor


def _retire_stale_helpers() -> None:
    """A helper keeps what it has imported, and would run the old code of a reloaded module."""
    specs = {n: inspect.getattr_static(m, "__spec__", None) for n, m in sys.modules.copy().items()}
    if any(_imported.get(name, spec) is not spec for name, spec in specs.items()):
        _helpers.cache_clear()
    _imported.update(specs)


def _unpack(packed: bytes) -> None:
    pickle.loads(packed)


def _call(packed: bytes) -> Any:
    return pickle.loads(packed)()


def _do(packed: bytes) -> Any:
    return finish(_call(packed))


def _pack(job: Callable[[], Any]) -> bytes:
    """cloudpickle takes classes from a notebook's cells along, whatever the Executor uses."""
    import cloudpickle

    try:
        return bytes(cloudpickle.dumps(job))
    except Exception as error:
        raise InputError(
            f"Something of your own cannot be sent to a worker ({error}). Pass workers=1."
        ) from error


def as_they_finish(
    jobs: Sequence[Callable[[], T]], workers: Workers
) -> Iterator[tuple[int, T | Exception]]:
    """Each job's number and its result, or the error with which its process died.

    One death ends all jobs in a local pool, so each of those is then tried alone.
    """
    if workers == 1:
        yield from ((index, job()) for index, job in enumerate(jobs))
        return
    _retire_stale_helpers()
    own = workers if isinstance(workers, futures.Executor) else None
    count = (
        spare_cores() if workers == "auto" else workers if isinstance(workers, int) else len(jobs)
    )
    waiting, suspects = deque(range(len(jobs))), deque[int]()
    sent: dict[futures.Future[T], int] = {}
    try:
        while waiting or suspects or sent:
            queue, room = (suspects, 1) if suspects else (waiting, count)
            alone = bool(suspects) and not sent
            while queue and len(sent) < room:
                sent[(own or _helpers(count)).submit(_call, _pack(jobs[queue[0]]))] = queue[0]
                queue.popleft()
            done = futures.wait(sent, None, futures.FIRST_COMPLETED).done
            if not own and any(
                isinstance(each.exception(), futures.BrokenExecutor) for each in done
            ):
                _helpers.cache_clear()
                done = futures.wait(sent).done
            for future in done:
                index, error = sent.pop(future), future.exception()
                if isinstance(error, futures.BrokenExecutor) and not (own or alone):
                    suspects.append(index)
                else:
                    yield index, error if isinstance(error, Exception) else future.result()
    finally:
        for future in sent:
            future.cancel()
        if sent and not own:  # as after Ctrl-C: nobody wants what is still running
            _helpers(count).shutdown(kill_workers=True)  # type: ignore[call-arg]
            _helpers.cache_clear()


class Shards(Generic[T]):
    """Jobs under way. With a count of workers, this process is one of them."""

    def __init__(self, jobs: Sequence[Callable[[], Work[T]]], workers: Workers) -> None:
        self._jobs, self._workers = jobs, workers
        if workers != 1:
            _retire_stale_helpers()
        self._waiting = deque(range(len(jobs)))
        self._sent: dict[futures.Future[Any], int | None] = {}  # None: a helper is starting up
        self._warmed = workers != "auto"
        self.results: dict[int, T] = {}

    @property
    def in_order(self) -> list[T]:
        """Every job's result, once `work` has ended."""
        return [self.results[index] for index in range(len(self._jobs))]

    def work(self) -> Work[None]:
        """Yields what this process's own job yields, or else None."""
        own: Work[T] | None = None
        index, started = 0, time.monotonic()
        try:
            while len(self.results) < len(self._jobs):
                outsourced = isinstance(self._workers, futures.Executor)
                if own is None and self._waiting and not outsourced:
                    index = self._waiting.popleft()
                    own = self._jobs[index]()
                self._trade(time.monotonic() - started > _PATIENCE)
                if own is None:
                    futures.wait(self._sent, 0.02, futures.FIRST_COMPLETED)
                    yield None
                    continue
                try:
                    yield next(own)
                except StopIteration as end:
                    self.results[index], own = end.value, None
        finally:
            for future in self._sent:
                future.cancel()

    def _trade(self, long: bool) -> None:
        """Take in what is finished, and send out more. "auto" carries on alone after a failure."""
        try:
            for future in [each for each in self._sent if each.done()]:
                result = future.result()
                if (index := self._sent.pop(future)) is not None:
                    self.results[index] = result
            if self._waiting:
                self._send(long)
        except Exception as error:
            if isinstance(error, futures.BrokenExecutor):
                _helpers.cache_clear()
            if self._workers != "auto":
                if isinstance(error, LabkitError):
                    raise
                raise LabkitError(f"A worker failed: {type(error).__name__}: {error}") from error
            warnings.warn(f"Going on in this process alone. {error}", stacklevel=1)
            self._waiting.extend(index for index in self._sent.values() if index is not None)
            self._workers, self._sent = 1, {}

    def _send(self, long: bool) -> None:
        if isinstance(self._workers, futures.Executor):
            pool, room = self._workers, len(self._jobs)
        else:
            room = (spare_cores() if self._workers == "auto" else self._workers) - 1
            if not room or not (self._warmed or long or _helpers.cache_info().currsize):
                return
            pool = _helpers(room)
        if not self._warmed:  # no job should wait behind a helper's imports
            packed, self._warmed = _pack(self._jobs[0]), True
            count = min(room, len(self._waiting))
            self._sent |= {pool.submit(_unpack, packed): None for _ in range(count)}
        while self._waiting and len(self._sent) < room:
            self._sent[pool.submit(_do, _pack(self._jobs[self._waiting[0]]))] = self._waiting[0]
            self._waiting.popleft()
        if pool is not self._workers:
            _handed_out.update(self._sent)
