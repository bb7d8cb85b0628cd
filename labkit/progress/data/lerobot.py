"""Episodes from a LeRobot data set, of version 2.0, 2.1 or 3.0."""

import io
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from labkit.core.errors import InputError, brief, checks_keywords, optional_import, suggest
from labkit.core.files import PathLike, as_path
from labkit.core.files.text import parse_json, read_json_lines, read_text
from labkit.core.memory import Array
from labkit.progress.data import hub
from labkit.progress.data.episode import Episode
from labkit.progress.data.packed import PackedEpisode, PackedVideo, Span
from labkit.progress.data.video import LazyFrames, Video, content_of, real_file


def _table(path: Path, columns: list[str] | None = None, episode: int | None = None) -> Any:
    parquet = optional_import("pyarrow.parquet", purpose="Reading LeRobot", packages="pyarrow")
    try:
        own = None if episode is None else [("episode_index", "=", episode)]
        table = parquet.read_table(real_file(path), columns=columns, filters=own)
    except InputError:
        raise
    except (OSError, ValueError) as error:
        raise InputError(f"{path} is corrupt, or lacks a column ({str(error)[:200]}).") from None
    return table if episode is None else table.sort_by("frame_index")


class _Pictures(LazyFrames):
    """Images that are stored in a table's column."""

    def __init__(self, path: Path, column: str, episode: int, rows: range) -> None:
        self._path, self._column, self._episode, self._rows = path, column, episode, rows

    def __len__(self) -> int:
        return len(self._rows)

    def identity(self) -> str:
        """The file's bytes, and which of them."""
        return f"{content_of(self._path)} {self._column} {self._episode} {self._rows}"

    def read(self, indices: Sequence[int]) -> Iterator[Array]:
        """Decode some."""
        from PIL import Image

        cells = _table(self._path, ["frame_index", self._column], self._episode)[self._column]
        for index in indices:
            try:
                encoded = cells[self._rows[index]]["bytes"].as_py()
                image = Image.open(io.BytesIO(encoded)).convert("RGB")
            except (OSError, TypeError):
                raise InputError(f"image {index} in {self._path} is corrupt.") from None
            yield np.asarray(image)


class _Folder:
    """What the folder's meta says."""

    def __init__(self, root: Path, name: str) -> None:
        self.root, self.name, meta = root, name, root / "meta"
        self._packed: dict[str, dict[Path, PackedVideo]] = {}  # by camera
        text = read_text(real_file(meta / "info.json"))
        try:
            self.info = parse_json(text)
        except InputError as error:
            raise InputError(f"{meta / 'info.json'}: {error}") from None
        version = self.info["codebase_version"]
        if version not in ("v2.0", "v2.1", "v3.0"):
            raise InputError(f"{root} is of LeRobot {version}, and labkit reads v2.0 to v3.0.")
        if version == "v3.0":
            tasks = _table(meta / "tasks.parquet").to_pylist()
            files = sorted(meta.glob("episodes/chunk-*/file-*.parquet"))
            rows = []
            for table in map(_table, files):
                statistics = [name for name in table.column_names if name.startswith("stats/")]
                rows += table.drop_columns(statistics).to_pylist()
        else:
            tasks, rows = (
                [row for _, row in read_json_lines(real_file(meta / f"{name}.jsonl"))]
                for name in ("tasks", "episodes")
            )
        self.tasks = {
            row["task_index"]: row.get("task", row.get("__index_level_0__")) for row in tasks
        }
        self.rows = sorted(rows, key=lambda row: row["episode_index"])
        if len(rows) < (promised := self.info.get("total_episodes", 1)):
            raise InputError(f"{meta} lists {len(rows)} episodes, and info.json says {promised}.")

    def file(self, kind: str, row: dict[str, Any], camera: str = "") -> Path:
        """An episode's "data" or "video" file."""
        place, number = f"videos/{camera}" if camera else "data", row["episode_index"]
        names = {name: row.get(f"{place}/{name}") for name in ("chunk_index", "file_index")}
        chunk = number // self.info.get("chunks_size", 1000)
        names |= {"episode_index": number, "episode_chunk": chunk, "video_key": camera}
        return self.root / str(self.info[f"{kind}_path"].format(**names))

    def images(self, row: dict[str, Any], camera: str, times: Array, rows: range) -> LazyFrames:
        """One camera's frames. Each camera has its own file, and its own offset in it."""
        if self.info["features"][camera]["dtype"] == "image":
            return _Pictures(self.file("data", row), camera, row["episode_index"], rows)
        path, times = self.file("video", row, camera), times[rows.start : rows.stop]
        if f"videos/{camera}/from_timestamp" not in row:
            return Video(path, times)
        if camera not in self._packed:
            self._packed[camera] = self._packed_videos(camera)
        return PackedEpisode(self._packed[camera][path], row["episode_index"], times)

    def _packed_videos(self, camera: str) -> dict[Path, PackedVideo]:
        spans = defaultdict(list)
        for row in self.rows:
            span = Span(row[f"videos/{camera}/from_timestamp"], row["episode_index"], row["length"])
            spans[self.file("video", row, camera)].append(span)
        return {path: PackedVideo(path, own, self.info["fps"]) for path, own in spans.items()}


