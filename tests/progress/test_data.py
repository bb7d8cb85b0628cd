"""Video files and LeRobot folders, made here. Each frame's brightness tells its number."""

import io
import json
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

from labkit import LabkitError
from labkit.progress import Episode, ProgressSampler, Video, meta_world, read_lerobot
from labkit.progress.data import robots

av = pytest.importorskip("av", reason="av is not installed")
pa = pytest.importorskip("pyarrow", reason="pyarrow is not installed")
pq = pytest.importorskip("pyarrow.parquet", reason="pyarrow is not installed")
pytestmark = pytest.mark.filterwarnings("ignore:There will be no")


def grey(number):
    return np.full((64, 64, 3), 4 * number, np.uint8)


def numbers(frames):
    return [round(frame.mean() / 4) for frame in frames]


def film(path, count, codec="libx264"):
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(str(path), "w") as container:
        stream = container.add_stream(codec, 10, {"g": "7", "crf": "5"}, width=64, height=64)
        for number in range(count):
            frame = av.VideoFrame.from_ndarray(grey(number))
            if "uneven" in path.name:
                frame.pts = number * (number + 1) // 2
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def table(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.Table.from_pylist(rows), path)


@pytest.mark.parametrize(("name", "codec"), [("é 1.mp4", "libx264"), ("a.mkv", "libsvtav1")])
def test_any_frame_in_any_order(tmp_path, name, codec):
    video, order = Video(film(tmp_path / name, 60, codec)), [0, 1, 59, 30, 30, 29, 8, 50]
    assert len(video) == 60 and numbers(video.read(order)) == order
    assert numbers(Video(video.path, [1.04, 1.06, 5.9])[:]) == [10, 11, 59]


@pytest.mark.parametrize("name", ["a.avi", "a.ts", "a.flv", "a.h264", "uneven.mp4"])
def test_awkward_containers(tmp_path, name):
    video, order = Video(film(tmp_path / name, 40)), [0, 6, 13, 20, 39, 7, 7, 8]
    assert len(video) == 40 and numbers(video.read(order)) == order


def test_a_cut_matroska_file_is_noticed(tmp_path):
    path = film(tmp_path / "a.mkv", 60)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 3 // 4])
    with pytest.raises(LabkitError, match="cut short"):
        len(Video(path))


def test_forked_workers_can_decode(tmp_path):
    code = f"""
import torch
from labkit.progress import Episode, ProgressSampler
sampler = ProgressSampler([Episode({str(film(tmp_path / "a.mp4", 9))!r}, task) for task in "ab"])
batch = next(iter(torch.utils.data.DataLoader(sampler, 2, num_workers=1, timeout=30)))
assert batch["frames"].shape == (2, 8, 64, 64, 3)"""
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda data: data[: len(data) // 2], "corrupt"),
        (lambda data: b"", "corrupt"),
        (lambda data: b"version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer"),
    ],
)
def test_a_spoilt_video_is_named(tmp_path, spoil, words):
    path = film(tmp_path / "a.mp4", 30)
    path.write_bytes(spoil(path.read_bytes()))
    with pytest.raises(LabkitError, match=rf"Episode 0 of 'go': .*a\.mp4.*{words}"):
        ProgressSampler([Episode(path, "go")])


def rows(episode, tasks):
    for frame, task in enumerate(tasks):
        Image.fromarray(grey(frame)).save(png := io.BytesIO(), "png")
        ids = {"episode_index": episode, "frame_index": frame, "task_index": task}
        rest = {"state": [episode, frame], "still": {"bytes": png.getvalue(), "path": None}}
        yield ids | rest | {"timestamp": np.float32(frame / 10)}


def write_info(root, version, data, video):
    kinds = {"top": "video", "wrist": "video", "still": "image", "state": "float32"}
    info = {"codebase_version": version, "fps": 10, "chunks_size": 1, "total_episodes": 2}
    info |= {
        "data_path": data,
        "video_path": video,
        "features": {n: {"dtype": k} for n, k in kinds.items()},
    }
    (root / "meta").mkdir()
    (root / "meta/info.json").write_text(json.dumps(info), "utf-8-sig")


def test_lerobot_2_1(tmp_path):
    name = "chunk-{episode_chunk:03d}/episode_{episode_index:06d}"
    write_info(tmp_path, "v2.1", f"data/{name}.parquet", f"videos/{{video_key}}/{name}.mp4")
    lines = {
        "tasks": [{"task_index": 1, "task": "fermé"}, {"task_index": 0, "task": "open"}],
        "episodes": [{"episode_index": 0, "length": 5}, {"episode_index": 1, "length": 7}],
    }
    for kind, own in lines.items():
        (tmp_path / f"meta/{kind}.jsonl").write_text("\r\n\r\n".join(map(json.dumps, own)))
    for number, tasks in enumerate([[1] * 5, [0] * 4 + [1] * 3]):
        place = name.format(episode_chunk=number, episode_index=number)
        table(tmp_path / f"data/{place}.parquet", [*rows(number, tasks)])
        film(tmp_path / f"videos/top/{place}.mp4", len(tasks))
    episodes = read_lerobot(tmp_path, quality={0: "failure", 1: "successful"})
    assert [(e.task, e.is_success) for e in episodes] == [("fermé", 0), ("open", 1), ("fermé", 1)]
    assert (
        numbers(episodes[2].frames[:])
        == numbers(read_lerobot(tmp_path, camera="still")[2].frames[:])
        == [4, 5, 6]
    )
    with pytest.raises(LabkitError, match=r"\(episode 0\) of 'fermé': There is no file .*wrist"):
        ProgressSampler(read_lerobot(tmp_path, camera="wrist"))


