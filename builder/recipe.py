"""One typed recipe for all stages: a named one, changed by a file and by `key=value` settings."""

import json
import tomllib
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, get_args

import yaml
from pydantic import BaseModel, ValidationError

from reelset.builder.arguments import as_list
from reelset.builder.captions.settings import CaptionSettings
from reelset.builder.extract.settings import ExtractSettings, Limits
from reelset.builder.fetch.settings import DownloadSettings
from reelset.builder.filters.own import BESIDE
from reelset.builder.pack.settings import PackSettings
from reelset.builder.settings import Settings
from reelset.loaders.errors import ReelsetError, nearest

Changes = Mapping[str, Any] | Iterable[str]


class Recipe(Settings):
    base: str = "default"
    download: DownloadSettings = DownloadSettings()
    extract: ExtractSettings = ExtractSettings()
    limits: Limits = Limits()
    caption: CaptionSettings = CaptionSettings()
    pack: PackSettings = PackSettings()

    def changed(self, changes: Changes, beside: Path = Path()) -> Recipe:
        """A copy with `{"pack.shard_mb": 100}`, the same nested, or `["pack.shard_mb=100"]` applied."""
        context = {BESIDE: beside}  # only here may a value name a file of code, relative to `beside`
        data = self.model_dump(mode="json", context=context)
        for key, value in _flat(changes) if isinstance(changes, Mapping) else map(_assignment, as_list(changes)):
            *sections, name = _checked(key).split(".")
            target = data
            for section in sections:
                if not isinstance(target.get(section), dict):
                    target[section] = {}
                target = target[section]
            target[name] = value
        try:
            return Recipe.model_validate(data, context=context)
        except ValidationError as error:
            # A list whose items were refused is also too short.
            problems = [each for each in error.errors() if each["type"] != "too_short"] or error.errors()
            raise ReelsetError("\n".join(dict.fromkeys(map(_explain, problems)))) from None


# What `--no-curation` sets. The papers have no curation either.
NO_CURATION: dict[str, Any] = {
    "extract.filters.min_sharpness": None,
    "extract.filters.max_plain_colour": None,
    "extract.filters.max_text_cover": None,
    "pack.duplicates.drop": False,
}

NAMED: dict[str, dict[str, Any]] = {
    "default": {},
    "avt": {
        "extract.configs": ["audio-image-text"],
        "extract.borders.frames": "middle",
        "extract.scenes": {"detector": "content", "analysis_width": 256},
        "extract.pairs.within": "fragments",
        "caption.profile": "avt",
        **NO_CURATION,
    },
    "bvd": {
        "extract.configs": ["video", "audio", "frame"],
        "extract.scenes.detector": "content",
        "extract.scenes.analysis_width": 256,
        "extract.scenes": {"min_video_seconds": 10, "max_video_seconds": 1800, "max_seconds": 1800},
        "extract.video.codec": "h264",
        "extract.audio": {"needs_clip": True, "max_silence": None},
        "extract.frame.crop_borders": False,
        "download.short_side": 360,
        "caption.profile": "bvd",
        **NO_CURATION,
    },
}


def load_recipe(recipe: str | Path | Recipe = "default", changes: Changes = ()) -> Recipe:
    """The recipe of a name, or of a YAML, JSON or TOML file, with changes applied."""
    if isinstance(recipe, Recipe):
        return recipe.changed(changes)
    if (name := str(recipe).lower()) in NAMED:
        return Recipe(base=name).changed(NAMED[name]).changed(changes)
    data = _read(Path(recipe))
    if (base := str(data.pop("base", "default")).strip().lower()) not in NAMED:
        raise ReelsetError(f"{recipe}: there is no base recipe {base!r}. Did you mean {nearest(base, NAMED)!r}?")
    return load_recipe(base).changed(data, Path(recipe).parent).changed(changes)


def differences(old: Mapping[str, Any], new: Mapping[str, Any]) -> list[str]:
    before = dict(_flat(old))
    return [f"{key}: {before.get(key)} -> {value}" for key, value in _flat(new) if before.get(key) != value]


