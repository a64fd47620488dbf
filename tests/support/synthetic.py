"""Datasets of any shape, written straight from rows, for tests and benchmarks of what reads them."""

import io
import wave
from collections import defaultdict
from functools import cache

import av
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from PIL import Image

from reelset.builder.pack.shard import mixing_order
from reelset.builder.recipe import Recipe
from reelset.cards import render_card
from reelset.loaders.columns import COLUMNS
from reelset.loaders.formats import shard_format
from reelset.loaders.manifest import CARD, MANIFEST, SOURCES_TABLE, ConfigInfo, Manifest, Shard, sha256, shard_path
from reelset.loaders.schema import SOURCES

FORMATS = ("parquet", "webdataset", "arrow")


def write_dataset(path, format, shards, changes=(), extra=None):
    """`shards` holds (config, split, rows). A shard has those `extra` columns that its first row has."""
    recipe = Recipe().changed(dict(changes) | {"pack.format": format})
    manifest = Manifest(format=format, recipe=recipe.model_dump(mode="json"), configs={})
    writer, videos = shard_format(format), defaultdict(lambda: {"shards": []})
    for config, split, unordered in shards:
        rows = sorted(unordered, key=mixing_order)
        columns = COLUMNS[config] | {name: kind for name, kind in (extra or {}).items() if name in rows[0]}
        manifest.configs.setdefault(config, ConfigInfo(columns={})).columns |= columns
        name = shard_path(config, split, len(manifest.shards_of(config, split)), writer.SUFFIX)
        (file := path / name).parent.mkdir(parents=True, exist_ok=True)
        writer.write(file, columns, rows)
        facts = {"rows": len(rows), "bytes": file.stat().st_size, "sha256": sha256(file), "seconds": 0}
        manifest.shards.append(Shard(path=name, config=config, split=split, **facts))
        for video, source in {row["video_id"]: row["source"] for row in rows}.items():
            videos[video] |= {"video_id": video, "source": source, "collection": "videos", "split": split}
            videos[video]["shards"].append(name)
    manifest.sources.videos = len(videos)
    pq.write_table(pa.Table.from_pylist(list(videos.values()), SOURCES), path / SOURCES_TABLE)
    (path / MANIFEST).write_text(manifest.to_json())
    (path / CARD).write_text(render_card(manifest, path / SOURCES_TABLE), encoding="utf-8")
    return path


def row(config, video, number, /, **values):
    """A row whose media is real, tiny, and tells `number`. `values` may give other bytes for a media column."""
    id = f"v{video}_{number}"
    sound = ("wav", wav) if config == "audio-image-text" else ("flac", flac)
    makers = {"image": ("jpg", jpeg), "video": ("mp4", mp4), "audio": sound}
    media = {
        name: {"bytes": values.pop(name, None) or make(number), "path": f"{id}.{extension}"}
        for name, (extension, make) in makers.items()
        if name in COLUMNS[config]
    }
    plain = {"id": id, "video_id": f"v{video}", "source": f"v{video}.mp4", "text": f"{config} {number} of {video}"}
    plain |= {"start": float(number), "end": number + 1.0, "time": number + 0.5, "width": 48, "height": 32}
    return {name: (media | plain).get(name) for name in COLUMNS[config]} | values


@cache
def jpeg(number):
    Image.new("RGB", (48, 32), (10 * number % 256, 90, 200)).save(file := io.BytesIO(), "JPEG", quality=95)
    return file.getvalue()


def tone(number, rate, seconds):
    return (12_000 * np.sin(2 * np.pi * (200 + 50 * number) * np.arange(int(rate * seconds)) / rate)).astype("<i2")


@cache
def wav(number):
    with wave.open(file := io.BytesIO(), "wb") as sound:
        sound.setparams((1, 2, 16_000, 0, "NONE", ""))
        sound.writeframes(tone(number, 16_000, 1).tobytes())
    return file.getvalue()


@cache
def flac(number, container="flac", codec="flac"):
    with av.open(file := io.BytesIO(), "w", format=container) as output:
        stream = output.add_stream(codec, rate=48_000, layout="mono")
        frame = av.AudioFrame.from_ndarray(tone(number, 48_000, 0.3 + number / 10)[None], "s16", "mono")
        frame.sample_rate, frame.pts = 48_000, 0
        output.mux([*stream.encode(frame), *stream.encode(None)])
    return file.getvalue()


@cache
def mp4(number):
    with av.open(file := io.BytesIO(), "w", format="mp4") as output:
        stream = output.add_stream("libx264", rate=10, width=48, height=32)
        for step in range(5 + number):
            picture = np.full((32, 48, 3), (60 * number % 256, 12 * step, 255 - 50 * number % 256), np.uint8)
            output.mux(stream.encode(av.VideoFrame.from_ndarray(picture, "rgb24")))
        output.mux(stream.encode(None))
    return file.getvalue()


def varied_shards():
    """All configs in several shards and two splits. Some clips lack a sound, and the oldest shards lack `score`."""

    def shard(config, split, videos, numbers=range(5)):
        rows = [row(config, video, number) for video in videos for number in numbers]
        for each in rows:
            each |= {"text": None} if each["id"] == "v1_2" else {}
            each |= {"score": each["start" if "start" in each else "time"] // 1 / 4} if 0 not in videos else {}
        return config, split, rows

    thirds = (range(4), range(4, 8), range(8, 9))
    return [
        *(shard(config, "train", videos) for config in ("audio-image-text", "video", "frame") for videos in thirds),
        *(shard("audio", "train", videos, range(1, 7)) for videos in (range(2), range(2, 8))),
        *(shard(config, "test", [9]) for config in COLUMNS),
    ]


def varied_rows(config, split="train"):
    """What a reader must give for `varied_shards`, in order."""
    shards = [rows for *place, rows in varied_shards() if place == [config, split]]
    return [{"score": None} | each for rows in shards for each in sorted(rows, key=mixing_order)]


def write_varied(path, format):
    return write_dataset(path, format, varied_shards(), extra={"score": "float64"})
