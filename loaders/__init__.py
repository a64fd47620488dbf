"""The dataset format, and reading it: `load` for `datasets` objects, `dataloader` for PyTorch batches."""

# The public API. Each name is imported when it is first used.
lazy from reelset.loaders.errors import ReelsetError as ReelsetError
lazy from reelset.loaders.loading import load as load
lazy from reelset.loaders.pytorch.loader import dataloader as dataloader
lazy from reelset.loaders.script import ReelsetBuilder as ReelsetBuilder
