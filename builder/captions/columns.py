"""The text columns of each config, and the wishes that a recipe has for them."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from reelset.builder.captions.choosing import choose
from reelset.builder.captions.memory import in_use
from reelset.builder.captions.settings import Captioner, CaptionSettings, Extra
from reelset.builder.captions.spec import Spec, Task
from reelset.builder.folder import Folder
from reelset.loaders.columns import COLUMNS, Config
from reelset.loaders.errors import ReelsetError
from reelset.loaders.manifest import Manifest

TEXT: dict[Config, Task] = {"audio-image-text": "image", "video": "video", "audio": "audio", "frame": "image"}

# In the order in which they are written.
EXTRAS: dict[str, tuple[Task, tuple[Config, ...]]] = {
    "sound_text": ("audio", ("audio-image-text", "video")),
    "transcript": ("transcript", ("audio-image-text", "video", "audio")),
    "fused_text": ("fusion", ("audio-image-text", "video")),
}
FUSED = ("text", "sound_text")
LANGUAGE = "language"  # written together with the transcript


class Column(NamedTuple):
    config: Config
    name: str
    task: Task
    wish: Captioner
    used: Spec | None
    follows_profile: bool = True

    @property
    def section(self) -> str | None:
        """Where a recipe's `caption` holds its wishes. A further column has no such place."""
        return section(self.config) if self.name == "text" else self.name if self.name in EXTRAS else None

    def captioner(self, settings: CaptionSettings) -> Spec:
        if self.used and not self.follows_profile:
            settings = settings.model_copy(update={"profile": "default"})
        return choose(self.task, self.wish, self.used, settings)


def section(config: Config) -> str:
    return config.replace("-", "_")


def text_columns(settings: CaptionSettings, configs: Sequence[Config], folder: Folder | None) -> Iterator[Column]:
    """`text`, the further columns that the dataset has, and the extras that it has or that the recipe asks for."""
    manifest = folder.manifest() if folder and folder.is_packed() else None

    def used(config: Config, name: str) -> Spec | None:
        return in_use(folder, manifest, config, name) if folder and manifest else None

    for config in configs:
        yield Column(config, "text", TEXT[config], getattr(settings, section(config)), used(config, "text"))
        for name in manifest.configs[config].columns if manifest and config in manifest.configs else ():
            if name not in (*COLUMNS[config], *EXTRAS, LANGUAGE) and (spec := used(config, name)):
                yield Column(config, name, spec.task, Captioner(), spec, follows_profile=False)
    for name, (task, suited) in EXTRAS.items():
        for config in (config for config in configs if config in suited):
            wish: Extra = getattr(settings, name)
            is_wanted = wish.is_wanted()
            if name == "sound_text":  # the `audio` config describes clips' sounds, so only a fusion needs it there
                is_wanted = (is_wanted and config != "video") or settings.fused_text.is_wanted()
            if is_wanted or (used(config, name) and wish.enabled is not False):
                yield Column(config, name, task, wish, used(config, name))


def further_column(
    folder: Folder, manifest: Manifest, config: Config, name: str, wish: Captioner, follows_profile: bool
) -> Column:
    """A column that the user names, beside `text`."""
    if not re.fullmatch(r"[a-z][a-z0-9_]{0,63}", name):
        raise ReelsetError(f"{name!r} cannot name a column. Use small letters, digits and _, such as text_qwen.")
    used = in_use(folder, manifest, config, name)
    reserved = {*EXTRAS, LANGUAGE, *(column for columns in COLUMNS.values() for column in columns)}
    if name in reserved or name.startswith("meta_") or (name in manifest.configs[config].columns and not used):
        raise ReelsetError(f"The column name {name!r} is taken. Choose another, such as text_qwen.")
    return Column(config, name, TEXT[config], wish, used, follows_profile)
