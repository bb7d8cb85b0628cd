"""Data sets that LeRobot's own writer made: v2.1 by lerobot 0.3.3, and v3.0 by 0.4.4.

Each has three episodes at 30 frames a second, as AV1 video and as images in parquet. Frame n of
the whole set is grey at 4n, and its state is (episode, frame).
"""

import hashlib
import json
import os
import shutil
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest

from labkit import LabkitError
from labkit.progress import read_lerobot

pytest.importorskip("av", reason="av is not installed")
pa = pytest.importorskip("pyarrow", reason="pyarrow is not installed")
pq = pytest.importorskip("pyarrow.parquet", reason="pyarrow is not installed")

WRITTEN = Path(__file__).with_name("lerobot")
FRAMES = [list(range(7)), list(range(7, 17)), list(range(17, 25))]
TOP, STILL = "observation.images.top", "observation.images.still"
COMMIT = "c0ffee" + "0" * 34


def numbers(episodes):
    return [[round(frame.mean() / 4) for frame in each.frames[:]] for each in episodes]


@pytest.mark.parametrize("version", ["v2.0", "v2.1", "v3.0"])
@pytest.mark.filterwarnings("error::UserWarning")
def test_what_lerobot_wrote(version, tmp_path):
    folder = WRITTEN / version
    if version == "v2.0":  # which differs from v2.1 in having no statistics for each episode
        folder = shutil.copytree(WRITTEN / "v2.1", tmp_path / version)
        (folder / "meta/episodes_stats.jsonl").unlink()
        info = folder / "meta/info.json"
        info.write_text(info.read_text().replace("v2.1", "v2.0"))
    assert numbers(read_lerobot(folder)) == numbers(read_lerobot(folder, camera=STILL)) == FRAMES
    episodes = read_lerobot(folder, column="observation.state")
    assert [each.task for each in episodes] == ["open the drawer", "fermé", "open the drawer"]
    assert episodes[2].frames.tolist() == [[2, frame] for frame in range(8)]


def drifted(folder, frames, keep=slice(None)):
    """A copy whose episodes are said to start so many frames later."""
    shutil.copytree(WRITTEN / "v3.0", folder, dirs_exist_ok=True)
    rows = pq.read_table(path := folder / "meta/episodes/chunk-000/file-000.parquet").to_pylist()
    for row, late in zip(rows, frames, strict=True):
        row[f"videos/{TOP}/from_timestamp"] += late / 30
    pq.write_table(pa.Table.from_pylist(rows[keep]), path)
    info = json.loads((path := folder / "meta/info.json").read_text())
    path.write_text(json.dumps(info | {"total_episodes": len(rows[keep])}))
    return folder


@pytest.mark.parametrize("frames", [(0, 0.3, 0.6), (0, -0.5, -1), (0, 1, 2)])
def test_episodes_whose_starts_have_drifted_are_found_by_counting(frames, tmp_path):
    with pytest.warns(UserWarning, match="has drifted .* first at episode 1"):
        assert numbers(read_lerobot(drifted(tmp_path, frames))) == FRAMES


def test_where_counting_cannot_help_a_drift_is_refused(tmp_path):
    later = slice(1, None)  # the first episode's frames stay in the video
    assert numbers(read_lerobot(drifted(tmp_path, (0, 0, 0), later))) == FRAMES[later]
    for frames, words in ((0, 0.4, 0.6), "between two frames"), ((0, 0, -1), "the one before"):
        with pytest.raises(LabkitError, match=f"{words}.* 25 frames, and its episodes have 18"):
            numbers(read_lerobot(drifted(tmp_path, frames, later)))


class Hub(BaseHTTPRequestHandler):
    """Serves one data set, test/grey, as the Hugging Face Hub would."""

    def answer(self):
        files, path = self.server.files, unquote(urlsplit(self.path).path)
        if path.startswith("/api/datasets/test/grey/tree/"):
            entry = {"type": "file", "oid": COMMIT}
            return [entry | {"path": name, "size": len(data)} for name, data in files.items()]
        if path.startswith("/api/datasets/test/grey"):
            siblings = [{"rfilename": name} for name in files]
            return {"id": "test/grey", "sha": COMMIT, "siblings": siblings}
        name = path.removeprefix(f"/datasets/test/grey/resolve/{COMMIT}/")
        self.server.fetched.add(name)
        return files.get(name)

    def do_GET(self):
        answer = self.answer()
        body = answer if isinstance(answer, bytes) else json.dumps(answer or {}).encode()
        self.send_response(404 if answer is None else 200)
        self.send_header("ETag", hashlib.sha1(body).hexdigest())
        self.send_header("X-Repo-Commit", COMMIT)
        self.send_header("Content-Length", str(len(body)))
        if answer is None:
            self.send_header("X-Error-Code", "RepoNotFound")
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    do_HEAD = do_GET

    def log_message(self, *_):
        pass


@pytest.mark.parametrize("version", ["v2.1", "v3.0"])
@pytest.mark.slow
def test_an_id_on_the_hub_is_fetched_with_one_cameras_videos(version, tmp_path):
    code = """
from labkit import LabkitError
from labkit.progress import read_lerobot
episodes = read_lerobot("test/grey")
print(episodes[0].source, [[round(f.mean() / 4) for f in each.frames[:]] for each in episodes])
try:
    read_lerobot("test/gray")
except LabkitError as error:
    print(error)"""
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        paths = filter(Path.is_file, (folder := WRITTEN / version).rglob("*"))
        server.files = {each.relative_to(folder).as_posix(): each.read_bytes() for each in paths}
        server.files["videos/wrist/chunk-000/file-000.mp4"], server.fetched = b"large", set()
        threading.Thread(target=server.serve_forever, daemon=True).start()
        env = {name: value for name, value in os.environ.items() if not name.startswith("HF_")}
        env |= {"HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}", "HF_HOME": str(tmp_path)}
        env |= {"no_proxy": "127.0.0.1", "HF_HUB_DISABLE_TELEMETRY": "1"}
        done = subprocess.run(
            [sys.executable, "-c", code], cwd=tmp_path, env=env, capture_output=True, text=True
        )
        server.shutdown()
    assert done.stdout.startswith(f"grey {FRAMES}\nThere is no folder test/gray"), done.stderr
    assert not any("wrist" in name for name in server.fetched)
    assert "Fetching" not in done.stderr  # no bar in a pipe


def test_a_missing_folder_within_one_that_exists_is_no_id(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "data").mkdir()
    with pytest.raises(LabkitError, match="There is no file"):
        read_lerobot("data/arm")
    with pytest.raises(LabkitError, match='pass revision="main"'):
        read_lerobot("data/arm")
    monkeypatch.setattr("labkit.progress.data.hub.download", lambda *_: WRITTEN / "v2.1")
    assert len(read_lerobot("data/arm", revision="main")) == len(FRAMES)
