"""Other people's searches, in the shapes that they commonly take, and the bugs that they report.

Each `record_*` takes (game, state, simulations, seed, bug) and returns a trace.
"""

import math
import random

import mcts as package
import numpy as np

from labkit.search import Recorder, from_tables


def playout(game, state, dice):
    while (outcome := game.outcome(state)) is None:
        state = game.play(state, dice.choice(game.legal(state)))
    return outcome


def side(game, state):
    return 1 - 2 * game.player(state)


# The textbook's: {action: node}, in the user's own loop.


class Node:
    def __init__(self, board, parent=None):
        self.board, self.parent, self.kids, self.n, self.w = board, parent, {}, 0, 0.0


class Textbook:
    """UCT. `wins` scores from 0 to 1, and `eager` makes all children on a node's second visit."""

    def __init__(self, game, seed, bug=None, perspective="parent", wins=False, eager=False):
        self.game, self.dice, self.bug = game, random.Random(seed), bug
        self.perspective, self.wins, self.eager = perspective, wins, eager
        self.c = {"no exploration": 0, "bonus taken off": -1.4, "huge c": 100}.get(
            bug, 0.7 if wins else 1.4
        )

    def owner(self, node):
        holder = node.parent if self.perspective == "parent" else node
        return 1 if self.perspective == "first" or not holder else side(self.game, holder.board)

    def score(self, parent, child):
        if not child.n:
            return 0 if self.bug == "untried scores 0" else math.inf
        flip = self.owner(child) != side(self.game, parent.board)
        if self.bug in ("always maximises", "picks the worst"):
            flip = self.bug == "picks the worst" and not flip
        q = child.w if self.bug == "total for mean" else child.w / child.n
        q = self.wins - q if flip or self.bug == "always negates" else q
        if self.bug == "counts swapped":
            return q + self.c * math.sqrt(math.log(child.n) / parent.n)
        q = math.floor(q) if self.bug == "integer division" else q
        log = max(parent.n, 1) if self.bug == "no logarithm" else math.log(max(parent.n, 1))
        return q + self.c * math.sqrt(log / child.n)

    def moves(self, node):
        game = self.game
        if game.outcome(node.board) is not None:
            return [0] if self.bug == "plays on after the end" else []
        moves = game.legal(node.board)
        if self.bug == "stale moves" and node.parent:
            return game.legal(node.parent.board)
        return moves[:-1] if self.bug == "drops the last move" and len(moves) > 1 else moves

    def child(self, node, move):
        stuck = move not in self.game.legal(node.board) or self.bug == "forgets to play"
        node.kids[move] = Node(node.board if stuck else self.game.play(node.board, move), node)
        return node.kids[move]

    def descend(self, node):
        while moves := self.moves(node):
            untried = [move for move in moves if move not in node.kids]
            if self.eager and not node.n:
                break
            if self.eager:
                for move in untried:
                    self.child(node, move)
            elif untried and not (self.bug == "expands one child" and node.kids):
                return self.child(node, self.dice.choice(untried))
            elif self.bug == "expands again" and self.dice.random() < 0.05:
                return self.child(node, self.dice.choice(moves))
            node.n += self.bug == "virtual loss stays" and node.parent is not None
            node = max(node.kids.values(), key=lambda child, at=node: self.score(at, child))
        return node

    def result(self, leaf):
        over, result = self.game.outcome(leaf.board), playout(self.game, leaf.board, self.dice)
        if over is not None and self.bug in ("ends are draws", "ends reversed"):
            return 0 if self.bug == "ends are draws" else -result
        if self.bug == "0/0" and self.dice.random() < 0.02:
            return math.nan
        if self.bug == "rollout for the mover":
            return result * side(self.game, leaf.board)
        return result * {"rollout reversed": -1, "rewards of 100": 100}.get(self.bug, 1)

    def simulate(self, root):
        node = leaf = self.descend(root)
        result, sign = self.result(node), self.owner(node)
        node.n += self.bug == "leaf counted twice"
        if self.bug == "backup skips the leaf" and node.parent:
            node = node.parent
        while node and not (self.bug == "backup skips the root" and not node.parent):
            if self.bug not in ("never flips", "flips every level"):
                sign = self.owner(node)
            value = (sign * result + 1) / 2 if self.wins else sign * result
            if self.bug == "negates a share":
                value = (self.owner(leaf) * result + 1) / 2 * self.owner(leaf) * sign
            node.n += 1
            node.w = value if self.bug == "total overwritten" else node.w + value
            node, sign = node.parent, -sign if self.bug == "flips every level" else sign


