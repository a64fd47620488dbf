"""Run by each rank: five rows in one shard, so that a naive division leaves one rank waiting for a gradient."""

import json
import sys
from pathlib import Path

import torch
from accelerate import Accelerator

from reelset.loaders import dataloader

folder, out = map(Path, sys.argv[1:])
accelerator = Accelerator(cpu=True)
loader = dataloader(folder, "frame", "test", batch_size=2, size=4, num_workers=2)
model, loader = accelerator.prepare(torch.nn.Linear(48, 1), loader)
epoch = []
for batch in loader:
    accelerator.backward(model(batch["image"].flatten(1) / 255).sum())
    epoch.append(batch["id"])
    if len(epoch) == 1:
        accelerator.save_state(out / "state")
accelerator.wait_for_everyone()
accelerator.load_state(out / "state", map_location="cpu")
resumed = [batch["id"] for batch in loader]
(out / f"{accelerator.process_index}.json").write_text(json.dumps({"epoch": epoch, "resumed": resumed}))
accelerator.end_training()
