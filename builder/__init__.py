"""From sources to a dataset folder: extract, annotate, pack."""

from reelset.loaders.lazy import exports

__getattr__ = exports(
    __name__,
    {
        "build": "building",
        "caption": "captions.stage",
        "copies": "duplicates.listing",
        "decontaminate": "decontaminating",
        "discover": "discovery.stage",
        "download": "downloading",
        "rebuild": "rebuild.stage",
        "score": "scoring.stage",
        "subset": "subsetting",
        "doctor": "checkup",
        "render_samples": "samples",
        "dropped": "filters.page",
        "export": "exporting",
        "Recipe": "recipe",
        "load_recipe": "recipe",
        "status": "inspection",
        "verify": "inspection",
    },
)
