"""Whisper as a captioner of sounds and as a transcriber.

It learned from subtitles, so with no tokens suppressed it answers sound without speech with a label such as
"(wind blowing)". Suppressing those labels, as its default settings do, is what makes it invent words.
"""

import re
from functools import cached_property
from typing import Any

import numpy as np
import torch
from transformers import DynamicCache, EncoderDecoderCache

from reelset.builder.captions.cleaning import without_loops
from reelset.builder.captions.local import LocalModel
from reelset.builder.captions.media import SAMPLE_RATE
from reelset.builder.captions.model import Answers, RowError
from reelset.builder.captions.turns import sound_of
from reelset.loaders.columns import Row

WINDOW = 30 * SAMPLE_RATE
STEP = 5 * SAMPLE_RATE  # a sound to be labelled is padded to a multiple of this, not to the whole window
SILENCE = 100 / 32768
LABEL_TOKENS = 12
TRANSCRIPT_TOKENS = 224

# Whisper's own limits for "no speech", and the odds of a label below which it is hearing words.
MAX_NO_SPEECH = 0.6
MIN_LOG_PROBABILITY = -1.0
MAX_LABEL_ODDS = 0.15

_LABEL = re.compile(r"[(\[*♪][^)\]*♪]*(?:[)\]*♪]+|$)")
_UTTERANCE = re.compile(r"[!?]|\b(i|you|we|me|my|your|our)\b")
_NOTHING = re.compile(r"blank.audio|silen|pause|no (audio|sound)|inaudible", re.IGNORECASE)


class _Whisper(LocalModel):
    def collate(self, decoded: list[Any]) -> Any:
        return decoded

    def _features(self, samples: np.ndarray, length: int) -> Any:
        extract = self.processor.feature_extractor
        return extract(samples, sampling_rate=SAMPLE_RATE, max_length=length, return_tensors="pt").input_features

    def _encode(self, features: Any) -> Any:
        """The encoder's own `forward` insists on 30 seconds, though its layers take any length."""
        encoder, gelu = self.model.get_encoder(), torch.nn.functional.gelu
        hidden = gelu(encoder.conv2(gelu(encoder.conv1(features.to(self.model.device, self.model.dtype))))).mT
        hidden = hidden + encoder.embed_positions.weight[: hidden.shape[1]]
        for layer in encoder.layers:
            hidden = layer(hidden, None)
        return encoder.layer_norm(hidden)

    def _token(self, name: str) -> int:
        return int(self.tokenizer.convert_tokens_to_ids(f"<|{name}|>"))


class _Decoder:
    """Steps through the text of a batch of encoded sounds. It starts by telling the language and the odds of speech."""

    def __init__(self, whisper: _Whisper, encoded: Any, language: str | None) -> None:
        self._model, self._encoded = whisper.model, encoded
        self._cache = EncoderDecoderCache(DynamicCache(), DynamicCache())
        self._end, no_timestamps = whisper._token("endoftext"), whisper._token("notimestamps")
        rows = len(encoded)
        first = self.step([[whisper._token("startoftranscript")]] * rows)
        self.no_speech = first[:, no_timestamps - 1].exp().tolist()
        if known := getattr(self._model.generation_config, "lang_to_id", None):
            codes = [name.strip("<|>") for name in known]
            self.languages = [language or codes[best] for best in first[:, list(known.values())].argmax(1).tolist()]
            prefix = [[whisper._token(code), whisper._token("transcribe"), no_timestamps] for code in self.languages]
        else:  # a model for English alone
            self.languages, prefix = ["en"] * rows, [[no_timestamps]] * rows
        self.scores = self.step(prefix)

    def step(self, tokens: list[list[int]]) -> Any:
        ids = torch.tensor(tokens, device=self._encoded.device)
        output = self._model.model(encoder_outputs=(self._encoded,), decoder_input_ids=ids, cache=self._cache)
        return self._model.proj_out(output.last_hidden_state[:, -1]).float().log_softmax(-1)

    def greedy(self, limit: int, wanted: list[bool], closers: set[int]) -> tuple[list[list[int]], list[float]]:
        """The tokens of the wanted rows, up to a closer or the end, and their mean log probability."""
        texts: list[list[int]] = [[] for _ in wanted]
        totals = [0.0] * len(wanted)
        going = {row for row, want in enumerate(wanted) if want}
        for _ in range(limit):
            odds, best = (each.tolist() for each in self.scores[:, : self._end + 1].max(1))
            for row in list(going):
                texts[row].append(best[row])
                totals[row] += odds[row]
                if best[row] == self._end or best[row] in closers:
                    going.remove(row)
            if not going:
                break
            self.scores = self.step([[token] for token in best])
        return texts, [total / max(1, len(text)) for total, text in zip(totals, texts, strict=True)]


