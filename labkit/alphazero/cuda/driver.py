"""Trees on a GPU, behind the part of `Driver`'s interface that self-play uses.

torch owns all memory, and numba sees it through the CUDA array interface. Both work on torch's
stream. Within a move nothing comes back to the host. After it, the roots and their policies do.
"""

import threading
import warnings
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import torch
from numba import cuda
from torch import Tensor

from labkit.alphazero.cuda import kernels
from labkit.alphazero.cuda.games import Fields
from labkit.alphazero.cuda.threads import Card
from labkit.alphazero.networks.encoding import Encoding
from labkit.core.errors import LabkitError, TooLargeError
from labkit.core.memory import Array
from labkit.core.processes.workers import Work
from labkit.games.builtin.compiled import Positions, is_compiled
from labkit.games.protocol import State
from labkit.search.mcts.driver import built_in_rule, write_settings
from labkit.search.mcts.fused import Quota
from labkit.search.mcts.gumbel import Gumbel
from labkit.search.mcts.roots import SUMMARY
from labkit.search.mcts.settings import SearchSettings
from labkit.search.mcts.tree import EDGE, NODE, SIMULATION, STATS, Trees, new_trees

_DEEPEST = 512  # moves below a root
_capturing = threading.Lock()  # torch captures one graph at a time


@cache
def _configured(kernel: Any, blocks: int, stream: torch.cuda.Stream) -> Any:
    """A kernel, ready to be launched on one of torch's streams."""
    with warnings.catch_warnings():
        # That so few blocks leave the card idle. With colorama, a colour code comes first.
        warnings.filterwarnings("ignore", ".*Grid size")
        return kernel[blocks, kernels.BLOCK, cuda.external_stream(stream.cuda_stream)]


@cache
def _side_stream(device: torch.device) -> torch.cuda.Stream:
    """To capture graphs on. torch has only one for all devices."""
    return torch.cuda.Stream(device)  # type: ignore[no-untyped-call]


def _captured(work: Callable[[], None], device: torch.device) -> torch.cuda.CUDAGraph:
    """A graph of the launches that `work` makes. Other threads may use the card meanwhile."""
    graph, stream = torch.cuda.CUDAGraph(), _side_stream(device)
    with (
        _capturing,
        torch.cuda.stream(stream),  # after a failure, `graph` alone would leave it the current one
        torch.cuda.graph(graph, stream=stream, capture_error_mode="relaxed"),
    ):
        work()
    return graph


class Net(NamedTuple):
    """A network on the GPU."""

    predict: Callable[[Tensor], tuple[Tensor, Tensor]]  # (batch, features) to policies and values
    device: torch.device
    salt: int | None = None  # for a net that sees each leaf under a symmetry
    is_static: bool = True  # whether a CUDA graph can replay it


class Memory:
    """Arrays on the device by name, as bytes that torch owns and as numba sees them."""

    def __init__(self, device: torch.device) -> None:
        self.device = torch.empty(0, device=device).device  # with its number, which "cuda" lacks
        self._dtypes: dict[str, np.dtype[Any]] = {}
        self.tensors: dict[str, Tensor] = {}
        self.arrays: dict[str, Any] = {}

    def zeros(self, name: str, shape: tuple[int, ...], dtype: Any) -> None:
        """Make an array, or a longer one that keeps what the last of that name held."""
        dtype, old = np.dtype(dtype), self.tensors.get(name)
        size = *shape[:-1], shape[-1] * dtype.itemsize
        try:
            tensor = torch.zeros(size, dtype=torch.uint8, device=self.device)
        except torch.cuda.OutOfMemoryError:
            raise TooLargeError(
                "The trees of self-play do not fit on the GPU. Lower parallel_games or simulations."
            ) from None
        if old is not None:
            tensor[..., : old.shape[-1]] = old
        # numba's simulator runs on the CPU, where a kernel takes NumPy's arrays.
        raw = cuda.as_cuda_array(tensor, sync=False) if tensor.is_cuda else tensor.numpy()
        self.tensors[name], self.arrays[name], self._dtypes[name] = tensor, raw.view(dtype), dtype

    def write(self, name: str, array: Array) -> None:
        """Copy an array to the device, into that of the same name if there is one."""
        if name not in self.tensors:
            self.zeros(name, array.shape, array.dtype)
        self.tensors[name].copy_(torch.tensor(np.ascontiguousarray(array).view(np.uint8)))

    def gather(self, kind: Any, **others: Any) -> Any:
        """A named tuple of the arrays that its fields name, and of the `others`."""
        return kind(*((self.arrays | others)[name] for name in kind._fields))

    def read(self, name: str) -> Array:
        """A copy on the host."""
        return self.tensors[name].cpu().numpy().copy().view(self._dtypes[name])


class Roots(NamedTuple):
    """What self-play asks of a walker that stands at the roots."""

    game: Any
    words: Array  # (trees, words)
    actions: Array  # (trees, num_actions)

    def states(self, which: Array) -> Positions:
        """Their states."""
        return Positions(self.game, self.words[which])

    def action_table(self, which: Array, limit: int) -> Array:
        """Their legal actions."""
        return self.actions


