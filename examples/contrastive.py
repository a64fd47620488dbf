"""What the examples share: tiny encoders that need no download, and a contrastive training loop.

Run an example as `python examples/frame.py DATASET`, or under `accelerate launch` for several GPUs.
"""

import argparse
import itertools
import zlib

import pyarrow.compute as pc
import torch
from accelerate import Accelerator
from torch import nn
from torch.nn import functional

WIDTH, WORDS = 64, 8192
CAPTIONED = pc.field("text").is_valid()


def arguments():
    parser = argparse.ArgumentParser()
    parser.add_argument("dataset", help="a folder or a Hub repository")
    parser.add_argument("--epochs", type=int, default=5)
    parser.add_argument("--batch-size", type=int, default=32)
    parser.add_argument("--workers", type=int, default=2)
    return parser.parse_args()


class Words(nn.EmbeddingBag):
    def __init__(self):
        super().__init__(WORDS, WIDTH)

    def forward(self, texts):
        bags = [[zlib.crc32(word.encode()) % WORDS for word in text.lower().split()] for text in texts]
        starts = list(itertools.accumulate(map(len, bags[:-1]), initial=0))
        words = list(itertools.chain(*bags))
        return super().forward(*(torch.tensor(each, device=self.weight.device) for each in (words, starts)))


class Pictures(nn.Sequential):
    """Takes uint8 stills, or clips, whose frames it averages."""

    def __init__(self):
        super().__init__(nn.Conv2d(3, WIDTH, 8, 8), nn.GELU(), nn.Conv2d(WIDTH, WIDTH, 3, 2))

    def forward(self, pixels):
        frames = super().forward(pixels.flatten(0, -4) / 127.5 - 1).mean((2, 3))
        return frames.unflatten(0, (len(pixels), -1)).mean(1)


class Sounds(nn.Sequential):
    """Takes log-mel spectrograms of 64 bands, in dB."""

    def __init__(self):
        super().__init__(nn.Conv1d(64, WIDTH, 5, 2), nn.GELU(), nn.Conv1d(WIDTH, WIDTH, 5, 2))

    def forward(self, log_mel):
        return super().forward(log_mel.clamp(min=-60) / 30).amax(2)


class Contrastive(nn.ModuleDict):
    """An encoder for each of some keys of a batch. The loss is symmetric InfoNCE between every two."""

    def forward(self, batch):
        points = [functional.normalize(encoder(batch[key])) for key, encoder in self.items()]
        labels = torch.arange(len(points[0]), device=points[0].device)
        losses = [functional.cross_entropy(10 * a @ b.T, labels) for a, b in itertools.permutations(points, 2)]
        return torch.stack(losses).mean()


def train(loader, epochs, **encoders):
    accelerator = Accelerator()
    model = Contrastive(encoders)
    model, optimizer = accelerator.prepare(model, torch.optim.AdamW(model.parameters(), 3e-3))
    loader.device = accelerator.device
    for epoch in range(epochs):
        total = 0.0
        for batch in loader:  # this rank's share, in a new order each epoch
            loss = model(batch)
            accelerator.backward(loss)
            optimizer.step()
            optimizer.zero_grad()
            total += loss.item()
        accelerator.print(f"epoch {epoch + 1}: loss {total / len(loader):.3f}")
    accelerator.end_training()
