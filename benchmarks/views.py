"""A 3x3 trace's memory, and how soon the tree debugger answers in a real JupyterLab."""

import random
import statistics
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.timing import describe_machine, table
from tests.lab import Lab, jupyterlab

# Memory is the growth of the kernel's resident size, from before the search until after a rewind.
CELL = """
import numpy as np, psutil
from labkit.games import DotsAndBoxes
from labkit.search import MCTS

generator = np.random.default_rng(0)
def noise(states):
    return generator.random((len(states), 24)), generator.uniform(-1, 1, len(states))

def traced(simulations):
    search = MCTS(DotsAndBoxes(3, 3), {arguments}).run(simulations, progress=False)
    search.trace.explain(simulations), search.trace.tree(simulations - 2)
    return search

traced(100)
before = psutil.Process().memory_info().rss
search = traced({simulations})
megabytes = (psutil.Process().memory_info().rss - before) / 1e6
search
"""
# From the user's action until the browser has painted the answer.
ANSWER = """async ([view, step]) => {
    const start = performance.now();
    if (step === null) view.querySelector("[aria-label=Pause]").click();
    else {
        const timeline = view.querySelector("[aria-label=Timeline]");
        timeline.value = step;
        timeline.dispatchEvent(new Event("input"));
    }
    const answered = () =>
        step === null ? view.dataset.playing === "false" : view.dataset.step === String(step);
    await new Promise((resolve) => {
        const watcher = new MutationObserver(() => answered() && resolve(watcher.disconnect()));
        watcher.observe(view, {attributes: true});
    });
    await new Promise((resolve) => setTimeout(resolve));  // views draw just before a paint
    return performance.now() - start;
}"""
CASES = [
    ("UCT", "", 100_000),
    ("PUCT", "rule='puct', evaluator=noise", 100_000),
    ("UCT", "", 1_000_000),
]


def summary(milliseconds: list[float]) -> str:
    return f"{statistics.median(milliseconds):.0f} / {max(milliseconds):.0f}"


def rows(lab: Lab) -> Iterator[list[str]]:
    for rule, arguments, simulations in CASES:
        with lab.open(CELL.format(arguments=arguments, simulations=simulations)) as tab:
            view, page = tab.view(), tab.page
            megabytes, handle = float(tab.python("print(megabytes)")), view.element_handle()
            page.wait_for_timeout(3000)  # JupyterLab is still busy starting up
            steps, jumps = random.Random(0).sample(range(simulations), 100), []
            for step in steps[:50]:
                page.wait_for_timeout(200)
                jumps.append(page.evaluate(ANSWER, [handle, step]))
            drags = [page.evaluate(ANSWER, [handle, step]) for step in steps[50:]]
            page.evaluate(ANSWER, [handle, simulations])
            view.get_by_label("Speed").select_option("100000")
            pauses = []
            for _ in range(10):
                view.get_by_role("button", name="Play").click()
                page.wait_for_timeout(500)
                assert view.get_attribute("data-playing") == "true"
                pauses.append(page.evaluate(ANSWER, [handle, None]))
            yield [
                rule,
                f"{simulations:,}",
                f"{megabytes:.0f}",
                *map(summary, (jumps, drags, pauses)),
            ]


if __name__ == "__main__":
    describe_machine("jupyterlab", "ipykernel", "anywidget")
    header = [
        "rule",
        "simulations",
        "MB",
        "jump, ms (median / worst)",
        "jumps back to back",
        "Pause",
    ]
    with tempfile.TemporaryDirectory() as home, jupyterlab(Path(home)) as lab:
        table(header, rows(lab))
