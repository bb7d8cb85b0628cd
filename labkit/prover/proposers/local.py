"""A language model in this process, as a proposer."""

import threading
from collections.abc import Sequence
from functools import cache
from typing import Any

from labkit.core.errors import InputError, optional_import
from labkit.core.files import PathLike, as_path
from labkit.core.progress import bars_only_on_screen
from labkit.core.settings import takes_settings
from labkit.prover.proposers.answers import read_answer
from labkit.prover.proposers.proposer import FENCE, Request
from labkit.prover.proposers.sampling import SamplingSettings, check_prompt, with_chat_defaults

_SOME_LEAN = "theorem t (x : ℕ) : ∀ y, x ≤ y → x < y + 1 := by\n  exact ⟨h₁, rfl⟩"


def _check_round_trip(tokenizer: Any, version: str) -> None:
    tokens = tokenizer.encode(_SOME_LEAN, add_special_tokens=False)
    if (back := tokenizer.decode(tokens, clean_up_tokenization_spaces=False).strip()) != _SOME_LEAN:
        raise ValueError(
            f"its tokenizer turns {_SOME_LEAN!r} into {back!r}, so it would not see Lean. Some "
            f"versions of transformers do that, and this is {version}. Try a later one."
        )


@cache
def _load(name: str, device: str) -> tuple[Any, Any, threading.Lock]:
    library = optional_import("transformers", purpose="LocalModel", packages="transformers")
    from labkit.core.devices import choose_device

    place = choose_device("device", device)
    try:
        with bars_only_on_screen(library):
            tokenizer = library.AutoTokenizer.from_pretrained(name, padding_side="left")
            _check_round_trip(tokenizer, library.__version__)
            precision = "float32" if place.type == "cpu" else "auto"
            model = library.AutoModelForCausalLM.from_pretrained(name, dtype=precision)
    except (OSError, ValueError) as error:
        raise InputError(f"Could not load the model {name!r}: {error}") from error
    tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
    return tokenizer, model.to(place).eval(), threading.Lock()


@takes_settings(SamplingSettings)
class LocalModel:
    """A causal language model of `transformers`, by its name on the hub or its folder."""

    Settings = SamplingSettings

    def __init__(
        self, name: PathLike, *, prompt: Any = None, device: str = "auto", **settings: Any
    ) -> None:
        settings = with_chat_defaults(settings)
        self._settings = SamplingSettings.check("LocalModel", settings, ["prompt", "device"])
        self.name = str(as_path(name) if as_path(name).is_dir() else name)
        self.prompt, self._device = check_prompt(prompt, self._settings.chat), str(device)
        tokenizer = _load(self.name, self._device)[0]
        if self._settings.chat and not tokenizer.chat_template:
            raise InputError(f"{self.name} has no chat template. Leave out chat=True.")

    def count_tokens(self, text: str) -> int:
        """By the model's own tokenizer."""
        return len(_load(self.name, self._device)[0].tokenize(text))

    def propose(self, requests: Sequence[Request]) -> list[str]:
        """The model's completions."""
        size = self._settings.batch_size
        batches = (requests[start : start + size] for start in range(0, len(requests), size))
        return [text for batch in batches for text in self._complete(batch)]

    def _complete(self, requests: Sequence[Request]) -> list[str]:
        """Each row draws from its own seed: Gumbel noise is added, and the largest logit taken."""
        import torch
        from transformers import TopPLogitsWarper

        (tokenizer, model, lock), settings = _load(self.name, self._device), self._settings
        rngs = [torch.Generator(model.device).manual_seed(each.seed) for each in requests]
        nucleus = TopPLogitsWarper(settings.top_p)

        def draw(tokens: Any, logits: Any) -> Any:
            logits = nucleus(tokens, logits / settings.temperature)
            noise = [torch.empty_like(logits[0]).exponential_(generator=rng) for rng in rngs]
            return logits - torch.stack(noise).clamp_min(1e-20).log()

        with lock, torch.inference_mode():
            prompts = [self.prompt(request) for request in requests]
            if settings.chat:
                chats = [[{"role": "user", "content": prompt}] for prompt in prompts]
                prompts = tokenizer.apply_chat_template(
                    chats, tokenize=False, add_generation_prompt=True
                )
            given = tokenizer(
                prompts, return_tensors="pt", padding=True, add_special_tokens=not settings.chat
            ).to(model.device)
            length = given.input_ids.shape[1]
            room = getattr(model.config, "max_position_embeddings", 2**31) - length
            if room < 1:
                raise InputError(
                    f"A prompt of {length:,} tokens fills the context of {self.name}. "
                    "Use fewer shots, or lower the search's max_tokens."
                )
            tokens = model.generate(
                **given,
                do_sample=False,
                logits_processor=[draw],
                max_new_tokens=min(settings.max_tokens, room),
                stop_strings=None if settings.chat else [FENCE],
                tokenizer=tokenizer,
                pad_token_id=tokenizer.pad_token_id,
            )
        # Decoded alone, a completion could lose its first space, which is Lean's indentation.
        whole, asked = (
            tokenizer.batch_decode(
                each, skip_special_tokens=True, clean_up_tokenization_spaces=False
            )
            for each in (tokens, given.input_ids)
        )
        texts = [text[len(start) :] for text, start in zip(whole, asked, strict=True)]
        return [*map(read_answer, texts, requests)] if settings.chat else texts

    def __repr__(self) -> str:
        return f"LocalModel({self.name!r})"
