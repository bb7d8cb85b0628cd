"""A saved figure says what the screen says. The words are read back from its SVG."""

import io
import itertools
import re
from typing import NamedTuple
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path
from PIL import Image

import labkit
from labkit.games import ConnectFour, DotsAndBoxes, GameTree, Pig, TicTacToe
from labkit.modelcheck import EightPuzzle, Maze, QLearning
from labkit.neat import NEAT, FunctionFit
from labkit.progress import ProgressSampler
from labkit.prover import RMaxTS
from labkit.search import MCTS, AlphaBeta, Bandit, BestFirst, Graph, MCTSPlayer
from labkit.views import counterexample, show, watch
from labkit.views.figures import dashboard_figure
from labkit.views.figures.lettering import SMALL, told_apart
from tests.search.conventions import record_thoughts
from tests.toys import sliding

NASTY = "a\x00b\x07\x1b\ud800\ufffe$^$<&"


class Word(NamedTuple):
    text: str
    size: float
    left: float
    right: float
    base: float


def svg_of(figure):
    file = io.BytesIO()
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        figure.savefig(file, format="svg")
    return ElementTree.fromstring(file.getvalue())


def words_of(figure):
    """Each level line of text, as matplotlib's own layout measures it."""
    words = []
    for element in svg_of(figure).iterfind(".//{*}text"):
        style, move, text = element.get("style"), element.get("transform", ""), element.text
        if not text or "rotate(-90" in move:
            continue
        size = float(re.search(r"([\d.]+)px", style)[1])
        family = "DejaVu Sans Mono" if "Mono" in style else "DejaVu Sans"
        font = FontProperties(family=[family], size=size, weight=700 if "700" in style else 400)
        width = text_to_path.get_text_width_height_descent(text, font, False)[0]
        moved = re.search(r"translate\((\S+) (\S+)\)", move)
        x, y = map(float, moved.groups() if moved else (element.get("x"), element.get("y")))
        x -= width * (0.5 if "anchor: middle" in style else 1 if "anchor: end" in style else 0)
        words.append(Word(text, size, x, x + width, y))
    return words


def texts_of(view):
    return [word.text for word in words_of(view.figure())]


def row_of(words, word):
    """The texts on a word's line, from it to the right."""
    row = [w for w in words if abs(w.base - word.base) < 1 and w.left >= word.left]
    return [each.text for each in sorted(row, key=lambda each: each.left)]


def named(prefix):
    class Named(DotsAndBoxes):
        def action_name(self, action):
            return prefix + super().action_name(action)

    return Named(2, 2)


def board():
    view = watch(ConnectFour(), *[MCTSPlayer(ConnectFour(), 50)] * 2)
    while view.scene.step < 5:
        view.scene.forward(1)
    return view


class Loud(labkit.Run):
    def take_step(self, rng):
        return {"level": -3.357e-8 * self.steps}

    def draw(self, ax):
        ax.bar([NASTY.replace("$", ""), "b"], [1, 2], label="bars")
        ax.set(title=NASTY.replace("$", ""), ylabel="height")
        ax.legend(loc="upper left", bbox_to_anchor=(1, 1))


VIEWS = {
    "tree": lambda: show(MCTS(DotsAndBoxes(3, 3)).run(500)),
    "long names": lambda: show(MCTS(named("Draw the line ")).run(200)),
    "chance": lambda: show(MCTS(Pig(20)).run(200)),
    "compare": lambda: show(*(MCTS(TicTacToe(), c=c).run(99) for c in (0.3, 1.4))),
    "texts": lambda: show(record_thoughts()[1]),
    "proof": lambda: show(RMaxTS.recorded()),
    "alpha-beta": lambda: show(AlphaBeta(GameTree([[3, 12, 8], [2, 4, 6], [14, 5, 2]])).run()),
    "deep alpha-beta": lambda: show(AlphaBeta(TicTacToe()).run(300)),
    "frontier": lambda: show(BestFirst(EightPuzzle(), order="dfs").run(100)),
    "map": lambda: show(BestFirst(Graph.romania(), order="uniform").run(8)),
    "bandits": lambda: show(*(Bandit(12, rule=r).run(99) for r in ("ucb1", "epsilon", "thompson"))),
    "eight bandits": lambda: show(
        *(Bandit(3, seed=seed).run(30) for seed in range(8)),
        names=[f"A long name, which ends with the number {seed}" for seed in range(8)],
    ),
    "board": board,
    "neat": lambda: show(NEAT(FunctionFit.xor(), population=30).run(8)),
    "learner": lambda: show(QLearning(EightPuzzle.shuffled(4)).run(9)),
    "sampler": lambda: show(ProgressSampler(sliding())),
    "own run": lambda: show(Loud().run(5)),
}


@pytest.mark.parametrize("name", VIEWS)
def test_words_are_large_inside_the_figure_and_clear_of_one_another(name):
    view = VIEWS[name]()
    words = words_of(view.figure())
    sentence = view.scene.frame().get("sentence", "")
    assert sentence in " ".join(word.text for word in words)
    assert min(word.size for word in words) >= (10 if name == "own run" else 11)  # its own legend
    assert [
        w for w in words if not (w.left >= 0 and w.right <= 960 and w.size <= w.base < 540)
    ] == []
    overlapping = [
        (a, b)
        for a, b in itertools.combinations(words, 2)
        if min(a.right, b.right) - max(a.left, b.left) > 0.5
        and min(a.base, b.base) - max(a.base - 0.75 * a.size, b.base - 0.75 * b.size) > 0
    ]
    assert overlapping == []


