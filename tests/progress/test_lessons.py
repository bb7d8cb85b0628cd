"""What the notebooks say of progress rewards."""

import nbformat
import pytest

from labkit.views.progress.sampler_scene import SamplerScene
from tests.test_notebooks import ROOT, after_running


@pytest.mark.slow
def test_what_the_notebook_claims():
    pytest.importorskip("metaworld", reason="Meta-World is not installed")
    names = after_running("08_progress_rewards")
    naive, shown, trainer = (names[each] for each in ("naive", "shown", "trainer"))
    assert "work can be undone" in SamplerScene(names["sampler"]).frame()["sentence"]
    tested = naive.evaluate()
    assert tested.metrics.forward > 0.95 and tested.metrics.reverse > 0.9
    assert (tested.ramp.forward, tested.ramp.reverse) == pytest.approx((1, -1))
    told, seen = map(tested.tasks.index, ("open the drawer", "press the button"))
    assert tested.matrix[told, seen] > 0.8 and tested.metrics.confusion < 0.3
    answers = names["at_the_start"](naive.model)
    assert answers[names["episode"].task] < 0.15 and max(answers.values()) > 0.5
    assert max(names["at_the_start"](shown.model).values()) < 0.15
    assert shown.evaluate().metrics.confusion > 0.7
    own, raw = (each.evaluate().reliability for each in (trainer, trainer.fork(calibrate=False)))
    assert (len(own.outcomes), own.outcomes.mean()) == (36, 0.5)
    assert (own.finals >= 0.9).sum() < (raw.finals >= 0.9).sum() and own.brier < 0.25
    assert any("near miss" in each.name for each in trainer.held_out)


def test_what_the_tour_claims():
    cells, names = nbformat.read(ROOT / "notebooks/00_tour.ipynb", 4).cells, {}
    (source,) = (each.source for each in cells if "ProgressTrainer(" in each.source)
    exec(source.replace("\nscrubber(", "\nview = scrubber("), names)
    progress, done, _ = (line["y"] for line in names["view"].scene.frame()["curve"]["lines"])
    assert max(done[:-1]) < 0.1 and done[-1] > 0.9 and progress[0] < 0.15 < 0.9 < progress[-1]
    names["view"].close()
