"""The tree debugger on a proof search, where the user may also type tactics."""

from labkit.core.errors import InputError
from labkit.prover import RMaxTS
from labkit.views.scene import Frame
from labkit.views.search.tree_scene import TreeScene


class ProofScene(TreeScene):
    """A tactic that is typed at a past step, or after the proof, goes into a fork."""

    speeds = (1, 3, 10, 100)
    _typed = False  # whether a typed tactic made the selection, which then lapses on Play

    @property
    def _search(self) -> RMaxTS:
        (search,) = self.runs
        assert isinstance(search, RMaxTS)
        return search

    def on_tactic(self, text: str, node: int) -> None:
        """Try a tactic at a node, and select the goal that it leads to."""
        search = self._search
        step = min(self.step, search.steps - (search.proof is not None))
        if node >= len(search.trace.tree(step)):
            raise InputError(
                "The last sample added this goal and proved it. Choose an earlier one."
            )
        if step < search.steps:
            search = search.fork(at=step)
        sample = search.try_tactic(text, node)
        if search is not self._search:
            self._switch(search.trace)
        self.on_seek(sample.step)
        self._selected = search.trace.entry(sample.step).reached if sample.kept else node
        self._typed = True

    def forward(self, count: int) -> bool:
        """Go on by `count` samples."""
        if self._typed:
            self._typed, self._selected = False, None
        return super().forward(count)

    def frame(self) -> Frame:
        """The tree debugger's, with a box to type in if there is a Lean."""
        return super().frame() | {"can_type": self._search.can_step}
