"""Decoded batches from `dataloader`, against plain `load_dataset` with the same transforms.

    python benchmarks/loading.py BUILT_DATASET [--scale 10] [--threads 1] [--workers 2] [--kept]

Both serve one shuffled epoch: pictures as 224 x 224 centre squares, 8 uniform frames a clip, and sound as the log-mel
of 16 kHz samples, padded or cut to 10 s (1 s for pairs). The plain dataset is prepared before the clock starts.
Both get the same workers and torch threads: by default no worker and torch's own number. `--threads 1` compares them on
one core, which is also how they compare when workers fill all cores.
"""

import argparse
import tempfile
import time
from functools import partial
from pathlib import Path

import datasets
import torch
import torchaudio.transforms as sound
from loading_data import enlarge
from torch.utils.data import DataLoader
from torchvision.transforms import v2

from reelset.loaders import dataloader
from reelset.loaders.pytorch.frames import uniform_frames

MEGABYTES = {"audio-image-text": 60, "frame": 50, "audio": 100, "video": 28}
SECONDS = {"audio-image-text": 1, "audio": 10}
BATCH, SIZE, FRAMES, RATE, MELS = 32, 224, 8, 16_000, 64
TARGET = 2

FIT = v2.Compose([v2.Resize(SIZE), v2.CenterCrop(SIZE), v2.ToImage()])
LOG_MEL = torch.nn.Sequential(sound.MelSpectrogram(RATE, 512, hop_length=160, n_mels=MELS), sound.AmplitudeToDB())
RESAMPLE = {rate: sound.Resample(rate, RATE) for rate in (16_000, 48_000)}


def plain_loader(folder, config, workers):
    def prepare(row):
        ready = {"id": row["id"]}
        if "image" in row:
            ready["image"] = FIT(row["image"])
        if "video" in row:
            places = [(2 * number + 1) * len(row["video"]) // (2 * FRAMES) for number in range(FRAMES)]
            ready["video"] = FIT(row["video"].get_frames_at(places).data)
        if "audio" in row:
            samples, width = row["audio"].get_all_samples(), SECONDS[config] * RATE
            kept = RESAMPLE[samples.sample_rate](samples.data[0])[:width]
            ready["audio"] = torch.nn.functional.pad(kept, (0, width - len(kept)))
            ready["log_mel"] = LOG_MEL(ready["audio"])
        return ready

    def collate(rows):
        return torch.utils.data.default_collate([prepare(row) for row in rows])

    dataset = datasets.load_dataset(str(folder), config, split="train", cache_dir=str(folder.with_name("cache")))
    return DataLoader(dataset, BATCH, shuffle=True, num_workers=workers, collate_fn=collate)


def rate(loader):
    began = time.perf_counter()
    rows = sum(len(batch["id"]) for batch in loader)
    return rows / (time.perf_counter() - began)


def bare_rate(dataset):
    """Clips a second on one core that only decodes the packets which the wanted frames need."""
    clips = [cell["bytes"] for cell in dataset.data["video"].to_pylist()]
    began = time.perf_counter()
    for clip in clips:
        uniform_frames(clip, FRAMES)
    return len(clips) / (time.perf_counter() - began)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("dataset", type=Path)
    parser.add_argument("--scale", type=int, default=1)
    parser.add_argument("--workers", type=int, default=0)
    parser.add_argument("--threads", type=int, nargs="+", default=[torch.get_num_threads()])
    parser.add_argument("--rounds", type=int, default=2, help="the best of them counts")
    parser.add_argument("--kept", action="store_true", help="also time the second epoch with keep_decoded")
    parser.add_argument("--configs", nargs="+", default=list(MEGABYTES))
    args = parser.parse_args()
    datasets.disable_progress_bars()
    for config in args.configs:
        with tempfile.TemporaryDirectory() as scratch:
            folder = enlarge(args.dataset, Path(scratch, "set"), "parquet", {config: MEGABYTES[config] * args.scale})
            options = {"size": SIZE, "frames": FRAMES, "sample_rate": RATE, "seconds": SECONDS.get(config)}
            ours = partial(dataloader, folder, config, batch_size=BATCH, num_workers=args.workers, mels=MELS, **options)
            plain = plain_loader(folder, config, args.workers)
            print(f"{config}, {len(plain.dataset)} rows")
            if args.kept:
                rate(ours(keep_decoded=Path(scratch, "decoded")))
            for threads in args.threads:
                torch.set_num_threads(threads)
                loaders = [plain, ours(), *([ours(keep_decoded=Path(scratch, "decoded"))] if args.kept else [])]
                rounds = [[rate(loader) for loader in loaders] for _ in range(args.rounds)]
                slow, fast, *kept = map(max, zip(*rounds, strict=True))
                print(
                    f"  threads: {threads}   plain {slow:7.1f}/s   reelset {fast:7.1f}/s   {fast / slow:.2f}x"
                    f"   target: {TARGET}x, {'met' if fast >= TARGET * slow else 'MISSED'}",
                    *(f"  with keep_decoded: {again / slow:.1f}x" for again in kept),
                )
                if config == "video" and threads == 1 and not args.workers:
                    print(f"  the limit on one core, decoding and nothing else: {bare_rate(plain.dataset) / slow:.2f}x")


if __name__ == "__main__":
    main()
