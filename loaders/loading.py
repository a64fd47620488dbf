"""`load`: what `load_dataset` does, with the same columns for every format and only the needed bytes fetched."""

import re
from collections.abc import Sequence
from pathlib import Path

import datasets
from datasets.exceptions import DatasetGenerationError

from reelset.loaders.errors import ReelsetError
from reelset.loaders.filters import Filters
from reelset.loaders.location import Token
from reelset.loaders.script import ReelsetBuilder


def load(
    path_or_repo: str | Path,
    config: str,
    split: str | None = None,
    *,
    streaming: bool = False,
    columns: Sequence[str] | None = None,
    filters: Filters | None = None,
    rows: int | None = None,
    seed: int = 0,
    with_audio: bool = False,
    revision: str | None = None,
    token: Token = None,
    cache_dir: str | Path | None = None,
) -> datasets.Dataset | datasets.IterableDataset | datasets.DatasetDict | datasets.IterableDatasetDict:
    """Load one config of a dataset folder, a Hub repository or an fsspec address.

    Args:
        split: As for `load_dataset`. Without it, the result is a dictionary of all splits.
        columns: The columns to fetch.
        filters: `[("width", ">=", 640)]` or a pyarrow expression. They may name columns that are not fetched.
        rows: The size of a random subset of each split's rows that pass the filters. `seed` decides which.
        with_audio: For `video`: the clips that have a sound row, with its `audio` and its caption `audio_text`.
    """
    split = split and str(split).replace(" ", "")
    builder = ReelsetBuilder(
        path_or_repo,
        config,
        splits=re.sub(r"\[.*?\]", "", split).split("+") if split and split != "all" else (),
        columns=columns,
        filters=filters,
        rows=rows,
        seed=seed,
        with_audio=with_audio,
        revision=revision,
        token=token,
        cache_dir=cache_dir,
    )
    if streaming:
        return builder.as_streaming_dataset(split)
    try:
        builder.download_and_prepare()
    except DatasetGenerationError as error:
        if isinstance(error.__cause__, ReelsetError):
            raise error.__cause__ from None
        raise
    if split:
        return _prepared(builder, split, builder.splits)
    return datasets.DatasetDict({name: _prepared(builder, name, [name]) for name in builder.splits})


def _prepared(builder: ReelsetBuilder, split: str, names: Sequence[str]) -> datasets.Dataset:
    if any(builder.info.splits[name].num_examples for name in names):
        return builder.as_dataset(split)
    return datasets.Dataset(builder.info.features.arrow_schema.empty_table())  # `as_dataset` raises on no rows
