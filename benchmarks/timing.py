"""What the benchmarks share: one core, interleaved repeats, and tables."""

import os
import platform
import statistics
import time
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from importlib.metadata import version
from pathlib import Path

import numpy as np
import psutil


def one_core() -> None:
    """Keep this process and its children on one core, where the system allows it.

    Call it before JAX or torch starts, since they size their thread pools by the cores they have.
    """
    if hasattr(os, "sched_setaffinity"):
        core = max(os.sched_getaffinity(0))
        for thread in psutil.Process().threads():
            os.sched_setaffinity(thread.id, {core})


def seconds(work: Callable[[], object]) -> float:
    """How long one call takes."""
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def race(contenders: Sequence[Callable[[int], object]], repeats: int) -> list[float]:
    """Each contender's median seconds. They take turns in random order, to share the noise.

    A contender is called with the number of the repeat, which serves as its seed.
    """
    times: list[list[float]] = [[] for _ in contenders]
    for seed in range(repeats):
        for turn in np.random.default_rng(seed).permutation(len(contenders)):
            times[turn].append(seconds(partial(contenders[turn], seed)))
    return [statistics.median(each) for each in times]


def describe_machine(*packages: str) -> None:
    """Print the processor and the versions that the figures depend on."""
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    models = [line.split(":")[1].strip() for line in lines if line.startswith("model name")]
    versions = ", ".join(f"{name} {version(name)}" for name in packages)
    print(
        f"{models[0] if models else platform.processor()}, {psutil.cpu_count()} cores; "
        f"Python {platform.python_version()}, {versions}\n"
    )


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a Markdown table, a row at a time."""
    print("|", " | ".join(header), "|\n|" + "---|" * len(header))
    for row in rows:
        print("|", " | ".join(map(str, row)), "|", flush=True)
    print()
