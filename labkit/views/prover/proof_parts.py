"""How the tree debugger words and draws a proof search."""

import math
from collections.abc import Hashable
from typing import Any, ClassVar

from labkit.prover.records import Sample
from labkit.prover.trace import ProofTrace, SampledTree
from labkit.search import Choice
from labkit.search.tree import Tree
from labkit.views.parts import counted
from labkit.views.scene import Frame
from labkit.views.search.tree_parts import Shown, TreeParts, parts_class

_LONGEST = 3_000  # characters of a message
_NO_CHILD = "When this sample was issued, this goal had no child."
_LABELS = {"Q": "Q: discounted value"}


def _short(text: str, length: int = 40) -> str:
    return text if len(text) <= length else f"{text[: length - 1]}…"


def _deed(choice: Choice) -> str:
    return f"{_short(choice.names[choice.action])}: {choice.reason}."


class ProofParts(TreeParts):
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

    def matters(self, name: str, settings: Any) -> bool:
        """The discount, under the rules that have one."""
        return name == "gamma" and settings.rule in ("rmaxts", "uct")

    def colour(self, shown: Shown, node: int, solution: list[int]) -> tuple[str, float]:
        """By the share of samples there or below that earned a reward."""
        if node in solution:
            return "player0", 0.7
        if node >= len(shown.before):
            return "explore", 1
        return "exploit", round(
            float(shown.after.total[node] / max(shown.after.visits[node], 1)), 2
        )

    def facts(self, tree: SampledTree, node: int) -> str:
        """Its samples and rewards."""
        samples = counted(int(tree.visits[node]), "sample")
        return f"{samples} here or below, {tree.total[node]} of them rewarded"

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
        if entry.draw.from_root:
            start += " The answer began afresh, so it was merged from the root."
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
        texts, said, reasoning = {"before": self.trace.run.theorem.statement}, "", ""
        if shown.lit:
            sample = self.trace.entry(shown.after.step).sample
            reasoning = self.trace.entry(sample.step).draw.reasoning
            texts["before"] += self.trace.resumed(sample.step)
            texts |= {"kept": sample.kept, "cut": sample.text[len(sample.kept) :]}
            said = _short(sample.message, _LONGEST) or "No error, no sorry and no extra axiom."
        lines = [(kind, line) for kind, text in texts.items() for line in text.split("\n")[:-1]]
        first = 1 - self.trace.run.theorem.statement.count("\n")
        return {
            "keys": [{"text": text, "kind": kind} for kind, text in keys.items()],
            "lines": [
                {"text": f"{number:>2}{line}" if number > 0 else line, "kind": kind}
                for number, (kind, line) in enumerate(lines[:500], first)
            ],
            "title": "Lean says",
            "message": said,
            "reasoning": reasoning,
        }

    def title(self, line: list[int]) -> str:
        """The tactic that led to a goal."""
        if len(line) == 1:
            return f"The goal of {self.trace.run.theorem.name}"
        return f"After {self.trace.label(line[-1])}"

    def why(self, tree: Tree, node: int, choice: Choice | None, passed: bool) -> str:
        """The choice at a node, in words."""
        if choice is None:
            return "The proof is complete." if self.is_goal(tree, node) else ""
        verb = "Chose" if passed else "Would choose"
        return f"{verb} {_deed(choice)}"

    def version(self, shown: Shown, node: int) -> Hashable | None:
        """Off the sample's path, a goal's arms change only with its samples and its children."""
        tree, run = shown.after, self.trace.run
        if node in shown.lit or run.changes:
            return None
        ways = len(self.trace.prefixes(node, tree.step))
        return int(tree.visits[node]), len(tree.children(node)), ways

    def scores(self, shown: Shown, node: int, choice: Choice | None = None) -> Frame:
        """The arms as they stood when the sample was issued, or off its path, as they stand now."""
        trace, tree, passed = self.trace, shown.after, node in shown.lit
        choice = choice or trace.consider(node, tree.step if passed else tree.step + 1)
        why, when = self.why(tree, node, choice, passed), "the next visit"
        if passed:
            when = f"the issue of sample {tree.step:,}"
            # A leaf has one arm, so the choice that counted was made further up.
            forks = [each for each in trace.explain(tree.step) if len(each.scores) > 1]
            if choice and len(choice.scores) == 1 and forks:
                choice, line = forks[-1], trace.route(trace.lineage(forks[-1].node))
                when = f"“{_short(line[-1], 30)}”" if line else "the root"
                why = f"{_NO_CHILD} At {when}, it chose {_deed(choice)}"
            elif choice and len(choice.scores) == 1:
                why = f"{_NO_CHILD} So it could only sample here."
        frame = self.bars(choice, ("arm", "N")) if choice else {"bars": None, "children": []}
        for term in frame["bars"]["terms"] if choice else ():
            term["label"] = _LABELS.get(term["name"], term["label"])
        facts, ways = self.facts(tree, node), len(trace.prefixes(node, tree.step))
        if passed:
            facts = f"With this sample: {facts}"
        if ways > 1:
            facts += f"; {ways} prefixes lead here"
        return frame | {"facts": facts, "why": why, "when": when}


parts_class.register(ProofTrace, lambda _: ProofParts)
