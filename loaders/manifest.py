"""reelset.json: what a dataset folder holds and how it was made."""

import hashlib
import json
from collections.abc import Callable
from io import BufferedIOBase
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field, ValidationError

from reelset.loaders.columns import CONFIGS, Columns, Config, FormatName
from reelset.loaders.errors import ReelsetError

FORMAT_VERSION = 1
MANIFEST = "reelset.json"
CARD = "README.md"
SOURCES_TABLE = "sources.parquet"


class Annotator(BaseModel):
    """The model that wrote a column, with everything that decides what it writes."""

    model: str
    license: str | None = None
    settings: dict[str, Any] = {}

    @property
    def signature(self) -> str:
        return hashlib.sha256(json.dumps([self.model, self.settings], sort_keys=True).encode()).hexdigest()[:12]


class Filled(BaseModel):
    """How much of one column of a shard is annotated."""

    by: str  # a key of Manifest.annotators
    rows: int


class Shard(BaseModel):
    # The pattern keeps a manifest from naming a file outside its folder.
    path: str = Field(pattern=r"^[\w-]+/\w+/\d+/[\w-]+\.\w+$")
    config: Config
    split: str
    rows: int
    bytes: int
    sha256: str
    seconds: float  # of sound or video; 0 for frames
    filled: dict[str, Filled] = {}


class ConfigInfo(BaseModel):
    columns: Columns
    dropped: dict[str, int] = {}  # rows, by reason


class SourceCounts(BaseModel):
    videos: int = 0  # the rows of sources.parquet
    duplicates: int = 0  # files with the same bytes as another
    copies: int = 0  # other videos whose rows were all duplicates
    empty: int = 0  # videos that were read, but gave no row
    failed: dict[str, int] = {}  # by cause


class Manifest(BaseModel):
    format_version: int = FORMAT_VERSION
    format: FormatName = "parquet"
    recipe: dict[str, Any]
    configs: dict[Config, ConfigInfo]  # all that were asked for, also those that got no rows
    annotators: dict[str, Annotator] = {}  # by signature
    sources: SourceCounts = SourceCounts()
    removed: list[str] = []  # ids of videos that were taken out, and stay out
    decontaminated: dict[str, int] = {}  # how many of those, by the benchmark that they overlapped
    derived: list[dict[str, Any]] = []  # for a subset: each step that led to it from a built dataset
    assets: dict[str, str] = {}  # files that the card shows: SHA-256 by path
    shards: list[Shard] = []

    @classmethod
    def parse(cls, text: str | bytes, where: str) -> Manifest:
        try:
            data = json.loads(text)
            if data["format_version"] > FORMAT_VERSION:
                raise ReelsetError(
                    f"{where} has format version {data['format_version']}, and this reelset reads up to "
                    f"{FORMAT_VERSION}. Upgrade reelset."
                )
            return cls.model_validate(data)
        except (ValueError, ValidationError, KeyError, TypeError) as error:
            raise ReelsetError(f"{MANIFEST} in {where} is damaged: {error}") from error

    @classmethod
    def read(cls, folder: Path) -> Manifest:
        if not (folder / MANIFEST).is_file():
            raise ReelsetError(f"{folder} is not a finished reelset dataset: it has no {MANIFEST}.")
        return cls.parse((folder / MANIFEST).read_bytes(), str(folder))

    def to_json(self) -> str:
        return self.model_dump_json(indent=1) + "\n"

    def shards_of(self, config: str, split: str | None = None) -> list[Shard]:
        return [shard for shard in self.shards if shard.config == config and split in (None, shard.split)]

    def rows(self, config: str) -> int:
        return sum(shard.rows for shard in self.shards_of(config))

    def splits(self, config: str) -> list[str]:
        return list(dict.fromkeys(shard.split for shard in self.shards_of(config)))

    def configs_with_rows(self) -> list[Config]:
        return [config for config in CONFIGS if self.shards_of(config)]


def shard_path(config: str, split: str, number: int, suffix: str) -> str:
    """A shard's stable name. Folders hold 1,000 shards each."""
    return f"{config}/{split}/{number // 1000:03d}/{config}-{split}-{number:06d}{suffix}"


def shard_glob(config: str, split: str, suffix: str) -> str:
    return f"{config}/{split}/*/{config}-{split}-*{suffix}"


def sha256(path: Path) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        hash_rest(file, digest.update)
    return digest.hexdigest()


def hash_rest(file: BufferedIOBase, update: Callable[[memoryview], None]) -> None:
    block = memoryview(bytearray(1 << 21))  # `file_digest` reads too little at a time to run beside other threads
    while size := file.readinto(block):
        update(block[:size])