class CudaDriver:
    """`count` trees from the game's start, which are those that `Driver` would grow."""

    def __init__(
        self,
        encoding: Encoding,
        walker: type[Fields],
        net: Net,
        settings: SearchSettings,
        count: int,
    ) -> None:
        self.referee, self._net, self._count = encoding.referee, net, count
        self._rule, self._width, self._room = built_in_rule(settings), encoding.actions, 0
        self._memory = memory = Memory(net.device)
        self._allocate(encoding, settings)
        self._walker = memory.gather(walker, margin=settings.margin)
        self._inputs, self._policies, self._values = (
            memory.tensors[name].view(torch.float32) for name in ("inputs", "policies", "values")
        )
        self._make_room(4 * (settings.budget or 0) + 2)
        self.advance(np.zeros(count, np.int64), keep=False)

    def _allocate(self, encoding: Encoding, settings: SearchSettings) -> None:
        count, width, memory, game = self._count, self._width, self._memory, self.referee.game
        trees, start = new_trees(count, width), game.pack([encoding.start])  # type: ignore[attr-defined]
        write_settings(trees.heads, settings, self.referee)
        turns = self._net.salt is not None
        deepest = game.longest if is_compiled(game) else _DEEPEST
        given = {
            "heads": trees.heads,
            "leaves": trees.leaves,
            "root_moves": trees.root_moves,
            "roots": start.repeat(count, axis=0),
            "until": np.full(count, 2**62),
            "feature_turns": encoding.feature_turns if turns else np.arange(encoding.size)[None],
            "action_turns": encoding.action_turns if turns else np.arange(width)[None],
            "salt": np.array([self._net.salt or 0]),
            "is_finite": np.ones(count, bool),
        }
        for name, array in given.items():
            memory.write(name, array)
        for names, shape, dtype in (
            ("odds", (1,), np.float64),
            ("table", trees.table.shape, np.float64),
            ("stream", (1,), np.uint64),
            ("log", (1,), SIMULATION),
            ("inputs features", (encoding.size,), np.float32),
            ("policies priors", (width,), np.float32),
            ("values", (), np.float32),
            ("actions columns root_actions", (width,), np.int64),
            ("reached", start.shape[1:], np.int64),
            ("path", (deepest,), np.int64),
            ("slots failures", (), np.int64),
            ("root_nodes", (), NODE),
            ("summary", (width,), SUMMARY),
        ):
            for name in names.split():
                memory.zeros(name, (count, *shape), dtype)

    def _make_room(self, nodes: int) -> None:
        """For so many nodes in each tree, and all their edges."""
        memory, count, self._room = self._memory, self._count, nodes
        for name, dtype in ("nodes", NODE), ("stats", STATS), ("renamed", np.int32):
            memory.zeros(name, (count, nodes), dtype)
        memory.zeros("edges", (count, nodes * self._width), EDGE)
        self._card = memory.gather(Card, trees=memory.gather(Trees), quota=memory.gather(Quota))
        self._graph: torch.cuda.CUDAGraph | None = None  # it holds the old addresses

    def _launch(self, kernel: Any, *arguments: Any) -> None:
        blocks, device = -(-self._count // kernels.BLOCK), self._memory.device
        if device.type != "cuda":
            kernel[blocks, min(self._count, kernels.BLOCK)](self._card, *arguments)
            return
        with cuda.gpus[device.index]:
            _configured(kernel, blocks, torch.cuda.current_stream(device))(self._card, *arguments)

    def _answer(self) -> None:
        """The net's pass over all leaves. Those of finished trees ride along."""
        with torch.no_grad():
            policies, values = self._net.predict(self._inputs)
            self._policies.copy_(policies)
            self._values.copy_(values)

    def _round(self) -> None:
        self._launch(kernels.simulate, self._walker, self._rule)
        self._answer()

    def search(self, simulations: int) -> Work[None]:
        """Spend each root's budget, which is `simulations`. A round adds at least one to each."""
        needed = int(self._memory.read("heads")["nodes"].max()) + simulations + 2
        if needed > self._room:
            self._make_room(2 * needed)
        self._round()  # which also compiles, and warms the net up for the capture
        if self._graph is None and self._net.is_static and self._memory.device.type == "cuda":
            self._graph = _captured(self._round, self._memory.device)
        for _ in range(simulations):
            if self._graph is None:
                self._round()
            else:
                self._graph.replay()
        yield

    def _require_sound(self) -> None:
        """A thread cannot raise, so it leaves a mark."""
        if self._memory.read("failures").any():
            raise LabkitError(
                f"{self.referee.title} raised an error on the GPU, or a tree grew deeper than "
                f'{_DEEPEST} moves. Pass inference_device="cpu", which gives the error or goes on.'
            )
        if not self._memory.read("is_finite").all():
            raise LabkitError("The network gave NaN in self-play.")

    def summary(self) -> tuple[Array, Array]:
        """The roots' moves (trees, width) as SUMMARY records, and the slot to play in each."""
        self._require_sound()
        self._memory.tensors["summary"].zero_()
        if isinstance(self._rule, Gumbel):
            self._launch(kernels.summarise_gumbel, self._rule)
        else:
            self._launch(kernels.summarise)
        return self._memory.read("summary"), self._memory.read("slots")

    def advance(self, slots: Array, *, keep: bool) -> None:
        """Move each root along a slot, or not where that is -1. Nothing behind is ever kept."""
        memory = self._memory
        memory.write("slots", slots.astype(np.int64))
        self._launch(kernels.reach_root, self._walker)
        self._answer()
        self._launch(kernels.make_root, self._walker)
        self._require_sound()
        self.root_nodes = memory.read("root_nodes")
        self._roots = Roots(self.referee.game, memory.read("roots"), memory.read("root_actions"))

    def at_roots(self) -> Roots:
        """The roots' states and actions."""
        return self._roots

    def root_states(self) -> list[State]:
        """The state at each root."""
        return list(self._roots.states(np.arange(self._count)))
