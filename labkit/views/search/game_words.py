"""What the tree debugger says about a search in a game."""

import math

from labkit.games.protocol import CHANCE
from labkit.search import Choice
from labkit.search.game_trace import CountedTree
from labkit.views.parts import counted, result_words, signed
from labkit.views.search.tree_parts import BACK_UP, EVALUATE, EXPAND, SELECT, route


def standing(tree: CountedTree) -> str:
    """Which root move leads."""
    children = tree.children()
    if tree.proved is not None and tree.proved[tree.root] and tree.moves[tree.root]:
        return f"The root is proved: {proof(tree, tree.root)}."
    if not children or tree.player[tree.root] == CHANCE:
        return ""
    best = max(children, key=lambda action: tree.visits[children[action]])
    most = int(tree.visits[children[best]])
    level = sum(tree.visits[child] == most for child in children.values())
    if level > 1:
        return f"{level} moves share the most visits ({most:,})."
    name, visits = route([tree.trace.names(tree.root)[best]]), int(tree.visits[tree.root])
    return f"Most visited: {name}, with {most:,} of {visits:,}."


def whose(tree: CountedTree, player: int = 0) -> str:
    """The words after a value that say whose it is. With one player there is no need."""
    return "" if tree.trace.is_solo else f" for player {max(player, 0)}"


def _in_words(tree: CountedTree, value: float) -> str:
    """Player 0's result: as a win, a draw or a loss if the game has just those."""
    trace = tree.trace
    has_own_units = trace.run is not None and not trace.run.trace.referee.is_won_or_lost
    if trace.has_many_players:
        return f"{signed(value)} for the player who moved"
    if trace.is_solo or has_own_units:
        return f"{signed(value)}{whose(tree)}"
    return result_words(round(trace.scale.unit(value), 9))


def _ending(tree: CountedTree, node: int, where: str) -> str:
    """A sentence on a finished game."""
    value, referee = float(tree.value[node]), tree.trace.referee
    subject = "The episode ends" if tree.trace.is_solo else "The game is over"
    if not value and referee is not None and referee.has_rewards:
        return f"{subject}{where}, and nothing more is paid."
    return f"{subject}{where}: {_in_words(tree, value)}."


def proof(tree: CountedTree, node: int) -> str:
    """What the solver has shown a node to be worth."""
    words, plies = _in_words(tree, tree.mean(node)), int(tree.plies[node])
    if words.startswith("a win") and plies < 255:
        return f"{words}, within {counted(plies, 'move')}"
    is_paid = node != tree.root and tree.reward[node]  # the move's own reward is not in its mean
    subject = "what follows" if is_paid else "it"
    return words if words.startswith("a ") else f"{subject} is worth exactly {words}"


def _narrate_recorded(tree: CountedTree, path: list[int]) -> str:
    """Only the counts are known, so the words keep to those."""
    trace, leaf = tree.trace, path[-1]
    if len(path) == 1:
        return (
            f"No count below the root changed, as when a search first expands it. {standing(tree)}"
        )
    words = f"Went {route(trace.route(path))}."
    if not tree.moves[leaf]:
        words += f" {_ending(tree, leaf, ' there')}"
    credits = trace.credits(tree.step)
    if leaf in credits:
        player, gain = credits[leaf]
        words += f" The leaf gained {signed(gain)}{whose(tree, player)}."
    values = [trace.scale.unit(each) for each in trace.backed_up(tree.step) if math.isfinite(each)]
    both_won = values and min(values) < -0.02 and max(values) > 0.02
    is_duel = not (trace.is_solo or trace.has_many_players or tree.reward.any())
    if is_duel and both_won and any(gain for _, gain in credits.values()):
        words += " The nodes on this path disagree about who won."
    return f"{words} {standing(tree)}"


