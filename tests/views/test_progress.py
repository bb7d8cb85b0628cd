import json
from pathlib import Path

import pytest

from labkit.progress import ProgressSampler, ProgressTrainer
from labkit.views import scrubber, show
from tests.toys import sliding
from tests.views.driving import at, expect, press, scrub

EPISODES = sliding()
CELL = f"""
import sys; sys.path.insert(0, {str(Path(__file__).parents[2])!r})
from labkit.progress import *
from tests.toys import sliding
"""


def test_frames_are_strict_json_and_make_figures():
    trainer = ProgressTrainer(EPISODES, text_encoder="words")
    views = [show(trainer.fork()), show(trainer.run(9)), show(trainer.evaluate())]
    views += [
        show(ProgressSampler(EPISODES, target="relative_first_frame")),
        scrubber(trainer.model, EPISODES),
    ]
    for (scene,) in (view._scenes for view in views):
        for step in (0, 5, scene.length):
            scene.on_seek(step)
            json.dumps(scene.frame(), allow_nan=False)
        assert scene.figure()._repr_png_()


@pytest.mark.browser
@pytest.mark.slow
def test_the_explorer_and_the_scrubber(lab):
    cells = (
        "ProgressSampler(sliding())",
        'ProgressTrainer(sliding(), text_encoder="words").run(400)',
    )
    with lab.open(CELL, *cells) as tab:
        view, clip = tab.view(), ProgressSampler(EPISODES).numbered(7)
        scrub(view, 7)
        assert view.locator(".lk-clip .lk-muted").all_inner_texts()[:3] == [
            str(i) for i in clip.indices[:3]
        ]
        view.get_by_label("rewind").fill("0")
        expect(view.locator(".lk-share").nth(2)).to_have_text("0% of clips (asked: 0%)")

        view = tab.view(1)
        view.get_by_text("Where does it go wrong?").click()
        view.locator(".lk-matrix td.lk-pickable").first.click()
        sentence = view.locator(".lk-sentence")
        expect(sentence).to_contain_text("Asked to “slide it left”, the model sees 9")
        scrub(view, 10)
        press(view, "Rewind from here")
        at(view, 15)
        expect(sentence).to_contain_text("at frame 5,")
        view.get_by_label("Instruction", exact=True).fill("<b>slide it right</b>")
        view.get_by_label("Instruction", exact=True).press("Enter")
        expect(sentence).to_contain_text("Asked to “<b>slide it right</b>”")
