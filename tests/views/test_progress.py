import json
from pathlib import Path

import pytest

from labkit import LabkitError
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


@pytest.fixture(scope="module")
def trainer():
    return ProgressTrainer(EPISODES, text_encoder="words").run(60)


@pytest.mark.parametrize(("how", "verb"), [("frozen", "freezes at"), ("rewind", "rewinds from")])
def test_a_video_turns_at_the_frame_on_screen(how, verb, trainer):
    scene = scrubber(trainer.model, EPISODES).scene
    for here in (1, 9, scene.length):
        scene.on_play_as("forward")
        scene.on_seek(here)
        scene.on_play_as(how)
        frames = [scene.on_seek(s) or scene.frame()["sentence"] for s in (here, scene.length)]
        assert f"progress at frame {here}." in frames[0] and f"{verb} frame {here}." in frames[0]
        assert scene.length > here
        assert (f"progress at frame {here}." in frames[1]) == (how == "frozen")
    scene.on_seek(0)
    with pytest.raises(LabkitError, match="nothing to rewind"):
        scene.on_play_as("rewind")


def test_the_trainers_numbers_say_which_update_they_are_from(trainer):
    scene, history = show(trainer).scene, trainer.history
    scene.on_seek(55)
    frame, error, held = (
        scene.frame(),
        history["error"][35:55].mean(),
        history["held_out_error"][49],
    )
    assert frame["sentence"] == (
        f"Over updates 36 to 55, progress was off by {error:.3f} on its training clips. "
        f"After update 50, it was off by {held:.3f} on held-out clips."
    )
    assert frame["table"]["title"] == "Held-out episodes, after update 60 (not 55)"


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
        expect(sentence).to_contain_text("at frame 5.")
        view.get_by_label("Instruction", exact=True).fill("<b>slide it right</b>")
        view.get_by_label("Instruction", exact=True).press("Enter")
        expect(sentence).to_contain_text("Asked to “<b>slide it right</b>”")
