import re
from itertools import zip_longest
from pathlib import Path

import nbformat
import pytest

from labkit.exercises import check
from labkit.search import diagnose, read_trace
from tests.search import recipes

ROOT = Path(__file__).parents[1]
NOTEBOOKS = sorted((ROOT / "notebooks").glob("*.ipynb"))
CODE = re.compile(r"```python\n(.*?)```", re.DOTALL)


def is_view(data):
    """A diagnosis and a comparison show as views, and their text is what they found."""
    return data.get("text/plain", "").startswith(("<labkit", "Found:", "No bug", "They part"))


def is_exercise(cell):
    return "exercise" in cell["metadata"].get("tags", ())


def with_solutions(cells):
    """Each exercise as it is given, and then with the solution that is folded below it."""
    for cell, below in zip_longest(cells, cells[1:]):
        yield cell
        if is_exercise(cell):
            solved = f"{cell.source}\n{CODE.search(below.source)[1]}"
            yield nbformat.v4.new_code_cell(solved, metadata=cell.metadata)


@pytest.mark.browser
@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
@pytest.mark.slow
def test_run_all_in_jupyterlab(lab, path):
    notebook = nbformat.read(path, 4)
    assert not any(cell.get("outputs") for cell in notebook.cells), "commit it without outputs"
    notebook.cells = list(with_solutions(notebook.cells))
    with lab.open(notebook=notebook) as tab:
        cells = [cell for cell in tab.saved()["cells"] if cell["cell_type"] == "code"]
        outputs = [output for cell in cells for output in cell["outputs"]]
        assert [output for output in outputs if output["output_type"] == "error"] == []
        assert all(cell["execution_count"] for cell in cells)
        answers = [cell["outputs"][-1]["data"]["text/plain"] for cell in cells if is_exercise(cell)]
        assert len(answers) >= 4 or path.stem == "00_tour"
        assert all("put your answer" in answer for answer in answers[::2])
        assert all(answer.startswith("✓ Correct") for answer in answers[1::2])
        views = [data for output in outputs if is_view(data := output.get("data", {}))]
        assert len(views) >= 3 and all("image/png" in data for data in views)
        for index in range(len(views)):
            assert tab.view(index).locator(".lk-error").is_hidden()


@pytest.mark.parametrize(
    ("exercise", "answer", "words"),
    [
        ("bonus", lambda c, total, own: c / own, "UCB1 used"),
        ("bonus", lambda c, total, own: 1 / 0, "ZeroDivisionError"),
        ("tune c", 0, "the aim is under 15"),
        ("tune c", 1.4, "the aim is under 15"),
        ("credit", lambda mover, outcome: (1 + outcome) / 2, "credit(1, 1.0) gave 1.0"),
        ("extra turn", lambda moment: moment.depth > 1, "the players who chose were"),
        ("distance", lambda one, other: len(one.keys() ^ other.keys()), "not 0.300"),
        ("no hidden node", -0.5, "already does better"),
        ("best line", "d3", "d3 loses"),
        ("best line", "b1", "one of the free lines"),
        ("value targets", lambda movers, z: [z * (-1) ** i for i in range(len(movers))], "gave"),
        (
            "policy loss",
            lambda logits, shares: -(shares * logits.softmax(1).log_softmax(1)).sum(1).mean(),
            "taken twice",
        ),
        (
            "puct",
            lambda m: {"Q": m.q, "U": m.c * m.prior * m.parent_visits**0.5 / (1 + m.visits)},
            "in simulation 1",
        ),
    ],
)
def test_wrong_answers_are_told_why(exercise, answer, words):
    verdict = check(exercise, answer)
    assert not verdict and words in verdict.message


@pytest.mark.parametrize(
    "path", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda path: path.name
)
@pytest.mark.slow
def test_code_in_the_docs_runs(path, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = path.read_text(encoding="utf-8")
    exec("\n".join(CODE.findall(text)), recipes.given() if path.stem == "debugging" else {})
    for link in re.findall(r"\]\((?!http|#)([^)#]+)", text):
        assert (path.parent / link).exists(), link


def test_each_recipe_records_a_sound_search(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = recipes.given()
    exec("\n".join(CODE.findall((ROOT / "docs/debugging.md").read_text("utf-8"))), names)
    for watch in ("package", "listed", "means", "tabled"):
        (trace,) = names[watch].traces
        assert trace.steps == 300 and trace.fit.share == 1 and not diagnose(trace).bugs


def test_the_trace_file_in_the_docs_opens(tmp_path):
    text = (ROOT / "docs/files.md").read_text("utf-8")
    (path := tmp_path / "example.jsonl").write_text(
        re.search(r"```json\n(.*?)```", text, re.DOTALL)[1]
    )
    trace = read_trace(path)
    assert [trace.moment(step).names for step in (1, 2)] == [["a1"], ["b1"]]
