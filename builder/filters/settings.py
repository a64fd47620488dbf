"""The recipe's `extract.filters` section. docs/curation.md explains each key."""

from typing import Annotated

from pydantic import Field, PlainSerializer, PlainValidator, field_validator

from reelset.builder.filters.own import OwnFilter
from reelset.builder.settings import Settings

Share = Annotated[float, Field(ge=0, le=1)]


class Filters(Settings):
    min_sharpness: Share | None = 0.31
    max_plain_colour: Share | None = 0.9
    max_text_cover: Share | None = 0.1
    own: tuple[Annotated[OwnFilter, PlainValidator(OwnFilter.parse), PlainSerializer(OwnFilter.dump)], ...] = ()

    @field_validator("own", mode="before")
    @classmethod
    def _listed(cls, value: object) -> object:
        return value if isinstance(value, list | tuple) else [value] if value else []

    @field_validator("own")
    @classmethod
    def _told_apart(cls, value: tuple[OwnFilter, ...]) -> tuple[OwnFilter, ...]:
        if len(set(value)) < len(value):
            raise ValueError("two filters have one name, so their dropped rows could not be told apart")
        return value

    def check_runnable(self) -> None:
        """Raise unless every own filter has been named with its file."""
        for each in self.own:
            each.function()
