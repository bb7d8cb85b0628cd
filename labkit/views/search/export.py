"""The tree debugger as one file that needs no kernel.

Each step's tree, sentence and choices are made here, by the code that makes live frames, so the
page computes no score either. Records that repeat are stored once, and the whole is compressed.
"""

import json
from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np

from labkit.core import files
from labkit.core.files import PathLike
from labkit.core.progress import Progress
from labkit.search import best_changes
from labkit.views.export import holdings
from labkit.views.page import write_page
from labkit.views.scene import Frame
from labkit.views.search.played import Played
from labkit.views.search.tree_parts import Shown, TreeParts, holding_still, parts_for
from labkit.views.search.tree_scene import TreeScene
from labkit.views.steps import chosen_steps

_WHOLE = 2_500  # steps, up to which a page holds all by default
_SAMPLE = 300  # of a longer search's first steps, of the rest, and of each breakpoint's hits
_FEW = 200  # steps, up to which the page holds each node's scores even if they never repeat
_MOST_NODES = 2_500  # of the tree at step 0, whose scores are kept though they are not drawn

_json = json.JSONEncoder(separators=(",", ":"), allow_nan=False).encode


class _Recording:
    """The frames of a page, and what they share. A packed list is {"$": numbers in `table`}."""

    def __init__(self, parts: TreeParts, *, holds_all_scores: bool) -> None:
        self._parts, self._holds_all_scores = parts, holds_all_scores
        self.table: dict[str, int] = {}
        self.frames: list[Frame] = []
        self.nodes: dict[int, Frame] = {}  # what never changes about each
        self.curves: dict[int, Frame | None] = {}  # by root
        self.scores: list[Frame] = []
        self._versions: dict[tuple[int, Hashable], int] = {}  # a node's places in `scores`

    def _pack(self, records: Iterable[Any]) -> Frame:
        return {"$": [self.table.setdefault(_json(each), len(self.table)) for each in records]}

    def add(self, step: int, focus: int | None, played: Played | None) -> None:
        """Record a step, with the scores of the nodes that it draws."""
        parts, shown = self._parts, Shown.at(self._parts.trace, step)
        tree, root = shown.after, shown.after.root
        focus = parts.usual_focus(shown) if focus is None else focus
        if played:
            shown = shown._replace(lit=[])
            drawn = played.nodes(parts, shown, root)
        else:
            drawn = parts.nodes(shown, shown.ancestry(focus)[-1])
        for node in drawn["nodes"]:
            node.pop("picture", None)  # `self.nodes` has it
        wanted = {root, drawn["focus"], *shown.lit}
        if not step:
            wanted.update(np.argsort(-tree.weights, kind="stable")[:_MOST_NODES].tolist())
        choices = {each.node: each for each in parts.trace.explain(step)} if shown.lit else {}
        scores = {}
        for node in sorted({*wanted, *(each["id"] for each in drawn["nodes"])}):
            if node not in self.nodes:
                self.nodes[node] = self._packed(parts.about(tree, shown.ancestry(node)))
            version = parts.version(shown, node)
            if version is None and not (node in wanted or self._holds_all_scores):
                continue
            key = node, step if version is None else version
            if key not in self._versions:
                self._versions[key] = len(self.scores)
                self.scores.append(self._packed(parts.scores(shown, node, choices.get(node))))
            scores[node] = self._versions[key]
        if played:
            scores[root] = len(self.scores)
            self.scores.append(self._packed(parts.scores(shown, root) | played.scores()))
        if root not in self.curves:
            self.curves[root] = parts.curves(tree)
        self.frames.append(
            {
                "step": step,
                "sentence": played.sentence() if played else parts.sentence(shown),
                "report": parts.report(shown),
                "tree": drawn | {name: self._pack(drawn[name]) for name in ("nodes", "untried")},
                "scores": scores,
            }
        )

    def _packed(self, side: Frame) -> Frame:
        """A part of the side panel. Its bars go as columns, where a score is its label."""
        if bars := side.get("bars"):
            options, digits = bars.pop("options"), bars["digits"]
            bars["fixed"] = self._pack([[[each["name"], each["prior"]] for each in options]])
            bars["gain"] = options[bars["chosen"]].get("gain")
            bars["columns"] = [
                *([option[name] for option in options] for name in ("label", "visits")),
                *(
                    [round(term, digits) if isinstance(term, float) else term for term in column]
                    for column in zip(*(option["terms"] for option in options), strict=True)
                ),
            ]
        picture = side.get("picture", {})
        for name in {"elements", "spots"} & picture.keys():
            picture[name] = self._pack(picture[name])
        if "children" in side:
            side["children"] = self._pack([side["children"]])
        return side


def _thinned(steps: list[int]) -> list[int]:
    return steps[:: len(steps) // _SAMPLE + 1]


def _held_steps(scene: TreeScene, steps: Iterable[int] | None, hits: Frame) -> list[int]:
    held = {finding.step for finding in scene.diagnosis or ()}
    if steps is not None or scene.length <= _WHOLE:
        return sorted({*held, *chosen_steps(scene, steps, _WHOLE + 1)})
    held.update(range(_SAMPLE), chosen_steps(scene, None, _SAMPLE), *map(_thinned, hits.values()))
    return sorted({*held, scene.step})


def write_html(scene: TreeScene, path: PathLike, steps: Iterable[int] | None) -> None:
    """Write the trace on screen, with its findings and its breakpoint."""
    files.writable(path)
    parts, own = parts_for(scene.trace, *scene.runs), scene.breaks.own
    findings = {each.step: each.node for each in reversed(scene.diagnosis or ())}
    with holding_still(parts):
        parts.show_boards(has_boards := bool(scene.frame()["boards"]))
        hits = {"best": parts.trace.hits(best_changes())}
        if own:
            hits["own"] = parts.trace.hits(own)
        held = _held_steps(scene, steps, hits)
        recording = _Recording(parts, holds_all_scores=len(held) <= _FEW)
        with Progress("Writing the page", f"{scene.unit}s", len(held)) as bar:
            for done, step in enumerate(held, 1):
                recording.add(step, findings.get(step), scene.played_at(step))
                bar.update(done)
        data = _whole(scene, held, hits) | {"has_boards": has_boards}
    data |= {name: getattr(recording, name) for name in ("frames", "nodes", "curves", "scores")}
    text = f'{{"table":[{",".join(recording.table)}],"data":{_json(data)}}}'
    write_page(path, "search/static/offline.js", text)


def _whole(scene: TreeScene, held: list[int], hits: dict[str, list[int]]) -> Frame:
    """What is the same at every step."""
    live, kept = scene.frame(), set(held)
    shared = ("marks", "breaks", "findings", "look", "has_map")
    return {
        "start": scene.step,
        "focus": None if live["look"] else live["tree"]["focus"],
        "hits": {kind: [step for step in each if step in kept] for kind, each in hits.items()},
        "all_hits": {kind: len(each) for kind, each in hits.items()},
        "frame": {name: live[name] for name in shared}
        | {
            "kind": scene.kind,
            "unit": scene.unit,
            "length": scene.length,
            "speeds": scene.speeds[:5],
            "caveat": f"{holdings(held, scene)} {live['caveat']}".strip(),
            "offline": True,
        },
    }
