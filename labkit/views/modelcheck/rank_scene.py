"""A `RankLearner`: a small instance's distances, the weights, and how they do as instances grow."""

import math
from collections import defaultdict
from functools import cached_property
from itertools import pairwise
from typing import Any

from labkit.core.run import Run
from labkit.games.picture import Picture
from labkit.games.protocol import State
from labkit.modelcheck.ranking.heuristic import signed
from labkit.modelcheck.ranking.instances import Instance
from labkit.modelcheck.ranking.run import RankLearner
from labkit.views.choosing import shows
from labkit.views.dashboard import Dashboard, line_style
from labkit.views.parts import counted, picture_frame
from labkit.views.scene import Frame, command

_MOST_STATES = 120  # in the graph that is drawn, unless even the smallest has more
_TALLEST = 24  # states in one of its columns
_WIDTH, _HEIGHT = 26.0, 8.0
_LABEL = 2.2  # the width that a column's label needs


@shows(RankLearner)
class RankScene(Dashboard):
    """At each step it shows the best trial so far."""

    unit = "trial"
    speeds = (1, 3, 10)
    speed = 1

    def __init__(self, learner: RankLearner) -> None:
        self._learner = learner

    @property
    def runs(self) -> list[Run[Any, Any]]:
        """The learner."""
        return [self._learner]

    @command(pauses=True)
    def on_pick(self, pick: int) -> None:
        """Go to a trial."""
        self.on_seek(pick)

    def frame(self) -> Frame:
        """The graph over the plot, beside the weights and the trials."""
        with self._learner.lock:
            step, drawn = self.step, self._drawn
            title = f"The states of {_name(drawn.model)}, by their distance to the goal"
            note = "The line follows the lowest priority from the initial state."
            picture = picture_frame(lambda: self._graph(step))
            return {
                "step": step,
                "sentence": self._sentence(step),
                "curves": [self._expansions(step)],
                "panels": [{"title": title, "picture": picture, "pieces": [], "note": note}],
                "table": self._weights(step),
                "more": self._trials(step),
            }

    def _sentence(self, step: int) -> str:
        learner, best = self._learner, self._learner.best(step)
        if best is None:
            return "No pattern has a weight yet, so the search is blind. Press Play."
        if step == learner.steps and learner.done and learner.concerns:
            return " ".join(learner.concerns)
        held_out = learner.instances.solved[-1]
        needs = f"needs {best.expansions:.3g} expansions"
        if best.expansions >= learner.settings.budget:
            needs = "finds no goal"
        return (
            f"The best so far is trial {best.step}, with {counted(best.weights, 'weight')}. Fitted "
            f"without {_name(held_out.model)}, it {needs} there, where the shortest path has "
            f"{counted(held_out.shortest or 0, 'move')}."
        )

    @cached_property
    def _drawn(self) -> Instance:
        """The largest instance whose graph can be taken in."""
        solved = self._learner.instances.solved
        few = [each for each in solved if each.graph and len(each.graph.distance) <= _MOST_STATES]
        return (few or solved[:1])[-1]

    def _descent(self, step: int) -> list[State]:
        """Always the successor with the lowest priority, until that leaves the graph."""
        graph, learner = self._drawn.graph, self._learner
        assert graph
        h = learner.instances.heuristic(learner.weights(step)).bind(self._drawn.model)
        line = [graph.start]
        while step and graph.distance.get(line[-1]):
            onward = [each for each in graph.successors[line[-1]] if each not in line]
            if not onward:
                break
            line.append(min(onward, key=lambda each: (graph.distance.get(each) != 0, h(each))))
        return line

    def _graph(self, step: int) -> Picture:
        graph, line = self._drawn.graph, self._descent(step)
        assert graph
        beyond = max(graph.distance.values()) + 1  # the column of states with no known distance
        columns: dict[int, list[State]] = defaultdict(list)
        for state in dict.fromkeys([*graph.successors, *graph.distance, *line]):
            column = columns[graph.distance.get(state, beyond)]
            if len(column) < _TALLEST or state in line:
                column.append(state)
        gap, picture, at = (_WIDTH - _LABEL) / max(*columns, 1), Picture(_WIDTH, _HEIGHT + 1.2), {}
        for distance, states in columns.items():
            x, rise = _WIDTH - _LABEL / 2 - distance * gap, min(1.0, _HEIGHT / len(states))
            for row, state in enumerate(states):
                at[state] = x, _HEIGHT / 2 + (row - (len(states) - 1) / 2) * rise
            is_by_far = beyond in columns and (beyond - distance) * gap < _LABEL
            if distance == beyond or (distance % math.ceil(_LABEL / gap) == 0 and not is_by_far):
                label = "far" if distance == beyond else str(distance or "goal")
                picture.text(x, _HEIGHT + 0.6, label, size=0.9)
        for state, reached in graph.successors.items():
            for each in reached:
                is_closer = graph.distance.get(each, beyond) < graph.distance.get(state, beyond)
                if is_closer and state in at and each in at:
                    picture.line(*at[state], *at[each], "faint", 0.05)
        for state, reached in pairwise(line):
            picture.line(*at[state], *at[reached], "player1", 0.16)
        for state, (x, y) in at.items():
            colour = {0: "player0", None: "#999999"}.get(graph.distance.get(state), "#77aadd")
            picture.disc(x, y, 0.26 if state in line else 0.15, colour)
        return picture

    def _expansions(self, step: int) -> Frame:
        rows, budget = self._learner.comparison(step), self._learner.settings.budget
        sizes: list[Any] = [getattr(row["model"], "size", None) for row in rows]
        axis = "size"
        if not all(isinstance(size, int) for size in sizes) or len(set(sizes)) < len(sizes):
            sizes, axis = list(range(1, len(rows) + 1)), "instance"
        rows = [row for _, row in sorted(zip(sizes, rows, strict=True), key=lambda each: each[0])]
        names = "DFS", "random", "learned"
        lines = [
            {"name": name, "y": [row[name] for row in rows]} | line_style(index, len(names))
            for index, name in enumerate(names)
        ]
        x = sorted(sizes)
        return {
            "title": f"Expansions to find the goal; a search gives up at {budget:,}",
            "x": [x[0], x[-1]],
            "lines": [line | {"x": x} for line in lines],
            "axis": axis,
            "powers": True,
        }

    def _weights(self, step: int) -> Frame:
        weights = self._learner.weights(step)
        largest = max(map(abs, weights.values()), default=1)
        return {
            "title": "The priority adds these up, and the lowest wins",
            "head": [{"text": "pattern"}, {"text": "weight"}],
            "rows": [
                [{"text": str(pattern)}, {"text": signed(w), "share": round(abs(w) / largest, 2)}]
                for pattern, w in weights.items()
            ],
            "note": "",
        }

    def _trials(self, step: int) -> Frame:
        best, rows = self._learner.best(step), []
        for trial in map(self._learner.record, range(1, step + 1)):
            name = {"text": f"{trial.step} {trial.patterns}", "pick": trial.step}
            numbers = trial.penalty, trial.weights, round(trial.expansions, 1), round(trial.loss, 2)
            rows.append([name | {"good": trial == best}, *({"text": f"{n:g}"} for n in numbers)])
        head = "patterns", "penalty", "weights", "held-out expansions", "loss"
        return {
            "title": "Trials",
            "head": [{"text": each} for each in head],
            "rows": rows,
            "follow": best.step - 1 if best else None,
            "note": "",
        }


def _name(model: Any) -> str:
    size = getattr(model, "size", None)
    return f"size {size}" if isinstance(size, int) else "one instance"
