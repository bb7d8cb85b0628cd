"""Whether a run's trees grow on the GPU. They must first come out there as on the CPU."""

import warnings
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from numba.core.errors import NumbaError
from torch import Tensor

from labkit.alphazero.networks.encoding import Encoding
from labkit.alphazero.networks.evaluator import NetEvaluator
from labkit.core.devices import choose_device
from labkit.core.errors import InputError, LabkitError, optional_import
from labkit.core.memory import Array
from labkit.core.processes.workers import finish
from labkit.games.builtin.compiled import is_compiled
from labkit.games.builtin.dots_and_boxes import DotsAndBoxes
from labkit.games.compiling.game import JitGame
from labkit.games.compiling.kernels import innermost_complaint
from labkit.games.protocol import State
from labkit.games.referee import Referee
from labkit.search.mcts.driver import Code, Driver
from labkit.search.mcts.evaluation import Evaluator
from labkit.search.mcts.settings import SearchSettings

if TYPE_CHECKING:
    from labkit.alphazero.cuda.games import Fields

_TREES, _SIMULATIONS, _MOVES = 8, 24, 60  # of the check
_PRIME = 1009
_PACKAGES = '"numba-cuda[cu13]" "numpy<2.5"'  # as in the extra `cuda`
_GPUS = {"cuda"}  # among torch's types of device
_walkers: dict[Any, "type[Fields]"] = {}  # by game
_objections: dict[Any, str] = {}  # by game, rule and device


def walker_for(game: Any) -> "type[Fields]":
    """The game's walker class. CUDA's kernels are compiled once for each."""
    from labkit.alphazero.cuda.games import rules_of, walker_class

    key = _key(game)
    if key not in _walkers:
        _walkers[key] = walker_class(rules_of(game))
    return _walkers[key]


def _key(game: Any) -> Any:
    """Equal for games that compile alike."""
    if isinstance(game, JitGame):
        return game.for_gpu().key, game.layout, game.num_actions
    return game if is_compiled(game) else type(game)


class Arbitrary:
    """A stand-in for a net. It computes with whole numbers, so all devices give the same answer."""

    def __init__(self, encoding: Encoding) -> None:
        self._encoding, shape = encoding, (encoding.size, encoding.actions + 1)
        self._weights = torch.from_numpy(np.random.default_rng(0).integers(_PRIME, size=shape))
        self._copies = {self._weights.device: self._weights}

    def predict(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        """Policies and values."""
        if inputs.device not in self._copies:
            self._copies[inputs.device] = self._weights.to(inputs.device)
        weights = self._copies[inputs.device]
        sums = ((4 * inputs).long()[:, :, None] * weights).sum(1) + weights[0]
        numbers = (sums % _PRIME + 1).float() / 1024
        return numbers[:, 1:], 2 * numbers[:, 0] - 1

    def __call__(self, states: Sequence[State]) -> tuple[Array, Array]:
        policies, values = self.predict(torch.from_numpy(self._encoding(states)))
        return policies.numpy(), values.numpy()


def compare(encoding: Encoding, settings: SearchSettings, device: torch.device) -> None:
    """Play a few short games on `device` and on the CPU, and raise if their trees differ."""
    optional_import("numba_cuda", purpose="Growing trees on a GPU", packages=_PACKAGES)
    from labkit.alphazero.cuda.driver import CudaDriver, Net

    net, walker = Arbitrary(encoding), walker_for(encoding.referee.game)
    settings = settings.model_copy(update={"budget": _SIMULATIONS, "seed": 0})
    here = Driver.start(encoding.referee, [encoding.start] * _TREES, Code(net), settings)
    there = CudaDriver(encoding, walker, Net(net.predict, device), settings, _TREES)
    for move in range(1, _MOVES + 1):
        for driver in here, there:
            finish(driver.search(_SIMULATIONS))
        (ours, best), (theirs, _) = here.summary(), there.summary()
        for column in "visits", "q", "policy":
            if not np.allclose(ours[column], theirs[column][:, : ours.shape[1]], atol=1e-6):
                raise InputError(f"at move {move} its trees and the CPU's differed in {column}")
        if (best < 0).all():
            break
        for driver in here, there:
            driver.advance(best, keep=False)


def objection(encoding: Encoding, settings: SearchSettings, device: torch.device) -> str:
    """Why these trees cannot grow on `device`, or nothing."""
    try:
        compare(encoding, settings, device)
    except Exception as error:  # whatever a driver or a compiler may raise
        return _cause(error)
    return ""


def grows_on_gpu(encoding: Encoding, settings: SearchSettings, device: torch.device) -> bool:
    """Whether `device` is a GPU that has passed the check. If one fails it, a warning says why."""
    if device.type not in _GPUS:
        return False
    key = _key(encoding.referee.game), settings.rule, device
    if key not in _objections:
        if cause := objection(encoding, settings, device):
            _require_working(device, cause)
            warnings.warn(f"The trees grow on the CPU, and not on the GPU: {cause}", stacklevel=2)
        _objections[key] = cause
    return not _objections[key]


def _require_working(device: torch.device, cause: str) -> None:
    """After some faults, such as a bad address, CUDA refuses all further work in the process."""
    try:
        torch.zeros(1, device=device).item()
    except RuntimeError:
        raise LabkitError(
            f"Trees failed on the GPU, which this process now cannot use: {cause}\n"
            "Start Python again with NUMBA_DISABLE_CUDA=1 in its environment. The trees then grow "
            "on the CPU, and the network stays on the GPU."
        ) from None


def start_trees(encoding: Encoding, net: Evaluator, settings: SearchSettings, count: int) -> Any:
    """`count` trees at the game's start: a `CudaDriver` if there can be one, or else a `Driver`."""
    if not (isinstance(net, NetEvaluator) and grows_on_gpu(encoding, settings, net.device)):
        return Driver.start(encoding.referee, [encoding.start] * count, Code(net), settings)
    from labkit.alphazero.cuda.driver import CudaDriver, Net

    on_card = Net(net.predict, net.device, net.salt, net.is_built_in)
    return CudaDriver(encoding, walker_for(encoding.referee.game), on_card, settings, count)


def examine() -> str:
    """For `labkit doctor`: where a built-in game's trees grow. It raises if a GPU goes unused."""
    device = choose_device("device", "auto")
    if device.type not in _GPUS:
        return "trees grow on the CPU, since torch sees no CUDA GPU"
    encoding = Encoding(Referee(DotsAndBoxes(2, 2)))
    if cause := objection(encoding, SearchSettings(rule="puct"), device):
        raise LabkitError(f"trees grow on the CPU: {cause}")
    return f"trees grow on {device}, and came out there as on the CPU"


def _cause(error: Exception) -> str:
    """In one line. numba's own message has a paragraph for each caller."""
    if isinstance(error, InputError | ImportError):
        return f"{str(error).rstrip('.')}."
    innermost = str(error).rpartition("raised a specific error:")[2]
    words = " ".join(innermost_complaint(Exception(innermost)).split())[:300]
    if isinstance(error, NumbaError):
        words += (
            " (A thread there can make no list and no array. A game from compiled() can offer "
            "is_legal(state, action) and feature(state, index) in place of legal and encode.)"
        )
    return f"{type(error).__name__}: {words}"
