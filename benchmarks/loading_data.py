"""Datasets of a given size for the loading, streaming and export benchmarks, from the rows of a built one."""

import random
import sys
from itertools import count, islice
from pathlib import Path

from xxhash import xxh3_64_hexdigest

from reelset.loaders.formats import shard_format
from reelset.loaders.manifest import Manifest
from reelset.loaders.schema import media_names

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support.synthetic import write_dataset

WORDS = [
    "a",
    "the",
    "man",
    "woman",
    "dog",
    "street",
    "car",
    "sky",
    "tree",
    "red",
    "old",
    "small",
    "walks",
    "stands",
    "near",
    "under",
    "with",
    "of",
    "in",
    "two",
    "holding",
]


def enlarge(source, out, format, megabytes, shard_mb=500):
    """Write `megabytes[config]` of each config to `out`, by repeating real rows under new ids and captions."""
    manifest = Manifest.read(source)
    columns = {name: kind for info in manifest.configs.values() for name, kind in info.columns.items()}

    def shards():
        for config, size in megabytes.items():
            files = manifest.shards_of(config)
            if not files:
                sys.exit(f"{source} has no {config} rows.")
            real = list(islice(shard_format(manifest.format).read(source / files[0].path), 500))
            copies = _copies(real, media_names(manifest.configs[config].columns))
            for start in range(0, size, shard_mb):
                rows, room = [], min(shard_mb, size - start) * 1e6
                while room > 0:
                    row, used = next(copies)
                    rows.append(row)
                    room -= used
                yield config, "train", rows

    changes = {"extract.audio.codec": manifest.recipe["extract"]["audio"]["codec"]}
    return write_dataset(out, format, shards(), changes, extra=columns)


def _copies(real, media):
    words = random.Random(0)
    for copy in count():
        for number, row in enumerate(real):
            video = xxh3_64_hexdigest(f"{row['video_id']} {copy}".encode())
            new = row | {"id": f"{video}_{number}", "video_id": video, "text": " ".join(words.choices(WORDS, k=12))}
            for name in media:
                new[name] = row[name] | {"path": new["id"] + Path(row[name]["path"]).suffix}
            yield new, sum(len(row[name]["bytes"]) for name in media)