def _once(pairs: list[tuple[Any, Any]]) -> dict[Any, Any]:
    """YAML and JSON let a repeated key win silently, which would lose a whole section."""
    for key, times in Counter(str(key) for key, _ in pairs).items():
        if times > 1:
            raise ValueError(f"it gives {key!r} twice")
    return dict(pairs)


class _Yaml(yaml.SafeLoader):
    def construct_mapping(self, node: Any, deep: bool = False) -> dict[Any, Any]:
        _once([(key.value, None) for key, _ in node.value])
        return super().construct_mapping(node, deep)


def _read(path: Path) -> dict[str, Any]:
    if not path.is_file():
        raise ReelsetError(
            f"{str(path)!r} is neither a recipe file nor one of {', '.join(NAMED)}. "
            f"Did you mean {nearest(path.name, NAMED)!r}?"
        )
    try:
        if path.suffix.lower() == ".toml":
            data = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        elif path.suffix.lower() == ".json":
            data = json.loads(path.read_bytes(), object_pairs_hook=_once)
        else:
            data = yaml.load(path.read_bytes(), _Yaml)
    except (ValueError, yaml.YAMLError) as error:
        raise ReelsetError(f"Cannot read the recipe {path}: {error}") from None
    if not isinstance(data, dict):
        raise ReelsetError(f"The recipe {path} must hold keys and values, such as `base: avt`.")
    return {str(key).lower(): value for key, value in data.items()}


def _assignment(text: str) -> tuple[str, Any]:
    key, equals, value = (part.strip() for part in text.partition("="))
    if not equals:
        raise ReelsetError(f"A setting is written key=value, but {text!r} has no '='.")
    # Validation turns text into numbers and booleans where the key wants them, so prompts stay text.
    if value.startswith(("[", "{")) and str not in _types(_KEYS.get(key)):
        try:
            return key, yaml.safe_load(value)
        except yaml.YAMLError as error:
            raise ReelsetError(f"{key}: cannot read {value!r}: {error}") from None
    return key, None if value == "null" else value


def _flat(data: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in data.items():
        key = f"{prefix}{name}"
        if isinstance(value, Mapping) and _spelling(key) not in _KEYS:
            yield from _flat(value, f"{key}.")
        elif value is None and any(valid.startswith(f"{_spelling(key)}.") for valid in _KEYS):
            continue  # a section whose keys are all commented out
        else:
            yield key, value


def _types(annotation: Any) -> list[Any]:
    """An annotation and all that is nested in it, with the values of literals."""
    return [annotation, *(inner for argument in get_args(annotation) for inner in _types(argument))]


def _leaves(model: type[BaseModel], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, field in model.model_fields.items():
        sections = [kind for kind in _types(field.annotation) if isinstance(kind, type) and issubclass(kind, Settings)]
        if sections:
            yield from _leaves(sections[0], f"{prefix}{field.alias or name}.")
        else:
            yield f"{prefix}{field.alias or name}", field.annotation


_KEYS = dict(_leaves(Recipe))


def _spelling(key: str) -> str:
    return key.lower().replace("-", "_")


def _checked(key: str) -> str:
    if (known := _spelling(key)) == "base":
        raise ReelsetError("`base` cannot be set on its own. Choose a recipe with --recipe.")
    if known in _KEYS:
        return known
    if inside := [valid for valid in _KEYS if valid.startswith(f"{known}.")]:
        raise ReelsetError(f"{key!r} is a section of the recipe. Set a key in it, such as {inside[0]!r}.")
    endings = [valid for valid in _KEYS if valid.endswith(f".{known}")]
    raise ReelsetError(f"The recipe has no key {key!r}. Did you mean {nearest(key, endings or _KEYS)!r}?")


def _explain(problem: Mapping[str, Any]) -> str:
    key = ".".join(part for part in problem["loc"] if isinstance(part, str))
    if problem["type"] == "value_error":
        return f"{key}: {problem['ctx']['error']}."
    message = f"{key} cannot be {problem['input']!r}. {problem['msg']}."
    choices = [value for value in _types(_KEYS.get(key)) if isinstance(value, str)]
    if problem["type"] == "literal_error" and choices:
        message += f" Did you mean {nearest(str(problem['input']), choices)!r}?"
    return message
