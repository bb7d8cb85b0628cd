"""What the tree debugger says."""

import math

from labkit.search import Choice
from labkit.search.trace import Tree
from labkit.views.parts import counted, result_words, signed

PHASES = ("select", "expand", "evaluate", "back up")
SELECT, EXPAND, EVALUATE, BACK_UP = range(4)


def route(moves: list[str]) -> str:
    """Moves joined by arrows, with the middle of a long line left out."""
    return " → ".join(moves if len(moves) <= 8 else [*moves[:4], "…", *moves[-3:]])


def standing(tree: Tree) -> str:
    """Which root move leads."""
    children = tree.children()
    if not children:
        return ""
    best = max(children, key=lambda action: tree.visits[children[action]])
    most = int(tree.visits[children[best]])
    level = sum(tree.visits[child] == most for child in children.values())
    if level > 1:
        return f"{level} moves share the most visits ({most:,})."
    name, visits = tree.trace.names(tree.root)[best], int(tree.visits[tree.root])
    return f"Most visited: {name}, with {most:,} of {visits:,}."


def _result(tree: Tree, node: int) -> str:
    return result_words(round(tree.trace.scale.unit(float(tree.value[node])), 9))


def _narrate_recorded(tree: Tree, path: list[int]) -> str:
    """Only the counts are known, so the words keep to those."""
    trace, leaf = tree.trace, path[-1]
    if len(path) == 1:
        return (
            f"No count below the root changed, as when a search first expands it. {standing(tree)}"
        )
    words = f"Went {route(trace.route(path))}."
    if not tree.moves[leaf]:
        words += f" The game is over there: {_result(tree, leaf)}."
    if leaf in (credits := trace.credits(tree.step)):
        player, gain = credits[leaf]
        words += f" The leaf gained {signed(gain)} for player {player}."
    if len(values := [trace.scale.unit(v) for v in trace.backed_up(tree.step) if math.isfinite(v)]):
        both = min(values) < -0.02 < 0.02 < max(values) and any(g for _, g in credits.values())
        words += " The nodes on this path disagree about who won." * both
    return f"{words} {standing(tree)}"


def narrate(before: Tree, after: Tree, path: list[int], phase: int | None) -> str:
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
    value, fresh, over = float(after.value[leaf]), leaf >= len(before), not after.moves[leaf]
    if over:
        verdict = f"The game is over there: {result_words(value)}."
    elif search.evaluator is None:
        verdict = f"A random rollout from there ended in {result_words(value)}."
    else:
        verdict = f"The evaluator rates it {signed(value)} for player 0."
    if phase == SELECT:
        start = (
            f"Select: the best scores lead along {route(moves[:-1])} to "
            if moves[:-1]
            else "Select: the best score goes to "
        )
        return f"{start}{moves[-1]}, " + (
            "which has not been tried there." if fresh else "which ends the game."
        )
    if phase == EXPAND:
        if not fresh:
            return "Expand: a finished game has no moves, so no node is added."
        return f"Expand: the position after {route(moves)} joins the tree as a new node."
    if phase == EVALUATE:
        return f"Evaluate: the leaf needs a value. {verdict}"
    if phase == BACK_UP:
        gain = f"each gain a visit worth {signed(value)} for player 0"
        return f"Back up: the {len(path)} nodes on the path {gain}. {standing(after)}"
    return f"Went {route(moves)}. {verdict} {standing(after)}"


def why(tree: Tree, node: int, choice: Choice | None, passed: bool) -> str:
    """The side panel's sentence."""
    if not tree.moves[node]:
        return f"The game is over: {_result(tree, node)}."
    if choice is None or (choice.rule == "unknown" and not any(choice.visits.values())):
        return "None of this node's moves has been tried."
    if choice.rule == "unknown":
        return f"Player {choice.player} tried {choice.names[choice.action]} most."
    verb = "chose" if passed else "would choose"
    return f"Player {choice.player} {verb} {choice.names[choice.action]}: {choice.reason}."
