"""Train the network of the still filters: python training/train.py PHOTOGRAPHS LABELS FONTS

It needs `timm` and `onnx`. PHOTOGRAPHS is a folder of sharp pictures without writing, and FONTS one of font files, with
a font of symbols among them. LABELS is a CSV table of stills from videos: `file` (a picture, relative to the table),
`grade` (from 0, clearly keep, to 3, clearly drop) and `flaw` (`blurred`, `text`, `plain`, or empty for grade 0).
training/README.md says what the released weights were made from.
"""

import argparse
import os
from itertools import islice
from pathlib import Path

import cv2
import numpy as np
import torch
from layers import Features, Heads, Network
from staging import Examples
from torch import nn
from torch.nn import functional

from reelset.builder.filters.network import SIDE, WEIGHTS, cell_weights, inputs, pooled

BATCH = 32
PANEL = 2  # sets of heads. Each makes a still's scores about 8% dearer
CAUTION = 3  # how much more it costs to see false writing in a picture that should be kept


class Batches(torch.utils.data.IterableDataset):
    """Features, and the truth about them."""

    def __init__(self, options):
        self.options = options

    @torch.no_grad()
    def __iter__(self):
        cv2.setNumThreads(0)
        options, features = self.options, Features().to(memory_format=torch.channels_last)
        examples = Examples(options.photographs, options.labels, options.fonts, torch.initial_seed())
        while True:
            colours, edges, *truth = map(torch.from_numpy, examples.batch(BATCH))
            yield [each.half() for each in (edges, *features(colours), *truth)]


def losses(maps, blurs, boxes, covers):
    blur, cover = pooled(maps, middle := torch.from_numpy(cell_weights(*maps.shape[2:])))
    is_good = (boxes * middle).mean((1, 2), keepdim=True) < 0.07
    weights = (boxes >= 0) * (1 + CAUTION * (is_good & (boxes == 0)))
    cells = functional.binary_cross_entropy(maps[:, 2], boxes.clamp(0, 1), weights, reduction="none")
    blur_loss = functional.smooth_l1_loss(_outside(blur, blurs), torch.zeros_like(blur), beta=0.1)
    return torch.stack([blur_loss, 3 * cells.mean(), 5 * _outside(cover, covers).mean()])


def _outside(values, bounds):
    return (bounds[:, 0] - values).relu() + (values - bounds[:, 1]).relu()


def train(heads, batches, epochs):
    optimizer = torch.optim.AdamW(heads.parameters(), weight_decay=0.05, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 5e-3, total_steps=epochs * len(batches), pct_start=0.1)
    for epoch in range(epochs):
        total = 0
        for number in torch.randperm(len(batches)):
            batch = [each.float() for each in batches[number]]
            parts = losses(heads(*batch[:3]), *batch[3:])
            optimizer.zero_grad()
            parts.sum().backward()
            nn.utils.clip_grad_norm_(heads.parameters(), 2)
            optimizer.step()
            schedule.step()
            total += parts.detach() / len(batches)
        print("epoch {}: blur {:.3f}, boxes {:.3f}, cover {:.3f}".format(epoch + 1, *total), flush=True)
    return heads.eval()


def save(panel, path):
    example = {name: torch.from_numpy(each) for name, each in inputs(np.zeros((SIDE, SIDE, 3), np.uint8)).items()}
    sides = {name: {2: f"{name}_down", 3: f"{name}_across"} for name in (*example, "maps")}
    names = {"input_names": list(example), "output_names": ["maps"], "dynamic_axes": sides}
    network = Network(Features(), panel).eval()
    torch.onnx.export(network, tuple(example.values()), path, opset_version=17, dynamo=False, **names)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    for name in ("photographs", "labels", "fonts"):
        parser.add_argument(name, type=Path)
    parser.add_argument("-o", "--output", type=Path, default=WEIGHTS)
    parser.add_argument("--examples", type=int, default=100_000, help="each takes 35 kB of memory")
    parser.add_argument("--epochs", type=int, default=2)
    options = parser.parse_args()
    torch.manual_seed(0)
    made = torch.utils.data.DataLoader(Batches(options), batch_size=None, num_workers=os.cpu_count())
    batches = [[each.clone() for each in batch] for batch in islice(made, options.examples // BATCH)]
    panel = [train(Heads().to(memory_format=torch.channels_last), batches, options.epochs) for _ in range(PANEL)]
    save(panel, options.output)


if __name__ == "__main__":
    main()
