import json

import pytest

from labkit import LabkitError
from labkit.prover import Theorem, read_theorems


@pytest.mark.parametrize(
    "ending",
    ["", " :=", " := by", ":=by\r\n", " :=\n  by sorry", " := sorry", " -- := by", " := /- a -/"],
)
def test_statements_are_completed(ending):
    assert Theorem(f"theorem t : True{ending}").statement == "theorem t : True := by\n"


def test_an_inner_assignment_is_no_ending():
    assert Theorem("theorem t : let x := 1; x = 1").statement.endswith("x = 1 := by\n")
    assert Theorem("/-- A theorem of mine -/\ntheorem real.one: True").name == "real.one"


ROWS = [
    {"name": "é", "split": "test", "formal_statement": "theorem t : True :=", "goal": 3},
    {"name": "é", "split": "valid", "formal_statement": "theorem t : 1 = 1", "header": ""},
]


def test_rows_splits_and_headers(tmp_path):
    (path := tmp_path / "set.jsonl").write_text("\n".join(map(json.dumps, ROWS)))
    first, second = read_theorems(path)
    assert (first.name, first.statement) == ("é", "theorem t : True := by\n")
    assert "import Mathlib" in first.header and second.header == ""
    assert read_theorems(path, split="valid") == [second]


@pytest.mark.parametrize(
    ("line", "words"),
    [
        (b'{"name": "a"', "line 3: it is not JSON"),
        (b'{"name": "a"}', "line 3: .*formal_statement"),
        (b'{"formal_statement": "1 = 1"}', "line 3: A statement begins with `theorem`"),
        (b'{"formal_statement": "theorem t : True", "header": 3}', "line 3: .*header must be text"),
        (b"[" * 100_000, "line 3: it is nested more than 100 deep"),
    ],
    ids=range(5),
)
def test_a_broken_line_is_named(line, words, tmp_path):
    (path := tmp_path / "set.jsonl").write_bytes(json.dumps(ROWS[0]).encode() + b"\n\n" + line)
    with pytest.raises(LabkitError, match=words):
        read_theorems(path)
