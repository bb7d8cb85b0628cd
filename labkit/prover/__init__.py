"""RMaxTS proof search, with Lean 4 as the judge."""

from labkit.prover.check import Check
from labkit.prover.examples import THEOREMS
from labkit.prover.install import install_lean
from labkit.prover.language_models import LocalModel, ServedModel
from labkit.prover.lean import Lean
from labkit.prover.proposer import Prompt, Proposer, Request
from labkit.prover.rmaxts import RMaxTS
from labkit.prover.sampler import TacticSampler
from labkit.prover.sets import TheoremSet
from labkit.prover.theorem import Theorem, read_theorems

__all__ = [
    "THEOREMS",
    "Check",
    "Lean",
    "LocalModel",
    "Prompt",
    "Proposer",
    "RMaxTS",
    "Request",
    "ServedModel",
    "TacticSampler",
    "Theorem",
    "TheoremSet",
    "install_lean",
    "read_theorems",
]