NAMES = {"children": "kids", "visits": "n", "total": "w", "state": "board"}


def record_textbook(game, state, simulations, seed, bug=None, declared=None, **style):
    search, root = Textbook(game, seed, bug, **style), Node(state)
    arguments = NAMES | {"game": game, "perspective": search.perspective} | (declared or {})
    recorder = Recorder(root, **arguments)
    for _ in range(simulations):
        search.simulate(root)
        recorder.step()
    return recorder.trace


# The `mcts` package on PyPI: the root is made inside search(), and every total is player 0's.


class PackageState:
    def __init__(self, game, position):
        self.game, self.position = game, position

    def getPossibleActions(self):
        return self.game.legal(self.position)

    def takeAction(self, action):
        return PackageState(self.game, self.game.play(self.position, action))

    def isTerminal(self):
        return self.game.outcome(self.position) is not None

    def getReward(self):
        return self.game.outcome(self.position)

    def getCurrentPlayer(self):
        return side(self.game, self.position)


class SignedSearch(package.mcts):
    """Release 1.0.4 maximises for both players. This applies the sign while selecting."""

    def getBestChild(self, node, explorationValue):
        def score(child):
            bonus = math.sqrt(2 * math.log(node.numVisits) / child.numVisits)
            mean = node.state.getCurrentPlayer() * child.totalReward / child.numVisits
            return mean + explorationValue * bonus

        return max(node.children.values(), key=score)


def record_package(game, state, simulations, seed, bug=None):
    random.seed(seed)
    searcher = (package.mcts if bug == "always maximises" else SignedSearch)(None, simulations)
    with Recorder.watch(
        searcher,
        "executeRound",
        visits="numVisits",
        total="totalReward",
        perspective="first",
        state="state.position",
        game=game,
    ) as watch:
        searcher.search(PackageState(game, state))
    return watch.trace


# Children in a list with no actions; q asks the parent who moved, and so raises at the root.


class ListNode:
    def __init__(self, game, state, parent=None):
        self.game, self.state, self.parent, self.children = game, state, parent, []
        self.n, self.results, self.untried = 0.0, {1: 0, 0: 0, -1: 0}, game.legal(state)

    @property
    def q(self):
        mover = side(self.game, self.parent.state)
        return self.results[mover] - self.results[-mover]

    def backpropagate(self, result):
        self.n += 1.0
        self.results[result] += 1
        if self.parent:
            self.parent.backpropagate(result)


class ListSearch:
    def __init__(self, game, state, seed=0, bug=None):
        self.game, self.root = game, ListNode(game, state)
        self.dice, self.bug = random.Random(seed), bug

    def best_child(self, node, c):
        weights = [k.q / k.n + c * math.sqrt(2 * math.log(node.n) / k.n) for k in node.children]
        return node.children[(np.argmin if self.bug == "picks the worst" else np.argmax)(weights)]

    def run(self, simulations):
        for _ in range(simulations):
            node = self.root
            while node.children and not node.untried:
                node = self.best_child(node, 1.0)
            if node.untried:
                again = self.bug == "expands a move twice" and self.dice.random() < 0.2
                move = node.untried[-1] if again else node.untried.pop()
                node.children.append(ListNode(self.game, self.game.play(node.state, move), node))
                node = node.children[-1]
            node.backpropagate(playout(self.game, node.state, self.dice))


def record_list(game, state, simulations, seed, bug=None):
    search = ListSearch(game, state, seed, bug)
    with Recorder.watch(
        ListNode,
        "backpropagate",
        root=lambda node, result: search.root,
        visits="n",
        total="q",
        state="state",
        game=game,
    ) as watch:
        search.run(simulations)
    return watch.trace


# PUCT on nodes that hold means and priors, and no states.


def guess(game, state, dice):
    """A network's stand-in: uneven priors, and the mover's value from a few playouts."""
    weights = {move: dice.uniform(0.3, 1) for move in game.legal(state)}
    value = sum(playout(game, state, dice) for _ in range(3)) / 3.3
    return {move: w / sum(weights.values()) for move, w in weights.items()}, value * side(
        game, state
    )


class MeanNode:
    def __init__(self, prior):
        self.children, self.n_visits, self.Q, self.P = {}, 0, 0.0, prior