def test_a_bandit_has_its_scores_its_infinite_bonus_and_its_sentence():
    bandit = Bandit([1.0, 0.0, 0.5, 0.5], c=1).run(3)
    words = words_of(show(bandit).figure())
    rows = {word.text: row_of(words, word)[1:] for word in words if word.left < 20}
    bonus = f"{np.sqrt(np.log(2)):.2f}"
    assert rows["pulls"] == ["1", "1", "0+1", "0"]
    assert rows["U"] == [bonus, bonus, "∞", "∞"]
    assert rows["score"] == [f"{1 + float(bonus):.2f}", bonus, "∞", "∞"]
    assert bandit.explain(3).why in " ".join(word.text for word in words)


def test_the_chosen_move_has_its_terms_as_numbers_and_is_marked():
    search = MCTS(TicTacToe()).run(60)
    choice, figure = search.trace.explain(60)[0], show(search).figure()
    words, move = words_of(figure), choice.action
    (name,) = (w for w in words if w.text == choice.names[move] and 600 < w.left < 630)
    _, visits, *numbers = row_of(words, name)
    assert visits == f"{choice.visits[move]:.0f}+1"
    assert [float(text.replace("−", "-")) for text in numbers] == pytest.approx(
        [choice.terms["Q"][move], choice.terms["U"][move], choice.scores[move]], abs=0.0051
    )
    pixels = np.array(Image.open(io.BytesIO(figure._repr_png_())).convert("RGB"))
    column = pixels[330:, round(name.right) + 4]
    marked = 330 + np.flatnonzero(np.abs(column - (0xFF, 0xF6, 0xBF)).max(axis=1) < 8)
    assert marked.min() < name.base < marked.max() < marked.min() + 22


def test_names_that_begin_alike_are_whole():
    game = named("B ")
    texts = texts_of(show(MCTS(game).run(100)))
    for action in range(12):
        assert texts.count(game.action_name(action)) >= 2  # in the tree, and beside its bar


def test_long_texts_are_told_apart():
    rows = [text for text in texts_of(show(record_thoughts()[1])) if text.startswith("#")]
    assert len(set(rows)) == len(rows) > 12 and not any("Step" in row for row in rows)


@pytest.mark.parametrize("width", [30, 60, 150])
def test_labels_that_are_cut_still_differ(width):
    labels = [f"{'the same start ' * 5}{a}{' and middle' * 5}{b}" for a in "xy" for b in "12"]
    shown = [line for (line,) in told_apart(labels, [width] * 4, SMALL)]
    font = FontProperties(family=["DejaVu Sans"], size=11)
    widths = [text_to_path.get_text_width_height_descent(line, font, False)[0] for line in shown]
    assert len(set(shown)) == 4 and max(widths) <= width


@pytest.mark.parametrize(
    "make",
    [
        lambda: show(MCTS(named(NASTY)).run(30)),
        lambda: show(Bandit().run(5), names=[NASTY]),
        lambda: show(QLearning(Maze()).run(3), names=[NASTY]),
        lambda: show(BestFirst(Graph([("a", NASTY, 1), (NASTY, "c", 1)], "a", "c")).run()),
        lambda: show(Loud().run(3)),
    ],
    ids=["tree", "bandit", "dashboard", "map", "own run"],
)
@pytest.mark.filterwarnings("error::UserWarning")
def test_control_characters_and_surrogates_are_spelled_out(make, tmp_path):
    view = make()
    for kind in ("svg", "png", "pdf"):
        view.savefig(tmp_path / f"figure.{kind}", dpi=40)
    ElementTree.parse(tmp_path / "figure.svg")
    Image.open(tmp_path / "figure.png").verify()
    assert (tmp_path / "figure.pdf").read_bytes().rstrip().endswith(b"%%EOF")
    assert any(r"a\x00b\x07\x1b\ud800" in text for text in texts_of(view))


def test_a_dashboard_has_its_table_around_the_step_on_screen():
    view = counterexample(BestFirst(Maze()).run())
    view.step = view.scene.length
    frame = view.scene.frame() | {"step": view.step}
    texts = [word.text for word in words_of(dashboard_figure(frame, "move"))]
    assert all(cell["text"] in texts for row in frame["table"]["rows"][-10:] for cell in row)


def test_a_table_with_many_columns_goes_on_underneath():
    head = [{"text": f"seed {seed}"} for seed in range(30)]
    rows = [[{"text": f"{row}.{seed:04}"} for seed in range(30)] for row in range(2)]
    table = {"title": "", "head": head, "rows": rows}
    figure = dashboard_figure({"sentence": "", "curves": [], "table": table}, "")
    assert {word.text for word in words_of(figure)} >= {c["text"] for row in rows for c in row}


def test_the_path_on_a_map_has_the_colour_of_its_key():
    figure = VIEWS["map"]().figure()
    (key,) = (word for word in words_of(figure) if word.text == "path")
    pixels = np.array(Image.open(io.BytesIO(figure._repr_png_())).convert("RGB"))
    colour = pixels[round(key.base) - 4, round(key.left) - 10]
    assert (pixels[70:500, :600] == colour).all(axis=2).sum() > 200 and np.ptp(colour) > 50


def test_a_plot_is_an_axes_that_its_reader_can_restyle():
    bandit = Bandit().run(50)
    figure = show(bandit).figure()
    (axes,) = figure.axes
    assert axes.lines[0].get_ydata()[-1] == pytest.approx(bandit.record(50).regret, abs=0.01)
    axes.set(ylim=(0, 9000), xlabel="rounds")
    assert {"5,000", "rounds"} <= {word.text for word in words_of(figure)}
