"""Changing the user's part of a folder's card."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from reelset.builder.folder import Folder
from reelset.builder.pack.stage import unfinished_round
from reelset.builder.runner.files import replacing
from reelset.cards.card import render
from reelset.cards.document import GENERATED_FIELDS, Additions, parse
from reelset.cards.licenses import hub_license
from reelset.cards.notices import declared_license, notices
from reelset.cards.sources import summarize
from reelset.loaders.errors import ReelsetError
from reelset.loaders.manifest import CARD, SOURCES_TABLE, Manifest

MAX_TERMS_BYTES = 100_000


def edit_card(
    path: str | Path, fields: Mapping[str, Any] | None = None, sections: Mapping[str, str | None] | None = None
) -> list[str]:
    """Write the folder's card again, and return what its publisher should know about its terms.

    `fields` go into the metadata. `sections` are Markdown by name, and each replaces the earlier one of its name.
    None takes a field or a section out. Images that a section shows must be in the manifest's `assets`.
    """
    folder = Folder(path)
    manifest = folder.manifest()
    if unfinished_round(folder):
        raise ReelsetError(f"{folder.path} is being changed. Let that command end, or run it again if it was stopped.")
    additions = edited(folder, fields or {})
    for name, markdown in (sections or {}).items():
        if not re.fullmatch(r"[\w-]+", name):
            raise ReelsetError(f"A section's name is one word, and {name!r} is not.")
        _change(additions.sections, name, markdown and markdown.strip())
    with replacing(folder.path / CARD) as file:
        file.write_text(render(manifest, folder.path / SOURCES_TABLE, additions), encoding="utf-8")
    return card_notices(folder, manifest, additions)


def edited(folder: Folder, fields: Mapping[str, Any]) -> Additions:
    """The additions in the folder's card, as they would be with these fields."""
    card = folder.path / CARD
    additions = parse(_read(card) if card.exists() else None, str(card)).additions
    for key, value in fields.items():
        if key in GENERATED_FIELDS:
            raise ReelsetError(f"The field {key!r} follows from the shards, and cannot be set.")
        _change(additions.fields, key, hub_license(value) if key == "license" and isinstance(value, str) else value)
    if fields.get("license") and additions.fields["license"] != "other":  # these described the licence before it
        for key in {"license_name", "license_link"} - fields.keys():
            additions.fields.pop(key, None)
    return additions


def card_notices(folder: Folder, manifest: Manifest, additions: Additions, gated: bool = False) -> list[str]:
    sources = summarize(folder.path / SOURCES_TABLE, declared_license(additions.fields))
    return notices(manifest, sources, additions.fields, gated)


def read_terms(path: Path) -> str:
    """Terms of use from a file, for the field `extra_gated_prompt`."""
    if path.stat().st_size > MAX_TERMS_BYTES:
        raise ReelsetError(f"{path} is too long for terms of use: the limit is {MAX_TERMS_BYTES:,} bytes.")
    if not (terms := _read(path).strip()) or "\0" in terms:
        raise ReelsetError(f"{path} is empty, or not UTF-8 text.")
    return terms


def _read(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise ReelsetError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None


def _change(values: dict[str, Any], key: str, value: Any) -> None:
    if value is None:
        values.pop(key, None)
    else:
        values[key] = value
