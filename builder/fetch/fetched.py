"""A source whose bytes are at hand."""

from dataclasses import dataclass, field
from pathlib import Path

Cue = tuple[float, float, str]


@dataclass
class Facts:
    """What a site says of a video."""

    video_id: str | None = None
    cells: dict[str, str | None] = field(default_factory=dict)
    cues: list[Cue] = field(default_factory=list)


@dataclass
class Fetched:
    path: Path
    facts: Facts = field(default_factory=Facts)
