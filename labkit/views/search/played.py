"""What the tree debugger shows of a search whose move has been played: that move, and why."""

from typing import NamedTuple

from labkit.games.protocol import Action
from labkit.search import MCTS, Choice
from labkit.views.parts import bars_frame, signed
from labkit.views.scene import Frame
from labkit.views.search import game_words, labels
from labkit.views.search.tree_parts import Shown, TreeParts


class Played(NamedTuple):
    """A move that was made after a search's last step."""

    search: MCTS
    step: int
    action: Action
    reason: str  # a clause, if the move is not the search's own choice

    def sentence(self) -> str:
        """The move, and what spoke for it."""
        trace = self.search.trace
        tree = trace.tree(self.step)
        player, name = int(tree.player[tree.root]), trace.names(tree.root)[self.action]
        who = "The program" if trace.is_solo else f"Player {player}"
        words = f"{who} played {name}: {self.reason or self._own_reason()}."
        if self.action not in self.search.values:
            return f"{words} The search never tried it."
        average = signed(self.search.values[self.action]) + game_words.whose(tree, player)
        visits = self.search.visits
        share = f"{visits[self.action]:,} of {sum(visits.values()):,} visits"
        return f"{words} It had {share}, and averaged {average}."

    def _own_reason(self) -> str:
        search, visits = self.search, self.search.visits
        others = [count for action, count in visits.items() if action != self.action]
        if not others:
            return "it was the only move"
        if self.action != search.best_action:
            return "it was not the search's own choice"
        if search.settings.rule == "gumbel":
            return "it survived Gumbel's halving"
        if visits[self.action] > max(others):
            return "no other move had as many visits"
        if visits[self.action] == max(others):
            return "it tied for the most visits, and no move of those had a better average"
        return "what the solver proved outweighs the other moves' visits"

    def nodes(self, parts: TreeParts, shown: Shown, focus: int) -> Frame:
        """The folded tree, with the move as its path."""
        root, child = shown.after.root, shown.after.children().get(self.action)
        is_selected = focus != root
        tree = parts.nodes(shown, focus if is_selected else child or root, unfold=is_selected)
        return tree | {"focus": focus, "path": [root] if child is None else [root, child]}

    def scores(self) -> Frame:
        """The side panel's part about the root: its moves as the search left them."""
        search, trace = self.search, self.search.trace
        tree = trace.tree(self.step)
        names = trace.names(tree.root)
        averages = {action: search.values.get(action, float("nan")) for action in names}
        visits: dict[Action, float] = {**search.visits}
        table = Choice(self.action, averages, {"Q": averages}, visits, search.priors, names=names)
        bars = bars_frame(table, ("move", "visits", "average"))
        bars["terms"][0]["label"] = "average"
        for option in bars["options"]:
            if option["score"] is None:
                option["label"] = "–"
        if labels.is_text([*names.values()]):
            bars["text"] = {"shared": labels.shared_start([*names.values()]), "is_numbered": False}
        whose = game_words.whose(tree, int(tree.player[tree.root]))
        return {
            "bars": bars,
            "caption": f"Final averages{whose}",
            "why": "Step back to see each simulation.",
        }