def narrate(before: CountedTree, after: CountedTree, path: list[int], phase: int | None) -> str:
    """What happened in the simulation that took `before` to `after`, or in one phase of it."""
    trace, search = after.trace, after.trace.run
    if not trace.has_history:
        size = counted(len(after), "node")
        return f"The final tree, of {size}. How it grew is not known. {standing(after)}"
    if search is None:
        start = f"The tree as it was when recording began. {standing(after)}"
        return _narrate_recorded(after, path) if after.step else start
    if not after.step:
        return "Nothing has been tried yet. Step once to make the first simulation, or press Play."
    if not path:
        played = route(trace.route([n for n in trace.lineage(after.root) if n >= before.root]))
        return (
            f"{played} was played. Its node is the root now, and keeps all that is known below it."
        )
    moves, leaf = trace.route(path), path[-1]
    fresh, verdict = leaf >= len(before), _verdict(before, after, leaf)
    if phase == SELECT:
        end = "has not been tried there" if fresh else "needs no further search"
        end = "ends the game" if not (fresh or after.moves[leaf] or trace.is_solo) else end
        if CHANCE in after.player[path[:-1]]:
            return f"Select: the best scores and chance lead to {route(moves)}, which {end}."
        way = f"scores lead along {route(moves[:-1])} to" if moves[:-1] else "score goes to"
        return f"Select: the best {way} {moves[-1]}, which {end}."
    if phase == EXPAND:
        if fresh:
            return f"Expand: the position after {route(moves)} joins the tree as a new node."
        if after.moves[leaf] or trace.is_solo:
            return "Expand: this node's value is known, so no node is added."
        return "Expand: a finished game has no moves, so no node is added."
    if phase == EVALUATE:
        return f"Evaluate: the leaf needs a value. {verdict}"
    if phase == BACK_UP:
        return (
            f"Back up: the {len(path)} nodes on the path {_gains(after, path)}. {standing(after)}"
        )
    return (
        f"Went {route(moves)}. {verdict} {_new_proof(before, after, path)}{standing(after)}".strip()
    )


def _verdict(before: CountedTree, after: CountedTree, leaf: int) -> str:
    """Where the leaf's value came from."""
    search, value = after.trace.run, float(after.value[leaf])
    assert search is not None
    if not after.moves[leaf]:
        paid = (
            f"That pays {signed(after.reward[leaf])}{whose(after)}. " if after.reward[leaf] else ""
        )
        return paid + _ending(after, leaf, " there")
    if leaf < len(before):
        return f"That is proved: {proof(after, leaf)}."
    if search.evaluator is not None:
        return f"The evaluator rates it {signed(value)}{whose(after)}."
    result = _in_words(after, value)
    rollout = "A rollout" if "rollout" in search.code() else "A random rollout"
    return f"{rollout} from there {'ended in' if result.startswith('a ') else 'returned'} {result}."


def _gains(tree: CountedTree, path: list[int]) -> str:
    """What a back-up adds."""
    gains = tree.trace.backed_up(tree.step)
    if tree.proved is not None and any(tree.proved[each] for each in _families(tree, path)):
        return "each gain a visit, and what is proved counts with its exact value"
    if len(set(gains)) == 1:
        return f"each gain a visit worth {signed(gains[0])}{whose(tree)}"
    return (
        f"each gain a visit. With rewards and discount, the leaf's {signed(gains[-1])} comes to "
        f"{signed(gains[0])}{whose(tree)} at the root"
    )


def _families(tree: CountedTree, path: list[int]) -> list[int]:
    return [child for node in path[:-1] for child in tree.children(node).values()]


def _new_proof(before: CountedTree, after: CountedTree, path: list[int]) -> str:
    """The highest node below the root that this simulation has proved, apart from its leaf."""
    if before.proved is None or after.proved is None:
        return ""
    for depth, node in enumerate(path[1:-1], 2):
        if after.proved[node] and not before.proved[node]:
            return f"That proves {route(after.trace.route(path[:depth]))}: {proof(after, node)}. "
    return ""


def why(tree: CountedTree, node: int, choice: Choice | None, passed: bool) -> str:
    """The side panel's sentence."""
    if not tree.moves[node]:
        return _ending(tree, node, "" if not tree.trace.is_solo else " here")
    if tree.proved is not None and tree.proved[node] and not passed:
        return f"This position is proved: {proof(tree, node)}. It needs no more visits."
    if choice is None or (choice.rule == "unknown" and not any(choice.visits.values())):
        return "None of this node's moves has been tried."
    if choice.rule == "unknown":
        return f"Player {choice.player} tried {choice.names[choice.action]} most."
    if choice.rule == "chance":
        return choice.why if passed else "Chance moves here. Each visit draws one of the outcomes."
    verb = "chose" if passed else "would choose"
    who = "The search" if tree.trace.is_solo else f"Player {choice.player}"
    return f"{who} {verb} {choice.names[choice.action]}: {choice.reason}."
