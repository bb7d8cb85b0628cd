"""What holds for every text file that labkit reads."""

import json
import os
import random
from pathlib import Path

import pytest

from labkit import LabkitError
from labkit.alphazero import AlphaZero
from labkit.experiments.config import Config
from labkit.modelcheck import read_values
from labkit.modelcheck.maude.paths import read_path
from labkit.modelcheck.maude.sources import Sources
from labkit.prover import read_theorems
from labkit.search import read_trace

TESTS = Path(__file__).parent
CONFIG = """algorithm: q_learning
steps: 30
settings:
  # déjà vu
  model: {use: maude, path: modèle.maude}
  alpha: 5e-1
"""
ALPHAZERO = """game_size: 1  # größer geht es auch
model_parameters:
  name: FeedForward
  hidden_layers: [4]
optimizer_parameters:
  learning_rate: 1e-3
"""
THEOREMS = """{"name": "é", "split": "test", "formal_statement": "theorem t : ∀ n : Nat, n = n :="}
{"formal_statement": "theorem u : 1 = 1", "header": ""}
"""
MAUDE = """*** Près de la fin
mod STAIRS is
  protecting NAT .
  op on : Nat -> Nat .
  rl [montée] : on(N:Nat) => on(s N:Nat) .
endm
search on(0) =>* on(3) .
"""
PATH = """state 0, Conf: on(0)
===[ rl [montée] : on(N) => on(s N) . ]===>
state 1, Conf: on(1)
===[ rl on(s N) => on(0) [label slip] . ]===>
state 0, Conf: on(0)
"""
VALUES = """< (près : true), top : false > |-> 7.3e-1
< (près : false), top : true > |-> 1.0
"""


def trace_of(path):
    trace = read_trace(path)
    return [trace.moment(step).names for step in range(1, trace.steps + 1)], str(trace.tree())


# By kind: a clean file, what it comes to, and its limit in megabytes.
READERS = {
    "config": (CONFIG, lambda path: Config.read(path).keys, 1),
    "alphazero": (ALPHAZERO, lambda path: AlphaZero.from_config(path).settings, 1),
    "theorems": (THEOREMS, read_theorems, 256),
    "trace": ((TESTS / "search/sample.jsonl").read_text("utf-8"), trace_of, 2048),
    "maude": (MAUDE, lambda path: Sources(path).words, 256),
    "path": (PATH, read_path, 256),
    "values": (VALUES, lambda path: read_values(path).values, 256),
}
pytestmark = pytest.mark.parametrize("kind", READERS)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "mon fichier é"


def test_a_file_as_people_write_it_is_the_clean_one(kind, path):
    (text, read, _), chance = READERS[kind], random.Random(0)
    path.write_text(text, "utf-8")
    clean = read(path)
    for _ in range(40):
        ends = chance.choices(["\n", " \n", "\n\n", "\n  \n"], k=text.count("\n"))
        dressed = "".join(map(str.__add__, text.splitlines(), ends))
        path.write_text(
            chance.choice(["", "\n"]) + chance.choice([dressed, dressed.rstrip()]),
            chance.choice(["utf-8", "utf-8-sig", "utf-16"]),
            newline=chance.choice(["\n", "\r\n", "\r"]),
        )
        assert read(path) == clean


@pytest.mark.filterwarnings("ignore:.*left out")
def test_a_garbled_file_is_read_or_named(kind, path):
    (text, read, _), chance = READERS[kind], random.Random(0)
    refused = 0
    for _ in range(200):
        start = chance.randrange(len(text))
        end = chance.choice([start, start + 1, start + 9, len(text)])
        piece = chance.choice([*"\0\t\n\"'()[]{},:-e", "", "null", "1e999", json.dumps("\ud800")])
        path.write_text(text[:start] + piece + text[end:], "utf-8")
        try:
            read(path)
        except LabkitError as error:
            assert path.name in str(error)
            refused += 1
    assert refused > 20


def test_another_encoding_is_named_with_its_line(kind, path):
    text, read, _ = READERS[kind]
    path.write_text(text, "cp1252", "replace")
    line = next(n for n, each in enumerate(text.splitlines(), 1) if not each.isascii())
    with pytest.raises(LabkitError, match=f"line {line}: it is not text in UTF-8"):
        read(path)


def test_a_file_past_the_limit_is_refused(kind, path):
    text, read, megabytes = READERS[kind]
    path.write_text(text, "utf-8")
    os.truncate(path, megabytes * 2**20 + 1)
    with pytest.raises(LabkitError, match=f"over the limit of {megabytes:,} MB"):
        read(path)
