import pytest

from labkit.alphazero import AlphaZero
from labkit.core.errors import TooLargeError
from labkit.games import TicTacToe
from tests.toys import TINY


@pytest.mark.parametrize(
    ("network", "setting", "value"),
    [
        ("symmetric", "hidden_layers", [10**6, 10**6]),
        ("feed_forward", "hidden_layers", [10**6, 10**6]),
        ("dual_res", "channels", 10**6),
        ("dual_res", "residual_blocks", 10**8),
        ("dual_res", "value_head_channels", 10**6),
    ],
)
def test_a_network_that_cannot_fit_is_refused(network, setting, value):
    with pytest.raises(TooLargeError, match="This network would need"):
        AlphaZero(TicTacToe(), network=network, **{setting: value})


@pytest.mark.parametrize("setting", ["games", "batch_size"])
def test_an_iteration_that_cannot_fit_is_refused_and_the_run_goes_on(setting, monkeypatch):
    monkeypatch.setattr("labkit.core.memory.available", lambda: 2**30)
    zero = AlphaZero(TicTacToe(), **TINY | {setting: 10**8})
    with pytest.raises(TooLargeError, match=f"Lower {setting}"):
        zero.run(1)
    assert zero.fork(**{setting: 8}).run(1).steps == 1
