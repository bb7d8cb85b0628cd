import json
import re
import shutil
from itertools import pairwise, zip_longest
from pathlib import Path

import nbformat
import numpy as np
import pytest
from scipy.stats import ttest_ind

import labkit
from labkit.core.files.text import write_text
from labkit.exercises import check
from labkit.search import MCTS, BestFirst, diagnose, read_trace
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


def keep_for_the_site(notebook, path):
    """`make docs` then need not run it again. The solved copies of its exercises are left out."""
    own = {cell.id for cell in nbformat.read(path, 4).cells}
    notebook["cells"] = [cell for cell in notebook["cells"] if cell["id"] in own]
    write_text(ROOT / "build/notebooks" / path.name, json.dumps(notebook))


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
        keep_for_the_site(tab.saved(), path)


def after_running(name):
    cells, names = (
        nbformat.read(ROOT / f"notebooks/{name}.ipynb", 4).cells,
        {"__name__": "notebook"},
    )
    exec("\n".join(cell.source for cell in cells if cell.cell_type == "code"), names)
    return names


@pytest.mark.slow
def test_what_the_tour_claims_of_its_diagnosis_and_its_race():
    cells, names = nbformat.read(ROOT / "notebooks/00_tour.ipynb", 4).cells, {}
    for marks in ("ConnectFour(", "loves_edges", "RankLearner("):
        (source,) = (cell.source for cell in cells if marks in cell.source)
        exec(source.rpartition("\n")[0], names)
    assert [finding.kind for finding in names["diagnosis"]] == ["prior"]
    table = names["Table"](12)
    found = BestFirst(table, heuristic=names["learned"].heuristic).run(500)
    assert len(found.path) == 24 and BestFirst(table).run(500).path is None


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_no_cell_hides_what_checks_the_exercises(path):
    code = "\n".join(cell.source for cell in nbformat.read(path, 4).cells)
    assert not re.search(r"^(def check\b|check\s*=)", code, re.MULTILINE)


def test_the_course_and_the_tour_list_every_notebook_in_one_order():
    course = (ROOT / "docs/course.md").read_text("utf-8")
    tour = nbformat.read(NOTEBOOKS[0], 4).cells[-1].source
    first, *listed = re.findall(r"(\w+)\.ipynb", course)
    assert [first, *sorted(listed)] == [path.stem for path in NOTEBOOKS]
    assert re.findall(r"(\w+)\.ipynb", tour) == listed
    for name, following in pairwise(listed):
        assert following in nbformat.read(ROOT / f"notebooks/{name}.ipynb", 4).cells[-1].source


def test_what_the_notebook_on_classical_search_claims():
    names = after_running("10_classical_search")
    plain, _, best = names["searches"].values()
    assert len({each.value for each in names["searches"].values()}) == 1
    assert 20 * len(best.leaves) < len(plain.leaves)
    uniform, greedy, astar = names["routes"].values()
    assert greedy.cost - astar.cost == 32 and astar.path == uniform.path
    assert greedy.steps < astar.steps < uniform.steps / 2
    assert [astar.trace.state(node) for node in astar.trace.frontier(4)].count("Bucharest") == 1
    names["view"].close()


@pytest.mark.slow
def test_what_the_notebook_on_model_checking_claims():
    pytest.importorskip("maude", reason="Maude is not installed")
    names = after_running("07_model_checking")
    found, large = names["found"], names["large"]
    assert found.steps == len(found.path) == 6
    for other in names["heuristics"]["untrained"], names["table"].heuristic, names["dqn"].heuristic:
        assert BestFirst(large, heuristic=other).run(6).path is None
    assert names["lasso"].cycle[0][1].count("holding") == 3


@pytest.mark.slow
def test_what_the_notebook_on_chance_claims():
    names = after_running("11_chance_and_planning")
    pig, exact, plan, values = (names[each] for each in ("pig", "exact", "plan", "values"))
    assert [names["search"].best_action] == exact.best_actions(names["dilemma"]) == ["roll"]
    assert all(exact.best_actions(pig.position((0, 6), n)) == ["roll"] for n in range(2, 20))
    assert plan.best_action == max(values, key=values.get) == 1  # down
    assert all(plan.values[action] < values[action] - 0.1 for action in values)
    assert (len(names["pushes"]), names["state"].ending) == (200, "truncated")
    assert 15 < MCTS(names["cart"], c=100).run(60).history["value"].mean() < 30
    assert names["parcel"].proved == pytest.approx({"road": -6, "ferry": -4.5})


@pytest.mark.slow
def test_what_the_notebook_on_your_own_lab_claims():
    names = after_running("09_build_your_own_lab")
    search, step = names["search"], names["slider"].value
    assert search.history["depth"][step - 1] == 4 > search.history["depth"][: step - 1].max()
    assert names["caption"].value.count("→") == 3
    frozen, cold, hot = np.reshape(names["swept"].table["length"], (3, 4))
    assert hot.min() > 1.2 * max(*frozen, *cold) and ttest_ind(frozen, cold).pvalue > 0.05
    assert names["cooled"].history["length"][-1] < 0.75 * names["hot"].history["length"][-1]
    narrow = names["Beam"](40).run(30)
    assert narrow.done and narrow.fork(at=0, width=6).run(30).steps < narrow.steps
    names["view"].close()


class Cheat(labkit.Run):
    def take_step(self, rng):
        return {"pi": 3.14}


@pytest.mark.parametrize(
    ("exercise", "answer", "words"),
    [
        ("accept", lambda longer, t: np.exp(-longer / t), "chance(-0.3, 0.5) gave 1.822"),
        ("minimax", lambda tree, is_max: max(map(max, tree)), "gave 14, not 3"),
        ("best order", [[3, 12, 8], [2, 4, 6], [5, 2, 14]], "evaluates 6 leaves"),
        ("too bold", 1.0, "still finds the best route"),
        ("one more roll", lambda at_stake: at_stake + 3.5, "not 3.333"),
        ("bellman", lambda outs, g: sum(p * g * (r + v) for p, r, v in outs), "in cell 14"),
        ("darts", Cheat, "Draw them from rng"),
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
    shutil.copy(ROOT / "docs/xor.config", tmp_path)
    text = path.read_text(encoding="utf-8")
    exec("\n".join(CODE.findall(text)), recipes.given() if path.stem == "debugging" else {})


def test_each_recipe_records_a_sound_search(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = recipes.given()
    exec("\n".join(CODE.findall((ROOT / "docs/debugging.md").read_text("utf-8"))), names)
    assert diagnose(names["trace"]).status == "explained"
    for watch in ("package", "listed", "means", "tabled"):
        (trace,) = names[watch].traces
        assert trace.steps == 300 and trace.fit.share == 1 and not diagnose(trace).bugs


def test_the_trace_file_in_the_docs_opens(tmp_path):
    text = (ROOT / "docs/traces.md").read_text("utf-8")
    (path := tmp_path / "example.jsonl").write_text(
        re.search(r"```json\n(.*?)```", text, re.DOTALL)[1]
    )
    trace = read_trace(path)
    assert [trace.moment(step).names for step in (1, 2)] == [["a1"], ["b1"]]
