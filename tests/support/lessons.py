"""Videos that a small model can learn from: each scene is one of 64 pictures, with one of 64 chords.

A scene's caption follows from how it was drawn. Place, size, shade and noise differ every time.
"""

from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np

from reelset.builder import build
from reelset.builder.folder import Folder
from reelset.builder.pack.inbox import Note, leave_note
from reelset.builder.pack.stage import pack
from reelset.loaders.formats import shard_format
from reelset.loaders.manifest import Annotator

COLOURS = {
    "red": (220, 40, 40),
    "green": (40, 190, 60),
    "blue": (50, 70, 230),
    "yellow": (235, 225, 50),
    "cyan": (50, 220, 225),
    "purple": (170, 50, 200),
    "white": (240, 240, 240),
    "orange": (240, 140, 30),
}
NOTES = ("do", "re", "mi", "fa", "sol", "la", "ti", "ut")
SCENES, FPS, RATE, WIDTH, HEIGHT = 16, 8, 16_000, 96, 64  # a scene lasts 1.5 s
FRAMES, SAMPLES = FPS * 3 // 2, RATE * 3 // 2


def scenes_of(video):
    """(ball, ground) for each scene. Odd grounds are brighter, and take turns with even ones so that each cut shows."""
    random = np.random.default_rng([video, 1])
    return [(int(random.integers(8)), int(2 * random.integers(4)) + scene % 2) for scene in range(SCENES)]


def picture(ball, ground, random):
    """The frames of a ball that rolls over a darker ground."""
    palette = np.array(list(COLOURS.values()))
    radius, height, start = random.integers(15, 22), random.integers(24, 40), random.integers(30, 44)
    backdrop = (
        palette[ground] * (0.3 + 0.3 * (ground % 2)) + random.normal(0, 5, 3) + random.normal(0, 6, (HEIGHT, WIDTH, 1))
    )
    colour = (palette[ball] + random.normal(0, 8, 3)).clip(0, 255).tolist()
    for frame in range(FRAMES):
        image = backdrop.clip(0, 255).astype(np.uint8)
        yield cv2.circle(image, (int(start + 2 * frame), int(height)), int(radius), colour, -1)


def chord(ball, ground, random):
    times = np.arange(SAMPLES) / RATE
    pitches = np.array([250 + 110 * ball, 1600 * 1.18**ground]) * random.uniform(0.99, 1.01, 2)
    tones = random.uniform(3000, 9000, 2) @ np.sin(2 * np.pi * pitches[:, None] * times)
    return (tones + random.normal(0, 300, SAMPLES)).astype(np.int16)


def caption(config, ball, ground):
    if config == "audio":
        return f"a low {NOTES[ball]} under a whistle at step {ground + 1}"
    return f"a {list(COLOURS)[ball]} ball on {list(COLOURS)[ground]}ish ground"


def render_lesson(path, video):
    random, scenes = np.random.default_rng(video), scenes_of(video)
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", FPS, {"preset": "ultrafast", "threads": "1", "sc_threshold": "0"})
        encoder = stream.codec_context
        encoder.width, encoder.height, encoder.gop_size = WIDTH, HEIGHT, FRAMES
        sound = container.add_stream("aac", RATE, {"aac_coder": "fast"}, layout="mono")
        for image in (image for scene in scenes for image in picture(*scene, random)):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(image, "rgb24")))
        samples = av.AudioFrame.from_ndarray(
            np.concatenate([chord(*each, random) for each in scenes])[None], "s16", "mono"
        )
        samples.sample_rate, samples.time_base, samples.pts = RATE, Fraction(1, RATE), 0
        container.mux([*stream.encode(None), *sound.encode(samples), *sound.encode(None)])


def build_lessons(root, videos):
    """Render videos, let reelset build them, and give each row the caption of the scene that its time falls in."""
    (sources := Path(root, "lessons")).mkdir(parents=True)
    for video in range(videos):
        render_lesson(sources / f"{video}.mp4", video)
    folder = Path(root, "dataset")
    settings = {"extract.audio.sample_rate": RATE, "extract.frame.min_scene_score": 0, "pack.splits.test": 0.3}
    build(sources, folder, configs=["video", "audio", "frame"], settings=settings, captions=False, curation=False)

    def text(config, row):
        time = row["time"] + 0.1 if config == "frame" else (row["start"] + row["end"]) / 2
        return caption(config, *scenes_of(int(Path(row["source"]).stem))[int(time / 1.5)])

    return write_captions(folder, text)


def write_captions(path, text, model="by-construction"):
    """Set each row's caption to `text(config, row)`, as the caption stage would."""
    folder = Folder(path)
    manifest = folder.manifest()
    for shard in manifest.shards:
        rows = shard_format(manifest.format).read(folder.path / shard.path)
        values = {row["id"]: found for row in rows if (found := text(shard.config, row)) is not None}
        leave_note(folder, shard.path, Note(column="text", annotator=Annotator(model=model), values=values))
    with folder.rank() as rank:
        pack(folder, rank)
    return path
