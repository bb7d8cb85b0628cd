"""Config files, for `labkit run` and `labkit sweep`."""

import inspect
import re
from pathlib import Path
from typing import Any, NamedTuple

import yaml
from pydantic import Field, JsonValue

from labkit.core.errors import InputError
from labkit.core.files import PathLike, existing
from labkit.core.kinds import run_class
from labkit.core.run import Run
from labkit.core.settings import Checked
from labkit.core.text import read_text
from labkit.experiments.folder import claimed, resume, write_table
from labkit.experiments.parts import build, call

_LONGEST, _DEEPEST = 1_000_000, 20  # characters; levels


class _Loader(yaml.SafeLoader):
    """As people expect: 1e-3 is a number, and a key that is given twice is an error."""

    depth = 0

    def compose_node(self, parent: Any, index: Any) -> Any:
        line = self.peek_event().start_mark.line + 1  # type: ignore[no-untyped-call]
        if self.check_event(yaml.AliasEvent):  # a few of them can stand for billions of values
            raise InputError(f"line {line}: aliases are not read. Write the value out.")
        if self.depth > _DEEPEST:
            raise InputError(f"line {line}: it is nested more than {_DEEPEST} deep.")
        self.depth += 1
        node = super().compose_node(parent, index)
        self.depth -= 1
        keys = [key for key, _ in node.value] if isinstance(node, yaml.MappingNode) else []
        seen = set()
        for key in keys:
            if str(key.value) in seen:
                raise InputError(f"line {key.start_mark.line + 1}: {key.value} is given twice.")
            seen.add(str(key.value))
        return node


_EXPONENT = re.compile(r"^[-+]?(\d+\.?\d*|\.\d+)[eE][-+]?\d+$")
_Loader.add_implicit_resolver("tag:yaml.org,2002:float", _EXPONENT, list("-+.0123456789"))


class _Keys(Checked):
    algorithm: str
    settings: dict[str, JsonValue] = Field(default_factory=dict)
    steps: int | None = Field(default=None, ge=0)
    seconds: float | None = Field(default=None, ge=0)
    grid: dict[str, list[JsonValue]] = Field(default_factory=dict)
    seeds: int | list[int] = 3


class Config(NamedTuple):
    """Called with more settings, it makes a run."""

    keys: _Keys
    path: Path

    @classmethod
    def read(cls, path: PathLike) -> "Config":
        """From YAML, or JSON."""
        source = existing(path).resolve()
        try:
            if source.stat().st_size > _LONGEST:
                raise InputError(f"a config may have up to {_LONGEST:,} characters.")
            data = yaml.load(read_text(source), _Loader)
            if not isinstance(data, dict) or "algorithm" not in data:
                raise InputError("it needs the key algorithm, as in `algorithm: neat`.")
            keys = _Keys.check("A config", {str(k): v for k, v in data.items() if v is not None})
            run_class(keys.algorithm)
        except (yaml.YAMLError, ValueError) as error:
            problem = " ".join(str(error).replace('in "<unicode string>",', "at").split())
            raise InputError(f"Cannot use {source}: {problem}") from None
        return cls(keys, source)

    @property
    def identity(self) -> dict[str, Any]:
        """What must stay the same in a folder. The limits may grow."""
        return self.keys.model_dump(include={"algorithm", "settings"})

    def __call__(self, **settings: Any) -> Run[Any, Any]:
        """A new run."""
        kind, given = run_class(self.keys.algorithm), self.keys.settings | settings
        if "lean" in inspect.signature(kind).parameters:
            given = {"lean": {}} | given
        built = {name: build(name, value, self.path.parent) for name, value in given.items()}
        run: Run[Any, Any] = call(self.keys.algorithm, kind, built)
        return run

    def run(self, folder: PathLike) -> Run[Any, Any]:
        """Run, or go on from the checkpoint in `folder`, until it has `steps` or `seconds` pass."""
        if self.keys.grid:
            raise InputError(f"{self.path} has a grid, so it is for `labkit sweep`.")
        run = self()
        with claimed(folder, self.identity) as place:
            if (checkpoint := place / "run.labkit").exists():
                run = resume(run, checkpoint)
            steps = self.keys.steps and max(self.keys.steps - run.steps, 0)
            try:
                run.run(steps, seconds=self.keys.seconds, checkpoint=checkpoint)
            finally:
                columns = {name: each.tolist() for name, each in run.history.items()}
                write_table(place / "history.csv", columns)
        return run
