"""A row as a conversation with a chat model, and the reply as a value. Local models and servers share this."""

from dataclasses import dataclass
from typing import Any, Literal

from xxhash import xxh32_intdigest

from reelset.builder.captions import media
from reelset.builder.captions.cleaning import clean
from reelset.builder.captions.model import RowError
from reelset.builder.captions.spec import Spec
from reelset.loaders.columns import Row

# Small language models follow examples far better than instructions.
_FUSION_EXAMPLES = [
    ("A dog runs along a beach.", "Waves crashing", "A dog runs along a beach, with the sound of waves crashing."),
    ("A chef in a narrow kitchen.", "Speech", "A chef in a narrow kitchen, with the sound of speech."),
    ("Two cars on a wet road at night", "Slow piano music", "Two cars on a wet road at night, with slow piano music."),
]


@dataclass
class Turn:
    role: Literal["user", "assistant"]
    text: str
    medium: Any = None  # an image (for a server, its JPEG), a `Clip` or samples, as the task says


def sound_of(row: Row, rate: int = media.SAMPLE_RATE) -> Any:
    return media.sound((row.get("audio") or row["video"])["bytes"], rate)


def conversation(spec: Spec, row: Row, rate: int = media.SAMPLE_RATE) -> list[Turn]:
    prompt = spec.prompt or ""
    if spec.task == "image":
        return [
            Turn("user", prompt, (media.jpeg if spec.served else media.still)(row["image"]["bytes"], spec.image_size))
        ]
    if spec.task == "video":
        return [Turn("user", prompt, media.clip(row["video"]["bytes"], spec.frames or 1, spec.image_size))]
    if spec.task == "audio":
        return [Turn("user", prompt, sound_of(row, rate))]
    turns = []
    for seen, heard, fused in [*_FUSION_EXAMPLES, (row["text"], row["sound_text"], "")]:
        turns += [Turn("user", f"{prompt}\nSeen: {seen}\nHeard: {heard}"), Turn("assistant", fused)]
    return turns[:-1]


def seed(row_id: str) -> int:
    return xxh32_intdigest(row_id.encode()) >> 1  # some servers take only 31 bits


def caption_of(spec: Spec, reply: str, cut: bool) -> str:
    if spec.clean:
        return clean(reply, spec.prompt, cut)
    if not reply.strip():
        raise RowError("the model gave no caption")
    return reply.strip()
