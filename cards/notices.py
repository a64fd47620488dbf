"""What a publisher should know about a dataset's terms before others rely on them."""

from collections.abc import Mapping
from typing import Any

from reelset.cards.licenses import NON_COMMERCIAL, UNRECOGNISED, terms
from reelset.cards.markdown import counted, one_line
from reelset.cards.metadata import TERMS, is_captioned
from reelset.cards.sources import LISTED, Sources
from reelset.loaders.manifest import Manifest


def declared_license(fields: Mapping[str, Any]) -> str:
    """The dataset's licence as the user named it, or an empty string."""
    value = (fields.get("license") == "other" and fields.get("license_name")) or fields.get("license") or ""
    return ", ".join(map(str, value)) if isinstance(value, list) else str(value)


def non_commercial_models(manifest: Manifest) -> list[str]:
    return sorted({each.model for each in manifest.annotators.values() if NON_COMMERCIAL in terms(each.license or "")})


def notices(manifest: Manifest, sources: Sources, fields: Mapping[str, Any], gated: bool) -> list[str]:
    found = []
    if not (license := declared_license(fields)):
        found.append("The card declares no licence. Choose one with --license.")
    found += [
        f"Stricter than the dataset's licence: {counted(each.videos, 'source video')} under {each.license} "
        f"({', '.join(each.terms)}), such as {each.example}."
        for each in sources.conflicts[:LISTED]
    ]
    if sources.unlicensed:
        found.append(
            f"No licence is recorded for {counted(sources.unlicensed, 'source video')}. "
            "Make sure that you may share them."
        )
    if NON_COMMERCIAL not in terms(license):
        found += [
            f"The model {model} is for non-commercial use only, and the dataset's licence does not say so."
            for model in non_commercial_models(manifest)
        ]
    if gated and license and TERMS not in fields and not {NON_COMMERCIAL, UNRECOGNISED} & {*terms(license)}:
        found.append(f"The gate's default terms forbid commercial use, which {license} allows. See --terms.")
    if not fields.get("contact"):
        found.append("The card names no contact for takedown requests. Add one with --contact.")
    if not is_captioned(manifest):
        found.append("No row has a caption. `reelset caption` writes them.")
    return [one_line(notice) for notice in found]
