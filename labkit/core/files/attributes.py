"""An object's attributes as a table of plain data, and back.

Row 0 of the table is the attributes. A row is `[type, contents]`, and in the contents `[n]` stands
for row n. So shared objects stay shared, cycles close, and a tree may be of any depth. A class goes
by its bare name, which is looked up beside the owner's class, so a file makes nothing be imported.
"""

import dataclasses
import random
from collections import Counter, OrderedDict, defaultdict, deque
from collections.abc import Mapping
from enum import Enum
from typing import Any, NamedTuple, TypeVar

import numpy as np

from labkit.core.errors import InputError

_ATOMS = type(None), bool, int, float, str
_FROZEN = {kind.__name__: kind for kind in (tuple, frozenset, bytes)}
_FILLED = {kind.__name__: kind for kind in (list, set, dict, Counter, OrderedDict, int, float)}
_BY_FIELDS: dict[str, type] = {}
_BY_ATTRIBUTES: dict[str, type] = {}

ClassT = TypeVar("ClassT", bound=type)


def saved_by_fields(cls: ClassT) -> ClassT:
    """Decorates a named tuple or frozen dataclass of a library's, so that it counts as data."""
    _BY_FIELDS[cls.__name__] = cls
    return cls


def saved_by_attributes(cls: ClassT) -> ClassT:
    """Decorates a class of a library's whose `__getstate__` gives its attributes as data.

    It then counts as data, and so does a subclass that is defined beside the owner's class.
    If it has a method `check_loaded`, that is called once all attributes are back.
    """
    _BY_ATTRIBUTES[cls.__name__] = cls
    return cls


class Packed(NamedTuple):
    """Attributes, at one moment."""

    table: list[list[Any]]
    numbers: bytes  # of all arrays
    foreign: list[Any]  # what is not data, such as functions and other libraries' objects
    places: list[str]  # for each of those, the attribute in which it was first met


def pack(attributes: Mapping[str, Any], owner: object, classes: Mapping[str, type]) -> Packed:
    """`attributes` of `owner`. Instances of `classes` count as data."""
    rows: dict[int, int] = {}  # by id
    queue: list[tuple[Any, str]] = []
    table: list[list[Any]] = []
    foreign: list[Any] = []
    numbers, places = bytearray(), []

    def refer(thing: Any, place: str) -> Any:
        if type(thing) in _ATOMS:
            return thing
        if id(thing) not in rows:
            rows[id(thing)] = len(queue) + 1
            queue.append((thing, place))
        return [rows[id(thing)]]

    table.append(["attributes", {name: refer(each, name) for name, each in attributes.items()}])
    for thing, place in queue:  # it grows on the way
        if thing is owner:
            table.append(["owner", []])
        elif type(thing) is np.ndarray or isinstance(thing, np.generic):
            if thing.dtype.kind in "OV":
                raise InputError(f"self.{place} holds an array of objects or records. Use a list.")
            shape = list(thing.shape) if type(thing) is np.ndarray else None
            table.append(["array", [thing.dtype.str, shape, len(numbers)]])
            numbers += np.asarray(thing).tobytes()
        elif (taken := _take_apart(thing, owner, classes)) is not None:
            table.append([taken[0], [refer(each, place) for each in taken[1]]])
        else:
            table.append(["foreign", [len(foreign)]])
            foreign.append(thing)
            places.append(place)
    return Packed(table, bytes(numbers), foreign, places)


def _take_apart(
    thing: Any, owner: object, classes: Mapping[str, type]
) -> tuple[str, list[Any]] | None:
    """The type and the contents of `thing`, if it is data. A dict's keys and values alternate."""
    kind, name = type(thing), type(thing).__name__
    if kind in (dict, Counter, OrderedDict):
        return name, _alternating(thing)
    if kind is defaultdict:
        return name, [thing.default_factory, *_alternating(thing)]
    if kind in (list, set, tuple, frozenset, bytes):
        return name, [*thing]
    if kind is deque:
        return name, [thing.maxlen, *thing]
    if kind is range:
        return name, [thing.start, thing.stop, thing.step]
    if kind is random.Random:
        return name, [thing.getstate()]
    if kind is np.random.Generator and type(thing.bit_generator) is np.random.PCG64:
        state = thing.bit_generator.state
        return name, [*state["state"].values(), state["has_uint32"], state["uinteger"]]
    if _BY_FIELDS.get(name) is kind:
        names = getattr(kind, "_fields", None) or [each.name for each in dataclasses.fields(kind)]
        return "fields", [name, *_alternating({each: getattr(thing, each) for each in names})]
    if getattr(thing, "__self__", None) is owner:
        return "method", [thing.__name__]
    if isinstance(thing, type) and _is_among(thing, {**classes, **_FILLED}):
        return "class", [thing.__name__]
    if _BY_ATTRIBUTES.get(name) is kind or (
        _is_among(kind, classes) and isinstance(thing, tuple(_BY_ATTRIBUTES.values()))
    ):
        return "object", [name, *_alternating(thing.__getstate__())]
    if not _is_among(kind, classes):
        return None
    if isinstance(thing, Enum):
        return "member", [name, thing.name]
    if isinstance(thing, tuple):
        return "named tuple", [name, *thing]
    if all(_is_among(base, classes) or base.__module__ == "abc" for base in kind.__mro__[:-1]):
        held: Any = object.__getstate__(thing)  # with __slots__ it is a pair of dicts
        parts = held if isinstance(held, tuple) else [held]
        return "object", [name, *(each for part in parts for each in _alternating(part or {}))]
    return None


