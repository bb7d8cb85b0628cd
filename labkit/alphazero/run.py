"""AlphaZero as a run: one step is one iteration of self-play, training and matches."""

import time
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from torch import nn

from labkit.alphazero import saving
from labkit.alphazero.algorithm import iterate
from labkit.alphazero.archive import Archive
from labkit.alphazero.config import read_config
from labkit.alphazero.cuda.choice import grows_on_gpu
from labkit.alphazero.learner import Learning
from labkit.alphazero.networks.encoding import Encoding
from labkit.alphazero.networks.evaluator import NetEvaluator
from labkit.alphazero.networks.model import Model
from labkit.alphazero.phases import Machine, Phases, Status
from labkit.alphazero.player import NetPlayer, make_opponents
from labkit.alphazero.records import Iteration, Stage, Timing, as_columns, ratings
from labkit.alphazero.replay import Replay, SelfPlayGame
from labkit.alphazero.selfplay import searches
from labkit.alphazero.settings import (
    GPU_DEFAULTS,
    OPPONENTS,
    AlphaZeroSettings,
    defaults_for,
    unused,
)
from labkit.core import files
from labkit.core.devices import choose_device
from labkit.core.errors import InputError, brief, checks_keywords, whole_number
from labkit.core.files import PathLike, Saved
from labkit.core.memory import Array
from labkit.core.processes import interrupts
from labkit.core.processes.workers import Work, Workers, check_workers
from labkit.core.registry import register
from labkit.core.run import Run
from labkit.games import storage
from labkit.games.playing.matches import MatchResult
from labkit.games.playing.tournaments import Tournament, tournament
from labkit.games.protocol import MAX_MOVES, Game
from labkit.games.referee import Referee
from labkit.games.solving.solver import solve_if_small
from labkit.search import MCTS
from labkit.search.mcts.settings import SearchSettings

_SLICE = 0.02  # seconds
_RATED = 8  # networks in a tournament
_PLACES = ("device", "inference_device", "training_device", "workers")
_PRETRAINED = Path(__file__).with_name("dots_and_boxes_3x3.labkit")


