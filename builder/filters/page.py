"""`dropped`: a page that shows examples of the rows that each filter dropped."""

from collections import defaultdict
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

import jinja2

from reelset.builder.arguments import check_page
from reelset.builder.filters.examples import Examples
from reelset.builder.folder import Folder
from reelset.builder.inspection import status
from reelset.builder.runner.files import replacing
from reelset.loaders.columns import CONFIGS, Row

_MEDIA = {"jpg": "image/jpeg", "wav": "audio/wav", "flac": "audio/flac", "opus": "audio/ogg", "mp4": "video/mp4"}
_HINTS = {
    "blurred": "Sharpness is under extract.filters.min_sharpness.",
    "plain colour": "One colour covers more than extract.filters.max_plain_colour.",
    "covered in text": "Writing covers more than extract.filters.max_text_cover.",
    "dark": "The picture's mean is at most extract.pairs.dark_level.",
    "black": "Nearly every pixel is under extract.frame.black_level.",
    "like the keyframe before": "The change from it is at most extract.frame.min_scene_score.",
    "static": "The picture changes by no more than extract.video.min_motion.",
    "duplicate": "Another video holds the same: see `reelset copies`. pack.duplicates.drop=false keeps these.",
    "spacing": "Nothing is wrong with these: one pair in extract.pairs.keep_one_in is kept.",
}


@dataclass
class Dropped:
    config: str
    reason: str
    rows: int | None  # None until they are packed and counted
    examples: list[Row]


def dropped(path: str | Path, page: str | Path | None = None) -> list[Dropped]:
    """The count of dropped rows for each config and reason, with examples. `page` gets them as one HTML file."""
    folder, page = Folder(path), page and check_page(page)
    counts = status(path).dropped
    removed = set(folder.manifest().removed) if folder.is_packed() else set()
    examples: defaultdict[tuple[str, str], list[Row]] = defaultdict(list)
    for config, reason, row in Examples(folder.work).read():
        if row["video_id"] not in removed:
            examples[config, reason].append(row)
    found = [
        Dropped(config, reason, counts.get(config, {}).get(reason), examples[config, reason])
        for config in CONFIGS
        for reason in sorted({*counts.get(config, ()), *(reason for own, reason in examples if own == config)})
    ]
    if page:
        source = files(__package__).joinpath("templates/dropped.html").read_text(encoding="utf-8")
        template = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True).from_string(source)
        text = template.render(name=folder.path.resolve().name, kinds=found, media=_MEDIA, hints=_HINTS)
        with replacing(Path(page)) as draft:
            draft.write_text(text, encoding="utf-8", errors="replace")
    return found