@pytest.mark.parametrize("column", ["task", "__index_level_0__"])
def test_lerobot_3_0(tmp_path, column):
    name = "chunk-{chunk_index:03d}/file-{file_index:03d}"
    write_info(tmp_path, "v3.0", f"data/{name}.parquet", f"videos/{{video_key}}/{name}.mp4")
    table(
        tmp_path / "meta/tasks.parquet",
        [{"task_index": 1 - i, column: t} for i, t in enumerate("ab")],
    )
    table(
        tmp_path / "data/chunk-000/file-000.parquet", [*rows(1, [0] * 4), *rows(0, [1] * 5)][::-1]
    )
    for number, (length, top, wrist) in enumerate([(5, 0.0, 2.0), (4, 0.5, 2.8)]):
        row = {"episode_index": number, "length": length, "stats/mean": 1.0}
        row |= {
            f"{p}/{k}_index": 0
            for p in ("data", "videos/top", "videos/wrist")
            for k in ("chunk", "file")
        }
        row |= {"videos/top/from_timestamp": top, "videos/wrist/from_timestamp": wrist}
        table(tmp_path / f"meta/episodes/chunk-000/file-00{number}.parquet", [row])
    for camera in ("top", "wrist"):
        film(tmp_path / f"videos/{camera}/chunk-000/file-000.mp4", 30)
    _, second = read_lerobot(tmp_path, column="state")
    assert second.task == "b" and second.frames.tolist() == [[1, frame] for frame in range(4)]
    assert numbers(second.pictures[:]) == [5, 6, 7, 8]
    late = read_lerobot(tmp_path, camera="wrist")
    assert numbers(late[0].frames[:]) == [20, 21, 22, 23, 24]
    with pytest.raises(
        LabkitError, match=r"\(episode 1\).*no frame at 3\.10 s. The nearest is at 2\.90"
    ):
        ProgressSampler(late)
    with pytest.raises(LabkitError, match="Did you mean 'wrist'"):
        read_lerobot(tmp_path, camera="rist")


def test_meta_world_with_opengl_and_without(tmp_path, monkeypatch):
    pytest.importorskip("metaworld", reason="Meta-World is not installed")
    monkeypatch.setattr(robots, "user_cache_path", lambda _: tmp_path)
    few = {"tasks": ["drawer-open"], "successes": 1, "failures": 1, "frames": 5}
    with monkeypatch.context() as blind, pytest.warns(UserWarning, match="no OpenGL"):
        blind.setenv("MUJOCO_GL", "disable")
        expert, failure = meta_world(**few)
    to_go = [
        np.linalg.norm(each.frames[-1, 4:7] - each.frames[-1, -3:]) for each in (expert, failure)
    ]
    assert to_go[0] < 0.04 < to_go[1] and not failure.is_success
    filmed = meta_world(states=True, **few)[0]
    np.testing.assert_equal(filmed.frames, expert.frames)
    assert np.abs(filmed.pictures[0].astype(int) - filmed.pictures[4]).mean() > 1
    monkeypatch.setattr(robots, "_simulate", None)
    assert len(meta_world(**few)[0].frames) == 5


def test_meta_worlds_late_failures_come_close(tmp_path, monkeypatch):
    pytest.importorskip("metaworld", reason="Meta-World is not installed")
    monkeypatch.setattr(robots, "user_cache_path", lambda _: tmp_path)
    counts = {"successes": 0, "failures": 0, "near_misses": 2, "late_drops": 2}
    episodes = meta_world("pick-place", video=False, **counts)
    assert [each.quality for each in episodes] == ["failure"] * 4
    for each in episodes:
        hand, puck, goal = each.frames[:, :3], each.frames[:, 4:7], each.frames[:, -3:]
        to_go, opening = np.linalg.norm(puck - goal, axis=1), each.frames[-1, 3]
        assert 0.07 < to_go.min() < 0.7 * to_go[0]  # within 0.07 is Meta-World's success
        if "near miss" in each.name:
            assert np.linalg.norm(hand[-1] - puck[-1]) < 0.06 and opening < 0.6
        else:
            assert opening > 0.6
    with pytest.raises(LabkitError, match="near_misses"):
        meta_world(near_misses=-1)
