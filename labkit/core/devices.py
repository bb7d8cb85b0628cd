"""Where torch computes."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch

from labkit.core.errors import InputError, brief


def choose_device(name: str, wanted: Any) -> torch.device:
    """The device for the argument `name`. "auto" is CUDA where there is one, else the CPU."""
    if wanted == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    try:
        device = torch.device(wanted)
    except (RuntimeError, TypeError):
        raise InputError(
            f'{name} must be "auto", "cpu", "cuda" or another torch device, not {brief(wanted)}.'
        ) from None
    if device.type == "cuda" and (device.index or 0) >= torch.cuda.device_count():
        count = torch.cuda.device_count() or "no"
        raise InputError(
            f'{name}="{device}" was asked for, but torch {torch.__version__} sees {count} CUDA '
            f'GPU here. Pass {name}="cpu" or "auto".'
        )
    try:
        torch.zeros(1, device=device).item()
    except Exception as error:
        reason = str(error).partition("\n")[0][:200]
        raise InputError(f'{name}="{device}" does not work here: {reason}') from error
    return device


@contextmanager
def threads(count: int) -> Iterator[None]:
    """Let torch use `count` threads. Sums come out the same only for the same count."""
    before = torch.get_num_threads()
    if before != count:
        torch.set_num_threads(count)
    try:
        yield
    finally:
        if before != count:
            torch.set_num_threads(before)
