"""The one widget: it carries commands from the browser to a scene, and frames back.

A single thread, alive only while there is work, answers commands, plays and sends frames. So the
kernel stays free for cells, and a scene needs no locks of its own. Frames travel as messages, not
as widget state, which keeps them out of saved notebooks. The state is three traits, whose
observers are called with no scene locked.
"""

import base64
import contextvars
import tempfile
import threading
import time
import traceback
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from numbers import Real
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import anywidget
import numpy as np

from labkit.core import files
from labkit.core.errors import InputError, LabkitError, brief, checks_keywords, whole_number
from labkit.core.files import PathLike
from labkit.core.processes.lock import TurnLock
from labkit.core.run import Run
from labkit.search.breakpoints import Condition
from labkit.views import cells, still, traits
from labkit.views.outbox import Outbox
from labkit.views.page import module, style
from labkit.views.scene import Frame, Scene
from labkit.views.traits import LiveTrait

if TYPE_CHECKING:
    from labkit.views.figures import Figure

_FRAME_SECONDS = 1 / 30
_NEWS_SECONDS = 1 / 15  # at least, between two calls of an observer while a run goes on
# The browser says "seen" as it paints. A hidden tab doesn't, and during a long cell it can't be
# heard. After so many frames without a word they slow to two a second, and then they stop.
_SLOW_AFTER, _STOP_AFTER = 30, 300
_PICTURES, _FILMS = ("png", "svg", "pdf"), ("gif", "mp4")
_ROUTINE = ("hello", "seen")  # commands that come from no user


class _Cancelled(Exception):
    """The user did something else while a film was being drawn."""


