"""One pass over each config's plain columns, and one over its sounds."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from reelset.analysis.marks import Mark, Tally
from reelset.analysis.reading import local_folder, scan
from reelset.analysis.statistics.figures import ConfigFigures, Figures, Funnel
from reelset.analysis.statistics.sound import measure_sound
from reelset.analysis.statistics.spread import Scores, Spread
from reelset.analysis.statistics.text import Captions
from reelset.analysis.statistics.videos import Videos, video_columns
from reelset.builder.progress import Progress
from reelset.cards.privacy import shareable
from reelset.loaders.columns import Columns, Config
from reelset.loaders.location import Location
from reelset.loaders.manifest import Manifest

_LOST = {"duplicates": "identical to another", "copies": "copy of another", "empty": "gave no row"}


@dataclass
class Questions:
    sound_rows: int
    seed: int = 0
    classes: Sequence[Sequence[str]] | None = None
    test_ids: Sequence[tuple[str, set[str]]] = ()  # each list with its name
    marks: Sequence[Mark] = ()


def measure(location: Location, configs: Sequence[Config], questions: Questions, progress: Progress) -> Figures:
    manifest, videos = location.manifest, Videos(location)
    found = {config: _measure_config(location, config, videos, questions, progress) for config in configs}
    return Figures(
        name=display_name(location),
        is_subset=bool(manifest.derived),
        funnel=_funnel(manifest),
        source_seconds=videos.seconds,
        video_duration=videos.durations(),
        upload_year=videos.years(),
        shares=videos.shares(),
        overlap=videos.overlap(questions.test_ids),
        configs=found,
        emptied={config: info.dropped for config, info in manifest.configs.items() if not manifest.rows(config)},
    )


def display_name(location: Location) -> str:
    """A page gets passed on, so it does not say where a folder lies."""
    folder = local_folder(location)
    return folder.resolve().name if folder else "/".join(location.name.split("/")[-2:])


def score_columns(columns: Columns) -> list[str]:
    floats = (name for name, kind in columns.items() if kind == "float64")
    return [name for name in floats if name not in ("start", "end", "time") and not name.startswith("meta_")]


def captioners(manifest: Manifest, config: Config) -> list[str]:
    used = {shard.filled["text"].by for shard in manifest.shards_of(config) if "text" in shard.filled}
    return sorted({annotator.model for key, annotator in shareable(manifest).annotators.items() if key in used})


def _measure_config(
    location: Location, config: Config, videos: Videos, questions: Questions, progress: Progress
) -> ConfigFigures:
    manifest = location.manifest
    shards, info, rows = manifest.shards_of(config), manifest.configs[config], manifest.rows(config)
    captions, lengths, tally = Captions(questions.classes), Spread(), Tally(questions.marks, config)
    scores = {name: Scores() for name in score_columns(info.columns)}
    span = ["start", "end"] if config in ("video", "audio") else []
    names = ["text", *video_columns(list(info.columns)), *span, *scores, *["id"] * bool(tally.marks)]
    done = 0
    for first, table in scan(location, shards, names):
        captions.add(table["text"])
        videos.add(config, table)
        tally.add(table)
        if span:  # rounded, or a length of exactly 2 s could fall on either side of a bin's edge
            lengths.add((_floats(table, "end") - _floats(table, "start")).round(6))
        for name, score in scores.items():
            score.add(_floats(table, name), first)
        progress(config, done := done + len(table), rows, "rows")
    has_sound = "audio" in info.columns and questions.sound_rows
    return ConfigFigures(
        rows=rows,
        videos=videos.giving(config),
        splits={name: sum(each.rows for each in shards if each.split == name) for name in manifest.splits(config)},
        seconds=sum(shard.seconds for shard in shards),
        bytes=sum(shard.bytes for shard in shards),
        captioners=captioners(manifest, config),
        dropped=dict(sorted(info.dropped.items(), key=lambda each: -each[1])),
        rows_per_video=videos.rows_per_video(config),
        length=lengths.result(),
        text=captions.result(),
        sound=measure_sound(location, config, questions.sound_rows, questions.seed, progress) if has_sound else None,
        scores={name: result for name, score in scores.items() if (result := score.result())},
        audit=tally.result(),
    )


def _floats(table: pa.Table, name: str) -> np.ndarray:
    return table[name].to_numpy()  # null becomes NaN


def _funnel(manifest: Manifest) -> Funnel:
    counts = manifest.sources.model_dump()
    videos, failed = counts.pop("videos"), counts.pop("failed")
    lost = {f"failed: {cause}": count for cause, count in failed.items()}
    lost |= {_LOST.get(name, name.replace("_", " ")): count for name, count in counts.items()}
    lost |= {f"in the test set {name}": count for name, count in manifest.decontaminated.items()}
    lost["taken out"] = len(manifest.removed) - sum(manifest.decontaminated.values())
    lost = {reason: count for reason, count in sorted(lost.items(), key=lambda each: -each[1]) if count}
    return Funnel(sources=videos + sum(lost.values()), lost=lost, videos=videos)
