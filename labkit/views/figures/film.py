"""What the figures of one animation remember of one another."""

from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field


@dataclass
class Film:
    """The ranges that its axes have needed so far. They are surveyed before any frame is drawn."""

    is_surveyed: bool = False
    ranges: dict[Hashable, tuple[float, float]] = field(default_factory=dict)


_film: ContextVar[Film | None] = ContextVar("film", default=None)


@contextmanager
def filming() -> Iterator[Film]:
    """The figures that are made meanwhile are frames of one film."""
    film = Film()
    token = _film.set(film)
    try:
        yield film
    finally:
        _film.reset(token)


def current_film() -> Film | None:
    """The film that is being made, if one is."""
    return _film.get()


def steady(name: Hashable, low: float, high: float) -> tuple[float, float]:
    """A range. In a film it takes in all the earlier ones of that name, so that axes hold still."""
    film = current_film()
    if film is None:
        return low, high
    least, most = film.ranges.get(name, (low, high))
    film.ranges[name] = min(low, least), max(high, most)
    return film.ranges[name]


def steady_size(name: Hashable, size: float) -> float:
    """A size. In a film it is the largest of that name so far."""
    return steady(name, 0, size)[1]
