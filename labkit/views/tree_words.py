"""What the tree debugger says."""

from itertools import pairwise

from labkit.search import MCTS, Choice, Trace
from labkit.search.trace import Tree
from labkit.views.parts import result_words, signed

PHASES = ("select", "expand", "evaluate", "back up")
SELECT, EXPAND, EVALUATE, BACK_UP = range(4)


def move_names(trace: Trace, line: list[int]) -> list[str]:
    """The moves along a line of nodes."""
    return [
        trace.names(parent)[action]
        for parent, node in pairwise(line)
        for action, child in trace.children(parent).items()
        if child == node
    ]


def route(moves: list[str]) -> str:
    """Moves joined by arrows, with the middle of a long line left out."""
    return " → ".join(moves if len(moves) <= 8 else [*moves[:4], "…", *moves[-3:]])


def _standing(tree: Tree) -> str:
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


def narrate(search: MCTS, before: Tree, after: Tree, path: list[int], phase: int | None) -> str:
    """What happened in the simulation that took `before` to `after`, or in one phase of it."""
    if not after.step:
        return "Nothing has been tried yet. Step once to make the first simulation, or press Play."
    if not path:
        played = route(
            move_names(
                after.trace, [n for n in after.trace.lineage(after.root) if n >= before.root]
            )
        )
        return (
            f"{played} was played. Its node is the root now, and keeps all that is known below it."
        )
    moves, leaf = move_names(after.trace, path), path[-1]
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
        return f"Back up: the {len(path)} nodes on the path {gain}. {_standing(after)}"
    return f"Went {route(moves)}. {verdict} {_standing(after)}"


def why(tree: Tree, node: int, choice: Choice | None, passed: bool) -> str:
    """The side panel's sentence."""
    if not tree.moves[node]:
        return f"The game is over: {result_words(float(tree.value[node]))}."
    if choice is None:
        return "This node is new, so none of its moves has been tried."
    verb = "chose" if passed else "would choose"
    return f"Player {choice.player} {verb} {choice.names[choice.action]}: {choice.reason}."
