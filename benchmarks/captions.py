"""The caption stage against a plain transformers loop, and against a server with 200 ms of latency.

    python benchmarks/captions.py [--dataset DIR] [--scale 10] [--only stills clips sounds server] [--defaults] [--show]
        [--model NAME] [--tokens 30] [--loop-rows 16]

It takes this machine's default profile. The loop gets the same model, rows, prompt, image size and frames, one row at a
time: in float32 on a CPU, and in the stage's 16 bits on a GPU. Both sides decode their media and neither counts loading
the model. --tokens makes every reply that long and leaves quality unjudged, so random weights will do.

--defaults also times the loop with the library's own settings (tiled
stills, a frame a second) on one typical row: the still of median shape, or the clip or sound nearest the mean length.
Without --dataset, the rows are scikit-image's photographs, pans over them, and chords.
"""

import argparse
import multiprocessing
import sys
import tempfile
import time
from itertools import islice
from pathlib import Path

import numpy as np
import torch
import transformers

from reelset.builder import caption
from reelset.builder.captions import media
from reelset.builder.captions.loading import auto_dtype, device
from reelset.builder.captions.profiles import starting_point
from reelset.builder.captions.weights import fetch, model_type
from reelset.builder.captions.whisper import LABEL_TOKENS
from reelset.loaders.formats import shard_format
from reelset.loaders.manifest import Manifest

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.captions import PHOTOS, column, dataset_of, melody, pan_over, photo
from support.chat_server import running_chat_server
from support.synthetic import write_dataset

KINDS = {"stills": ("frame", "image", 16), "clips": ("video", "video", 8), "sounds": ("audio", "audio", 16)}
SIGLIP = "google/siglip-base-patch16-224"


def prepared(folder, source, config, task, count):
    """A dataset of `count` rows without text, and those rows."""
    if source:
        manifest = Manifest.read(source)
        found = (shard_format(manifest.format).read(source / shard.path) for shard in manifest.shards_of(config))
        rows = [row | {"text": None} for row in islice((row for shard in found for row in shard), count)]
        folder.mkdir()
        write_dataset(folder, "parquet", [(config, "train", rows)])
    else:
        make = {"image": photo, "video": pan_over}.get(task)
        cells = [make(PHOTOS[n % len(PHOTOS)]) if make else melody(3 + n % 20) for n in range(count)]
        dataset_of(folder, **{config: [{task: cell} for cell in cells]})
    return list(shard_format("parquet").read(folder / Manifest.read(folder).shards[0].path))


def loaded(auto, spec):
    dtype = torch.float32 if device().type == "cpu" else auto_dtype()
    model = auto.from_pretrained(fetch(spec.model), dtype=dtype, device_map=device())
    return model, transformers.AutoProcessor.from_pretrained(fetch(spec.model))


def chat_loop(spec, defaults, work):
    model, processor = loaded(transformers.AutoModelForMultimodalLM, spec)
    if not defaults and model.config.model_type == "smolvlm":
        processor.image_processor.do_image_splitting = False
        processor.image_processor.size = processor.video_processor.size = {"longest_edge": 512}

    def describe(row):
        options = {}
        if spec.task == "image":
            medium = media.still(row["image"]["bytes"], None if defaults else spec.image_size)
        elif spec.task == "audio":
            medium = media.sound(row["audio"]["bytes"])
        elif defaults:  # the processor decodes and samples the file
            (path := work / "clip.mp4").write_bytes(row["video"]["bytes"])
            medium, options = str(path), {"do_sample_frames": True}
        else:
            clip = media.clip(row["video"]["bytes"], spec.frames, spec.image_size)
            facts = {"total_num_frames": clip.total, "fps": clip.total / clip.seconds, "duration": clip.seconds}
            options = {"do_sample_frames": False, "video_metadata": [facts | {"frames_indices": clip.indices}]}
            medium = np.stack(clip.frames)
        inputs = processor.apply_chat_template(
            [
                {
                    "role": "user",
                    "content": [{"type": spec.task, spec.task: medium}, {"type": "text", "text": spec.prompt}],
                }
            ],
            add_generation_prompt=True,
            tokenize=True,
            return_dict=True,
            return_tensors="pt",
            processor_kwargs=options,
        ).to(model.device, model.dtype)
        lengths = {"min_new_tokens": spec.min_tokens, "max_new_tokens": spec.max_tokens}
        tokens = model.generate(**inputs, do_sample=False, **lengths)
        return processor.decode(tokens[0, inputs["input_ids"].shape[1] :], skip_special_tokens=True).strip()

    return describe


def whisper_loop(spec, defaults):
    model, processor = loaded(transformers.WhisperForConditionalGeneration, spec)
    model.generation_config.suppress_tokens = []
    options = {} if defaults else {"language": "en", "max_new_tokens": LABEL_TOKENS}

    def describe(row):
        inputs = processor(media.sound(row["audio"]["bytes"]), sampling_rate=media.SAMPLE_RATE, return_tensors="pt")
        tokens = model.generate(**inputs.to(model.device, model.dtype), **options)
        return processor.decode(tokens[0], skip_special_tokens=True).strip()

    return describe


