"""What can be scored, and the job that does it for one config."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from reelset.builder.captions import weights
from reelset.builder.captions.loading import quiet
from reelset.builder.captions.model import Job, Model, RowError
from reelset.builder.captions.settings import is_path, public_name
from reelset.builder.captions.spec import Spec
from reelset.builder.scoring.encoders import Classifier, dual_encoder
from reelset.builder.scoring.scorers import Agreement, Classification
from reelset.loaders.columns import COLUMNS, Config, Row
from reelset.loaders.errors import ReelsetError
from reelset.loaders.manifest import Annotator, Manifest

PICTURE_TEXT, SOUND_TEXT, SOUND_PICTURE, CLASSIFIER = "picture-text", "sound-text", "sound-picture", "classifier"
_CLAP = "laion/clap-htsat-fused"
MODELS = {PICTURE_TEXT: "google/siglip-base-patch16-224", SOUND_TEXT: _CLAP, SOUND_PICTURE: _CLAP, CLASSIFIER: ""}
_SEEN: tuple[Config, ...] = ("audio-image-text", "video", "frame")
SUITED: dict[str, tuple[Config, ...]] = {
    PICTURE_TEXT: _SEEN,
    SOUND_TEXT: ("audio-image-text", "video", "audio"),
    SOUND_PICTURE: ("audio-image-text", "video"),
    CLASSIFIER: _SEEN,
}


@dataclass(frozen=True)
class Score:
    kind: str
    model: str
    column: str
    labels: tuple[str, ...] = ()

    def text(self, config: Config) -> str | None:
        """The column that the media are compared with. The sound and the picture meet in a text about one of them."""
        if self.kind == CLASSIFIER:
            return None
        of_sound = self.kind == SOUND_TEXT or (self.kind == SOUND_PICTURE and not self.hears)
        return "sound_text" if of_sound and config != "audio" else "text"

    @cached_property
    def hears(self) -> bool:
        hears = weights.model_type(self.model) == "clap"
        if self.kind != SOUND_PICTURE and hears != (self.kind == SOUND_TEXT):
            raise ReelsetError(
                f"{self.model} is {'' if hears else 'not '}a CLAP model, so it cannot score {self.kind}."
            )
        return hears

    def job(self, manifest: Manifest, config: Config, shelf: dict["Score", Any]) -> Job:
        """`shelf` holds the loaded model from one job to the next."""
        self._check_column(manifest, config)
        text, media = self.text(config), "video" if config == "video" else "audio" if self.hears else "image"
        settings: dict[str, Any] = {"score": self.kind, "labels": list(self.labels)}
        if text:  # new captions make it another score
            writers = {shard.filled[text].by for shard in manifest.shards_of(config) if text in shard.filled}
            settings[text] = sorted(writers)
        if is_path(self.model):
            settings["weights"] = weights.fingerprint(self.model)
        license = weights.license_of(Spec(task="image", profile="default", model=self.model))

        def shortcut(row: Row) -> RowError | None:
            return RowError(f"no `{text}`") if text and not row.get(text) else None

        @contextmanager
        def opened() -> Iterator[Model]:
            with quiet():
                if self not in shelf:
                    shelf.clear()
                    shelf[self] = dual_encoder(self.model) if text else Classifier(self.model, self.labels)
                yield Agreement(self.column, shelf[self], text) if text else Classification(self.column, shelf[self])

        annotator = Annotator(model=public_name(self.model), license=license, settings=settings)
        return Job(config, {self.column: "float64"}, [media, *filter(None, [text])], annotator, opened, shortcut)

    def _check_column(self, manifest: Manifest, config: Config) -> None:
        if not re.fullmatch(r"[a-z][a-z0-9_]{0,63}", self.column):
            raise ReelsetError(f"{self.column!r} cannot name a column. Use small letters, digits and _.")
        is_ours = any(each.column == self.column for each in scores_in(manifest, config))
        is_taken = any(self.column in each for each in (*COLUMNS.values(), manifest.configs[config].columns))
        if self.column.startswith("meta_") or (is_taken and not is_ours):
            raise ReelsetError(f"The column name {self.column!r} is taken. Choose another with --column.")


def scores_in(manifest: Manifest, config: Config) -> list[Score]:
    """The scores that a config has."""
    used = {column: filled.by for shard in manifest.shards_of(config) for column, filled in shard.filled.items()}
    return [
        Score(each.settings["score"], each.model, column, tuple(each.settings["labels"]))
        for column, signature in used.items()
        if "score" in (each := manifest.annotators[signature]).settings
    ]
