"""`dataloader`: a ready PyTorch DataLoader for any config."""

import hashlib
import math
import multiprocessing
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import torch
from accelerate.utils import send_to_device
from torch.utils.data import DataLoader, Sampler

from reelset.loaders.errors import ReelsetError, check_count
from reelset.loaders.filters import Filters
from reelset.loaders.location import Token, locate
from reelset.loaders.pytorch.batches import Batches, Key
from reelset.loaders.pytorch.collate import Batch, Collator
from reelset.loaders.pytorch.epoch import Order
from reelset.loaders.pytorch.pictures import Pictures
from reelset.loaders.pytorch.sounds import Sounds
from reelset.loaders.pytorch.store import Store
from reelset.loaders.selection import Selection

DEFAULT_SIZE = 224
PEEK = 1  # batches. One rank may look at so many, and still be in the same epoch as the others.
MAX_THREADS = 8  # more would mostly wait for the interpreter


def dataloader(
    path_or_repo: str | Path,
    config: str,
    split: str = "train",
    *,
    batch_size: int = 32,
    shuffle: bool = True,
    seed: int = 0,
    drop_last: bool = False,
    buffer_mb: float = 128,
    columns: Sequence[str] | None = None,
    filters: Filters | None = None,
    rows: int | None = None,
    with_audio: bool = False,
    size: int | None = None,
    crop: bool = True,
    frames: int = 8,
    transform: Callable[[torch.Tensor], Any] | None = None,
    sample_rate: int | None = None,
    seconds: float | None = None,
    mels: int | None = None,
    processor: Any = None,
    processor_kwargs: Mapping[str, Any] | None = None,
    keep_decoded: str | Path | None = None,
    device: torch.device | str | None = None,
    rank: int | None = None,
    world_size: int | None = None,
    revision: str | None = None,
    token: Token = None,
    **options: Any,
) -> Loader:
    """Decoded batches, with each row once an epoch over all ranks and workers. docs/loading.md explains each argument.

    `options`, such as `num_workers` and `pin_memory`, go to `DataLoader`.
    """
    check_count("batch_size", batch_size)
    check_count("frames", frames)
    for name, count in {"size": size, "sample_rate": sample_rate, "mels": mels}.items():
        if count is not None:
            check_count(name, count)
    for name, amount in {"buffer_mb": buffer_mb, "seconds": seconds}.items():
        if amount is not None and not 0 < amount < math.inf:
            raise ReelsetError(f"`{name}` must be above 0, not {amount}.")
    if taken := sorted(options.keys() & {"collate_fn", "sampler", "batch_sampler", "in_order"}):
        raise ReelsetError(f"The loader orders and collates rows itself, so it takes no `{taken[0]}`.")
    if processor is not None and not hasattr(processor, "tokenizer"):
        raise ReelsetError(f"`processor` must be what AutoProcessor gives, not a {type(processor).__name__}.")
    selection = Selection(locate(path_or_repo, revision, token), config, columns, filters, rows, seed, with_audio)
    parts = selection.parts(split, counted=True)
    shards = selection.location.manifest.shards_of(config, split)
    if not parts:
        hint = "" if any("text" in shard.filled for shard in shards) else " None has a caption: run `reelset caption`."
        raise ReelsetError(f"No {config} row of the split {split!r} is left after the filters.{hint}")
    window_rows = int(buffer_mb * 1e6 * sum(shard.rows for shard in shards) / sum(shard.bytes for shard in shards))
    order = Order(
        [part.rows for part in parts], batch_size, window_rows, shuffle, seed, drop_last, *_place(rank, world_size)
    )
    if size is None and transform is None and processor is None:
        size = DEFAULT_SIZE
    sample_rate = sample_rate or getattr(getattr(processor, "feature_extractor", None), "sampling_rate", None)
    extract = selection.location.manifest.recipe["extract"]
    stored_rate = extract["pairs" if config == "audio-image-text" else "audio"]["sample_rate"]
    store = Store(None if keep_decoded is None else Path(keep_decoded).expanduser().absolute())
    pictures = Pictures(size, crop, frames, store)
    sounds = Sounds(sample_rate or stored_rate, seconds, mels, store)
    threads = min(MAX_THREADS, max(1, torch.get_num_threads() // max(1, options.get("num_workers", 0))))
    collate = Collator(selection.columns, pictures, sounds, threads, transform, processor, processor_kwargs or {})
    return Loader(Batches(selection, parts, order, collate), split, device, (rank, world_size), **options)


def _place(rank: int | None, world_size: int | None) -> tuple[int, int]:
    """This process's rank and the number of ranks, as given, or as the launcher set them."""
    if torch.distributed.is_available() and torch.distributed.is_initialized():
        found = torch.distributed.get_rank(), torch.distributed.get_world_size()
    else:
        found = int(os.environ.get("RANK", 0)), int(os.environ.get("WORLD_SIZE", 1))
    world_size = found[1] if world_size is None else world_size
    rank = (found[0] if world_size > 1 else 0) if rank is None else rank
    if not 0 <= rank < world_size:
        raise ReelsetError(f"There is no rank {rank} among {world_size}.")
    return rank, world_size


class _Keys(Sampler):
    def __init__(self, steps: int) -> None:
        self._steps, self.first = steps, Key(0, 1, 0)

    def __len__(self) -> int:
        return self._steps

    def __iter__(self) -> Iterator[Key]:
        epoch, lanes, first = self.first
        return (Key(epoch, lanes, step) for step in range(first, self._steps))


def _unchanged(batch: Batch) -> Batch:
    return batch


class Loader(DataLoader):
    """Each pass is a new epoch, unless `set_epoch` or `load_state_dict` says where to begin."""

    _is_accelerate_prepared = True  # or `Accelerator.prepare` would divide this rank's share among the ranks again
    use_stateful_dataloader = True  # makes `Accelerator.save_state` keep our state

    def __init__(
        self,
        batches: Batches,
        split: str,
        device: torch.device | str | None,
        given_place: tuple[int | None, int | None],
        **options: Any,
    ) -> None:
        order = batches.order
        # Python's default, a fork server, would run the user's script again in each worker, and refuse a lambda.
        if options.get("num_workers") and multiprocessing.get_start_method(allow_none=True) != "spawn":
            options.setdefault("multiprocessing_context", "fork")
        super().__init__(batches, batch_size=None, sampler=_Keys(order.steps()), collate_fn=_unchanged, **options)
        self.device, self._given_place = device, given_place
        self._begin(0)
        self._setup = {
            "data": hashlib.sha256(f"{batches.selection.digest()} {split}".encode()).hexdigest()[:16],
            **{name: value for name, value in vars(order).items() if name not in ("counts", "rank")},
        }

    @property
    def epoch(self) -> int:
        return self._next.epoch

    def set_epoch(self, epoch: int) -> None:
        if epoch != self.epoch or self._served > PEEK:
            self._begin(epoch)

    def _begin(self, epoch: int) -> None:
        self._go_to(Key(epoch, max(1, self.num_workers), 0))

    def _go_to(self, key: Key) -> None:
        self._first = self._next = key  # where a pass begins, and where the last one stands
        self._served = 0

    def __iter__(self) -> Iterator[Batch]:
        order = self.dataset.order
        if (place := _place(*self._given_place)) != (order.rank, order.world_size):
            raise ReelsetError(
                f"This loader was made for rank {order.rank} of {order.world_size}, but this is now rank {place[0]} of "
                f"{place[1]}, so rows would come twice. Make it once the ranks have started, or pass rank= and "
                "world_size=."
            )
        if self._served > PEEK:
            self._begin(self.epoch + 1)
        self.sampler.first = self._next = first = self._first
        for step, batch in enumerate(super().__iter__(), first.step + 1):
            self._next, self._served = first._replace(step=step), self._served + 1
            yield batch if self.device is None else send_to_device(batch, self.device, non_blocking=self.pin_memory)
        self._begin(first.epoch + 1)

    def state_dict(self) -> dict[str, Any]:
        """Where the epoch stands, after the last batch that was handed out. It is the same on every rank."""
        return self._next._asdict() | {"setup": dict(self._setup)}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        changed = [name for name, value in self._setup.items() if state["setup"].get(name) != value]
        if changed and state["step"]:
            raise ReelsetError(
                f"This state was saved in the middle of an epoch with another {', '.join(changed)}, so rows would be "
                f"repeated and left out. Restore those, or begin the epoch again with set_epoch({state['epoch']})."
            )
        if state["step"]:
            self._go_to(Key(state["epoch"], state["lanes"], state["step"]))
        else:
            self._begin(state["epoch"])
