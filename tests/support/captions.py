"""Small datasets to caption, and what their rows then hold."""

import io
import wave
from functools import cache

import av
import numpy as np
import skimage.data
from PIL import Image

from reelset.loaders.formats import shard_format
from reelset.loaders.manifest import Manifest
from support.synthetic import row, write_dataset

PHOTOS = ["astronaut", "chelsea", "coffee", "rocket", "camera", "coins", "brick", "grass"]  # in scikit-image's wheel


def uncaptioned(path, configs=("frame",), videos=2, numbers=5, format="parquet", changes=()):
    """A shard for each video. A row's image is `10 * number` red, and its sound lasts `0.3 + number / 10` seconds."""
    shards = [
        (config, "train", [row(config, video, number, text=None) for number in range(numbers)])
        for config in configs
        for video in range(videos)
    ]
    path.mkdir()
    return write_dataset(path, format, shards, changes)


def column(folder, config, name="text"):
    """A column's values by row id."""
    manifest = Manifest.read(folder)
    paths = [folder / shard.path for shard in manifest.shards_of(config)]
    return {each["id"]: each.get(name) for path in paths for each in shard_format(manifest.format).read(path)}


def annotator(folder, config, name="text"):
    manifest = Manifest.read(folder)
    (signature,) = {shard.filled[name].by for shard in manifest.shards_of(config)}
    return manifest.annotators[signature]


def number_in(image):
    return round(image.getpixel((5, 5))[0] / 10)


def tell_number(body, images, sounds):
    """A reply for the chat server that names the model, and the row's number as its medium tells it."""
    number = number_in(images[0]) if images else round(sounds[0].getnframes() / 1600 - 3)
    return f"Number {number} by {body['model']}."


def told(ids, model="mock"):
    return {id: f"Number {id.partition('_')[2]} by {model}." for id in ids}


def published_bytes(folder):
    return b"".join(path.read_bytes() for path in sorted(folder.iterdir()) if path.is_file())


def _picture(name):
    return Image.fromarray(getattr(skimage.data, name)()).convert("RGB")


@cache
def photo(name):
    _picture(name).save(file := io.BytesIO(), "JPEG", quality=90)
    return file.getvalue()


def pan_over(name):
    picture = np.asarray(_picture(name).resize((440, 300)))
    with av.open(file := io.BytesIO(), "w", format="mp4") as output:
        stream = output.add_stream("libx264", rate=10, width=400, height=300)
        for step in range(10):
            frame = np.ascontiguousarray(picture[:300, 4 * step : 400 + 4 * step])
            output.mux(stream.encode(av.VideoFrame.from_ndarray(frame, "rgb24")))
        output.mux(stream.encode(None))
    return file.getvalue()


def wav(samples):
    with wave.open(file := io.BytesIO(), "wb") as sound:
        sound.setparams((1, 2, 16_000, 0, "NONE", ""))
        sound.writeframes((8000 * samples).astype("<i2").tobytes())
    return file.getvalue()


def melody(count=12):
    time = np.arange(6000) / 16_000
    notes = [(262, 330, 392), (294, 349, 440), (330, 392, 494), (262, 392, 523)]
    notes = [notes[number % 4] for number in range(count)]
    chords = [sum(np.sin(2 * np.pi * pitch * k * time) / k**2 for pitch in chord for k in (1, 2, 3)) for chord in notes]
    return wav(np.concatenate([chord * np.exp(-5 * time) for chord in chords]))


def dataset_of(folder, **media):
    """`config=[{column: bytes}, ...]`. The rows' ids are v0_0, v0_1 and so on."""
    shards = [
        (config, "train", [row(config, 0, number, text=None, **cells) for number, cells in enumerate(rows)])
        for config, rows in ((name.replace("_", "-"), rows) for name, rows in media.items())
    ]
    folder.mkdir()
    return write_dataset(folder, "parquet", shards)
