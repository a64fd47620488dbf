# The public API. Each name is imported when it is first used.
from .errors import ReelsetError as ReelsetError
from .loading import load as load
from .pytorch.loader import dataloader as dataloader
from .script import ReelsetBuilder as ReelsetBuilder
