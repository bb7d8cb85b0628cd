"""OpenSpiel's games of perfect information, as labkit games."""

import math
from functools import cached_property
from typing import Any

import numpy as np

from labkit.core.errors import InputError, brief, optional_import, suggest
from labkit.core.memory import Array
from labkit.games.protocol import Scale, index_of


def _pyspiel() -> Any:
    return optional_import("pyspiel", purpose="An OpenSpiel game", packages="open-spiel")


class OpenSpielState:
    """A state of an `OpenSpielGame`. `raw` is OpenSpiel's own: read it, but don't change it.

    Two states are equal if they print alike, and have the same mover, move number, returns and
    legal moves. Where chance is to move, the last move must be the same too: it may be unprinted.
    """

    def __init__(self, raw: Any) -> None:
        self.raw = raw

    @cached_property
    def _key(self) -> tuple[Any, ...]:
        raw = self.raw
        position = str(raw), raw.current_player(), raw.move_number()
        pending = raw.history()[-1:] if raw.is_chance_node() else []
        return *position, *map(tuple, (raw.returns(), raw.legal_actions(), pending))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, OpenSpielState) and self._key == other._key

    def __hash__(self) -> int:
        return hash(self._key)

    def __repr__(self) -> str:
        return str(self.raw)


def _objections(game: Any) -> list[str]:
    kind, players = game.get_type(), game.num_players()
    checks = {
        "does not list its chance events": kind.chance_mode.name == "SAMPLED_STOCHASTIC",
        "has hidden information": kind.information.name == "IMPERFECT_INFORMATION",
        "is not played in turns": kind.dynamics.name != "SEQUENTIAL",
        f"has {players} players": players > 2,
        "is not zero-sum": players == 2 and kind.utility.name not in ("ZERO_SUM", "CONSTANT_SUM"),
        "has no bounds on its returns": not 0 < game.max_utility() - game.min_utility() < math.inf,
    }
    return [objection for objection, holds in checks.items() if holds]


