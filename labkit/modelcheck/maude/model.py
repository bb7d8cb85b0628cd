"""A Maude module as a transition system."""

import copy
import hashlib
import json
import re
import threading
import time
import warnings
from collections.abc import Mapping, Sequence
from importlib.util import find_spec
from types import MappingProxyType
from typing import Any, Literal, NamedTuple, Self

from labkit.core.errors import InputError, LabkitError, MissingPackageError, brief, checks_keywords
from labkit.core.files import PathLike
from labkit.core.processes.child import StoppedError
from labkit.core.settings import Checked, setting, takes_settings
from labkit.modelcheck.maude import HOW_TO_GET_MAUDE
from labkit.modelcheck.maude.ltl import LTLCheck, lasso
from labkit.modelcheck.maude.observations import parse_observation, tidy
from labkit.modelcheck.maude.paths import parse_path
from labkit.modelcheck.maude.process import Process
from labkit.modelcheck.maude.sources import Sources
from labkit.modelcheck.terms import Term
from labkit.search.best_first.systems import Move

# After these warnings Maude still has all of the model.
_HARMLESS = re.compile(r"preregularity|constructor declarations|ambiguous|multiple distinct parses")


class MaudeSettings(Checked):
    """What is asked of a Maude file."""

    init: str = setting("init", "The term that reduces to the initial state.", pattern=r"\S")
    goal: str = setting(
        "goal",
        "What to look for: a proposition, a Boolean formula of them, or a `search` command's "
        "pattern with its `such that`.",
        pattern=r"\S",
    )
    features: list[str] | None = setting(
        None,
        "The propositions that a learner sees of a state. By default it sees the model's own "
        "`obs`, or else which rules are enabled.",
        min_length=1,
    )
    module: str | None = setting(
        None, "The module's name. By default it is the last in the file.", pattern=r"^\S+$"
    )
    syntax: Literal["mixfix", "prefix"] = setting(
        "mixfix", 'How states are printed. Use "prefix" if two different states print alike.'
    )
    timeout: float = setting(
        10.0, "Maude is stopped if it takes more seconds than this for one answer.", gt=0, le=1e6
    )


class MaudeSearch(NamedTuple):
    """The outcome of Maude's own breadth-first `search`."""

    status: str  # "found", "exhausted" or "out of budget"
    states: int | None  # generated; not known if it ran out of time
    seconds: float
    path: list[Move] | None
    printed: str  # by `search` and `show path`


class _State:
    """All that Maude has said of one state."""

    __slots__ = (
        "actions", "enabled", "is_goal", "labels", "number", "observe", "reached", "term", "text"
    )  # fmt: skip

    def __init__(self, text: str, is_goal: bool) -> None:
        self.text, self.is_goal = text, is_goal
        self.number: int | None = None  # in the worker that is running
        self.reached: tuple[str, ...] | None = None
        self.labels: tuple[str, ...] = ()
        self.actions: tuple[str, ...] = ()
        self.enabled: Any = None
        self.observe: Any = None
        self.term: Any = None