class MeanSearch:
    def __init__(self, game, seed=0, bug=None):
        self.game, self.root, self.dice, self.bug = game, MeanNode(1.0), random.Random(seed), bug

    def playout(self, state):
        game, node, path = self.game, self.root, [(self.root, 1)]
        while node.children:
            scale = 2.5 * math.sqrt(node.n_visits)
            move, node = max(
                node.children.items(),
                key=lambda kid: kid[1].Q + scale * kid[1].P / (1 + kid[1].n_visits),
            )
            path.append((node, side(game, state)))
            state = game.play(state, move) if move in game.legal(state) else state
        if (value := game.outcome(state)) is None:
            priors, value = guess(game, state, self.dice)
            if self.bug == "priors not masked":
                priors = dict.fromkeys(range(game.num_actions), 1 / game.num_actions)
            node.children = {move: MeanNode(prior) for move, prior in priors.items()}
            value *= side(game, state)
        for level, (node, sign) in enumerate(reversed(path)):
            sign = path[-1][1] * (-1) ** level if self.bug == "flips every level" else sign
            node.n_visits += 1
            node.Q += (sign * value - node.Q) / node.n_visits


def record_means(game, state, simulations, seed, bug=None, prior="P"):
    search = MeanSearch(game, seed, bug)
    with Recorder.watch(
        search, "playout", visits="n_visits", mean="Q", prior=prior, game=game, start=state
    ) as watch:
        for _ in range(simulations):
            search.playout(state)
    return watch.trace


# No nodes: tables keyed by canonical board and action, and a recursive search.


class Canonical:
    """A game as its mover sees it. A board is no state of the game, and names no player."""

    def __init__(self, game):
        self.game, self._positions = game, {}

    def board(self, position):
        """A position and its colour-swapped twin have one board."""
        self._positions.setdefault(self.key(board := self.game.encode(position)), position)
        return board

    def position(self, board):
        return self._positions[self.key(board)]

    def next(self, board, action):
        return self.board(self.game.play(self.position(board), action))

    def key(self, board):
        return board.tobytes()

    def ended(self, board):
        outcome = self.game.outcome(position := self.position(board))
        return 0 if outcome is None else outcome * side(self.game, position) or 1e-4


class TableSearch:
    def __init__(self, game, seed=0, bug=None):
        self.rules, self.dice, self.bug = Canonical(game), random.Random(seed), bug
        self.Qsa, self.Nsa, self.Ns, self.Ps, self.Vs = {}, {}, {}, {}, {}

    def search(self, board):
        """The value for the player to move."""
        game, s = self.rules.game, self.rules.key(board)
        if ended := self.rules.ended(board):
            return ended
        if s not in self.Ps:
            priors, value = guess(game, self.rules.position(board), self.dice)
            self.Ps[s] = np.array([priors.get(a, 0) for a in range(game.num_actions)])
            self.Vs[s], self.Ns[s] = self.Ps[s] > 0, 0
            return np.array([value], np.float32)

        def score(a):
            bonus = 2 * self.Ps[s][a] * math.sqrt(self.Ns[s] + 1e-8) / (1 + self.Nsa.get((s, a), 0))
            return self.Qsa.get((s, a), 0) + bonus

        a = max(np.flatnonzero(self.Vs[s]).tolist(), key=score)
        after, position = self.rules.next(board, a), self.rules.position(board)
        again = (
            game.player(game.play(position, a)) == game.player(position)
            and self.bug != "flips every level"
        )
        v, n = self.search(after) * (1 if again else -1), self.Nsa.get((s, a), 0)
        self.Qsa[s, a], self.Nsa[s, a] = (n * self.Qsa.get((s, a), 0) + v) / (n + 1), n + 1
        self.Ns[s] += 1
        return v


def watch_tables(search, **arguments):
    tables = from_tables(
        visits=search.Nsa,
        means=search.Qsa,
        priors=search.Ps,
        key=search.rules.key,
        moves=lambda s: np.flatnonzero(search.Vs.get(s, [])),
        play=search.rules.next,
    )
    return Recorder.watch(search, "search", **tables, **arguments)


def record_tables(game, state, simulations, seed, bug=None):
    search = TableSearch(game, seed, bug)
    with watch_tables(search, game=game, start=state) as watch:
        for _ in range(simulations):
            search.search(search.rules.board(state))
    return watch.trace
