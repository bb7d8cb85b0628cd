"""What a proposer is asked, and how that reads as a prompt."""

import random
import re
import textwrap
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from labkit.core.errors import InputError, blaming, brief, checks_keywords, suggest, whole_number
from labkit.prover.theorem import Theorem

FENCE = "```"
_INSTRUCTIONS = {
    "non_cot": "Finish this Lean 4 code:",
    "cot": "Finish this Lean 4 code, and put a comment ahead of each line to say what it does:",
}
_WHOLE_ANSWER = "End your answer with the whole theorem and its proof, in one lean4 fence."
_INNER_ANSWER = "End your answer with only the tactics for that last goal, in one lean4 fence."
_SLOT = re.compile(r"\{(code|header|informal_prefix|statement|prefix|goal)\}")


@dataclass(frozen=True)
class Request:
    """A proof to go on with. Equal requests should get equal answers, so a seed fixes a run."""

    theorem: Theorem
    prefix: str  # the lines so far
    goal: str  # after them; with `state_comment=False`, always the theorem's own
    comment: str  # the goal as a comment; empty at the root, and with `state_comment=False`
    indent: int  # of the next line
    seed: int  # this sample's own
    node_seed: int  # the same for all samples at this node
    turn: int  # how many of those came before


class Proposer(Protocol):
    """Any object that writes proofs.

    It may add `suggests`, a dict of the search's settings that suit it, and `count_tokens(text)`.
    """

    def propose(self, requests: Sequence[Request]) -> Sequence[str]:
        """For each request, lines that are meant to finish the proof."""


def check_proposer(proposer: Any) -> Proposer:
    """`proposer`, if it is one."""
    if isinstance(proposer, type) or not callable(getattr(proposer, "propose", None)):
        raise InputError(
            f"A proposer is an object with the method propose(requests), such as TacticSampler(), "
            f"not {brief(proposer)}."
        )
    checked: Proposer = proposer
    return checked


def ask(proposer: Proposer, requests: Sequence[Request]) -> list[str]:
    """One text for each request, or an error that says what came instead."""
    name = type(proposer).__name__
    with blaming(f"{name}.propose"):
        texts = proposer.propose(requests)
    sound = isinstance(texts, list | tuple) and all(isinstance(text, str) for text in texts)
    if not sound or len(texts) != len(requests):
        raise InputError(
            f"{name}.propose must give a list of {len(requests)} texts, not {brief(texts)}."
        )
    return list(texts)


def state_comment(goal: str, indent: int) -> str:
    """A goal as the paper shows it to its model."""
    lines = f"/- tactic state:\n{textwrap.indent(goal, '  ')}\n-/\n"
    return textwrap.indent(lines, " " * indent)


class Prompt:
    """Words a request: for plain completion, or with `chat` as a message.

    `mode` is "cot" or "non_cot". Give the `instruction` that your model was trained on, or a whole
    `template`. In that, {code} stands for all the Lean so far; or place {header},
    {informal_prefix}, {statement}, {prefix} and {goal} yourself. Each prompt opens with `shots` of
    the `examples` that have a proof, never one with the theorem's own name.
    """

    @checks_keywords
    def __init__(
        self,
        mode: str = "cot",
        *,
        instruction: str | None = None,
        examples: Sequence[Theorem] = (),
        shots: int = 3,
        template: str | None = None,
        chat: bool = False,
    ) -> None:
        mode = str(mode).replace("-", "_")
        if mode not in _INSTRUCTIONS:
            raise InputError(f"There is no mode {mode!r}. {suggest(mode, _INSTRUCTIONS)}")
        self.instruction = _INSTRUCTIONS[mode] if instruction is None else str(instruction)
        given = list(examples) if isinstance(examples, Iterable) else [examples]
        self.examples = [each for each in given if isinstance(each, Theorem) and each.proof]
        if given and not self.examples:
            raise InputError("examples must be Theorems with a proof (in a file: formal_proof).")
        self.shots = whole_number("shots", shots)
        if template is not None and not re.search(r"\{(code|statement)\}", str(template)):
            raise InputError(f"A template needs {{code}} or {{statement}}: {brief(template)}.")
        self.template, self.chat = template, bool(chat)

    def __call__(self, request: Request) -> str:
        """The prompt."""
        others = [each for each in self.examples if each.name != request.theorem.name]
        shown = random.Random(request.seed).sample(others, min(self.shots, len(others)))
        shots = "".join(f"{self._open(each)}{each.proof.rstrip()}\n{FENCE}\n\n" for each in shown)
        if self.template is not None:
            return shots + self._fill(self.template, request)
        start = shots + self._open(request.theorem) + request.prefix + request.comment
        if not self.chat:
            return start
        if request.theorem.rest and not request.comment:
            start += state_comment(request.goal, request.indent)
        ending = _INNER_ANSWER if request.theorem.rest else _WHOLE_ANSWER
        return f"{start}{' ' * request.indent}sorry\n{FENCE}\n\n{ending}"

    @staticmethod
    def _fill(template: str, request: Request) -> str:
        """Lean has braces too, so only the known names are replaced."""
        theorem, so_far = request.theorem, request.prefix + request.comment
        parts = {"code": theorem.opening + so_far, "prefix": so_far, "goal": request.goal}
        return _SLOT.sub(lambda slot: str((vars(theorem) | parts)[slot[1]]), template)

    def _open(self, theorem: Theorem) -> str:
        return f"{self.instruction}\n\n{FENCE}lean4\n{theorem.opening}"
