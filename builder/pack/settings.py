"""The recipe's `pack` section."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from reelset.builder.settings import Settings
from reelset.loaders.columns import FormatName

Share = Annotated[float, Field(ge=0, le=1)]


class Duplicates(Settings):
    drop: bool = True
    by: Literal["hashes", "embeddings"] = "hashes"  # embeddings find what hashes do, and more
    model: str = "facebook/dinov2-small"


class Splits(Settings):
    validation: Share = 0
    test: Share = 0
    by: str = "video_id"
    seed: int = 0

    @model_validator(mode="after")
    def _shares_fit(self) -> Self:
        if self.validation + self.test > 1:
            raise ValueError("validation and test are shares of the whole, so together they cannot exceed 1")
        return self


class PackSettings(Settings):
    format: FormatName = "parquet"
    shard_mb: Annotated[float, Field(gt=0, le=20_000)] = 500
    duplicates: Duplicates = Duplicates()
    splits: Splits = Splits()
