"""The one widget: it carries commands from the browser to a scene, and frames back.

A single thread, alive only while there is work, answers commands, plays and sends frames. So the
kernel stays free for cells, and a scene needs no locks of its own. Frames travel as messages, not
as widget state, which keeps them out of saved notebooks.
"""

import base64
import io
import threading
import time
import traceback
from collections import deque
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, Self

import anywidget

from labkit.core import files
from labkit.core.errors import InputError, LabkitError, whole_number
from labkit.core.files import PathLike
from labkit.core.lock import TurnLock
from labkit.core.run import Run
from labkit.search.breakpoints import Condition
from labkit.views import cells
from labkit.views.games.board_scene import BoardScene
from labkit.views.modules import STATIC, module
from labkit.views.scene import Frame, Scene
from labkit.views.search.export import write_html
from labkit.views.search.tree_scene import TreeScene

if TYPE_CHECKING:
    from labkit.views.figures import Figure

_FRAME_SECONDS = 1 / 30
# The browser says "seen" as it paints. A hidden tab doesn't, and during a long cell it can't be
# heard. After so many frames without a word they slow to two a second, and then they stop.
_SLOW_AFTER, _STOP_AFTER = 30, 300
_PAUSING = {"pause", "step", "back", "seek", "fork", "unfork", "leave", "move", "restart"}
_PAUSING |= {
    "hit",
    "diagnose",
    "finding",
    "restrict",
    "parting",
    "tactic",
    "pick",
    "episode",
    "play_as",
}
_NAVIGATING = {"hello", "play", "pause", "step", "back", "seek", "speed", "download"}
_PICTURES = ("png", "svg", "pdf")