@checks_keywords
def read_lerobot(
    folder: PathLike,
    *,
    camera: str | None = None,
    column: str | None = None,
    quality: str | Mapping[int, str] | Callable[[int], str] = "successful",
    revision: str | None = None,
) -> list[Episode]:
    """The folder's episodes, seen by `camera`, by default the first. Nothing is decoded yet.

    `folder` may be an id on the Hugging Face Hub, such as "lerobot/pusht". Its tables and that
    camera's videos are then downloaded, at `revision` if one is given.
    With a `column` of vectors, those are the frames. LeRobot has no labels, so `quality` gives one
    for all, or for each episode's index. An episode whose task changes is cut there.
    """
    is_remote, name = hub.is_hub_id(folder, revision), as_path(folder).name
    if not is_remote and hub.is_hub_id(folder, "main"):
        raise InputError(
            f"There is no file or folder {folder} in your folder {as_path(folder).parent}. For the "
            'data set of that name on the Hub, pass revision="main".'
        )
    if revision is not None and not is_remote:
        raise InputError(f"revision= is for a data set on the Hub, and {folder} is a path.")
    root = hub.download(str(folder), revision, ["meta/*"]) if is_remote else as_path(folder)
    try:
        meta = _Folder(root, name)
        kinds = {name: each["dtype"] for name, each in meta.info["features"].items()}
        cameras = [name for name, kind in kinds.items() if kind in ("video", "image")]
        columns = kinds.keys() - cameras
        for what, given, known in (("camera", camera, cameras), ("column", column, columns)):
            if given is not None and given not in known:
                words = suggest(str(given), known)
                raise InputError(f"{root} has no {what} {brief(given)}. {words}")
        camera = camera or next(iter(cameras), None)
        if not camera and not column:
            raise InputError(f"{root} has no camera. Name a column=: one of {', '.join(kinds)}.")
        if is_remote:  # the cache's folder is named after the commit
            hub.download(str(folder), root.name, ["data/*", f"videos*/{camera}/*"])
        return [part for row in meta.rows for part in _parts(meta, row, camera, column, quality)]
    except (LookupError, TypeError, AttributeError) as error:
        raise InputError(f"{root} is not a whole LeRobot folder ({error!r}).") from error


def _label(quality: Any, number: int) -> Any:
    try:
        if isinstance(quality, Mapping):
            return quality[number]
        return quality(number) if callable(quality) else quality
    except Exception as error:
        raise InputError(f"quality gives no label for it ({error!r}).") from error


def _parts(
    meta: _Folder, row: dict[str, Any], camera: str | None, column: str | None, quality: Any
) -> Iterator[Episode]:
    number = row["episode_index"]
    try:
        label = _label(quality, number)
        columns = dict.fromkeys(["frame_index", "timestamp", "task_index", *filter(None, [column])])
        path = meta.file("data", row)
        table = _table(path, list(columns), number)
        if len(table) != row["length"] or not len(table):
            raise InputError(f"{path} has {len(table)} of its {row['length']} frames.")
        tasks, times = table["task_index"].to_numpy(), table["timestamp"].to_numpy().astype(float)
        if camera and not (np.diff(times) > 0).all():
            raise InputError("its timestamps do not rise from frame to frame.")
        if unknown := [task for task in set(tasks.tolist()) if not meta.tasks.get(task)]:
            raise InputError(f"its task_index {min(unknown)} has no text among the folder's tasks.")
    except InputError as error:
        raise InputError(f"Episode {number} of {meta.root}: {error}") from None
    cuts = [0, *(np.flatnonzero(np.diff(tasks)) + 1).tolist(), len(tasks)]
    for start, end in pairwise(cuts):
        images = meta.images(row, camera, times, range(start, end)) if camera else None
        yield Episode(
            table[column][start:end].to_pylist() if column else images,
            meta.tasks[tasks[start]],
            name=f"episode {number}, from frame {start}" if len(cuts) > 2 else f"episode {number}",
            quality=label,
            source=meta.name,
            pictures=images if column else None,
        )
