"""Records a search that somebody else wrote, by looking at its nodes after each simulation."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

from labkit.core.display import Viewable
from labkit.core.errors import InputError, brief, checks_keywords
from labkit.games.referee import Referee
from labkit.search.recorded import names
from labkit.search.recorded.accessor import Accessor, Source
from labkit.search.recorded.counting import CountFollower
from labkit.search.recorded.recording import Declared, Recording
from labkit.search.recorded.scoring import ScoredTrace, ScoreFollower
from labkit.search.recorded.trace import RecordedTrace

if TYPE_CHECKING:
    from labkit.search.recorded.watching import Watch

_FOR_SCORES = {"children", "score", "action", "state", "key"}


class Recorder(Viewable):
    """Records a search of your own: call `step()` after each simulation, and read `trace`.

    These take an attribute's name, or a function of a node. The usual names are found unasked.

    children: {action: node}, or a list.
    visits, total, mean: the node's count, and either the sum or the mean of its values.
    score: in their place, for a tree that has scores and no counts.
    state, player, outcome: its position; who is to move, from 0; None or player 0's result.
    chance: whether chance is to move.
    action, prior, reward: of the move that leads to it. Or `priors`: by action, of its own moves.
    key: equal for the same node, where node objects are made anew at each reading.

    These say what the numbers mean.

    perspective: whose wins a total counts: "parent" (the player who moved into the node; the
        root's is never read), "mover" (the player to move), "first" (player 0) or "root".
        By default it is "parent", unless only another explains the search.
    game: gives the players, rules and pictures. With no `state`, states are replayed from
        `start`: a state, or a function of the root. By default it is the initial one.
    terms: a function of (parent, child) that gives the child's score as named terms.
    rule, c, discount: "uct" or "puct", its weight, and the discount, to be checked against them.
    values: the worth of a loss and of a win, such as (0, 1). By default it is inferred.
    """

    @checks_keywords
    def __init__(
        self,
        root: Any,
        *,
        children: Source | None = None,
        visits: Source | None = None,
        total: Source | None = None,
        mean: Source | None = None,
        state: Source | None = None,
        player: Source | None = None,
        outcome: Source | None = None,
        action: Source | None = None,
        prior: Source | None = None,
        priors: Source | None = None,
        key: Source | None = None,
        perspective: str | None = None,
        game: Any = None,
        start: Any = None,
        terms: Callable[[Any, Any], Mapping[str, float]] | None = None,
        rule: str | None = None,
        c: float | None = None,
        values: tuple[float, float] | None = None,
        reward: Source | None = None,
        discount: float | None = None,
        chance: Source | None = None,
        score: Source | None = None,
    ) -> None:
        said = _given(perspective=perspective, rule=rule, c=c, values=values, discount=discount)
        declared = Declared.check("Recorder", said)
        referee = None if game is None else Referee(game)
        if root is None:
            raise InputError("The root is None. Make the recorder once the root is there.")
        if total is not None and mean is not None:
            raise InputError("Give total= or mean=, not both.")
        if terms is not None and not callable(terms):
            raise InputError(f"terms= takes a function of (parent, child), not {brief(terms)}.")
        if start is not None and (referee is None or state is not None):
            raise InputError("start= is for replaying states: it needs game=, and no state=.")
        given = _given(children=children, visits=visits, total=total, mean=mean, score=score)
        given |= _given(state=state, player=player, chance=chance, outcome=outcome, key=key)
        given |= _given(action=action, prior=prior, priors=priors, reward=reward, terms=terms)
        sources, self._notes = names.complete(root, given, referee, may_read_states=start is None)
        read = {name: Accessor(name, source) for name, source in sources.items()}
        self._follower: CountFollower | ScoreFollower
        if "score" not in read:
            recording = Recording(declared, referee)
            recording.notes += self._notes
            self._follower = CountFollower(root, read, recording, read.get("start", start))
        elif others := [*read.keys() - _FOR_SCORES, *said, *_given(game=game)]:
            raise InputError(
                f"{min(others)}= is for a search with visits, and this one is read by "
                f"{read['score']}. Pass visits= in place of score=, or leave {min(others)}= out."
            )
        else:
            self._follower = ScoreFollower(root, read, self._notes)
        self._begin()

    @classmethod
    def watch(
        cls, owner: Any, method: str | None = None, *, root: Source = "root", **arguments: Any
    ) -> "Watch":
        """For a `with` block: record a step each time that a method of `owner` returns.

        `owner` is an object, a class or a module, and `method` makes one simulation. `root` names
        an attribute of the object, or is a function that takes the method's own arguments. Only
        outermost calls count, and a new root starts a new trace. The rest is as for `Recorder`.

        With no `method`, `owner` is the class of the search's nodes, which are watched instead.
        """
        from labkit.search.recorded.watching import MethodWatch, NodeWatch

        if method is None:
            return NodeWatch(owner, arguments)
        return MethodWatch(owner, method, root, arguments)

    @property
    def trace(self) -> RecordedTrace | ScoredTrace:
        """What has been recorded. It grows with each `step()`."""
        return self._follower.trace

    def step(self) -> None:
        """Record what has changed since the last call. After an error, all before it is whole."""
        self._follower.step()
        self._follower.trace.notify()

    def was_reset(self) -> bool:
        """Whether the root's count is below that of the last step."""
        return self._follower.was_reset()

    def _begin(self) -> None:
        """Record step 0: whatever is in the tree already."""
        self.step()

    def __repr__(self) -> str:
        words = f"<Recorder after {self.trace.steps:,} steps>"
        return " ".join([words, *self._notes])


def _given(**arguments: Any) -> dict[str, Any]:
    return {name: value for name, value in arguments.items() if value is not None}
