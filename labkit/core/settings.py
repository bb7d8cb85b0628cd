"""The frozen model that checks an algorithm's keyword arguments."""

from collections.abc import Iterable, Mapping
from typing import Any, Self, get_args

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from labkit.core.errors import InputError, brief, suggest

MAX_SEED = 2**62


class Checked(BaseModel):
    """Keyword arguments that are checked once, with errors in plain words."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @classmethod
    def check(cls, owner: str, values: Mapping[str, Any], others: Iterable[str] = ()) -> Self:
        """Build the settings, or raise an error that names `owner` and each bad value.

        `others` are the arguments that `owner` takes beside its settings.
        """
        plain = {
            name: value.tolist() if isinstance(value, np.generic | np.ndarray) else value
            for name, value in values.items()
        }
        try:
            return cls.model_validate(plain)
        except ValidationError as error:
            raise cls.refusal(owner, error, others) from None

    @classmethod
    def refusal(cls, owner: str, error: ValidationError, others: Iterable[str] = ()) -> InputError:
        """pydantic's error in plain words."""
        names = {*cls.model_fields, *others}
        problems = dict.fromkeys(cls._describe(owner, each, names) for each in error.errors())
        return InputError("\n".join(problems))

    @classmethod
    def _describe(cls, owner: str, problem: Mapping[str, Any], names: set[str]) -> str:
        reason = problem["msg"].removeprefix("Value error, ")
        if not problem["loc"]:
            return f"{owner}: {reason}."
        name, value = str(problem["loc"][0]), problem["input"]
        if problem["type"] == "extra_forbidden":
            return f"{owner} has no setting {name!r}. {suggest(name, names)}"
        choices = [each for each in get_args(cls.model_fields[name].annotation) if each != "custom"]
        if problem["type"] == "literal_error" and all(isinstance(each, str) for each in choices):
            return f"{owner} has no {name} {brief(value)}. {suggest(str(value), choices)}"
        return f"{owner} cannot take {brief(value)} for {name}: {reason[0].lower()}{reason[1:]}."


class Settings(Checked):
    """Subclasses add fields, and name those that a fork cannot change."""

    seed: int = Field(default=0, ge=0, le=MAX_SEED)

    def structural(self) -> set[str]:
        """The settings that give a run its shape, and so stay fixed in a fork."""
        return set()
