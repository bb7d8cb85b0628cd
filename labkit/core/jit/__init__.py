"""How kernels are compiled and cached."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from llvmlite import ir
from numba.core import cgutils, event
from numba.extending import intrinsic
from platformdirs import user_cache_path

from labkit.core.jit.disk_cache import DiskCache
from labkit.core.progress import notify

FunctionT = TypeVar("FunctionT", bound=Callable[..., Any])

# Kernels allocate nothing, so they do without reference counts (`_nrt`), which are atomic
# and would cost more than a search's own work.
OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False}
_COMPILED = "core", "games", "search", "alphazero", "modelcheck"  # the packages with kernels


@cache
def cache_folder() -> Path:
    """A folder named after the sources of all kernels.

    numba checks only a function's own file, so an edited callee or constant would leave cached
    kernels stale. The folder is the user's, so a read-only install caches too.
    """
    digest = hashlib.sha256()
    for package in _COMPILED:
        for path in sorted((Path(__file__).parents[2] / package).rglob("*.py")):
            digest.update(path.read_bytes())
    base = Path(numba.config.CACHE_DIR or user_cache_path("labkit"))
    return base / "kernels" / digest.hexdigest()[:16]


def kernel(function: FunctionT) -> FunctionT:
    """Compile `function` on its first call, and keep the result on disk."""
    dispatcher = numba.njit(**OPTIONS)(function)
    with suppress(RuntimeError):  # nowhere to write
        dispatcher._cache = DiskCache(function, cache_folder())
    return cast(FunctionT, dispatcher)


def inlined(function: FunctionT) -> FunctionT:
    """A piece of other kernels, compiled into each of them. Python does not call it."""
    options = {"forceinline": True, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return cast(FunctionT, numba.njit(**options, **OPTIONS)(function))


def spliced(function: FunctionT) -> FunctionT:
    """Like `inlined`, but before types are settled, so it can return records. Slow to compile."""
    return cast(FunctionT, numba.njit(inline="always", **OPTIONS)(function))


class Callback(numba.types.WrapperAddressProtocol):  # type: ignore[misc]
    """A kernel as an argument to another, which is then compiled once for all of one signature.

    A plain jitted argument has a type of its own, which misses the disk cache.
    """

    def __init__(self, function: Any, signature: Any) -> None:
        function.compile(signature)
        compiled = function.overloads[signature.args]
        name = compiled.fndesc.llvm_cfunc_wrapper_name
        self._address = int(compiled.library.get_pointer_to_function(name))
        self._signature = signature
        self._numba_type_ = numba.types.FunctionType(signature)

    def __wrapper_address__(self) -> int:
        return self._address

    def signature(self) -> Any:
        """The numba signature of the function."""
        return self._signature


def _trailing_zeros(context: Any, word: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], cgutils.false_bit)

    return numba.int64(numba.int64), emit


lowest_bit: Callable[[int], int] = intrinsic(_trailing_zeros)  # its index; kernels only


def _ones(context: Any, word: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return numba.int64(numba.int64), emit


count_bits: Callable[[int], int] = intrinsic(_ones)  # kernels only


def _prefetch(context: Any, array: Any, index: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        if builder.module.triple.startswith("nvptx"):  # a GPU hides the wait behind other threads
            return
        data = context.make_array(array)(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), cgutils.voidptr_t)
        operands = [address, *map(cgutils.int32_t, (0, 3, 1))]  # to read, to keep, as data
        shape = ir.FunctionType(ir.VoidType(), [operand.type for operand in operands])
        builder.call(builder.module.declare_intrinsic("llvm.prefetch.p0", fnty=shape), operands)

    return numba.void(array, index), emit


prefetch: Callable[[Any, Any], None] = intrinsic(_prefetch)  # start to load array[index]


class _Notice(event.Listener):  # type: ignore[misc]
    """Says once why the first call is slow. numba reports only what the cache lacks."""

    said = False

    def on_start(self, compilation: Any) -> None:
        module = compilation.data["dispatcher"].py_func.__module__ or ""
        if not self.said and module.startswith("labkit."):
            self.said = True
            notify("labkit: compiling kernels. This takes some seconds, once.")

    def on_end(self, compilation: Any) -> None:
        pass


event.register("numba:compile", _Notice())