def looped(spec, rows, work, defaults=False):
    """The loop's captions, and its seconds a row."""
    is_whisper = model_type(spec.model) == "whisper"
    describe = whisper_loop(spec, defaults) if is_whisper else chat_loop(spec, defaults, work)
    began = time.perf_counter()
    with torch.inference_mode():
        return [describe(row) for row in rows], (time.perf_counter() - began) / len(rows)


def typical(rows):
    """The library's cost follows a still's shape and a clip's length."""
    if "image" in rows[0]:
        return sorted(rows, key=lambda row: np.divide(*media.still(row["image"]["bytes"], None).size))[len(rows) // 2]
    lengths = np.array([row["end"] - row["start"] for row in rows])
    return rows[abs(lengths - lengths.mean()).argmin()]


@torch.inference_mode()
def siglip_scores(rows, *sets_of_captions):
    """For each set, the cosine between each caption and its still, or the mean of three frames of its clip."""
    model, processor = (
        kind.from_pretrained(fetch(SIGLIP)) for kind in (transformers.AutoModel, transformers.AutoProcessor)
    )
    seen = []
    for row in rows:
        images = (
            [media.still(row["image"]["bytes"], None)]
            if "image" in row
            else media.clip(row["video"]["bytes"], 3, 640).frames
        )
        features = model.get_image_features(**processor(images=images, return_tensors="pt")).pooler_output
        seen.append(torch.nn.functional.normalize(features).mean(0))
    seen = torch.stack(seen)
    texts = (
        processor(text=each, padding="max_length", truncation=True, return_tensors="pt") for each in sets_of_captions
    )
    return [torch.cosine_similarity(seen, model.get_text_features(**each).pooler_output).numpy() for each in texts]


def compare(kind, work, args):
    config, task, count = KINDS[kind]
    rows = prepared(work / kind, args.dataset, config, task, int(count * args.scale))
    wishes = {"model": args.model} if args.model else {}
    if args.tokens:
        wishes |= {"min_tokens": args.tokens, "max_tokens": args.tokens, "clean": False}
    spec = starting_point("default", task).changed(**wishes)
    summary = caption(work / kind, settings={f"caption.{config}.{key}": value for key, value in wishes.items()})
    print(f"{kind}, {summary.columns[0].filled} of {len(rows)} rows by {spec.model} on {device()}")
    seconds, texts = summary.seconds / len(rows), column(work / kind, config)
    rows = rows[: args.loop_rows]
    ours = [texts[row["id"]] or "" for row in rows]
    plain, plain_seconds = looped(spec, rows, work)
    print(f"  {seconds:.3g} s a row, the loop {plain_seconds:.3g} s")
    print(f"  {plain_seconds / seconds:.2f}x the loop (target 2x)")
    print(f"  model busy {summary.model_seconds / summary.seconds:.0%} (target 90%)")
    if args.defaults:
        slow = looped(spec, [typical(rows)], work, defaults=True)[1]
        print(f"  {slow / seconds:.1f}x the loop with library defaults, which takes {slow:.1f} s")
    if task != "audio" and not args.tokens:
        mine, theirs = siglip_scores(rows, ours, plain)
        error = (mine - theirs).std(ddof=1) / len(rows) ** 0.5
        print(
            f"  SigLIP {mine.mean():.4f}, the loop {theirs.mean():.4f} (standard error of the difference {error:.4f})"
        )
    for row, mine, theirs in zip(rows, ours, plain, strict=True) if args.show else ():
        print(f"    {row['id']}: {mine} | {theirs}")


def serve(address):
    with running_chat_server() as server:
        server.latency = lambda body: server.requests.clear() or 0.2
        address.send(server.url)
        address.recv()


def against_a_server(work, args):
    """The stand-in runs in a process of its own, on the same cores."""
    ours, theirs = multiprocessing.Pipe()
    (process := multiprocessing.get_context("fork").Process(target=serve, args=[theirs], daemon=True)).start()
    url, count = ours.recv(), int(2000 * args.scale)
    folder = dataset_of(work / "server", frame=[{"image": photo("astronaut")}] * count)
    summary = caption(folder, server=url)
    ours.send("stop")
    process.join()
    assert summary.columns[0].filled == count
    print(f"server, {count} stills of 512 x 512: {count / summary.seconds:.0f} rows a second (target 200)")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--dataset", type=Path)
    parser.add_argument("--scale", type=float, default=1)
    parser.add_argument("--only", nargs="+", choices=["server", *KINDS], default=["server", *KINDS])
    parser.add_argument("--defaults", action="store_true")
    parser.add_argument("--model", help="in place of the profile's")
    parser.add_argument("--tokens", type=int, help="the length of every reply of a chat model")
    parser.add_argument("--loop-rows", type=int, help="time the loop on only so many rows")
    parser.add_argument("--show", action="store_true", help="print both sides' captions")
    args = parser.parse_args()
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    with tempfile.TemporaryDirectory() as work:
        for kind in args.only:
            against_a_server(Path(work), args) if kind == "server" else compare(kind, Path(work), args)


if __name__ == "__main__":
    main()