def _is_among(kind: type, classes: Mapping[str, type]) -> bool:
    """By name, since running a cell again makes a new class."""
    return kind.__name__ in classes and classes[kind.__name__].__module__ == kind.__module__


def _alternating(mapping: Mapping[Any, Any]) -> list[Any]:
    return [each for pair in mapping.items() for each in pair]


def _pairs(contents: list[Any]) -> dict[Any, Any]:
    return dict(zip(contents[::2], contents[1::2], strict=True))


def unpack(packed: Packed, owner: object, classes: Mapping[str, type]) -> dict[str, Any]:
    """Fresh copies of the attributes that were packed."""
    made: dict[int, Any] = {}

    def find(name: str) -> Any:
        if name not in classes and name not in _BY_ATTRIBUTES:
            raise InputError(f"it needs the class {name}. Define it beside the run's own class.")
        return classes.get(name) or _BY_ATTRIBUTES[name]

    def get(value: Any) -> Any:
        if not isinstance(value, list):
            return value
        if value[0] not in made:
            made[value[0]] = make(*packed.table[value[0]])
        return made[value[0]]

    def make(kind: str, contents: list[Any]) -> Any:
        """What can change is made empty, and filled once all rows exist."""
        match kind, contents:
            case "owner", _:
                return owner
            case "foreign", [index]:
                return packed.foreign[index]
            case "array", [dtype, shape, start]:
                array = np.ndarray(shape or (), dtype, packed.numbers, start).copy()
                return array[()] if shape is None else array
            case "defaultdict", [factory, *_]:
                return defaultdict(get(factory))
            case "deque", [length, *_]:
                return deque(maxlen=length)
            case "range", _:
                return range(*contents)
            case "Random", [state]:
                generator = random.Random()
                generator.setstate(get(state))
                return generator
            case "Generator", [state, increment, has_spare, spare]:
                bits = np.random.PCG64()
                bits.state = {
                    "bit_generator": "PCG64",
                    "state": {"state": state, "inc": increment},
                    "has_uint32": has_spare,
                    "uinteger": spare,
                }
                return np.random.Generator(bits)
            case "fields", [name, *fields]:
                if name not in _BY_FIELDS:
                    raise InputError(f"it holds a {name}. Import that class first.")
                return _BY_FIELDS[name](**_pairs([*map(get, fields)]))
            case "method", [name]:
                return getattr(owner, name)
            case "class", [name]:
                return _FILLED.get(name) or find(name)
            case "member", [name, member]:
                return find(name)[member]
            case "named tuple", [name, *fields]:
                return tuple.__new__(find(name), map(get, fields))
            case "object", [name, *_]:
                return object.__new__(find(name))
        return _FROZEN[kind](map(get, contents)) if kind in _FROZEN else _FILLED[kind]()

    # Objects are filled first, and from the leaves up, since their hashes may rest on their fields.
    rows = [*enumerate(packed.table)][:0:-1]
    for row, (kind, contents) in sorted(rows, key=lambda row: row[1][0] != "object"):
        thing = get([row])
        if kind == "object":
            for name, value in _pairs(contents[1:]).items():
                object.__setattr__(thing, name, get(value))
        elif kind in ("list", "deque"):
            thing.extend(map(get, contents if kind == "list" else contents[1:]))
        elif kind == "set":
            thing.update(map(get, contents))
        elif kind in ("dict", "Counter", "OrderedDict", "defaultdict"):
            items = contents[1:] if kind == "defaultdict" else contents
            thing.update(_pairs([*map(get, items)]))
    for thing in made.values():
        if isinstance(thing, tuple(_BY_ATTRIBUTES.values())) and hasattr(thing, "check_loaded"):
            thing.check_loaded()
    return {name: get(value) for name, value in packed.table[0][1].items()}