@takes_settings(MaudeSettings)
class MaudeModel:
    """A module in the Maude file at `path`, as a transition system. States are terms, as text.

    Maude runs in a process of its own, and is asked once about each state.
    """

    Settings = MaudeSettings

    def __init__(self, path: PathLike, **settings: Any) -> None:
        self._settings = MaudeSettings.check("MaudeModel", settings, ["path"])
        if find_spec("maude") is None:  # it is not imported here, where it could crash the kernel
            raise MissingPackageError(f"MaudeModel needs maude. {HOW_TO_GET_MAUDE}")
        self._sources = Sources(path)
        self._forget()
        for warning in self._start():
            warnings.warn(f"{self._sources.path.name}: {warning}", stacklevel=2)
        self._detail("observe", self._initial)
        self._details.clear()

    def _forget(self) -> None:
        self._lock = threading.RLock()
        self._process: Process | None = None
        self._states: dict[str, _State] = {}
        self._numbered: dict[int, _State] = {}
        self._details: list[str] = []  # what has been wanted of states, and now comes with each
        self._shared: dict[Any, Any] = {}  # one copy of each repeated answer
        self._features: dict[Any, Mapping[str, Any]] = {}

    def _start(self) -> list[str]:
        """Start a worker, and return what is worth a warning."""
        for state in self._numbered.values():
            state.number = None
        settings, self._numbered = self._settings, {}
        process = Process(self._sources, settings.syntax)
        file, timeout = str(process.folder / next(iter(self._sources.copies))), settings.timeout
        said = process.ask("load", file, settings.module, timeout=max(timeout, 60))
        _, *found = (
            each.strip() for each in self._sources.with_real_names(said).split("Warning: ")
        )
        if grave := [each for each in found if not _HARMLESS.search(each)]:
            raise InputError(
                "\n".join([f"Maude cannot load {self._sources.path.name}.", *grave[:4]])
            )
        goal = settings.goal.strip().removesuffix(" .")
        given = goal if "goal" in settings.model_fields_set else None
        self._about = process.ask(
            "prepare", settings.init, given, settings.features, timeout=timeout
        )
        self._process, self._initial = process, self._note(*self._about["start"]).text
        return [*found, *self._about["doubts"]]

    def _worker(self) -> Process:
        if self._process is None or self._process.child.killed:
            self._start()
        assert self._process
        return self._process

    def _ask(self, name: str, *arguments: Any, times: int = 1) -> Any:
        with self._lock:
            return self._worker().ask(name, *arguments, timeout=times * self._settings.timeout)

    def _note(self, number: int, text: str, is_goal: bool) -> _State:
        state = self._states.get(text) or self._states.setdefault(text, _State(text, is_goal))
        if state.number not in (None, number):
            raise InputError(
                f"Two different states of {self._sources.path.name} both print as {text}, so "
                'they cannot be told apart. Pass syntax="prefix".'
            )
        state.number, self._numbered[number] = number, state
        return state

    def _state(self, text: str, *, numbered: bool = False) -> _State:
        if not isinstance(text, str):
            raise InputError(f"A Maude model's state is a term, as text, not {brief(text)}.")
        with self._lock:
            if numbered:
                self._worker()
            state = self._states.get(text)
            if state is None or (numbered and state.number is None):
                state = self._states[text] = self._note(*self._ask("read", text))
            return state

    def _share(self, answer: Any) -> Any:
        return self._shared.setdefault(answer, answer)

    def _detail(self, name: str, text: str) -> Any:
        if (known := getattr(self._state(text), name)) is None:
            with self._lock:
                state = self._state(text, numbered=True)
                known = self._share(self._ask(name, state.number))
                setattr(state, name, known)
                if name not in self._details:
                    self._details.append(name)
        return known

    def _expanded(self, text: str) -> _State:
        if (state := self._state(text)).reached is not None:
            return state
        with self._lock:
            state, moves, ranks = self._state(text, numbered=True), set(), self._about["labels"]
            try:
                answer = self._ask("expand", state.number, self._details, self._about["keeps"])
                for label, action, number, *new in answer:
                    child = self._note(number, *new[:2]) if new else self._numbered[number]
                    for name, value in zip(self._details, new[2:], strict=False):
                        setattr(child, name, self._share(value))
                    moves.add((ranks.index(label), action, child.text))
            except BaseException:  # the worker may now know of states that this end does not
                self.close()
                raise
            ordered = sorted(moves)  # the same in every worker, whatever it has seen before
            state.labels = self._share(tuple(ranks[rank] for rank, _, _ in ordered))
            state.actions = self._share(tuple(action for _, action, _ in ordered))
            state.reached = tuple(reached for _, _, reached in ordered)
        return state

    @property
    def labels(self) -> list[str]:
        """The rules' labels, in the module's order."""
        return list(self._about["labels"])

    @property
    def module(self) -> str:
        """The module's name."""
        return str(self._about["module"])

    @property
    def rules(self) -> list[str]:
        """The rules as text, sorted."""
        return list(self._about["rules"])

    def has_same_rules(self, other: Self) -> bool:
        """Whether it is the same protocol, perhaps in a file or a module for another size."""
        is_namesake = (self.module, self.labels) == (other.module, other.labels)
        return is_namesake or self.rules == other.rules

    @property
    def size(self) -> int | None:
        """The first number in `init`, by which an instance is placed in a plot."""
        number = re.search(r"\d+", self._settings.init)
        return int(number[0]) if number else None

    @property
    def fingerprint(self) -> str:
        """Tells a saved run whether this is the model that it was made on."""
        asked = self._settings.model_dump(include={"init", "goal", "features", "module", "syntax"})
        return hashlib.sha256(json.dumps([self._sources.words, asked]).encode()).hexdigest()[:16]

    def initial(self) -> str:
        """`init`, reduced."""
        return self._initial

    def successors(self, state: str) -> list[Move]:
        """All one-step rewrites, at any position, in the order of the rules."""
        known = self._expanded(state)
        return list(zip(known.labels, known.reached or (), strict=True))

    def actions(self, state: str) -> Sequence[str]:
        """For each of `successors`, its label with the bindings that the model's `obs` keeps."""
        return self._expanded(state).actions

    def enabled(self, state: str) -> Sequence[str]:
        """The labels of the rules that apply."""
        labels: Sequence[str] = self._detail("enabled", state)
        return labels

    def is_goal(self, state: str) -> bool:
        """Whether the goal holds."""
        if not self._about["has_goal"]:
            raise InputError(
                f"{self._sources.path.name} has no constant `goal`, so say what to look for: "
                'MaudeModel(path, goal="twoCrits").'
            )
        return self._state(state).is_goal

    def term(self, state: str) -> Term:
        """A state's structure, in which patterns are counted."""
        term: Term = self._detail("term", state)
        return term

    @property
    def has_own_features(self) -> bool:
        """Whether `features` says more than which rules are enabled."""
        return bool(self._settings.features or self._about["observes"])

    def features(self, state: str) -> Mapping[str, Any]:
        """What a learner sees of a state."""
        if (seen := self._detail("observe", state)) not in self._features:
            features: Mapping[str, Any] = {f"can {label}": label in seen for label in self.labels}
            if self._about["observes"]:
                features = parse_observation(seen[0])
            elif self._settings.features:
                features = dict(zip(map(tidy, self._settings.features), seen, strict=True))
            self._features[seen] = MappingProxyType(features)
        return self._features[seen]

    def reward(self, state: str) -> float:
        """The model's own `reward` of `obs`, if it has them, and else 0."""
        return float(self._detail("observe", state)[1]) if self._about["observes"] else 0.0

    def reduce(self, term: str) -> str:
        """Any term's normal form."""
        return str(self._ask("normal", str(term)))

    def confirm(self, path: Sequence[Move]) -> None:
        """Have Maude replay a path from `init` to a goal, or raise."""
        self._ask("confirm", list(path), times=1 + len(path) // 100)

    @checks_keywords
    def search(self, seconds: float = 60.0) -> MaudeSearch:
        """Run Maude's own `search` command, in a new process, for up to `seconds`."""
        limit = MaudeSettings.check("search", {"timeout": seconds}).timeout
        self.is_goal(self._initial)  # which refuses a model with no goal
        printed, spent = self._ask_apart("search", seconds=limit)
        if printed is None:
            return MaudeSearch("out of budget", None, limit, None, "")
        if not (states := re.search(r"^states: (\d+)", printed, re.MULTILINE)):
            raise LabkitError(f"Maude's search failed: {printed.strip()[:500]}")
        path = parse_path(printed)[1:] if "Solution 1" in printed else None
        status = "exhausted" if path is None else "found"
        return MaudeSearch(status, int(states[1]), spent, path, printed)

    @checks_keywords
    def check(self, formula: str, seconds: float = 60.0) -> LTLCheck:
        """Run Maude's own LTL checker on a formula such as "[] (want -> <> crit)".

        It runs in a new process, for up to `seconds`, and takes no notice of the model's goal.
        """
        limit = MaudeSettings.check("check", {"timeout": seconds}).timeout
        if not isinstance(formula, str):
            raise InputError(f'A formula is text, such as "[] ~ bad", not {brief(formula)}.')
        formula = formula.strip().removesuffix(" .")
        answer, spent = self._ask_apart("check", formula, seconds=limit)
        if answer is None:
            return LTLCheck(self, formula, None, None, limit, [], [])
        lead_in, cycle, states, doubts = answer
        for doubt in dict.fromkeys(doubts):
            warnings.warn(f"{self._sources.path.name}: {doubt}", stacklevel=3)
        line = [self._state(each).text for each in (*lead_in, *cycle, *cycle[:1])]
        return LTLCheck(self, formula, not cycle, states, spent, *lasso(self, line, len(lead_in)))

    def _ask_apart(self, name: str, *arguments: Any, seconds: float) -> tuple[Any, float]:
        """A new worker's answer, or None if time ran out, and the seconds that it took."""
        with self.copy() as twin:
            worker, start = twin._worker(), time.perf_counter()
            try:
                answer = worker.ask(name, *arguments, timeout=seconds)
            except StoppedError as error:
                if error.cause != "timeout":
                    raise
                answer = None
            return answer, time.perf_counter() - start

    def copy(self) -> Self:
        """The same model, with a worker of its own and nothing remembered."""
        return copy.copy(self)

    def close(self) -> None:
        """End the worker. Another starts if the model is used again."""
        if self._process:
            self._process.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __getstate__(self) -> dict[str, Any]:
        return {n: getattr(self, n) for n in ("_settings", "_sources", "_about", "_initial")}

    def __setstate__(self, kept: dict[str, Any]) -> None:
        vars(self).update(kept)
        self._forget()

    def __repr__(self) -> str:
        settings = self._settings
        goal = f" to {settings.goal}" if self._about["has_goal"] else ""
        return f"<MaudeModel {self.module}, from {settings.init}{goal}>"
