"""How JAX is set up. The package imports this first."""

import os
from collections.abc import Callable
from functools import cache, wraps
from typing import Any, TypeVar, cast

from platformdirs import user_cache_path

# JAX would otherwise take most of a GPU that torch may need too.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")

FunctionT = TypeVar("FunctionT", bound=Callable[..., Any])

_CPU_OPTIONS: dict[str, Any] = {
    # A generation is hundreds of small kernels, which the older emitters compile in half the time.
    "xla_cpu_use_fusion_emitters": False,
    # The first pass would drop the barriers that `materialised` sets. The second makes one kernel
    # of a small loop, which cannot have a barrier in it.
    "xla_disable_hlo_passes": "cse_barrier_expander,small-while-loop-hoisting",
}


def _cache_on_disk() -> None:
    """Keep compiled generations in the user's cache, unless they have named a place for JAX."""
    import jax

    config: Any = jax.config
    if not config.jax_compilation_cache_dir:
        config.update("jax_compilation_cache_dir", str(user_cache_path("labkit") / "jax"))
        config.update("jax_persistent_cache_min_compile_time_secs", 0.3)


@cache
def _options() -> dict[str, Any]:
    """None, unless this release of JAX knows them all and compiles a barrier under them."""
    import jax

    def small_loop(turns: Any) -> Any:
        return jax.lax.fori_loop(0, turns, lambda _, x: jax.lax.optimization_barrier(x + 1), 0.0)

    _cache_on_disk()
    try:
        jax.jit(small_loop, compiler_options=_CPU_OPTIONS)(2)
    except Exception:
        return {}
    return _CPU_OPTIONS if jax.default_backend() == "cpu" else {}


def compiled(function: FunctionT) -> FunctionT:
    """`jax.jit`, with the first argument static. JAX is started by the first call, not before."""
    import jax

    @cache
    def jitted() -> Any:
        return jax.jit(function, static_argnums=0, compiler_options=_options())

    return cast(FunctionT, wraps(function)(lambda *arguments: jitted()(*arguments)))