class OpenSpielGame:
    """A game by its OpenSpiel name, such as "hex(board_size=5)", or a loaded `pyspiel.Game`.

    Player 0's return is rescaled from the game's own range to [-1, 1]. A game with chance that
    pays as it goes, such as 2048, keeps its own units instead, and has a `reward`.
    """

    def __init__(self, game: Any) -> None:
        self.raw = self._load(game) if isinstance(game, str) else game
        if not isinstance(self.raw, _pyspiel().Game):
            raise InputError(f"Expected an OpenSpiel game or its name, not {brief(game)}.")
        if objections := _objections(self.raw):
            raise InputError(
                f"OpenSpiel's {self.raw.get_type().short_name} {' and '.join(objections)}. labkit "
                "takes games of perfect information, with or without explicit chance, played in "
                "turns by one player or by two opponents."
            )
        self.num_actions: int = self.raw.num_distinct_actions()
        self.num_players: int = self.raw.num_players()
        self._start = self.raw.new_initial_state()
        self._scale = Scale(self.raw.min_utility(), self.raw.max_utility())
        self._pyspiel = _pyspiel()
        kind = self.raw.get_type()
        has_chance = kind.chance_mode.name != "DETERMINISTIC"
        self._pays_at_the_end = kind.reward_model.name == "TERMINAL"
        self._pays_as_it_goes = has_chance and not self._pays_at_the_end
        self.chances = self._chances if has_chance else None
        self.reward = self._reward if self._pays_as_it_goes else None

    @staticmethod
    def _load(name: str) -> Any:
        pyspiel, short = _pyspiel(), name.partition("(")[0]
        if short not in pyspiel.registered_names():
            hint = suggest(short, pyspiel.registered_names()).partition("Accepted")[0]
            raise InputError(
                f"OpenSpiel has no game {short!r}. {hint}pyspiel.registered_names() lists them."
            )
        try:
            return pyspiel.load_game(name)
        except (pyspiel.SpielError, ValueError, IndexError) as error:
            raise InputError(f"OpenSpiel could not load {name!r}: {error}") from error

    def __repr__(self) -> str:
        return f"OpenSpielGame({str(self.raw)!r})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, OpenSpielGame) and str(self.raw) == str(other.raw)

    def __hash__(self) -> int:
        return hash(str(self.raw))

    def __reduce__(self) -> tuple[Any, ...]:
        return OpenSpielGame, (self.raw,)

    def initial(self) -> OpenSpielState:
        """The state before the first move."""
        return OpenSpielState(self._start.clone())

    def legal(self, state: OpenSpielState) -> list[int]:
        """The legal actions, in rising order."""
        actions: list[int] = state.raw.legal_actions()
        return actions

    def play(self, state: OpenSpielState, action: int) -> OpenSpielState:
        """The state after `action`, which must be legal."""
        legal = state.raw.legal_actions()
        return self.play_legal(state, legal[index_of(action, legal)])

    def play_legal(self, state: OpenSpielState, action: int) -> OpenSpielState:
        """The same with no check. OpenSpiel may crash on an illegal action."""
        return OpenSpielState(state.raw.child(action))

    def player(self, state: OpenSpielState) -> int:
        """Who is to move; 0 once the game is over."""
        return max(int(state.raw.current_player()), 0)

    def outcome(self, state: OpenSpielState) -> float | None:
        """None while the game runs, then player 0's rescaled return."""
        if not state.raw.is_terminal():
            return None
        return 0.0 if self._pays_as_it_goes else self._rescaled(state.raw.returns()[0])

    def _rescaled(self, result: float) -> float:
        low, high = self._scale
        return min(1.0, max(-1.0, float(2 * (result - low) / (high - low) - 1)))

    def _chances(self, state: OpenSpielState) -> dict[int, float] | None:
        if not state.raw.is_chance_node():
            return None
        return {outcome: p for outcome, p in state.raw.chance_outcomes() if p > 0}

    def _reward(self, state: OpenSpielState, action: int) -> float:
        return float(state.raw.child(action).returns()[0] - state.raw.returns()[0])

    def quick_rollout(
        self, state: OpenSpielState, seed: int, discount: float, horizon: int | None
    ) -> float | None:
        """A random game in OpenSpiel's own C++, which can count no moves."""
        if discount < 1 or horizon is not None or type(self) is not OpenSpielGame:
            return None
        result = self._random_game(state.raw, seed >> 34)
        if self._pays_as_it_goes:
            return float(result - state.raw.returns()[0])
        return self._rescaled(result)

    def _random_game(self, raw: Any, seed: int) -> float:
        """Player 0's return. A search of one simulation is the quickest way, where it works."""
        pyspiel, mover = self._pyspiel, raw.current_player()
        if mover < 0 or not self._pays_at_the_end:
            players = range(self.num_players)
            bots = [pyspiel.make_uniform_random_bot(each, seed + each + 1) for each in players]
            return float(pyspiel.evaluate_bots(raw.clone(), bots, seed)[0])
        evaluator = pyspiel.RandomRolloutEvaluator(1, seed)
        bot = pyspiel.MCTSBot(self.raw, evaluator, 1.0, 1, 1000, False, 0, False)
        result: float = bot.mcts_search(raw).total_reward
        return float(self.raw.utility_sum() - result) if mover else result

    def encode(self, state: OpenSpielState) -> Array:
        """OpenSpiel's observation, and one more plane or number that holds the player to move."""
        if not self.raw.get_type().provides_observation_tensor:
            raise InputError(f"{self!r} has no observation tensor, which a network needs.")
        player, shape = self.player(state), self.raw.observation_tensor_shape()
        seen = state.raw.observation_tensor(player)
        shape = (-1, *shape[1:]) if len(shape) == 3 else (-1,)
        return np.array(seen + [player] * math.prod(shape[1:]), np.float32).reshape(shape)

    def move_name(self, state: OpenSpielState, action: int) -> str:
        """OpenSpiel's name for a move, which depends on the state."""
        return str(state.raw.action_to_string(action))
