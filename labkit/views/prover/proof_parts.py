"""How the tree debugger words and draws a proof search."""

import math
from typing import Any, ClassVar

import numpy as np

from labkit.core.run import Run
from labkit.prover.records import Sample
from labkit.prover.trace import ProofTrace
from labkit.search import Choice
from labkit.search.trace import Tree
from labkit.views.parts import bars_frame, counted, picture_frame
from labkit.views.scene import Frame, slider
from labkit.views.search.open_parts import OpenParts
from labkit.views.search.tree_parts import Shown

_LONGEST = 3_000  # characters of a message
_LABELS = {"Q": "Q: discounted value"}


def _short(text: str, length: int = 40) -> str:
    return text if len(text) <= length else f"{text[: length - 1]}…"


def _deed(choice: Choice) -> str:
    return f"{_short(choice.names[choice.action])}: {choice.reason}."


class ProofParts(OpenParts):
    """A node is a goal, named after the tactic that reached it."""

    trace: ProofTrace
    look: ClassVar[Frame] = {
        "best": "a goal is added",
        "keys": [
            ["exploit", "stronger: more samples paid", "lk-round"],
            ["explore", "new", "lk-round"],
            ["glow", "path", ""],
            ["player0", "proof", ""],
        ],
    }

    @property
    def run(self) -> Run[Any, Any]:
        """The search."""
        return self.trace.search

    def slider(self, step: int) -> Frame | None:
        """The discount."""
        settings = self.run.settings_after(step)
        discounted = settings.rule in ("rmaxts", "uct") and self.run.can_step
        return slider("gamma", settings.gamma, 0.5, 1, 0.01) if discounted else None

    def solution(self, tree: Tree) -> list[int]:
        """The proof's nodes."""
        ends = np.flatnonzero(tree.moves == 0)
        return self.trace.lineage(int(ends[0])) if len(ends) else []

    def pill(self, shown: Shown, node: int) -> Frame:
        """Coloured by the share of samples there or below that earned a reward."""
        tree, about = shown.after, self._facts(shown.after, node)
        if not tree.moves[node] or (not tree.moves.all() and node in self.solution(tree)):
            return {"colour": "player0", "strength": 0.7, "about": about}
        if node >= len(shown.before):
            return {"colour": "explore", "strength": 1, "about": about}
        return {"colour": "exploit", "strength": round(tree.mean(node), 2), "about": about}

    def _facts(self, tree: Tree, node: int) -> str:
        samples = counted(int(tree.visits[node]), "sample")
        return f"{samples} here or below, {tree.total[node]:.0f} of them rewarded"

    def standing(self, tree: Tree) -> str:
        """Whether there is a proof."""
        return "Proved." if self.solution(tree) else f"No proof among {counted(len(tree), 'goal')}."

    def sentence(self, shown: Shown, phase: int | None = None) -> str:
        """Where a sample resumed, what Lean kept of it, and what it earned."""
        if not shown.lit:
            return "Only the theorem's goal is known. Step once to draw a sample, or press Play."
        entry = self.trace.entry(shown.after.step)
        sample, names = entry.sample, self.trace.route(shown.lit)
        place = f"after {_short(names[-1])}, at depth {sample.depth}" if names else "at the root"
        start = f"{'You typed' if entry.draw.number < 0 else 'Sampled'} {place}."
        return f"{start} {self._verdict(sample)}"

    def _verdict(self, sample: Sample) -> str:
        kept, lines = sample.kept.count("\n"), counted(sample.text.count("\n"), "line")
        reward = (
            "no reward is counted" if math.isnan(sample.reward) else f"reward {sample.reward:g}"
        )
        if sample.outcome == "proved":
            return (
                f"No goals are left after {kept} of its {lines}, and Lean accepts the whole proof."
            )
        if sample.outcome not in ("progress", "nothing"):
            return f"Lean gave no verdict: {reward}."
        if not kept:
            return f"Lean kept nothing of its {lines}: {reward}."
        found = counted(sample.added, "new goal") if sample.added else "no new goal"
        return f"Lean kept {kept} of its {lines}, reaching {found}: {reward}."

    def report(self, shown: Shown) -> Frame:
        """The sample under its prefix, where Lean cut it, and Lean's message."""
        keys = {"before": "prefix", "kept": "kept", "cut": "cut off"}
        texts, said = {"before": self.trace.search.theorem.statement}, ""
        if shown.lit:
            sample = self.trace.entry(shown.after.step).sample
            texts["before"] += self.trace.resumed(sample.step)
            texts |= {"kept": sample.kept, "cut": sample.text[len(sample.kept) :]}
            said = _short(sample.message, _LONGEST) or "No error, no sorry and no extra axiom."
        lines = [(kind, line) for kind, text in texts.items() for line in text.split("\n")[:-1]]
        first = 1 - self.trace.search.theorem.statement.count("\n")
        return {
            "keys": [{"text": text, "kind": kind} for kind, text in keys.items()],
            "lines": [
                {"text": f"{number:>2}{line}" if number > 0 else line, "kind": kind}
                for number, (kind, line) in enumerate(lines[:500], first)
            ],
            "title": "Lean says",
            "message": said,
        }

    def about(self, tree: Tree, line: list[int]) -> Frame:
        """A node's tactic and goal."""
        names = self.trace.route(line)
        return {
            "title": f"After {names[-1]}"
            if names
            else f"The goal of {self.trace.search.theorem.name}",
            "parent": line[-2] if names else None,
            "picture": picture_frame(lambda: self.trace.state(line[-1])),
        }

    def why(self, tree: Tree, node: int, choice: Choice | None, passed: bool) -> str:
        """The choice at a node, in words."""
        if choice is None:
            return "" if tree.moves[node] else "The proof is complete."
        verb = "Chose" if passed else "Would choose"
        return f"{verb} {_deed(choice)}"

    def scores(self, shown: Shown, node: int, choice: Choice | None = None) -> Frame:
        """The arms as they stood when the sample was issued, or off its path, as they stand now."""
        trace, tree, passed = self.trace, shown.after, node in shown.lit
        choice = choice or trace.consider(node, tree.step + (not passed))
        why, when = self.why(tree, node, choice, passed), "the next visit"
        if passed:
            when = f"the issue of sample {tree.step:,}"
            # A leaf has one arm, so the choice that counted was made further up.
            forks = [each for each in trace.explain(tree.step) if len(each.scores) > 1]
            if choice and len(choice.scores) == 1 and forks:
                choice, line = forks[-1], trace.route(trace.lineage(forks[-1].node))
                when = f"“{_short(line[-1], 30)}”" if line else "the root"
                why = f"This goal had no child. At {when}, it chose {_deed(choice)}"
        bars = choice and bars_frame(choice, ("arm", "N"))
        for term in bars["terms"] if bars else ():
            term["label"] = _LABELS.get(term["name"], term["label"])
        ways = len(trace.prefixes(node, tree.step))
        return {
            "facts": self._facts(tree, node) + f"; {ways} prefixes lead here" * (ways > 1),
            "why": why,
            "bars": bars,
            "when": when,
            "children": [*map(trace.children(choice.node).get, choice.scores)] if choice else [],
        }
