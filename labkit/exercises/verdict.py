"""What a check says."""

from typing import NamedTuple


class Verdict(NamedTuple):
    """Whether an answer is right, and why."""

    passed: bool
    message: str

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        return f"{'✓ Correct' if self.passed else '✗ Not yet'}: {self.message}"


UNANSWERED = Verdict(False, "put your answer in place of the dots, and run the cell again.")
