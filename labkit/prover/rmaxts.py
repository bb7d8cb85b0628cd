"""RMaxTS: tree search over whole-proof samples, rewarded for reaching new goals."""

import dataclasses
import math
import random
import re
import textwrap
from collections import Counter
from itertools import groupby
from pathlib import Path
from typing import Any, Self

from labkit.core import files, interrupts
from labkit.core.errors import InputError, brief, whole_number
from labkit.core.files import PathLike, Saved
from labkit.core.memory import Array
from labkit.core.run import Run, as_columns
from labkit.core.text import write_text
from labkit.prover import parts
from labkit.prover.check import Check, Segment
from labkit.prover.flights import Flights, verify
from labkit.prover.lean import HEARTBEATS, Lean
from labkit.prover.proposer import Proposer, Request, state_comment
from labkit.prover.records import Draw, Entry, Sample
from labkit.prover.settings import SearchSettings
from labkit.prover.source import clean
from labkit.prover.theorem import Theorem, as_theorem
from labkit.prover.trace import ProofTrace
from labkit.prover.tree import ProofTree

_LETTERS_A_TOKEN = 3  # for a proposer that has no `count_tokens`
_EXCUSED = 2  # samples at one node whose loss counts for nothing; later ones score 0


class RMaxTS(Run[SearchSettings, Sample]):
    """A search for a proof of `theorem` (Xin et al., 2024). One step is one sample.

    It is done at its first proof, or when `budget` is spent. The default proposer is
    `TacticSampler()`.
    """

    kind = "rmaxts"
    unit = "sample"
    _settings_model = SearchSettings

    def __init__(
        self,
        theorem: Theorem | str,
        lean: Lean,
        *,
        proposer: Proposer | None = None,
        **settings: Any,
    ) -> None:
        given = parts.Parts.check(lean, proposer)
        super().__init__(given.suggests | settings)
        theorem = as_theorem(theorem)
        self._begin(theorem, ProofTree(lean.goal(theorem)), given)

    def _begin(self, theorem: Theorem, tree: ProofTree, given: parts.Parts) -> None:
        self.theorem, self._tree, self._parts = theorem, tree, given
        self._flights: Flights | None = None
        self._turns = Counter(draw.node for draw in tree.draws())
        self.trace = ProofTrace(self, tree)

    @classmethod
    def recorded(cls, lean: Lean | None = None) -> Self:
        """A real search that comes with labkit. Looking at it needs no Lean."""
        return cls._revive(files.read(Path(__file__).with_name("recorded.labkit")), {"lean": lean})

    @property
    def steps(self) -> int:
        """The number of samples committed."""
        return len(self._tree.log)

    @property
    def done(self) -> bool:
        """Whether there is a proof, or the budget is spent."""
        return self.proof is not None or self.steps >= self._settings.budget

    @property
    def can_step(self) -> bool:
        """False for a search that was loaded without its Lean or its proposer."""
        return self._parts.whole

    @property
    def proof(self) -> str | None:
        """The lines after `:= by`, once they have passed the whole-proof check."""
        with self.lock:
            return self._tree.proof

    @property
    def lean_seconds(self) -> float:
        """The time that Lean has spent on the committed samples."""
        return sum(entry.seconds for entry in self._tree.log)

    def save_proof(self, path: PathLike) -> None:
        """Write header, statement and proof as a file that plain `lean` accepts."""
        if (proof := self.proof) is None:
            raise InputError(f"{self!r} has no proof to save.")
        theorem, needed = (
            self.theorem,
            self.settings_after(self._tree.log[-1].draw.after).heartbeats,
        )
        limit = max(needed, self._settings.heartbeats, HEARTBEATS)
        if limit > HEARTBEATS or re.search(r"maxHeartbeats\s+[1-9]", theorem.header):
            header = f"{theorem.header}set_option maxHeartbeats {limit}\n"
            theorem = dataclasses.replace(theorem, header=header)
        write_text(path, theorem.source(proof))

    def try_tactic(self, tactic: str, node: int = 0) -> Sample:
        """Take a step with your own lines at a node. The next samples start where they lead."""
        if not isinstance(tactic, str) or not tactic.strip():
            raise InputError(f"Give a tactic, such as 'intro h', not {brief(tactic)}.")
        with self._changing():
            if self.proof is not None:
                raise InputError("The theorem is proved. Go back first: fork(at=step).")
            node = whole_number("node", node, 0, len(self._tree.nodes) - 1)
            draw = Draw(-1, self.steps, node, prefix=0, turn=0, by_hand=True)
            lines = textwrap.dedent(clean(tactic).expandtabs(2)).strip("\n") + "\n"
            draw.text = textwrap.indent(lines, " " * self._tree.prefix_of(draw).indent)
            lean, proof = self._parts.lean_at_hand(), self._tree.start_of(draw) + draw.text
            with interrupts.allowed():
                check = verify(lean, self.theorem, proof, self._settings.heartbeats)
            self._commit(draw, check)
            return self._record(self.steps)

    def fork(self, *, at: int | None = None, **settings: Any) -> Self:
        """An independent copy with some settings changed, or another `lean` or `proposer`."""
        given = self._parts.replaced(settings.pop("lean", None), settings.pop("proposer", None))
        if given.suggests != self._parts.suggests:  # what suited the old proposer lapses
            usual = SearchSettings().model_dump(include=set(self._parts.suggests))
            settings = usual | given.suggests | settings
        twin = super().fork(at=at, **settings)
        twin._parts = given
        return twin

    def _advance(self, limit: int) -> None:
        """Samples are committed in the order of their issue, whichever is ready first."""
        tree, settings = self._tree, self._settings
        flights = self._flights = self._flights or Flights(*self._parts.at_hand())
        # Refilling by halves keeps Lean busy while a model writes the next batch.
        refill = len(tree.flying) <= settings.in_flight // 2
        if refill and not (tree.flying and tree.flying[-1].after == self.steps):
            lead = tree.lead()
            while len(tree.flying) < min(settings.in_flight, settings.budget - self.steps):
                self._issue(lead)
        grounded = [draw for draw in tree.flying if draw not in flights]
        for batch in ([*draws] for _, draws in groupby(grounded, lambda draw: draw.after)):
            flights.launch(batch, [*map(self._request, batch)], settings.heartbeats)
        if (check := flights.land(tree.flying[0])) is not None:
            self._commit(tree.flying[0], check)

    def _issue(self, lead: int | None) -> None:
        tree, settings, number = self._tree, self._settings, self._turns.total()
        if (node := lead) is None:
            node = 0 if settings.rule == "single_pass" else tree.select(settings.discount)
        prefix = self._seed("prefix", number) % len(tree.nodes[node].prefixes)
        tree.flying.append(
            Draw(number, self.steps, node, prefix, self._turns[node], lead is not None)
        )
        self._turns[node] += 1

    def _seed(self, purpose: str, number: int) -> int:
        """The statement counts too, or all theorems of a set would share their luck."""
        source = f"{self._settings.seed} {purpose} {number} {self.theorem.statement}"
        return random.Random(source).getrandbits(31)

    def _request(self, draw: Draw) -> Request:
        prefix = self._tree.prefix_of(draw)
        told = draw.node > 0 and self.settings_after(draw.after).state_comment
        return Request(
            self.theorem,
            self._tree.text(prefix),
            prefix.goal if told else self._tree.nodes[0].goal,
            state_comment(prefix.goal, prefix.indent) if told else "",
            prefix.indent,
            self._seed("sample", draw.number),
            self._seed("node", draw.node),
            draw.turn,
        )

    def _fits(self, proof: str, segment: Segment) -> bool:
        text = proof[: segment.end]
        text += state_comment(segment.goal, segment.indent) * self._settings.state_comment
        count = getattr(self._parts.proposer, "count_tokens", None)
        return (count(text) if count else len(text) / _LETTERS_A_TOKEN) < self._settings.max_tokens

    def _commit(self, draw: Draw, check: Check) -> None:
        tree, settings, start = self._tree, self._settings, self._tree.prefix_of(draw).end
        size, text = len(tree.nodes), draw.text or ""
        fitting = {each for each in check.segments if check or self._fits(check.proof, each)}
        reached = tree.merge(
            check.proof, check.segments, settings.max_prefixes, fitting.__contains__
        )
        added = len(tree.nodes) - size
        reward = float(added > 0 and settings.rule != "uct")
        if check.failure:  # that says nothing about the node, unless it keeps happening there
            lost = sum(e.draw.node == draw.node and math.isnan(e.sample.reward) for e in tree.log)
            reward = math.nan if lost < _EXCUSED else 0.0
        sample = Sample(
            self.steps + 1,
            draw.node,
            len(tree.lineage(draw.node)) - 1,
            check.failure or ("proved" if check else "progress" if added else "nothing"),
            added,
            reward,
            text,
            (check.proof if check else check.kept)[start:],
            check.why,
        )
        tree.log.append(Entry(draw, sample, settings.discount, reached, check.seconds))
        tree.flying = [each for each in tree.flying if each is not draw]
        if self.done and self._flights:
            self._flights.call_off()

    def _record(self, step: int) -> Sample:
        return self._tree.log[step - 1].sample

    def _columns(self) -> dict[str, Array]:
        return as_columns(Sample, [entry.sample for entry in self._tree.log])

    def _outcomes(self) -> dict[str, Array]:
        return {"found": self._columns()["outcome"] == "proved"}

    def _code(self) -> dict[str, Any]:
        return self._parts.code()

    def _dump(self) -> Saved:
        saved = Saved({"proposer": self._parts.to_data()})
        saved.put_json(
            "search", self._tree.to_data() | {"theorem": dataclasses.asdict(self.theorem)}
        )
        return saved

    def _restore(self, saved: Saved, code: dict[str, Any]) -> None:
        data, given = saved.json("search"), parts.Parts.restore(saved.data["proposer"], code)
        self._begin(Theorem(**data["theorem"]), ProofTree.from_data(data), given)

    def _rewind(self, step: int) -> None:
        self._tree.rewind(step)
        self._begin(self.theorem, self._tree, self._parts)

    def __repr__(self) -> str:
        state = "proved" if self.proof else "open"
        return f"{super().__repr__()[:-1]}: {self.theorem.name} is {state}>"
