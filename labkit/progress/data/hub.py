"""LeRobot data sets on the Hugging Face Hub."""

import re
from pathlib import Path

from labkit.core.errors import InputError, optional_import
from labkit.core.files import PathLike
from labkit.core.progress import hidden_off_screen


def is_hub_id(name: PathLike, revision: str | None = None) -> bool:
    """Whether it is text such as "lerobot/pusht", and there is no folder of its owner's name.

    With a `revision`, only a folder of its whole name counts.
    """
    found = isinstance(name, str) and re.fullmatch(r"(\w[\w.-]*)/\w[\w.-]*", name)
    return bool(found and not Path(found[0 if revision else 1]).exists())


def download(name: str, revision: str | None, patterns: list[str]) -> Path:
    """The folder in the Hub's cache that holds a data set's files which fit `patterns`."""
    purpose = f"There is no folder {name}. Fetching it from the Hugging Face Hub"
    hub = optional_import("huggingface_hub", purpose=purpose, packages="huggingface_hub")
    bars = optional_import("huggingface_hub.utils", purpose=purpose, packages="huggingface_hub")
    are_on = not bars.are_progress_bars_disabled()
    try:
        options = {"repo_type": "dataset", "revision": revision, "allow_patterns": patterns}
        with hidden_off_screen(are_on, bars.disable_progress_bars, bars.enable_progress_bars):
            return Path(hub.snapshot_download(name, **options))
    except (OSError, ValueError) as error:
        raise InputError(
            f"There is no folder {name}, and the Hugging Face Hub gave no such data set: {error}"
        ) from error
