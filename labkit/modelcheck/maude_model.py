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

from pydantic import Field

from labkit.core.errors import InputError, LabkitError, brief, optional_import
from labkit.core.files import PathLike
from labkit.core.settings import Checked
from labkit.modelcheck.observations import parse_observation, tidy
from labkit.modelcheck.paths import parse_path
from labkit.modelcheck.process import MaudeTimeoutError, Process
from labkit.modelcheck.sources import Sources
from labkit.search.systems import Move

# After these warnings Maude still has all of the model.
_HARMLESS = re.compile(r"preregularity|constructor declarations|ambiguous|multiple distinct parses")


class _Question(Checked):
    init: str = Field(pattern=r"\S")
    goal: str = Field(pattern=r"\S")
    features: list[str] | None = Field(min_length=1)
    module: str | None = Field(pattern=r"^\S+$")
    syntax: Literal["mixfix", "prefix"]
    timeout: float = Field(gt=0, le=1e6)


class MaudeSearch(NamedTuple):
    """The outcome of Maude's own breadth-first `search`."""

    status: str  # "found", "exhausted" or "out of budget"
    states: int | None  # generated; not known if it ran out of time
    seconds: float
    path: list[Move] | None
    printed: str  # by `search` and `show path`


class _State:
    """All that Maude has said of one state."""

    __slots__ = ("actions", "enabled", "is_goal", "labels", "number", "observe", "reached", "text")

    def __init__(self, text: str, is_goal: bool) -> None:
        self.text, self.is_goal = text, is_goal
        self.number: int | None = None  # in the worker that is running
        self.reached: tuple[str, ...] | None = None
        self.labels: tuple[str, ...] = ()
        self.actions: tuple[str, ...] = ()
        self.enabled: Any = None
        self.observe: Any = None


class MaudeModel:
    """The last module of a file, or `module`, from the term `init`. States are terms, as text.

    `goal` is a proposition, or a `search` command's pattern with its `such that`. `features` lists
    propositions; without it the model's own `obs` is used, or else which rules are enabled. Maude
    runs in a process of its own, is asked once about each state, and gets `timeout` seconds.
    """

    def __init__(
        self,
        path: PathLike,
        *,
        init: str = "init",
        goal: str = "goal",
        features: Sequence[str] | None = None,
        module: str | None = None,
        syntax: str = "mixfix",
        timeout: float = 10.0,
    ) -> None:
        given = {"init": init, "goal": goal, "features": features, "module": module}
        self._question = _Question.check(
            "MaudeModel", given | {"syntax": syntax, "timeout": timeout}
        )
        if find_spec("maude") is None:  # it is not imported here, where it could crash the kernel
            optional_import("maude", purpose="MaudeModel", packages="maude")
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
        question, self._numbered = self._question, {}
        process = Process(self._sources, question.syntax)
        file, timeout = str(process.folder / next(iter(self._sources.copies))), question.timeout
        said = process.ask("load", file, question.module, timeout=max(timeout, 60))
        _, *found = (
            each.strip() for each in self._sources.with_real_names(said).split("Warning: ")
        )
        if grave := [each for each in found if not _HARMLESS.search(each)]:
            raise InputError(
                "\n".join([f"Maude cannot load {self._sources.path.name}.", *grave[:4]])
            )
        goal = question.goal.strip().removesuffix(" .")
        self._about = process.ask(
            "prepare", question.init, goal, question.features, timeout=timeout
        )
        self._process, self._initial = process, self._note(*self._about["start"]).text
        return [*found, *self._about["doubts"]]

    def _worker(self) -> Process:
        if not (self._process and self._process.alive):
            self._start()
        assert self._process
        return self._process

    def _ask(self, name: str, *arguments: Any, times: int = 1) -> Any:
        with self._lock:
            return self._worker().ask(name, *arguments, timeout=times * self._question.timeout)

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
                setattr(state, name, known := self._share(self._ask(name, state.number)))
                self._details += [name] * (name not in self._details)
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
    def fingerprint(self) -> str:
        """Tells a saved run whether this is the model that it was made on."""
        asked = self._question.model_dump(include={"init", "goal", "features", "module", "syntax"})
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
        return self._state(state).is_goal

    def features(self, state: str) -> Mapping[str, Any]:
        """What a learner sees of a state."""
        if (seen := self._detail("observe", state)) not in self._features:
            features: Mapping[str, Any] = {f"can {label}": label in seen for label in self.labels}
            if self._about["observes"]:
                features = parse_observation(seen[0])
            elif self._question.features:
                features = dict(zip(map(tidy, self._question.features), seen, strict=True))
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

    def search(self, seconds: float = 60.0) -> MaudeSearch:
        """Run Maude's own `search` command, in a new process, for up to `seconds`."""
        limit = _Question.check(
            "search", self._question.model_dump() | {"timeout": seconds}
        ).timeout
        with self.copy() as twin:
            worker, start = twin._worker(), time.perf_counter()
            try:
                printed = worker.ask("search", timeout=limit)
            except MaudeTimeoutError:
                return MaudeSearch("out of budget", None, limit, None, "")
            spent = time.perf_counter() - start
        if not (states := re.search(r"^states: (\d+)", printed, re.MULTILINE)):
            raise LabkitError(f"Maude's search failed: {printed.strip()[:500]}")
        path = parse_path(printed)[1:] if "Solution 1" in printed else None
        status = "exhausted" if path is None else "found"
        return MaudeSearch(status, int(states[1]), spent, path, printed)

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
        return {n: getattr(self, n) for n in ("_question", "_sources", "_about", "_initial")}

    def __setstate__(self, kept: dict[str, Any]) -> None:
        vars(self).update(kept)
        self._forget()

    def __repr__(self) -> str:
        question = self._question
        return f"<MaudeModel {self._about['module']}, from {question.init} to {question.goal}>"
