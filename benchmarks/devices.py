"""One iteration on a GPU beside the same on the CPU. It needs CUDA."""

from collections.abc import Iterator
from typing import Any

import torch

from benchmarks.timing import describe_machine, table
from labkit.alphazero import AlphaZero
from labkit.games import DotsAndBoxes

CASES: dict[str, dict[str, Any]] = {
    "the defaults": {},
    "`dual_res`, 256 games together, batches of 512": {
        "network": "dual_res",
        "games": 256,
        "together": 256,
        "batches": 50,
        "batch_size": 512,
    },
}


def rows() -> Iterator[list[str]]:
    for name, settings in CASES.items():
        for device in ("cpu", "cuda"):
            zero = AlphaZero(DotsAndBoxes(3, 3), device=device, workers=1, opponents=(), **settings)
            if device == "cuda" or not settings:  # load kernels; slow runs would not notice
                zero.run(1, progress=False)
            self_play, training, _ = zero.run(1, progress=False).timings[-1]
            games, batches = zero.settings.games / self_play, zero.settings.batches / training
            yield [name, device, f"{games:,.1f}", f"{batches:,.1f}"]


if __name__ == "__main__":
    describe_machine("torch")
    print(torch.cuda.get_device_name(), "\n")
    table(["3x3, one worker", "device", "games /s", "batches /s"], rows())
