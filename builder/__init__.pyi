# The public API. Each name is imported when it is first used.
from .building import build as build
from .captions.stage import caption as caption
from .checkup import doctor as doctor
from .decontaminating import decontaminate as decontaminate
from .discovery.stage import discover as discover
from .downloading import download as download
from .duplicates.listing import copies as copies
from .exporting import export as export
from .filters.page import dropped as dropped
from .inspection import status as status
from .inspection import verify as verify
from .rebuild.stage import rebuild as rebuild
from .recipe import Recipe as Recipe
from .recipe import load_recipe as load_recipe
from .samples import render_samples as render_samples
from .scoring.stage import score as score
from .subsetting import subset as subset
