"""A build's servers and model folders, kept for the command that captions later."""

from reelset.builder.captions.columns import text_columns
from reelset.builder.captions.memory import recall, remember
from reelset.builder.captions.settings import CaptionSettings
from reelset.builder.folder import Folder
from reelset.builder.recipe import Recipe

_NAME = "wishes"


def keep_wishes(folder: Folder, recipe: Recipe) -> None:
    if recipe.caption != recipe.caption.public() or recall(folder, _NAME):
        remember(folder, _NAME, recipe.caption)


def with_wishes(folder: Folder, stored: Recipe) -> Recipe:
    """A folder's recipe, with all that was wished for the columns that no captioner has written yet."""
    if not (facts := recall(folder, _NAME)):
        return stored
    wished = CaptionSettings.model_validate(facts)
    waiting = {
        column.section: column.wish
        for column in text_columns(wished, stored.extract.configs, folder)
        if column.section and not column.used and column.wish.public() == getattr(stored.caption, column.section)
    }
    return stored.model_copy(update={"caption": stored.caption.model_copy(update=waiting)})
