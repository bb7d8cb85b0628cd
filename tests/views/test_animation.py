"""Animations, decoded again and compared with the figures of their steps."""

import gc
import io
import weakref

import av
import numpy as np
import pytest
from matplotlib.figure import Figure
from PIL import Image, ImageSequence

import labkit
from labkit import LabkitError
from labkit.games import TicTacToe
from labkit.search import MCTS, Bandit
from labkit.views import Scene, View, show
from labkit.views.animation import write_animation
from labkit.views.steps import chosen_steps

COLOURS = [(200, 30, 30), (30, 160, 60), (20, 40, 220), (255, 255, 255)]


class Slides(Scene):
    """Each step is a colour, and a figure of another size."""

    length = 3

    def __init__(self, fails=None):
        self.fails, self.made = fails, []

    def frame(self):
        return self.compose()

    def figure(self):
        if self.fails and self.step == 2:
            raise self.fails
        figure = Figure((1.03 + self.step, 1.01), facecolor=np.divide(COLOURS[self.step], 255))
        self.made.append(weakref.ref(figure))
        return figure


def decoded(path):
    if path.suffix == ".gif":
        with Image.open(path) as gif:
            return [np.array(frame.convert("RGB")) for frame in ImageSequence.Iterator(gif)]
    with av.open(str(path)) as movie:
        return [frame.to_ndarray(format="rgb24") for frame in movie.decode(video=0)]


@pytest.mark.parametrize("name", ["film.gif", "film.MP4"])
def test_frames_come_in_the_order_given_and_have_one_size(name, tmp_path):
    steps, told = [0, 2, 2, 1, 3], []
    write_animation(Slides(), tmp_path / name, steps, report=lambda *pair: told.append(pair))
    frames = decoded(tmp_path / name)
    assert {frame.shape for frame in frames} == {(96, 98, 3)}
    middles = [frame[48, 49] for frame in frames]
    np.testing.assert_allclose(middles, [COLOURS[step] for step in steps], atol=4)
    assert told == [(done, 5) for done in range(6)]


def test_a_film_has_the_pace_and_the_format_that_players_need(tmp_path):
    for name in ("film.gif", "film.mp4"):
        View(Slides()).animate(tmp_path / name, steps=[0, 1, 2] * 2, fps=3)
    with Image.open(tmp_path / "film.gif") as gif:
        assert sum(frame.info["duration"] for frame in ImageSequence.Iterator(gif)) == 2000
        assert gif.info["loop"] == 0
    with av.open(str(tmp_path / "film.mp4")) as movie:
        (stream,) = movie.streams.video
        assert (stream.name, stream.pix_fmt, stream.average_rate) == ("h264", "yuv420p", 3)
    data = (tmp_path / "film.mp4").read_bytes()
    assert data.index(b"moov") < data.index(b"mdat")


@pytest.mark.parametrize("name", ["film.gif", "film.mp4"])
def test_a_frame_looks_like_the_saved_figure(name, tmp_path):
    view = show(MCTS(TicTacToe()).run(60))
    stills = []
    for step in (20, 40):
        view.step, png = step, io.BytesIO()
        view.figure().savefig(png, dpi=96)
        stills.append(Image.open(png).convert("RGB"))
    view.animate(tmp_path / name, steps=[40, 40])
    last = Image.fromarray(decoded(tmp_path / name)[-1])
    other, own = (np.abs(np.int16(last.reduce(8)) - still.reduce(8)).mean() for still in stills)
    assert last.size == (1280, 720) and own < 2.5 and other > 3 * own
    assert name == "film.mp4" or last.getpixel((1, 1)) == (255, 255, 255)


def test_the_view_stays_where_it_was(tmp_path):
    view = show(MCTS(TicTacToe()).run(30))
    view.step, view.selected = 12, 3
    view.scene.on_phase(1)
    before = view.scene.frame()
    view.animate(tmp_path / "film.gif", steps=[1, 30])
    after = view.scene.frame()
    assert all(after[key] == before[key] for key in ("step", "phase", "sentence", "side"))
    assert view.selected == 3 and view.runs[0].steps == 30


@pytest.mark.parametrize("error", [KeyboardInterrupt, ZeroDivisionError])
@pytest.mark.parametrize("name", ["film.gif", "film.mp4"])
@pytest.mark.parametrize("is_midway", [False, True])
def test_a_failure_leaves_the_old_file_and_the_view(error, name, is_midway, tmp_path):
    def report(done, total):
        if done == 2:
            raise error

    scene, path = Slides(None if is_midway else error), tmp_path / name
    scene.on_seek(1)
    path.write_text("old")
    with pytest.raises(error):
        write_animation(scene, path, report=report)
    assert scene.step == 1 and [*tmp_path.iterdir()] == [path] and path.read_text() == "old"
    assert show(Bandit().run(3)).figure().axes  # a figure after a failed film has its Axes


def test_axes_hold_still(tmp_path):
    class Growing(labkit.Run):
        def take_step(self, rng):
            return {}

        def draw(self, ax):
            ax.plot([0, 10**self.steps], [0, 10**self.steps], color="white")
            ax.plot([1], [1], "s", color="red")

    show(Growing().run(4)).animate(tmp_path / "own.gif", steps=[1, 2, 4])
    first, *others = (frame[90:] for frame in decoded(tmp_path / "own.gif"))
    assert all((np.abs(np.int16(frame) - first) > 60).mean() < 1e-4 for frame in others)

    show(Bandit([0.2, 0.8]).run(500)).animate(tmp_path / "arms.gif", steps=[1, 3, 500])
    first, *others = (frame[100:380, :66] for frame in decoded(tmp_path / "arms.gif"))
    assert first.min() < 150 and all(np.abs(np.int16(f) - first).max() < 30 for f in others)


def test_frames_are_not_kept(tmp_path):
    scene, alive = Slides(), []

    def report(done, total):
        if done == total:
            gc.collect()
            alive.extend(figure for figure in scene.made if figure())

    write_animation(scene, tmp_path / "film.gif", [0, 1] * 20, report=report)
    assert len(scene.made) >= 40 and len(alive) <= 1


def test_the_usual_steps_are_an_even_sample():
    assert chosen_steps(Slides(), None, 61) == [0, 1, 2, 3]
    assert chosen_steps(show(Bandit().run(600)).scene, None, 61) == [*range(0, 601, 10)]
    assert chosen_steps(Slides(), iter([np.int64(3), 1.0]), 61) == [3, 1]


@pytest.mark.parametrize(
    ("name", "options", "words"),
    [
        ("film.png", {}, "End it in .gif or .mp4"),
        ("film.gif", {"steps": 3}, "steps must list steps"),
        ("film.gif", {"steps": "12"}, "steps must list steps"),
        ("film.gif", {"steps": []}, "steps is empty"),
        ("film.gif", {"steps": range(10**12)}, "from 0 to 3, not 4"),
        ("film.gif", {"steps": [0.5]}, "whole number"),
        *(("film.mp4", {"fps": fps}, "fps must be") for fps in (0, 99, "5", True, float("nan"))),
        ("film.gif", {"dpi": 0}, "dpi must be"),
    ],
)
def test_bad_arguments_are_refused_before_any_work(name, options, words, tmp_path):
    scene = Slides()
    with pytest.raises(LabkitError, match=words):
        write_animation(scene, tmp_path / "new" / name, **options)
    assert not scene.made and not [*tmp_path.iterdir()]


def test_a_view_with_no_timeline_is_refused(tmp_path):
    scene = Slides()
    scene.unit = ""
    with pytest.raises(LabkitError, match="no timeline"):
        View(scene).animate(tmp_path / "film.gif")
