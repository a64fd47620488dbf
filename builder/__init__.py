"""From sources to a dataset folder: extract, annotate, pack."""

from reelset.loaders.lazy import exports

__getattr__ = exports(
    __name__,
    {
        "build": "building",
        "caption": "captions.stage",
        "export": "exporting",
        "Recipe": "recipe",
        "load_recipe": "recipe",
        "status": "inspection",
        "verify": "inspection",
    },
)