@register
class AlphaZero(Run[AlphaZeroSettings, Iteration]):
    """Learns `game` from its rules alone, by playing itself.

    `device` is for both inference and training, unless they are given their own. `workers` is a
    number of processes, "auto" or an Executor; results don't depend on it.
    """

    kind = "alphazero"
    unit = "iteration"
    Settings = AlphaZeroSettings
    checkpoint_seconds = 0.0

    def __init__(
        self,
        game: Game,
        *,
        network: str | nn.Module = "symmetric",
        device: Any = "auto",
        inference_device: Any = None,
        training_device: Any = None,
        workers: Workers = "auto",
        **settings: Any,
    ) -> None:
        encoding = Encoding(Referee(game))
        game, own = encoding.referee.game, None if isinstance(network, str) else network
        if network == "custom" or network is None:
            raise InputError("For a network of your own, pass the module itself: network=MyNet().")
        name = network if own is None else "custom"
        movers = encoding.probe(whole_number("max_moves", settings.get("max_moves", MAX_MOVES), 1))
        given = AlphaZeroSettings.renamed(settings)
        defaults = {"network": name, **defaults_for(game, movers, name)}
        super().__init__(defaults | given)
        foreign = unused(name, self.settings.rule)
        if idle := sorted(each for each in settings if self.Settings.current_name(each) in foreign):
            chosen = f'network="{name}" and rule="{self.settings.rule}"'
            warnings.warn(f"{', '.join(idle)}: no effect with {chosen}.", stacklevel=2)
        self._place(device, inference_device, training_device, workers)
        self._set_up(encoding, own)
        search = SearchSettings(**self.settings.for_self_play())
        if grows_on_gpu(encoding, search, self._machine.inference):
            self._settings = self.Settings.check("AlphaZero", defaults | GPU_DEFAULTS | given)
        # Only the `given` count as named, so that an experiment can go on with other devices.
        self._settings = self.Settings.model_construct({*given}, **dict(self.settings))
        if "perfect" in self.settings.opponents and solve_if_small(game) is None:
            if "opponents" in settings:
                raise InputError(f'{brief(game)} is too large to solve, so leave out "perfect".')
            self._settings = self.settings.model_copy(update={"opponents": OPPONENTS[:-1]})
        weights = self._model.first_weights
        replay = Replay.empty(encoding.size, encoding.dtype, encoding.actions)
        self._stage = Stage(Learning(weights, {}, {}, 0), {0: weights}, replay, (), Archive())

    @classmethod
    def from_config(cls, path: PathLike, **arguments: Any) -> Self:
        """A run on Dots-and-Boxes from a YAML file. `arguments` go before the file's."""
        read = read_config(path)
        idle = unused(*(arguments.get(name, read[name]) for name in ("network", "rule")))
        overridden = set(AlphaZeroSettings.renamed(arguments))
        return cls(**{name: read[name] for name in read.keys() - idle - overridden}, **arguments)

    @classmethod
    def pretrained(cls, **places: Any) -> "AlphaZero":
        """The run on 3x3 Dots-and-Boxes that ships with labkit. It takes devices and `workers`."""
        return cls.revive(files.read(_PRETRAINED), places)

    def _place(self, device: Any, inference: Any, training: Any, workers: Any) -> None:
        both = choose_device("device", "auto" if device is None else device)
        self._machine = Machine(
            both if inference is None else choose_device("inference_device", inference),
            both if training is None else choose_device("training_device", training),
            check_workers(workers),
        )
        self._places = dict(zip(_PLACES, (device, inference, training, workers), strict=True))

    def _set_up(self, encoding: Encoding, own: Any) -> None:
        if self.settings.margin and not hasattr(encoding.referee.game, "lead"):
            raise InputError("margin= needs a game with a lead(state) method.")
        self._own_network, self._model = own, Model(encoding, self.settings, own)
        self._opponents: dict[str, Any] | None = None
        self._phases: Phases | None = None
        self._work: Work[Stage] | None = None
        self._checkpoint: Path | None = None

    @property
    def steps(self) -> int:
        """The number of finished iterations."""
        return len(self._stage.reports)

    @property
    def done(self) -> bool:
        """Whether the setting `iterations` has been reached."""
        return self.settings.iterations is not None and self.steps >= self.settings.iterations

    @property
    def game(self) -> Game:
        """The game."""
        return self._model.encoding.referee.game

    @property
    def devices(self) -> dict[str, torch.device]:
        """Where inference and training are done."""
        return {"inference": self._machine.inference, "training": self._machine.training}

    @property
    def checkpoint(self) -> Path | None:
        """The latest `checkpoint=` that `run` was given. A view's Play saves there too."""
        return self._checkpoint

    @property
    def status(self) -> Status | None:
        """How far the next iteration has got, if it has begun."""
        phases = self._phases
        return phases.status if phases else None

    @property
    def timings(self) -> list[Timing]:
        """The seconds that each iteration took."""
        return [report.timing for report in self._stage.reports]

    @property
    def kept(self) -> list[int]:
        """The iterations whose networks are kept: 0 to 8, the recent ones, and some between."""
        return sorted(self._stage.nets)

    @property
    def ratings(self) -> dict[int, float]:
        """By iteration, the Elo of some of its nets. The earliest has 0.

        They come from short duels during training. `tournament` measures more exactly.
        """
        return ratings(self._stage.reports)

    @property
    def games(self) -> Replay:
        """The games of the replay window, oldest first."""
        return self._stage.replay

    @property
    def opponents(self) -> dict[str, Any]:
        """The players that it meets after each iteration, by name."""
        if self._opponents is None:
            self._opponents = make_opponents(self.game, self.settings.opponents)
        return dict(self._opponents)

    @checks_keywords
    def matches(self, iteration: int | None = None) -> dict[str, MatchResult]:
        """The results against each opponent after an iteration, by default the latest."""
        step = self._iteration(iteration)
        return dict(self._stage.reports[step - 1].matches) if step else {}

    def _iteration(self, given: int | None) -> int:
        return self.steps if given is None else whole_number("iteration", given, 0, self.steps)

    @checks_keywords
    def network(self, iteration: int | None = None) -> nn.Module:
        """A copy, on the CPU, of the network after an iteration, by default the latest."""
        return self._model.network(self.evaluator(iteration).weights)

    @checks_keywords
    def evaluator(self, iteration: int | None = None) -> NetEvaluator:
        """That network as an `evaluator=` for `MCTS`. `player().search(state)` sets one up."""
        step, nets = self._iteration(iteration), self._stage.nets
        if step not in nets:
            nearest = min(nets, key=lambda kept: abs(kept - step))
            raise InputError(
                f"The network of iteration {step} is not kept. The nearest is {nearest}."
            )
        return NetEvaluator(self._model, nets[step], self._machine.inference, step)

    def player(
        self, simulations: int = 150, *, iteration: int | None = None, **settings: Any
    ) -> NetPlayer:
        """A player that searches with that network. `settings` are those of `MCTSPlayer`."""
        settings = self.settings.for_play() | SearchSettings.renamed(settings)
        return NetPlayer(self.game, self.evaluator(iteration), simulations, **settings)

    def tournament(
        self,
        iterations: Iterable[int] | None = None,
        *,
        games: int = 40,
        simulations: int = 50,
        **options: Any,
    ) -> Tournament:
        """Elo ratings of the networks of `iterations`: by default eight, spread over the kept ones.

        They go by their iterations. `options` are those of `labkit.games.tournament`.
        """
        if iterations is None:
            places = np.linspace(0, len(self.kept) - 1, _RATED).round().astype(int)
            iterations = [self.kept[place] for place in places]
        players = {step: self.player(simulations, iteration=step) for step in iterations}
        if len(players) < 2:
            raise InputError("A tournament needs the networks of two iterations or more.")
        options.setdefault("workers", self._machine.searchers)
        return tournament(self.game, players, games, **options)

    def searches(self, game: SelfPlayGame) -> Iterator[MCTS]:
        """The search behind each move of one of `games`, after its opening, with a trace."""
        if not isinstance(game, SelfPlayGame):
            raise InputError(
                f"Expected one of the run's games, such as games[-1], not {brief(game)}."
            )
        before = game.iteration - 1
        return searches(
            self._model.encoding, self.evaluator(before), self.settings_after(before), game
        )

    def save(self, path: PathLike) -> None:
        """Write the whole run, but never over a run of another game."""
        saving.check_same_game(files.writable(path), self._model.encoding)
        super().save(path)

    @checks_keywords
    def export(self, path: PathLike, iterations: Iterable[int] = ()) -> None:
        """Save a small file, with the history but no games or optimiser.

        It holds the latest network, and those of `iterations`.
        """
        saving.check_holds_no_games(files.writable(path))
        twin = self.fork()
        stage, nets = twin._stage, map(twin.evaluator, [*iterations, twin.steps])
        kept = {net.iteration: net.weights for net in nets}
        learning = Learning(kept[twin.steps], {}, {}, stage.learning.batches)
        twin._stage = replace(
            stage, learning=learning, nets=kept, replay=stage.replay.cut(0, 0), archive=Archive()
        )
        twin.save(path)

    def fork(self, *, at: int | None = None, **settings: Any) -> Self:
        """An independent copy with some settings changed, or its devices or `workers`."""
        places = self._places | {name: settings.pop(name) for name in _PLACES if name in settings}
        twin = super().fork(at=at, **settings)
        twin._place(*places.values())
        return twin

    @property
    def ends(self) -> bool:
        return self.settings.iterations is not None

    def work(self, limit: int) -> None:
        if self._work is None:
            self._phases = Phases(
                self._stage, self._model, self.settings, self._machine, self.opponents
            )
            self._work = iterate(self._stage, self.settings, self._phases)
        deadline, shards = time.monotonic() + _SLICE, self._finished_shards()
        try:
            with interrupts.patient():
                next(self._work)
                # A slice ends with a shard, so that a view can get its games and go no further.
                while time.monotonic() < deadline and self._finished_shards() == shards:
                    next(self._work)
        except StopIteration as end:
            self._stage, self._phases, self._work = end.value, None, None
        except BaseException:
            self._phases = self._work = None
            raise

    def _finished_shards(self) -> int:
        status = self.status
        return len(status.shards) if status else 0

    def activity(self) -> str:
        status = self.status
        return f"{status.phase} {status.finished:,}/{status.total:,}" if status else ""

    def record_of(self, step: int) -> Iteration:
        return self._stage.reports[step - 1].record(step)

    def columns(self) -> dict[str, Array]:
        return as_columns(self._stage.reports)

    def code(self) -> dict[str, Any]:
        portable = {n: v if isinstance(v, str | int) else None for n, v in self._places.items()}
        own = {} if self._own_network is None else {"network": self._own_network}
        return {"game": self.game, **own, **portable}

    def dump(self) -> Saved:
        saved = saving.dump(self._stage, self._model.encoding)
        saved.data["needs"] = ["game"] if saved.data["game"] is None else []
        if self._own_network is not None:
            saved.data["needs"].append("network")
        return saved

    def restore(self, saved: Saved, code: dict[str, Any]) -> None:
        encoding = Encoding(Referee(storage.restore_game(saved.data["game"], code.get("game"))))
        self._place(*(code.get(name) for name in _PLACES))
        self._set_up(encoding, code.get("network"))
        self._stage = saving.restore(saved, self._model)

    def claim(self, path: Path) -> None:
        saving.check_same_game(path, self._model.encoding)
        self._checkpoint = path.absolute()