class SoundLabels(_Whisper):
    """Describes a sound's first 30 seconds. Spoken words are not quoted: they belong in a transcript."""

    def decode(self, row: Row) -> Any:
        samples = sound_of(row)[:WINDOW]
        length = min(WINDOW, -(-(len(samples) + SAMPLE_RATE) // STEP) * STEP)
        return self._features(samples, length) if _is_audible(samples) else None

    @cached_property
    def _vocabulary(self) -> dict[str, int]:
        return self.tokenizer.get_vocab()

    @cached_property
    def _closers(self) -> set[int]:
        return {number for token, number in self._vocabulary.items() if ")" in token or "]" in token}

    def infer(self, ids: list[str], inputs: Any) -> Answers:
        answers: Answers = {id: {self.column: "Silence"} for id in ids}
        audible = {id: features for id, features in zip(ids, inputs, strict=True) if features is not None}
        for length in {features.shape[-1] for features in audible.values()}:
            group = {id: features for id, features in audible.items() if features.shape[-1] == length}
            answers.update(zip(group, self._label(torch.cat(list(group.values()))), strict=True))
        return answers

    def _label(self, features: Any) -> list[Any]:
        encoded = self._encode(features)
        labels = self._read(encoded, None)
        # Round brackets say more than "[music]", but square ones are the safer guess, and admit to hearing nothing.
        for poor, opener in ((None, "Ġ["), ("music", "Ġ(")):
            if rows := [row for row, label in enumerate(labels) if label == poor]:
                for row, label in zip(rows, self._read(encoded[rows], self._vocabulary[opener]), strict=True):
                    labels[row] = label or poor
        return [
            {self.column: "Near silence" if _NOTHING.search(label) else label.capitalize()}
            if label
            else RowError("the model gave no caption")
            for label in labels
        ]

    def _read(self, encoded: Any, opener: int | None) -> list[str | None]:
        """Each sound's label, after the given bracket or the likeliest. None if what follows is no label."""
        openers = [self._vocabulary[space + bracket] for space in ("", "Ġ") for bracket in "(["]
        decoder = _Decoder(self, encoded, "en")
        odds = decoder.scores[:, openers]
        speech = [
            label < MAX_LABEL_ODDS and no_speech < MAX_NO_SPEECH
            for label, no_speech in zip(odds.exp().sum(1).tolist(), decoder.no_speech, strict=True)
        ]
        decoder.scores = decoder.step([[opener or openers[best]] for best in odds.argmax(1).tolist()])
        labels, _ = decoder.greedy(LABEL_TOKENS, [not speaks for speaks in speech], self._closers)
        texts = [re.split(r"[)\]]", self.tokenizer.decode(each, skip_special_tokens=True))[0] for each in labels]
        return [
            "speech" if speaks else _as_label(text) if tokens[-1] in self._closers else None
            for speaks, text, tokens in zip(speech, texts, labels, strict=True)
        ]


class Transcripts(_Whisper):
    """Writes the spoken words and their language. Both are empty where nobody speaks."""

    def decode(self, row: Row) -> list[Any]:
        samples = sound_of(row)
        windows = [samples[start : start + WINDOW] for start in range(0, len(samples), WINDOW)]
        return [self._features(window, WINDOW) for window in windows if _is_audible(window)]

    def infer(self, ids: list[str], inputs: Any) -> Answers:
        windows = [(id, features) for id, own in zip(ids, inputs, strict=True) for features in own]
        heard: dict[str, list[tuple[str, str]]] = {id: [] for id in ids}
        for start in range(0, len(windows), len(ids)):
            batch = windows[start : start + len(ids)]
            decoder = _Decoder(self, self._encode(torch.cat([features for _, features in batch])), None)
            texts, odds = decoder.greedy(TRANSCRIPT_TOKENS, [each < MAX_NO_SPEECH for each in decoder.no_speech], set())
            for (id, _), tokens, sureness, language in zip(batch, texts, odds, decoder.languages, strict=True):
                words = _LABEL.sub("", self.tokenizer.decode(tokens, skip_special_tokens=True)).strip(" -")
                if len(tokens) == TRANSCRIPT_TOKENS:  # only then is a repetition the model's, and not the speaker's
                    words = without_loops(words.split())[0]
                if sureness > MIN_LOG_PROBABILITY and any(character.isalnum() for character in words):
                    heard[id].append((" ".join(words.split()), language))
        return {
            id: {self.column: " ".join(words for words, _ in parts), "language": parts[0][1] if parts else ""}
            for id, parts in heard.items()
        }


def _as_label(text: str) -> str | None:
    label = without_loops(text.lower().replace("_", " ").split())[0]
    return None if _UTTERANCE.search(label) or not re.search("[a-z]{2}", label) else label


def _is_audible(samples: np.ndarray) -> bool:
    return bool(np.abs(samples).max(initial=0) > SILENCE)
