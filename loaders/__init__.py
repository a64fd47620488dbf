"""The dataset format, and reading it: `load` for `datasets` objects, `dataloader` for PyTorch batches."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
