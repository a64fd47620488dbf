"""Publishing a dataset folder to the Hugging Face Hub, and looking after it there."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
