"""The dataset format, and reading it: `load` for `datasets` objects, `dataloader` for PyTorch batches."""

from reelset.loaders.lazy import exports

__getattr__ = exports(
    __name__,
    {"load": "loading", "ReelsetBuilder": "script", "dataloader": "pytorch.loader", "ReelsetError": "errors"},
)
