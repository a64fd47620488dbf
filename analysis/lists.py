"""Lists that users supply."""

import json
import re
from pathlib import Path

lazy from torchvision.models import ResNet18_Weights

from reelset.loaders.errors import ReelsetError

MAX_BYTES = 20_000_000
_NUMBERING = re.compile(r"\s*(?:(\d+)|n\d+)[\s,:;.)]+")  # or a WordNet id
_TABLES = (".csv", ".tsv", ".xls", ".xlsx", ".parquet")


def read_text(path: str | Path) -> str:
    file = Path(path).expanduser()
    if not file.is_file():
        raise ReelsetError(f"There is no file {path}.")
    if file.stat().st_size > MAX_BYTES:
        raise ReelsetError(f"{path} is too large: the limit is {MAX_BYTES:,} bytes.")
    try:
        text = file.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        raise ReelsetError(f"{path} is not UTF-8 text. Save it as UTF-8.")
    return text


def read_classes(path: str | Path) -> list[list[str]]:
    """Each class's names, from `imagenet`, a JSON list, or lines on which commas separate synonyms."""
    suffix = Path(path).suffix.lower()
    if path == "imagenet":
        lines = ResNet18_Weights.IMAGENET1K_V1.meta["categories"]
    elif suffix in _TABLES:
        raise ReelsetError(f"{path} is a table. Save its column of class names as a text file, one on each line.")
    elif suffix == ".json":
        lines = _json_names(path)
    else:
        lines = _unnumbered([line for line in read_text(path).splitlines() if line.strip()[:1] not in "#"], path)
    classes = [[name for part in line.split(",") if (name := plain_name(part))] for line in lines]
    if not (classes := [names for names in classes if names]):
        raise ReelsetError(f"{path} names no class. Write one on each line.")
    return classes


def plain_name(label: str) -> str:
    """A label as words: `brush_hair` and `ApplyEyeMakeup` are how test sets spell them."""
    label = label.strip().strip("\"'").replace("_", " ")
    if re.fullmatch(r"(?:[A-Z][a-z]+){2,}", label):
        label = re.sub(r"(?<=.)(?=[A-Z])", " ", label).lower()
    return " ".join(label.split()) if re.search(r"\w", label) else ""


def _unnumbered(lines: list[str], path: str | Path) -> list[str]:
    """Numbered lines go by their numbers, as a test set's labels do."""
    numbered = list(filter(None, map(_NUMBERING.match, lines)))
    if len(numbered) == len(lines):
        return [each.string[each.end() :] for each in sorted(numbered, key=lambda each: int(each[1] or 0))]
    if len(numbered) > max(1, len(lines) / 2):
        odd = next(line for line in lines if not _NUMBERING.match(line))
        raise ReelsetError(f"Most lines of {path} are numbered, but not {odd!r}. If it is a header, start it with #.")
    return lines


def _json_names(path: str | Path) -> list[str]:
    try:
        names = json.loads(read_text(path))
    except ValueError as error:
        raise ReelsetError(f"{path} is not valid JSON: {error}") from None
    if isinstance(names, dict) and all(key.isdecimal() for key in names):
        names = [names[key] for key in sorted(names, key=int)]
    if not isinstance(names, list) or not all(isinstance(name, str) for name in names):
        raise ReelsetError(f'{path} must hold a list of class names, or names by number: {{"0": "dog"}}.')
    return names
