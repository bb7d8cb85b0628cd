"""Reads a neat-python config file into checked values, each with its line."""

import configparser
import re
from difflib import get_close_matches
from functools import partial
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import AfterValidator, BeforeValidator, Field, TypeAdapter, ValidationError

from labkit.core.errors import InputError, brief
from labkit.core.files import PathLike
from labkit.core.files.text import read_text
from labkit.core.settings import MAX_SEED

SECTIONS = "NEAT", "DefaultGenome", "DefaultSpeciesSet", "DefaultStagnation", "DefaultReproduction"
_LARGEST = 2**20  # bytes


def _or(word: str, kind: Any) -> Any:
    """`kind`, or what leaves the value open: that word, or "none"."""
    return Annotated[
        kind | None, BeforeValidator(lambda text: None if text.lower() in (word, "none") else text)
    ]


def _connection(text: str) -> tuple[str, float]:
    """A scheme, and the share of its links that are made."""
    whole = re.fullmatch(r"unconnected|fs_neat(_(no)?hidden)?|full(_(no)?direct)?", text)
    part = re.fullmatch(r"(partial(?:_(?:no)?direct)?)\s+(0?\.\d+|0\.?|1\.?0*)", text)
    if part:
        return part[1], float(part[2])
    if not whole:
        raise ValueError(
            "it should be unconnected, fs_neat_nohidden, fs_neat_hidden, full_nodirect, "
            "full_direct, or partial_nodirect or partial_direct and a number from 0 to 1"
        )
    return text, 1.0


_Number = Annotated[float, Field(allow_inf_nan=False)]
_Bound = Annotated[float, Field(ge=float("-inf"))]  # infinite perhaps, but not NaN
_Size = Annotated[_Number, Field(ge=0, le=1e6)]
_Chance = Annotated[_Size, AfterValidator(lambda chance: min(chance, 1.0))]
_Count = Annotated[int, Field(ge=0)]
_Names = Annotated[tuple[str, ...], Field(min_length=1), BeforeValidator(str.split)]
_ATTRIBUTE = {
    "init_mean": _Number,
    "init_stdev": _Size,
    "init_type": Annotated[Literal["gaussian", "normal", "uniform"], BeforeValidator(str.lower)],
    "max_value": _Bound,
    "min_value": _Bound,
    "mutate_power": _Size,
    "mutate_rate": _Chance,
    "replace_rate": _Chance,
}

# What each key holds, from neat-python 0.92 on.
KEYS: dict[str, Any] = {
    "fitness_criterion": Literal["max", "min", "mean"],
    "fitness_threshold": _Bound,
    "no_fitness_termination": bool,
    "pop_size": Annotated[int, Field(ge=2, le=2**24)],
    "reset_on_extinction": bool,
    "seed": _or("none", Annotated[int, Field(ge=0, le=MAX_SEED)]),
    "num_inputs": Annotated[int, Field(ge=1, le=2**20)],
    "num_outputs": Annotated[int, Field(ge=1, le=2**20)],
    "num_hidden": _Count,
    "feed_forward": bool,
    "initial_connection": Annotated[Any, BeforeValidator(_connection)],
    "activation_default": _or("random", str),
    "activation_options": _Names,
    "activation_mutate_rate": _Chance,
    "aggregation_default": _or("random", str),
    "aggregation_options": _Names,
    "aggregation_mutate_rate": _Chance,
    **{
        f"{attribute}_{name}": kind
        for attribute in ("weight", "bias", "response", "time_constant")
        for name, kind in _ATTRIBUTE.items()
    },
    "conn_add_prob": _Chance,
    "conn_delete_prob": _Chance,
    "node_add_prob": _Chance,
    "node_delete_prob": _Chance,
    "single_structural_mutation": bool,
    "structural_mutation_surer": _or("default", bool),
    "enabled_default": _or("random", bool),
    "enabled_mutate_rate": _Chance,
    "enabled_rate_to_false_add": _Number,
    "enabled_rate_to_true_add": _Number,
    "compatibility_disjoint_coefficient": _Size,
    "compatibility_excess_coefficient": _or("auto", _Size),
    "compatibility_weight_coefficient": _Size,
    "compatibility_include_node_genes": bool,
    "compatibility_enable_penalty": _Size,
    "compatibility_threshold": Annotated[float, Field(ge=0), AfterValidator(partial(min, 1e6))],
    "target_num_species": _or("none", _Count),
    "threshold_adjust_rate": _Size,
    "threshold_min": _Size,
    "threshold_max": _Size,
    "species_fitness_func": Literal["max", "min", "mean", "median", "median2"],
    "max_stagnation": _Count,
    "species_elitism": _Count,
    "elitism": _Count,
    "survival_threshold": _Chance,
    "min_species_size": _Count,
    "fitness_sharing": Literal["normalized", "canonical"],
    "spawn_method": Literal["smoothed", "proportional"],
    "interspecies_crossover_prob": _Chance,
}


class ConfigFile(NamedTuple):
    """What a file says. A key means the same in any section, as users name their own classes."""

    path: PathLike
    values: dict[str, Any]
    lines: dict[str, int]
    sections: list[str]

    def error(self, key: str, reason: str) -> InputError:
        """An error that names the line of `key`."""
        line = f", line {self.lines[key]:,}" if key in self.lines else ""
        return InputError(f"{self.path}{line}: {reason}")


def read_file(path: PathLike) -> ConfigFile:
    """Refuse what is no key of neat-python's, or no value for its key."""
    text = read_text(path, _LARGEST)
    lines = [re.split("[#;]", line)[0] for line in text.split("\n")]  # no value has these signs
    parser = _parse(path, lines)
    file = ConfigFile(path, {}, {}, parser.sections())
    for number, line in enumerate(lines, 1):
        file.lines.setdefault(re.split("[=:]", line)[0].strip().lower(), number)
    for section in file.sections:
        for key, value in parser[section].items():
            if key not in KEYS:
                nearest = get_close_matches(key, KEYS, n=1)
                hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
                raise file.error(key, f"neat-python 0.92 and later have no key {brief(key)}.{hint}")
            try:
                checked = TypeAdapter(KEYS[key]).validate_python(value.strip())
            except ValidationError as error:
                reason = error.errors()[0]["msg"].removeprefix("Value error, ")
                reason = reason[0].lower() + reason[1:]
                raise file.error(key, f"{key} cannot be {brief(value)}: {reason}.") from None
            if file.values.setdefault(key, checked) != checked:
                raise file.error(key, f"{key} is set here, and to another value in [{section}].")
    if "NEAT" not in file.sections:
        raise InputError(f"{path} is no config of neat-python's, as it has no section [NEAT].")
    return file


def _parse(path: PathLike, lines: list[str]) -> configparser.ConfigParser:
    parser = configparser.ConfigParser(interpolation=None, default_section="")
    try:
        # An indented line would continue the value above it, which only a list of names may.
        parser.read_file(line.strip() if re.search(r"[=:[]", line) else line for line in lines)
    except configparser.DuplicateOptionError as error:
        number, reason = error.lineno, f"{error.option} is set twice."
    except configparser.DuplicateSectionError as error:
        number, reason = error.lineno, f"[{error.section}] is there twice."
    except configparser.MissingSectionHeaderError as error:
        number, reason = error.lineno, "a section, such as [NEAT], must come first."
    except configparser.ParsingError as error:
        number, reason = error.errors[0][0], "it should be a [section], or a key = value."
    else:
        return parser
    raise InputError(f"{path}, line {number:,}: {reason}")
