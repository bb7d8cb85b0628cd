"""Proposers that are language models: one in this process, or one behind a server."""

import os
import re
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any

from pydantic import Field

from labkit.core.errors import InputError, LabkitError, brief, optional_import
from labkit.core.files import PathLike, as_path
from labkit.core.settings import Checked
from labkit.prover.proposer import FENCE, Prompt, Request


class _Sampling(Checked):
    temperature: float = Field(default=1.0, gt=0)
    top_p: float = Field(default=0.95, gt=0, le=1)
    max_tokens: int = Field(default=2048, ge=1)
    batch_size: int = Field(default=16, ge=1)


class _Serving(_Sampling):
    timeout: float = Field(default=300.0, gt=0)
    retries: int = Field(default=5, ge=0)
    connections: int = Field(default=8, ge=1)
    key_variable: str = Field(default="OPENAI_API_KEY", pattern=r"^[A-Z_][A-Z0-9_]*$")


def _check_prompt(prompt: Any) -> Callable[[Request], str]:
    if not (prompt is None or isinstance(prompt, str) or callable(prompt)):
        raise InputError(f'prompt must be "cot", "non_cot" or a Prompt, not {brief(prompt)}.')
    return prompt if callable(prompt) else Prompt(prompt or "cot")


@cache
def _load(name: str, device: str) -> tuple[Any, Any, threading.Lock]:
    library = optional_import("transformers", purpose="LocalModel", packages="transformers")
    from labkit.core.devices import choose_device

    place = choose_device("device", device)
    try:
        tokenizer = library.AutoTokenizer.from_pretrained(name, padding_side="left")
        precision = "float32" if place.type == "cpu" else "auto"
        model = library.AutoModelForCausalLM.from_pretrained(name, dtype=precision)
    except (OSError, ValueError) as error:
        raise InputError(f"Could not load the model {name!r}: {error}") from error
    tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
    return tokenizer, model.to(place).eval(), threading.Lock()


class LocalModel:
    """A causal language model of `transformers`, by its name on the hub or its folder.

    Settings: `temperature` 1, `top_p` 0.95, `max_tokens` 2048 and `batch_size` 16.
    """

    def __init__(
        self, name: PathLike, *, prompt: Any = None, device: str = "auto", **settings: Any
    ) -> None:
        self._settings = _Sampling.check("LocalModel", settings, ["prompt", "device"])
        self.name = str(folder) if (folder := as_path(name)).is_dir() else str(name)
        self.prompt, self._device = _check_prompt(prompt), str(device)
        _load(self.name, self._device)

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
        chances = [torch.Generator(model.device).manual_seed(each.seed) for each in requests]
        nucleus = TopPLogitsWarper(settings.top_p)

        def draw(tokens: Any, logits: Any) -> Any:
            logits = nucleus(tokens, logits / settings.temperature)
            noise = [torch.empty_like(logits[0]).exponential_(generator=c) for c in chances]
            return logits - torch.stack(noise).clamp_min(1e-20).log()

        with lock, torch.inference_mode():
            prompts = [self.prompt(request) for request in requests]
            given = tokenizer(prompts, return_tensors="pt", padding=True).to(model.device)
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
                stop_strings=[FENCE],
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
        return [text[len(start) :] for text, start in zip(whole, asked, strict=True)]

    def __repr__(self) -> str:
        return f"LocalModel({self.name!r})"


class ServedModel:
    """A model behind an OpenAI-compatible completions endpoint, such as "http://localhost:8000/v1".

    It has `LocalModel`'s settings, and `timeout` 300 s, `retries` 5 (after a timeout, 429 or 5xx)
    and `connections` 8. The key is read at each call from the environment variable `key_variable`,
    by default OPENAI_API_KEY, and is kept nowhere.
    """

    def __init__(self, url: str, model: str, *, prompt: Any = None, **settings: Any) -> None:
        self._settings = _Serving.check("ServedModel", settings, ["prompt"])
        if not isinstance(url, str) or not re.match(r"https?://(\w|\[[\w:]+\])", url):
            raise InputError(f'url must be like "http://localhost:8000/v1", not {brief(url)}.')
        self.url, self.model = url.rstrip("/").removesuffix("/completions"), str(model)
        self.prompt = _check_prompt(prompt)
        optional_import("openai", purpose="ServedModel", packages="openai")

    def propose(self, requests: Sequence[Request]) -> list[str]:
        """Equal prompts share a call, up to `batch_size`. Calls go out side by side."""
        import openai

        settings, places = self._settings, dict[str, list[int]]()
        for place, request in enumerate(requests):
            places.setdefault(self.prompt(request), []).append(place)
        batches = [
            (prompt, group[start : start + settings.batch_size])
            for prompt, group in places.items()
            for start in range(0, len(group), settings.batch_size)
        ]
        key = os.environ.get(settings.key_variable, "").strip()
        options = {"timeout": settings.timeout, "max_retries": settings.retries}
        try:
            with (
                openai.OpenAI(base_url=self.url, api_key=key or "none", **options) as client,
                ThreadPoolExecutor(settings.connections) as threads,
            ):
                calls = [
                    threads.submit(
                        self._complete, client, prompt, [requests[p].seed for p in group]
                    )
                    for prompt, group in batches
                ]
                texts = {
                    place: text
                    for (_, group), call in zip(batches, calls, strict=True)
                    for place, text in zip(group, call.result(), strict=True)
                }
        except (openai.OpenAIError, ValueError) as error:
            said = (str(error).replace(key, "<the key>") if key else str(error))[:500]
            hint = f" The key comes from {settings.key_variable}."
            hint *= getattr(error, "status_code", 0) in (401, 403)
            raise LabkitError(f"{self.url} gave no completions: {said}{hint}") from None
        return [texts[place] for place in range(len(requests))]

    def _complete(self, client: Any, prompt: str, seeds: list[int]) -> list[str]:
        """Some servers give one choice however many are asked for, and some refuse to give more."""
        import openai

        sampling = self._settings.model_dump(include={"temperature", "top_p", "max_tokens"})
        texts: list[str] = []
        most = len(seeds)
        while len(texts) < len(seeds):
            count = min(most, len(seeds) - len(texts))
            options = sampling | {"seed": seeds[len(texts)]} | ({"n": count} if count > 1 else {})
            body = options | {"model": self.model, "prompt": prompt, "stop": [FENCE]}
            try:
                answer = client.post("/completions", cast_to=object, body=body)
            except (openai.BadRequestError, openai.UnprocessableEntityError):
                if count == 1:
                    raise
                most = 1
                continue
            try:
                given = [each["text"] + "" for each in answer["choices"]]
            except (LookupError, TypeError):
                given = []
            if not given:
                raise ValueError(f"its answer has no choices with a text: {brief(answer)}")
            texts += given[:count]
        return texts

    def __repr__(self) -> str:
        return f"ServedModel({self.url!r}, {self.model!r})"