class View(anywidget.AnyWidget):
    """A live view. `run.show()`, `show` and `play` make one."""

    _esm = module("main.js")
    _css = (STATIC / "style.css").read_text(encoding="utf-8")
    _is_open = False

    def __init__(self, scene: Scene) -> None:
        super().__init__()
        self._scenes = [scene]  # a board opens a tree on top of itself
        self._scene_lock = TurnLock()
        self._wake = threading.Condition()
        self._inbox: deque[dict[str, Any]] = deque()
        self._worker: threading.Thread | None = None
        self._serving = self._playing = self._stepping = self._dirty = False
        self._error: Frame | None = None
        self._unseen = _STOP_AFTER  # nobody is looking yet
        self._epoch = 0  # frames of one epoch and step are alike, so the browser may keep them
        self._next_frame = self._next_step = 0.0
        self.outlet: Callable[[Frame], None] = self.send  # where frames go
        self._is_open = True
        cells.adopt(self)
        self.comm.on_close(lambda _message: self.close())
        self.on_msg(lambda _widget, message, _buffers: self.post(message))

    @property
    def runs(self) -> list[Run[Any, Any]]:
        """The runs on screen. After a slider has moved these are forks; the originals stay."""
        return self._scenes[-1].runs

    @property
    def step(self) -> int:
        """The step on screen. Set it to go to another."""
        return self._scenes[-1].step

    @step.setter
    def step(self, step: int) -> None:
        with self._scene_lock:
            self._obey(
                {"do": "seek", "step": whole_number("step", step, 0, self._scenes[-1].length)}
            )
        self._changed()

    @property
    def moves(self) -> list[Any]:
        """The moves of the game on a board."""
        boards = [scene for scene in self._scenes if isinstance(scene, BoardScene)]
        if not boards:
            raise InputError("This view has no board on screen, and so no moves.")
        return boards[-1].moves

    def figure(self) -> "Figure":
        """What is on screen as a matplotlib figure."""
        with self._scene_lock:
            return self._scenes[-1].figure()

    def savefig(self, path: PathLike, *, dpi: float = 200) -> None:
        """Save that figure as PNG, SVG or PDF, by the file's ending."""
        kind = files.writable(path).suffix.lower().removeprefix(".")
        if kind not in _PICTURES:
            raise InputError(f"Cannot tell what to save {path} as. End it in .png, .svg or .pdf.")
        with files.replacing(path) as draft:
            self.figure().savefig(draft, format=kind, dpi=dpi)

    def to_html(self, path: PathLike, *, steps: Iterable[int] | None = None) -> None:
        """Write the tree debugger as one page, with the findings and the breakpoint it has."""
        with self._scene_lock:
            write_html(self._tree_scene("An HTML page"), path, steps)

    def break_when(self, when: Condition | None) -> Self:
        """Give the tree debugger a breakpoint, or any function of a `Moment`, and return it."""
        with self._scene_lock:
            self._tree_scene("A breakpoint").break_when(when)
            self._epoch += 1
        self._changed()
        return self

    def _tree_scene(self, what: str) -> TreeScene:
        if not isinstance(scene := self._scenes[-1], TreeScene):
            raise InputError(f"{what} needs one search tree or trace, and this view shows none.")
        return scene

    def close(self) -> None:
        """Stop playing, and remove the view."""
        if not self._is_open:
            return
        with self._wake:
            self._is_open = False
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
        return data | {"image/png": self.figure()._repr_png_()}, metadata

    def __repr__(self) -> str:
        scene = self._scenes[-1]
        place = f" at {scene.unit} {scene.step:,}" * bool(scene.unit)
        return f"<labkit {scene.kind} view{place}>"

    def _changed(self) -> None:
        self._dirty = True
        if self._unseen < _STOP_AFTER and self._worker is not threading.current_thread():
            self.post(None)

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
                dues = [self._next_step] if self._is_moving() else []
                dues += [self._next_frame] if self._dirty and self._unseen < _STOP_AFTER else []
                if not self._is_open or not (self._inbox or dues):
                    self._serving = False
                    return
                if not self._inbox:
                    self._wake.wait(min(min(dues) - time.monotonic(), _FRAME_SECONDS))
                message = self._inbox.popleft() if self._inbox else None
            with self._scene_lock:
                if self._is_open:
                    self._work(message)

    def _is_moving(self) -> bool:
        return self._playing or self._stepping or (self._scenes[-1].busy and self._error is None)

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
        arguments, scene = dict(message), self._scenes[-1]
        command = arguments.pop("do")
        if command == "seen":
            return
        self._dirty, self._next_frame = True, 0.0
        self._epoch += command not in _NAVIGATING
        if command != "hello":
            self._error = None
        if command in _PAUSING:
            self._playing = self._stepping = False
        if command in ("play", "step", "speed"):
            self._next_step = time.monotonic()
        elif command == "move":  # let the person see their own move first
            self._next_step = time.monotonic() + 0.25
        if command == "play":
            if scene.at_end:
                scene.on_seek(0)
            self._playing = True
        elif command == "step":
            self._stepping = True
        elif command == "download":
            self._download(arguments["kind"])
        elif command == "leave":
            del self._scenes[max(len(self._scenes) - 1, 1) :]
        elif (answer := getattr(scene, f"on_{command}", None)) and (opened := answer(**arguments)):
            self._scenes.append(opened)
            self._playing = self._stepping = False
        self._scenes[-1].subscribe(self._changed)

    def _download(self, kind: str) -> None:
        scene = self._scenes[-1]
        scene.figure().savefig(picture := io.BytesIO(), format=kind, dpi=200)
        name = f"{scene.kind}-{scene.unit}-{scene.step}.{kind}"
        self.outlet({"download": name, "data": base64.b64encode(picture.getvalue()).decode()})

    def _move(self) -> None:
        """Go forward by what is owed, but by no more than a tenth of a second's worth."""
        scene, now = self._scenes[-1], time.monotonic()
        late = min(now - self._next_step + _FRAME_SECONDS, 0.1)
        count = max(1, round(scene.speed * late)) if self._playing else 1
        self._dirty = True
        if scene.forward(count) or scene.at_end:
            pause = max(1 / scene.speed, _FRAME_SECONDS) if self._playing else 0.4
            pause *= not (scene.slow and scene.step == scene.length)
            self._next_step, self._stepping = now + pause, False
            self._playing &= not (scene.at_end or scene.halted)

    def _fail(self, error: Exception) -> None:
        self._playing = self._stepping = False
        title = str(error) if isinstance(error, LabkitError) else f"{type(error).__name__}: {error}"
        self._error = {"message": title, "traceback": "".join(traceback.format_exception(error))}
        self._dirty, self._next_frame = True, 0.0

    def _send_frame(self) -> None:
        scene, started = self._scenes[-1], time.monotonic()
        self._dirty, scene.moving = False, self._playing
        try:
            frame = {"step": scene.step} | scene.frame()
        except Exception as error:
            self._fail(error)
            frame, self._dirty = {"step": scene.step, "broken": True}, False
        self.outlet(
            frame
            | {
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
        )
        self._unseen += 1
        gap = 0.5 if self._unseen > _SLOW_AFTER else scene.frame_seconds
        self._next_frame = started + max(gap, 2 * (time.monotonic() - started))
