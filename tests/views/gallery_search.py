"""One example of each kind of view of a search or a bandit."""

from labkit.games import ConnectFour, DotsAndBoxes, GameTree, Pig, TicTacToe
from labkit.modelcheck import EightPuzzle
from labkit.prover import RMaxTS
from labkit.search import MCTS, AlphaBeta, Bandit, BestFirst, Graph, deeper_than, diagnose
from labkit.views import show
from tests.search import foreign
from tests.search.conventions import record_thoughts
from tests.toys import scrambled

DOTS = DotsAndBoxes(2, 2)
PUZZLE = DOTS.after("c2", "b5", "c4", "b1", "a4", "e4")


class Named(DotsAndBoxes):
    """Its moves' names begin alike, and are too long for a disc."""

    def action_name(self, action):
        return f"B {super().action_name(action)}"


def with_a_net(rule, **settings):
    return MCTS(DotsAndBoxes(3, 3), rule=rule, evaluator=scrambled(24), **settings).run(300)


def recorded(*bug):
    return foreign.record_textbook(DOTS, PUZZLE, 200, 0, *bug)


def as_boards():
    view = show(MCTS(TicTacToe()).run(500))
    view.scene.on_boards(True)
    return view


def with_a_breakpoint():
    view = show(MCTS(ConnectFour()).run(20_000)).break_when(deeper_than(3))
    view.scene.on_break("depth", 5)
    return view


def bandits():
    rules = "hand", "ucb1", "epsilon", "thompson"
    return show(*(Bandit([0.3, 0.5, 0.7], rule=rule) for rule in rules))


VIEWS = {
    "tree": lambda: show(MCTS(DotsAndBoxes(3, 3)).run(3000)),
    "young tree": lambda: show(MCTS(DotsAndBoxes(3, 3)).run(5)),
    "puct": lambda: show(with_a_net("puct")),
    "gumbel": lambda: show(with_a_net("gumbel", budget=300)),
    "long names": lambda: show(MCTS(Named(3, 3)).run(2000)),
    "boards": as_boards,
    "breakpoint": with_a_breakpoint,
    "chance": lambda: show(MCTS(Pig(20)).run(300)),
    "diagnosis": lambda: show(diagnose(recorded("flips every level"))),
    "compare": lambda: show(*(MCTS(DotsAndBoxes(3, 3), c=c).run(400) for c in (0.3, 1.4))),
    "compare recorded": lambda: show(recorded("flips every level"), recorded()),
    "texts": lambda: show(record_thoughts()[1]),
    "proof": lambda: show(RMaxTS.recorded()),
    "alpha-beta": lambda: show(AlphaBeta(GameTree([[3, 12, 8], [2, 4, 6], [14, 5, 2]])).run()),
    "deep alpha-beta": lambda: show(AlphaBeta(TicTacToe()).run(300)),
    "map": lambda: show(BestFirst(Graph.romania(), order="uniform").run(8)),
    "frontier": lambda: show(BestFirst(EightPuzzle(), order="dfs").run(100)),
    "bandit": lambda: show(Bandit(10).run(7)),
    "bandits": lambda: show(*(Bandit(5, rule=r).run(200) for r in ("ucb1", "epsilon", "thompson"))),
    "bandits by hand": bandits,
}
