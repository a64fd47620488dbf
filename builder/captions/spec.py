"""A captioner with every choice made."""

from typing import Any, Literal

from pydantic import BaseModel

from reelset.builder.captions.settings import public_name
from reelset.loaders.manifest import Annotator

# What a model is given and asked for. The first three describe a medium.
Task = Literal["image", "video", "audio", "transcript", "fusion"]

OF_A_MODEL = {"model", "license", "server", "trust_remote_code"}  # and not of what it is asked to do


class Spec(BaseModel, frozen=True):
    task: Task
    profile: str
    model: str  # a Hub id, a folder, or the name that a server knows
    license: str | None = None
    server: str | None = None
    trust_remote_code: bool = False

    served: bool = False
    weights: str | None = None  # the fingerprint of a folder, whose name says little
    inputs: list[str] = []  # for a fusion: the signatures of the annotators whose texts it reads

    prompt: str | None = None
    temperature: float = 0
    top_p: float = 1
    beams: int = 1
    min_tokens: int = 0
    max_tokens: int = 128
    frames: int | None = None
    image_size: int | None = None  # the longer side
    clean: bool = True

    @classmethod
    def of(cls, annotator: Annotator) -> Spec:
        """What a manifest says. It may come from a stranger, so it cannot name a server or allow remote code."""
        settings = {key: value for key, value in annotator.settings.items() if key not in OF_A_MODEL}
        return cls(model=public_name(annotator.model), license=annotator.license, **settings)

    def annotator(self) -> Annotator:
        settings = self.model_dump(exclude=OF_A_MODEL, exclude_none=True)
        return Annotator(model=public_name(self.model), license=self.license, settings=settings)

    def changed(self, **changes: Any) -> Spec:
        return Spec(**self.model_dump() | changes)
