"""The benchmark's peer must play the same game with the same network."""

import numpy as np
import pytest
import torch

from labkit.alphazero import AlphaZero
from tests.toys import TINY

pytest.importorskip("mctx", reason="mctx is not installed")


@pytest.mark.slow
def test_mctx_plays_legal_games_and_sees_what_labkit_sees():
    from benchmarks.mctx_selfplay import GAME, Boards, network, play, self_play
    from benchmarks.selfplay_speed import jax_layers

    zero = AlphaZero(GAME, network="feed_forward", opponents=(), **TINY)
    layers, state, boards = (
        jax_layers(zero),
        GAME.initial(),
        Boards(np.zeros((1, 24)), np.zeros((1, 9))),
    )
    for actions in self_play(layers, "gumbel", 4, 1)(0)[0]:
        logits, value = zero.network()(torch.tensor(GAME.encode(state))[None])
        theirs, legal, mover = network(layers, boards), GAME.legal(state), GAME.player(state)
        assert np.allclose(theirs[0][0, legal], logits[0, legal].tolist(), atol=1e-5)
        assert float(theirs[1][0]) == pytest.approx(value.item(), abs=1e-5)
        state, (boards, reward, turn) = GAME.play(state, int(actions[0])), play(boards, actions)
        if (outcome := GAME.outcome(state)) is None:
            assert (reward[0], turn[0]) == (0, 1 if GAME.player(state) == mover else -1)
    assert (reward[0], turn[0]) == (outcome * (1 - 2 * mover), 0)