class View(anywidget.AnyWidget):
    """A live view of a scene. `run.show()`, `show` and `play` make one.

    It is an ordinary ipywidget, whose traits `step`, `selected` and `playing` can be set, observed
    and linked.
    """

    _esm = module("static/main.js")
    _css = style()
    _is_open = False

    @checks_keywords
    def __init__(self, scene: Scene, *, layout: Any = None) -> None:
        if not isinstance(scene, Scene):
            raise InputError(f"View takes a Scene, not {brief(scene)}. For a run, call show.")
        self._scenes = [scene]  # a board opens a tree on top of itself
        self._scene_lock = TurnLock()
        self._wake = threading.Condition()
        self._inbox: deque[dict[str, Any]] = deque()
        self._worker: threading.Thread | None = None
        self._serving = self._playing = self._stepping = self._dirty = False
        self._error: Frame | None = None
        self._unseen = _STOP_AFTER  # nobody is looking yet
        self._epoch = 0  # frames of one epoch and step are alike, so the browser may keep them
        self._has_news = False  # whether a trait may have changed since observers last heard
        self._next_frame = self._next_step = self._next_news = 0.0
        self._observing_cell = contextvars.copy_context()  # where observers' output goes
        self._announce()
        super().__init__(**({} if layout is None else {"layout": layout}))
        self.outlet: Callable[[Frame], None] = self.send  # where frames go
        self._outbox = Outbox()
        self._is_open = True
        cells.adopt(self)
        self.comm.on_close(lambda _message: self.close())
        self.on_msg(lambda _widget, message, _buffers: self._hear(message))
        scene.subscribe(self._changed)

    @property
    def scene(self) -> Scene:
        """The scene on screen."""
        return self._scenes[-1]

    @property
    def runs(self) -> list[Run[Any, Any]]:
        """The runs on screen. After a slider has moved these are forks; the originals stay."""
        return self.scene.runs

    @LiveTrait
    def step(self) -> int:
        """The step on screen. Setting it goes to another, and stops Play."""
        return self.scene.step

    @step.setter
    def _set_step(self, step: Any) -> None:
        # A linked widget may hand back the step that it was told, which must not stop Play.
        if not (isinstance(step, int) and step == self.step):
            with self._setting():
                step = whole_number("step", step, 0, self.scene.length)
                self._obey({"do": "seek", "step": step})

    @LiveTrait
    def selected(self) -> int | None:
        """The number of the selected node, or in NEAT's view of the species; or None."""
        return self.scene.selected

    @selected.setter
    def _set_selected(self, number: Any) -> None:
        number = None if number is None else whole_number("selected", number)
        if number != self.selected:
            with self._setting():
                self.scene.select(number)
                self._epoch += 1

    @LiveTrait
    def playing(self) -> bool:
        """Whether Play is on."""
        return self._playing

    @playing.setter
    def _set_playing(self, on: Any) -> None:
        if not isinstance(on, bool | np.bool_):
            raise InputError(f"playing must be True or False, not {brief(on)}.")
        if on and not (self.scene.unit and self._is_open):
            why = "has no timeline" if self._is_open else "is closed"
            raise InputError(f"This view {why}, so it cannot play.")
        if on != self.playing:
            with self._setting():
                self._obey({"do": "play" if on else "pause"})

    @contextmanager
    def _setting(self) -> Iterator[None]:
        """Around a change from Python. When it ends, the observers have heard of it."""
        with self._scene_lock:
            yield
        try:
            if cells.is_running() and self._worker is not threading.current_thread():
                self._announce()
            else:
                self._observing_cell.copy().run(self._announce)
        finally:
            self._changed()

    def _announce(self) -> None:
        for trait in (View.step, View.selected, View.playing):
            trait.announce(self)

    def observe(self, *arguments: Any, **options: Any) -> None:
        """As for any widget. What observers print goes under the cell that last called this."""
        super().observe(*arguments, **options)
        self._observing_cell = contextvars.copy_context()

    def set_state(self, sync_data: dict[str, Any]) -> None:
        """Take traits from the browser, where `jslink` sets them. A bad one is set back."""
        with traits.announcing(self, View.step, View.selected, View.playing):
            try:
                self._observing_cell.copy().run(super().set_state, sync_data)
            except Exception as error:
                self._fail(error)
                self.send_state(list(sync_data))
                self._changed()

    @property
    def moves(self) -> list[Any]:
        """The moves of the game on a board."""
        for scene in reversed(self._scenes):
            if scene.moves is not None:
                return scene.moves
        raise InputError("This view has no board on screen, and so no moves.")

    def figure(self) -> "Figure":
        """What is on screen as a matplotlib figure."""
        with self._scene_lock:
            return self.scene.figure()

    @checks_keywords
    def savefig(self, path: PathLike, *, dpi: float = 200) -> None:
        """Save that figure as PNG, SVG or PDF, by the file's ending."""
        kind = files.writable(path).suffix.lower().removeprefix(".")
        if kind not in _PICTURES:
            raise InputError(f"Cannot tell what to save {path} as. End it in .png, .svg or .pdf.")
        if isinstance(dpi, bool) or not (isinstance(dpi, Real) and 10 <= dpi <= 1200):
            raise InputError(f"dpi must be a number from 10 to 1200, not {brief(dpi)}.")
        with files.replacing(path) as draft:
            self.figure().savefig(draft, format=kind, dpi=dpi)

    @checks_keywords
    def animate(
        self, path: PathLike, *, steps: Iterable[int] | None = None, fps: float = 5, dpi: int = 96
    ) -> None:
        """Save the figures of `steps` as a GIF or MP4, by the file's ending.

        By default it takes about 60 steps, evenly spaced. `dpi=144` gives 1920 by 1080 pixels.
        """
        from labkit.views.animation import write_animation

        with self._scene_lock:
            write_animation(self.scene, path, steps, fps=fps, dpi=dpi)

    @checks_keywords
    def to_html(self, path: PathLike, *, steps: Iterable[int] | None = None) -> None:
        """Write one page that needs no kernel, in which `steps` can be scrubbed through."""
        with self._scene_lock:
            self.scene.to_html(path, steps)

    def break_when(self, when: Condition | None) -> Self:
        """Give the tree debugger a breakpoint, or any function of a `Moment`, and return it."""
        with self._scene_lock:
            self.scene.break_when(when)
            self._epoch += 1
        self._changed()
        return self

    def close(self) -> None:
        """Stop playing, and remove the view."""
        if not self._is_open:
            return
        with self._wake:
            self._is_open = self._playing = False
            self._wake.notify()
        if self.comm is not None:  # the kernel may hold it for a while, and through it all our runs
            self.comm.on_msg(None)
            self.comm.on_close(None)
        super().close()
        if self._worker and self._worker is not threading.current_thread():
            cells.wait_for(self._worker)

    def _repr_mimebundle_(self, **options: Any) -> Any:
        """The picture shows where widgets don't: exports, and notebooks that aren't trusted."""
        data, metadata = super()._repr_mimebundle_(**options) or ({}, {})
        png = self.figure()._repr_png_()
        if cells.is_running():
            still.publish(png)
        return data | {"image/png": png}, metadata

    def __repr__(self) -> str:
        scene = self.scene
        place = f" at {scene.unit} {scene.step:,}" if scene.unit else ""
        return f"<labkit {scene.kind} view{place}>"

    def _changed(self) -> None:
        self._dirty = self._has_news = True
        if self._worker is not threading.current_thread():
            self.post(None)

    def _hear(self, message: dict[str, Any]) -> None:
        """On the kernel's own thread, so that a page which asks for frames gets them as a reply."""
        if message.get("do") != "missed":
            return self.post(message)
        missed = self._outbox.since(message["after"])
        self.send({"missed": missed})
        return self.post({"do": "seen"}) if missed else None

    def post(self, message: dict[str, Any] | None) -> None:
        """Take a command from a browser."""
        with self._wake:
            if not self._is_open:
                return
            if message is not None:
                self._inbox.append(message)
                self._wake.notify()
            if not self._serving:
                self._serving = True
                self._worker = threading.Thread(target=self._serve, name="labkit view", daemon=True)
                self._worker.start()

    def _serve(self) -> None:
        while True:
            with self._wake:
                dues = self._dues()
                if not self._is_open or not (self._inbox or dues):
                    self._serving = False
                    return
                if not self._inbox:
                    self._wake.wait(min(min(dues) - time.monotonic(), _FRAME_SECONDS))
                message = self._inbox.popleft() if self._inbox else None
            with self._scene_lock:
                if self._is_open:
                    self._work(message)
            if self._is_open and self._has_news and time.monotonic() >= self._next_news:
                self._tell_news()

    def _dues(self) -> list[float]:
        """When the next step, frame and announcement are due, of those that are owed."""
        owed = [
            (self._is_moving(), self._next_step),
            (self._dirty and self._unseen < _STOP_AFTER, self._next_frame),
            (self._has_news, self._next_news),
        ]
        return [due for is_owed, due in owed if is_owed]

    def _tell_news(self) -> None:
        """Call the observers, who get at most half the time. One that raises stops Play."""
        started = time.monotonic()
        if traits.turn.acquire(timeout=_FRAME_SECONDS):  # or else another view's are being called
            try:
                self._has_news = False
                self._observing_cell.copy().run(self._announce)
            except Exception as error:
                self._fail(error)
            finally:
                traits.turn.release()
        self._next_news = started + max(_NEWS_SECONDS, 2 * (time.monotonic() - started))

    def _is_moving(self) -> bool:
        return self._playing or self._stepping or (self.scene.busy and self._error is None)

    def _work(self, message: dict[str, Any] | None) -> None:
        try:
            if message is not None:
                self._obey(message)
                self._unseen = 0
            if self._is_moving() and time.monotonic() >= self._next_step:
                self._move()
        except Exception as error:
            self._fail(error)
        due = time.monotonic() >= self._next_frame and self._unseen < _STOP_AFTER
        if self._dirty and due and not self._inbox:
            self._send_frame()

    def _obey(self, message: dict[str, Any]) -> None:
        arguments, scene = dict(message), self.scene
        name = arguments.pop("do")
        if name == "seen":
            return
        self._hurry()
        if name != "hello":
            self._error = None
        if name in ("pause", "step", "leave"):
            self._playing = self._stepping = False
        if name in ("play", "step", "speed"):
            self._next_step = time.monotonic()
        if name == "play":
            if scene.at_end:
                scene.on_seek(0)
            self._playing = True
        elif name == "step":
            self._stepping = True
        elif name == "download":
            with suppress(_Cancelled):
                self._download(arguments["kind"])
        elif name == "leave" and len(self._scenes) > 1:
            self._scenes.pop()
            self.scene.resume(scene)
            self._epoch += 1
        elif declared := scene.commands().get(name):
            if declared.pauses:
                self._playing = self._stepping = False
            if not declared.navigates:
                self._epoch += 1
            if declared.waits:
                self._next_step = time.monotonic() + declared.waits
            opened = getattr(scene, declared.method)(**arguments)
            if isinstance(opened, Scene):
                self._scenes.append(opened)
                self._playing = self._stepping = False
        self.scene.subscribe(self._changed)

    def _hurry(self) -> None:
        """Owe the browser and the observers an answer at once."""
        self._dirty = self._has_news = True
        self._next_frame = self._next_news = 0.0

    def _download(self, kind: str) -> None:
        """Write a file as Python's own calls do, and send it to the browser."""
        from labkit.views.animation import write_animation

        def report(done: int, total: int) -> None:
            if not self._is_open or any(m["do"] not in _ROUTINE for m in list(self._inbox)):
                raise _Cancelled
            notice = {"notice": f"Drawing frame {done:,} of {total:,}. Any button cancels."}
            self._outbox.send("notice", notice, self.outlet)

        if kind not in (*_PICTURES, *_FILMS, "html"):
            raise InputError(f"A view cannot be saved as {brief(kind)}.")
        scene = self.scene
        place = f"-{scene.unit}-{scene.step}" if scene.unit and kind in _PICTURES else ""
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, f"view.{kind}")
            if kind in _FILMS:
                write_animation(scene, path, report=report)
            elif kind in _PICTURES:
                self.savefig(path)
            else:
                self.to_html(path)
            data = base64.b64encode(path.read_bytes()).decode()
        file = {"download": f"{scene.kind}{place}.{kind}", "data": data}
        self._outbox.send("file", file, self.outlet)

    def _move(self) -> None:
        """Go forward by what is owed, but by no more than a tenth of a second's worth."""
        scene, now = self.scene, time.monotonic()
        late = min(now - self._next_step + _FRAME_SECONDS, 0.1)
        count = max(1, round(scene.speed * late)) if self._playing else 1
        self._dirty = self._has_news = True
        if not (scene.forward(count) or scene.at_end):
            return
        if scene.slow and scene.step == scene.length:
            pause = 0.0
        else:
            pause = max(1 / scene.speed, _FRAME_SECONDS) if self._playing else 0.4
        self._next_step, self._stepping = now + pause, False
        if scene.at_end or scene.halted:
            self._playing = False

    def _fail(self, error: Exception) -> None:
        self._playing = self._stepping = False
        title = str(error) if isinstance(error, LabkitError) else f"{type(error).__name__}: {error}"
        self._error = {"message": title, "traceback": "".join(traceback.format_exception(error))}
        self._hurry()

    def _send_frame(self) -> None:
        scene, started = self.scene, time.monotonic()
        self._dirty, scene.moving = False, self._playing
        try:
            self._send_with_transport({"step": scene.step} | scene.frame())
        except Exception as error:
            self._fail(error)
            self._dirty = False
            self._send_with_transport({"step": scene.step, "broken": True})
        self._unseen += 1
        gap = 0.5 if self._unseen > _SLOW_AFTER else scene.frame_seconds
        self._next_frame = started + max(gap, 2 * (time.monotonic() - started))

    def _send_with_transport(self, frame: Frame) -> None:
        scene = self.scene
        transport = {
            "kind": scene.kind,
            "unit": scene.unit,
            "length": max(scene.length, frame["step"]),
            "speeds": scene.speeds,
            "speed": scene.speed,
            "playing": self._playing,
            "at_end": scene.at_end,
            "above": self._scenes[-2].kind if len(self._scenes) > 1 else None,
            "epoch": self._epoch,
            "error": self._error,
        }
        self._outbox.send("frame", frame | transport, self.outlet)
