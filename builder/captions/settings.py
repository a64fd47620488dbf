"""The recipe's `caption` section."""

from typing import Literal

from reelset.builder.settings import Settings


class CaptionSettings(Settings):
    profile: Literal["default", "avt", "bvd"] = "default"
