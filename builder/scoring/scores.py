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
from reelset.builder.scoring.scorers import Agreement, Belonging, Classification
from reelset.loaders.columns import COLUMNS, Config, Row
from reelset.loaders.errors import ReelsetError
from reelset.loaders.manifest import Annotator, Manifest

PICTURE_TEXT, SOUND_TEXT, SOUND_PICTURE, CLASSIFIER = "picture-text", "sound-text", "sound-picture", "classifier"
_CLAP, _SIGLIP, _AND = "laion/clap-htsat-fused", "google/siglip-base-patch16-224", " + "
MODELS = {PICTURE_TEXT: _SIGLIP, SOUND_TEXT: _CLAP, SOUND_PICTURE: _CLAP + _AND + _SIGLIP, CLASSIFIER: ""}
_MEDIA = {PICTURE_TEXT: ["image"], SOUND_TEXT: ["audio"], SOUND_PICTURE: ["audio", "image"], CLASSIFIER: ["image"]}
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
        """The column that the media are compared with."""
        if self.kind in (CLASSIFIER, SOUND_PICTURE):
            return None
        return "sound_text" if self.kind == SOUND_TEXT and config != "audio" else "text"

    @cached_property
    def models(self) -> list[str]:
        """`sound-picture` has one that hears and one that sees. Either may be left to its default."""
        if self.kind == SOUND_PICTURE:
            names = [name.strip() for name in self.model.split(_AND)]
            if len(named := {_hears(name): name for name in names}) < len(names):
                raise ReelsetError(f"{SOUND_PICTURE} takes one CLAP model and one CLIP or SigLIP, not {self.model}.")
            return [named.get(True, _CLAP), named.get(False, _SIGLIP)]
        if self.kind != CLASSIFIER and (hears := _hears(self.model)) != (self.kind == SOUND_TEXT):
            raise ReelsetError(
                f"{self.model} is {'' if hears else 'not '}a CLAP model, so it cannot score {self.kind}."
            )
        return [self.model]

    def job(self, manifest: Manifest, config: Config, shelf: dict[Score, Any]) -> Job:
        """`shelf` holds the loaded models from one job to the next."""
        self._check_column(manifest, config)
        text = self.text(config)
        settings: dict[str, Any] = {"score": self.kind, "labels": list(self.labels)}
        if text:  # new captions make it another score
            writers = {shard.filled[text].by for shard in manifest.shards_of(config) if text in shard.filled}
            settings[text] = sorted(writers)
        if local := [weights.fingerprint(model) for model in self.models if is_path(model)]:
            settings["weights"] = _AND.join(local)
        licenses = [weights.license_of(Spec(task="image", profile="default", model=model)) for model in self.models]
        license = ", ".join(dict.fromkeys(each or "unknown" for each in licenses)) if any(licenses) else None

        def shortcut(row: Row) -> RowError | None:
            return RowError(f"no `{text}`") if text and not row.get(text) else None

        @contextmanager
        def opened() -> Iterator[Model]:
            with quiet():
                if self not in shelf:
                    shelf.clear()
                    shelf[self] = self._loaded()
                yield Agreement(self.column, shelf[self], text) if text else shelf[self]

        annotator = Annotator(model=_AND.join(map(public_name, self.models)), license=license, settings=settings)
        reads = [*(["video"] if config == "video" else _MEDIA[self.kind]), *filter(None, [text])]
        return Job(config, {self.column: "float64"}, reads, annotator, opened, shortcut)

    def _loaded(self) -> Any:
        """The scorer, or for a score of texts only its encoder, as the text's column differs from config to config."""
        if self.kind == CLASSIFIER:
            return Classification(self.column, Classifier(self.model, self.labels))
        if self.kind == SOUND_PICTURE:
            return Belonging(self.column, *map(dual_encoder, self.models))
        return dual_encoder(self.model)

    def _check_column(self, manifest: Manifest, config: Config) -> None:
        if not re.fullmatch(r"[a-z][a-z0-9_]{0,63}", self.column):
            raise ReelsetError(f"{self.column!r} cannot name a column. Use small letters, digits and _.")
        is_ours = any(each.column == self.column for each in scores_in(manifest, config))
        is_taken = any(self.column in each for each in (*COLUMNS.values(), manifest.configs[config].columns))
        if self.column.startswith("meta_") or (is_taken and not is_ours):
            raise ReelsetError(f"The column name {self.column!r} is taken. Choose another with --column.")


def _hears(model: str) -> bool:
    return weights.model_type(model) == "clap"


def scores_in(manifest: Manifest, config: Config) -> list[Score]:
    """The scores that a config has."""
    used = {column: filled.by for shard in manifest.shards_of(config) for column, filled in shard.filled.items()}
    return [
        Score(each.settings["score"], each.model, column, tuple(each.settings["labels"]))
        for column, signature in used.items()
        if "score" in (each := manifest.annotators[signature]).settings
    ]
