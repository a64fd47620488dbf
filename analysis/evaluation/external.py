"""Other people's datasets, as `datasets` loads them."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import datasets
from datasets.exceptions import DatasetsError
from huggingface_hub.errors import HfHubHTTPError

from reelset.analysis.evaluation.encoder import FRAMES, Encoder, Kind
from reelset.loaders.errors import ReelsetError

_FEATURES = {"image": datasets.Image, "video": datasets.Video, "audio": datasets.Audio}


def load_split(path: str, config: str | None, split: str | None, preferred: Sequence[str]) -> datasets.Dataset:
    """Only the files of the one split are fetched."""
    path = str(Path(path).expanduser()) if path.startswith("~") else path
    try:
        builder = datasets.load_dataset_builder(path, config)
        files = {str(name): list(own) for name, own in builder.config.data_files.items()}
        split = split or next((name for name in preferred if name in files), next(iter(files)))
        if split not in files:
            raise ReelsetError(f"{path} has no split {split!r}. It has: {', '.join(files)}.")
        own = {split: files[split]}
        return datasets.load_dataset(path, config, split=split, data_files=own, verification_mode="no_checks")
    except (OSError, ValueError, RuntimeError, DatasetsError, HfHubHTTPError) as error:
        raise ReelsetError(f"`datasets` cannot load {path}: {error.__cause__ or error}") from None


def media_column(rows: datasets.Dataset, name: str, kinds: Sequence[Kind], wanted: str | None) -> tuple[str, Kind]:
    """The wanted column, or the first of one of the kinds."""
    for kind in kinds:
        for column, feature in rows.features.items():
            if isinstance(feature, _FEATURES[kind]) and wanted in (None, column):
                return column, kind
    raise ReelsetError(
        f"{name} has no column {f'{wanted!r} ' * bool(wanted)}of the type "
        f"{' or '.join(kind.title() for kind in kinds)}. It has: {', '.join(rows.column_names)}."
    )


def undecoded(rows: datasets.Dataset, column: str, kind: Kind) -> datasets.Dataset:
    return rows.select_columns(column).cast_column(column, _FEATURES[kind](decode=False))


def decode(cell: dict[str, Any], encoder: Encoder) -> Any:
    """A media cell as the encoder takes it."""
    try:
        if encoder.kind == "image":
            return datasets.Image().decode_example(cell).convert("RGB")
        if encoder.kind == "audio":
            sound = datasets.Audio(encoder.sample_rate).decode_example(cell)
            return sound.get_all_samples().data.mean(0).numpy()
        clip = datasets.Video().decode_example(cell)
        return clip.get_frames_at([(2 * number + 1) * len(clip) // (2 * FRAMES) for number in range(FRAMES)]).data
    except (OSError, ValueError, RuntimeError) as error:
        raise ReelsetError(f"Cannot decode the {encoder.kind} {cell['path'] or 'of a row'}: {error}") from None
