"""Self-play on 3x3 Dots-and-Boxes with mctx, all in one compiled JAX function."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import mctx
import numpy as np

from labkit.games import DotsAndBoxes

GAME = DotsAndBoxes(3, 3)
LINES = GAME.num_actions
SIDES = np.array([[box >> line & 1 for box in GAME.box_lines] for line in range(LINES)], np.float32)
Layers = list[tuple[Any, Any]]


class Boards(NamedTuple):
    lines: Any  # (batch, lines): 1 where drawn
    boxes: Any  # (batch, boxes): 1 for the mover's, -1 for the rival's


def encode(boards: Boards) -> Any:
    """What `DotsAndBoxes.encode` gives."""
    sides = boards.lines @ SIDES
    odd = (boards.lines.sum(1, keepdims=True) + (sides == 4).sum(1, keepdims=True)) % 2
    parts = [boards.lines, boards.boxes > 0, boards.boxes < 0, sides == 2, sides == 3, 1 - odd, odd]
    return jnp.concatenate(parts, axis=1, dtype=jnp.float32)


def network(layers: Layers, boards: Boards) -> tuple[Any, Any]:
    hidden = encode(boards)
    for weight, bias in layers[:-1]:
        hidden = jax.nn.relu(hidden @ weight + bias)
    heads = hidden @ layers[-1][0] + layers[-1][1]
    return jnp.where(boards.lines > 0, -1e9, heads[:, :-1]), jnp.tanh(heads[:, -1])


def play(boards: Boards, actions: Any) -> tuple[Boards, Any, Any]:
    """The next boards, the mover's reward, and 1 if the mover stays, -1 if not, 0 at the end."""
    lines = jnp.maximum(boards.lines, jax.nn.one_hot(actions, LINES))
    closed = (lines @ SIDES == 4) & (boards.boxes == 0)
    boxes, over, again = boards.boxes + closed, lines.all(1), closed.any(1)
    turn = jnp.where(again, 1.0, -1.0)
    reward = jnp.sign(boxes.sum(1)) * (over & again)
    return Boards(lines, boxes * turn[:, None]), reward, turn * ~over


def _expand(layers: Layers, key: Any, actions: Any, boards: Boards) -> tuple[Any, Boards]:
    boards, reward, discount = play(boards, actions)
    logits, value = network(layers, boards)
    output = mctx.RecurrentFnOutput(
        reward=reward, discount=discount, prior_logits=logits, value=value * jnp.abs(discount)
    )
    return output, boards


def self_play(layers: Layers, rule: str, simulations: int, batch: int) -> Callable[[int], Any]:
    """A compiled function from a seed to the moves and policies of `batch` whole games."""
    policy = mctx.muzero_policy if rule == "puct" else mctx.gumbel_muzero_policy
    search = partial(policy, num_simulations=simulations, recurrent_fn=_expand)

    def move(boards: Boards, key: Any) -> tuple[Boards, Any]:
        logits, value = network(layers, boards)
        root = mctx.RootFnOutput(prior_logits=logits, value=value, embedding=boards)
        found = search(layers, key, root, invalid_actions=boards.lines)
        return play(boards, found.action)[0], (found.action, found.action_weights)

    def games(seed: Any) -> Any:
        empty = Boards(jnp.zeros((batch, LINES)), jnp.zeros((batch, SIDES.shape[1])))
        return jax.lax.scan(move, empty, jax.random.split(jax.random.key(seed), LINES))[1]

    compiled = jax.jit(games).lower(0).compile()
    return lambda seed: jax.block_until_ready(compiled(seed))
