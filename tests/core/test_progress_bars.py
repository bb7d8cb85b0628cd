"""Where progress bars and notices go, and what they leave behind."""

import pytest

from labkit.core import progress

CELL = """
import pathlib, time
from labkit.core.progress import Progress, notify
notify("compiling")
with Progress("<b>Work</b>", "steps", 10) as bar:
    while not pathlib.Path("seen the bar").exists():
        bar.update(4, "<i>busy</i>")
        time.sleep(0.05)
print("done")
"""


@pytest.mark.parametrize("is_terminal", [True, False])
def test_a_bar_is_drawn_in_a_terminal_and_not_into_a_pipe(is_terminal, monkeypatch, capsys):
    monkeypatch.setattr(progress, "_PATIENCE", -1)
    monkeypatch.setattr("sys.stderr.isatty", lambda: is_terminal)
    with progress.Progress("Work", "steps", 10) as bar:
        bar.update(4)
    out, err = capsys.readouterr()
    assert not out and ("4/10" in err if is_terminal else not err)


@pytest.mark.browser
def test_in_a_notebook_a_bar_leaves_nothing_and_a_notice_is_no_error(lab):
    import nbformat

    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell("")])
    with lab.open(notebook=notebook) as tab:
        tab.page.evaluate(
            "code => jupyterapp.shell.currentWidget.model.cells.get(0).sharedModel.setSource(code)",
            CELL,
        )
        tab.page.evaluate("void jupyterapp.commands.execute('notebook:run-all-cells')")
        area = tab.page.locator(".jp-OutputArea").first
        assert area.locator("progress").get_attribute("value") == "4"
        assert "<b>Work</b>" in area.inner_text() and "<i>busy</i>" in area.inner_text()
        (lab.folder / "seen the bar").touch()
        area.get_by_text("done").wait_for()
        assert area.inner_text().split() == ["compiling", "done"]
        *shown, printed = tab.saved()["cells"][0]["outputs"]
        assert printed["name"] == "stdout"
        assert [output["data"] for output in shown] == [
            {"text/plain": "compiling"},
            {"text/plain": "", "text/html": ""},
        ]


@pytest.mark.parametrize("is_terminal", [True, False])
def test_nor_does_loading_a_model_draw_into_a_pipe(is_terminal, monkeypatch, capsys):
    transformers = pytest.importorskip("transformers", reason="transformers is not installed")
    monkeypatch.setattr("sys.stderr.isatty", lambda: is_terminal)
    with progress.bars_only_on_screen(transformers):
        list(transformers.logging.tqdm(range(3), desc="Loading"))
    assert ("Loading" in capsys.readouterr().err) == is_terminal
    assert transformers.logging.is_progress_bar_enabled()
