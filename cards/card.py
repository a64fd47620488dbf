"""README.md of a dataset folder or repository. Its YAML is what plain `load_dataset` reads."""

from dataclasses import asdict
from pathlib import Path

from reelset.cards.body import sections
from reelset.cards.document import Additions, compose, parse
from reelset.cards.metadata import data_fields, default_fields
from reelset.cards.notices import declared_license
from reelset.cards.privacy import shareable
from reelset.cards.release import Release
from reelset.cards.sources import summarize
from reelset.loaders.manifest import Manifest


def render_card(manifest: Manifest, sources: Path, previous: str | None = None, settled: bool = True) -> str:
    """The card for a manifest and its sources table, keeping what the user added to the `previous` card.

    While shards are being swapped the card is not `settled`: it declares the new columns, but no row counts.
    """
    return render(manifest, sources, parse(previous).additions, settled=settled)


def render(
    manifest: Manifest, sources: Path, additions: Additions, release: Release | None = None, settled: bool = True
) -> str:
    """The card with the given additions: a folder's, or with a `release` a repository's."""
    manifest = shareable(manifest)
    defaults = default_fields(manifest, additions.fields, release)
    fields = defaults | additions.fields
    body = sections(manifest, summarize(sources, declared_license(fields)), fields, release)
    record = {"release": asdict(release)} if release else {}
    return compose(additions, defaults, data_fields(manifest, settled), body, record)
