"""From images and instructions to rows of features, which are cached on disk by content."""

import hashlib
import re
import warnings
import zlib
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import lru_cache
from importlib.util import find_spec
from itertools import islice, pairwise
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from platformdirs import user_cache_path

from labkit.core.errors import InputError, LabkitError, blaming, brief, optional_import
from labkit.core.files import replacing
from labkit.core.memory import Array
from labkit.core.progress import bars_only_on_screen
from labkit.progress.data.episode import Episode, as_array

DINO, MINILM, WORDS = "facebook/dinov2-small", "sentence-transformers/all-MiniLM-L6-v2", "words"
Encoder: TypeAlias = str | Callable[[Any], Any]  # a model's name or folder, or a function
_SIDE = 112  # pixels
_BATCH = 32
_VERSION = 1  # of what a named model's features are
_WORD_BUCKETS = 256


def check_encoder(name: str, encoder: Any) -> Encoder:
    """A name or a function. "auto" is MiniLM where transformers is installed."""
    if encoder == "auto":
        if find_spec("transformers"):
            return MINILM
        words = "Instructions are taken as bags of words. For MiniLM: pip install transformers"
        warnings.warn(words, stacklevel=3)
        return WORDS
    if not (isinstance(encoder, str | Path) or callable(encoder)):
        raise InputError(f"{name} must be a model's name or a function, not {brief(encoder)}.")
    return encoder if callable(encoder) else str(encoder)


@lru_cache(4)
def _load(name: str, device: str, for_text: bool) -> tuple[Any, Any]:
    library = optional_import(
        "transformers", purpose=f"The encoder {name}", packages="transformers"
    )
    try:
        reader = library.AutoTokenizer if for_text else library.AutoImageProcessor
        with bars_only_on_screen(library):
            processor, model = reader.from_pretrained(name), library.AutoModel.from_pretrained(name)
        return processor, model.to(device).eval()
    except (OSError, ValueError) as error:
        raise InputError(f"Could not load the encoder {name!r}: {error}") from error


def _embed_images(name: str, images: Array, device: str) -> Array:
    """The whole image, squeezed to a square: a crop might cut off the task."""
    import torch

    processor, model = _load(name, device, for_text=False)
    mean, spread = torch.tensor([processor.image_mean, processor.image_std]).view(2, 3, 1, 1)
    pixels = torch.tensor(images).permute(0, 3, 1, 2) / 255
    pixels = torch.nn.functional.interpolate(
        pixels, (_SIDE, _SIDE), mode="bilinear", antialias=True
    )
    with torch.inference_mode():
        tokens = model(pixel_values=((pixels - mean) / spread).to(device)).last_hidden_state
    return np.asarray(torch.cat([tokens[:, 0], tokens[:, 1:].mean(1)], 1).float().cpu())


def _embed_text(name: str, text: str, device: str) -> Array:
    """The mean over its tokens, or with `WORDS` hashed counts of words and pairs of them."""
    if name == WORDS:
        words = re.findall(r"\w+", text.casefold())
        terms = words + [" ".join(two) for two in pairwise(words)]
        places = [zlib.crc32(term.encode()) % _WORD_BUCKETS for term in terms]
        return np.bincount(places, minlength=_WORD_BUCKETS).astype(np.float32)
    import torch

    tokenizer, model = _load(name, device, for_text=True)
    with torch.inference_mode():
        tokens = model(**tokenizer(text, return_tensors="pt", truncation=True).to(device))
    return np.asarray(tokens.last_hidden_state[0].mean(0).float().cpu())


def _call(encoder: Callable[[Any], Any], given: Any) -> Array:
    with blaming("the encoder"):
        rows = as_array(encoder(given), np.float32)
    if rows.ndim != 2 or len(rows) != len(given) or not np.isfinite(rows).all():
        raise InputError(
            f"an encoder gives a row of finite numbers for each of its {len(given)} inputs, not "
            f"{brief(rows)} of shape {rows.shape}."
        )
    return rows


def _cached(encoder: Encoder, content: Callable[[], str], make: Callable[[], Array]) -> Array:
    """A function may have changed since it last ran, so only a `cache_name` lets it be cached."""
    name = encoder if isinstance(encoder, str) else getattr(encoder, "cache_name", "")
    if not name:
        return make()
    files = ""
    if Path(name).is_dir():  # a model's folder, which may have been saved to again
        files = str(sorted((each.name, each.stat().st_mtime_ns) for each in Path(name).glob("*")))
    key = hashlib.sha256(f"{_VERSION} {name} {files} {content()}".encode(errors="replace"))
    path = user_cache_path("labkit") / "features" / f"{key.hexdigest()[:40]}.npy"
    with suppress(OSError, ValueError, EOFError):
        return np.asarray(np.load(path))
    rows = make()
    with suppress(LabkitError), replacing(path) as draft, draft.open("wb") as file:
        np.save(file, rows)
    return rows


def _encode_images(encoder: Encoder, images: Iterable[Array], device: str) -> Array:
    """(images, features). Only a few images are in memory at a time."""
    rows, images = [], iter(images)
    while batch := list(islice(images, _BATCH)):
        if len({image.shape for image in batch}) > 1:
            raise InputError("its images are of different sizes.")
        stack = np.array(batch)
        if callable(encoder):
            rows.append(_call(encoder, stack))
        else:
            rows.append(_embed_images(encoder, stack, device))
    return np.concatenate(rows)


def encode_frames(
    encoder: Encoder, episode: Episode, indices: Sequence[int], device: str, *, cache: bool = True
) -> Array:
    """(indices, features). Rows are features already."""
    if episode.has_rows:
        return np.asarray(episode.frames[list(indices)], np.float32)

    def make() -> Array:
        return _encode_images(encoder, episode.images(indices), device)

    return _cached(encoder, lambda: f"{episode.identity()} {[*indices]}", make) if cache else make()


def encode_task(encoder: Encoder, task: str, device: str) -> Array:
    """(features,), of length 1."""

    def make() -> Array:
        row = _call(encoder, [task])[0] if callable(encoder) else _embed_text(encoder, task, device)
        return np.asarray(row / (np.linalg.norm(row) or 1), np.float32)

    return make() if encoder == WORDS else _cached(encoder, lambda: f"task {task}", make)
