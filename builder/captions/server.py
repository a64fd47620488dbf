"""A model behind the OpenAI chat API."""

import base64
import io
import os
import wave
from typing import Any, NamedTuple

import numpy as np
import openai
from PIL import Image

from reelset.builder.captions.media import SAMPLE_RATE, Clip, as_jpeg
from reelset.builder.captions.model import Answers, RowError
from reelset.builder.captions.settings import CaptionSettings
from reelset.builder.captions.spec import Spec
from reelset.builder.captions.turns import Turn, caption_of, conversation, seed
from reelset.loaders.columns import Row
from reelset.loaders.errors import ReelsetError

KEY = "OPENAI_API_KEY"
CUT_SHORT = ("length", "content_filter", "abort", "error")  # values of finish_reason
FIRST_CONTACT_RETRIES = 3  # a wrong address is reported within seconds


class _Reply(NamedTuple):
    text: str
    cut: bool
    prompt_tokens: int


class Server:
    batch_size = 1

    def __init__(self, spec: Spec, column: str, settings: CaptionSettings) -> None:
        self._spec, self._column = spec, column
        self._client = _client(spec.server, settings)
        self._limit, self._probe_temperature = "max_tokens", 0.0
        self.threads = settings.requests
        self.task_rows = max(32, 4 * settings.requests)
        self.ahead = 2 * self.task_rows  # so that a row in back-off does not hold up the rest

    def close(self) -> None:
        self._client.close()

    def check(self) -> None:
        """Make sure that the model answers, and that the medium reaches it: servers drop what it cannot take."""
        client = self._client.with_options(max_retries=min(FIRST_CONTACT_RETRIES, self._client.max_retries))
        first = self._probe(client, 0)
        if self._spec.task == "fusion":
            return
        bare = self._probe(client, None)
        ignored = first.prompt_tokens > 0 and first.prompt_tokens <= bare.prompt_tokens
        if not ignored and (self._spec.task == "audio" or not first.prompt_tokens):
            ignored = first == self._probe(client, 1)
        if ignored:
            medium = "sound" if self._spec.task == "audio" else "pictures"
            raise ReelsetError(
                f"The server ignores the {medium} that we send to {self._spec.model}, so its captions would be made "
                f"up. Serve a model that takes {medium}, or leave this config out with --configs."
            )

    def prepare(self, rows: list[Row]) -> Answers:
        (row,) = rows
        spec = self._spec
        options: dict[str, Any] = {"temperature": spec.temperature}
        if spec.temperature:
            options |= {"top_p": spec.top_p, "seed": seed(row["id"])}
        try:
            reply = self._ask(self._client, conversation(spec, row), spec.max_tokens, options)
            return {row["id"]: {self._column: caption_of(spec, reply.text, reply.cut)}}
        except RowError as error:
            return {row["id"]: error}
        except openai.APIError as error:
            self._probe(self._client, 0)  # stops the run if the fault is the server's, and not this row's
            return {row["id"]: RowError(_cause(error))}

    def answer(self, prepared: Answers) -> Answers:
        return prepared

    def _probe(self, client: openai.OpenAI, variant: int | None) -> _Reply:
        medium: Any = None
        if variant is not None and self._spec.task == "audio":  # a second of silence, or four of a rising tone
            medium = variant * 0.3 * np.sin(2e-6 * np.arange(SAMPLE_RATE * (1 + 3 * variant)) ** 2)
        elif variant is not None and self._spec.task != "fusion":
            medium = as_jpeg(Image.new("RGB", (224, 224), ("red", "blue")[variant]))
        try:
            return self._ask(
                client, [Turn("user", self._spec.prompt or "", medium)], 16, {"temperature": self._probe_temperature}
            )
        except (openai.APIError, RowError) as error:
            if self._limit == "max_tokens" and "max_completion_tokens" in str(error):  # OpenAI's newer models
                self._limit = "max_completion_tokens"
                return self._probe(client, variant)
            if self._probe_temperature != self._spec.temperature and "temperature" in str(error):  # some take only 1
                self._probe_temperature = self._spec.temperature
                return self._probe(client, variant)
            raise _unusable(self._spec.server, error) from None

    def _ask(self, client: openai.OpenAI, turns: list[Turn], limit: int, options: dict[str, Any]) -> _Reply:
        messages = [{"role": turn.role, "content": _content(turn)} for turn in turns]
        body = {"model": self._spec.model, "messages": messages, self._limit: limit, **options}
        try:
            # `chat.completions.create` would spend more time on checking types than all the rest takes.
            reply: Any = client.post("/chat/completions", body=body, cast_to=object)
            choice, tokens = reply["choices"][0], (reply.get("usage") or {}).get("prompt_tokens")
            text = (choice["message"].get("content") or "").encode(errors="ignore").decode()
            return _Reply(text, choice.get("finish_reason") in CUT_SHORT, int(tokens or 0))
        except LookupError, TypeError, AttributeError, ValueError:
            raise RowError("the server's reply is not a chat completion") from None


def served_models(url: str, settings: CaptionSettings) -> list[str]:
    with _client(url, settings) as client:
        try:
            return [model.id for model in client.with_options(max_retries=FIRST_CONTACT_RETRIES).models.list()]
        except (openai.APIError, AttributeError, TypeError, ValueError) as error:
            raise _unusable(url, error) from None


def _client(url: str | None, settings: CaptionSettings) -> openai.OpenAI:
    """The client backs off on 408, 429, 5xx and lost connections, and obeys Retry-After."""
    key = _key() or "none"
    if not (key.isascii() and key.isprintable()):  # the HTTP library's complaint would quote it
        raise ReelsetError(f"{KEY} holds a line break or another character that no key has. Set it again.")
    return openai.OpenAI(base_url=url, api_key=key, max_retries=settings.retries, timeout=settings.timeout_seconds)


def _key() -> str:
    return os.environ.get(KEY, "").strip()


def _cause(error: Exception) -> str:
    """With the server's own words, which say what to change, but without the key, which some servers repeat."""
    cause, detail = str(error), ""
    if isinstance(error, openai.APIStatusError):
        said = error.body.get("message", error.body) if isinstance(error.body, dict) else error.body
        cause, detail = f"the server answered {error.status_code}", str(said or "")
    elif isinstance(error, openai.APIConnectionError):
        cause, detail = "the server did not answer", str(error.__cause__ or "")
    detail = " ".join((detail.replace(_key(), "***") if _key() else detail).split())
    return f"{cause} ({detail[:300]})" if detail else cause


def _unusable(url: str | None, error: Exception) -> ReelsetError:
    advice = f" Set the key in {KEY}." if isinstance(error, openai.AuthenticationError) else ""
    return ReelsetError(f"Cannot use {url}: {_cause(error)}.{advice} Finished work is kept.")


def _content(turn: Turn) -> Any:
    """Frames as images and sound as WAV: the forms that all servers take."""
    if turn.medium is None:
        return turn.text
    if isinstance(turn.medium, np.ndarray):
        parts = [_sound_part(turn.medium)]
    elif isinstance(turn.medium, Clip):
        parts = [_image_part(as_jpeg(frame)) for frame in turn.medium.frames]
    else:
        parts = [_image_part(turn.medium)]
    return [*parts, {"type": "text", "text": turn.text}]


def _image_part(jpeg: bytes) -> dict[str, Any]:
    url = "data:image/jpeg;base64," + base64.b64encode(jpeg).decode()
    return {"type": "image_url", "image_url": {"url": url}}


def _sound_part(samples: np.ndarray) -> dict[str, Any]:
    with wave.open(file := io.BytesIO(), "wb") as writer:
        writer.setparams((1, 2, SAMPLE_RATE, len(samples), "NONE", ""))
        writer.writeframes((samples * 32768).astype(np.int16).tobytes())
    return {"type": "input_audio", "input_audio": {"data": base64.b64encode(file.getvalue()).decode(), "format": "wav"}}
