"""Files besides the shards that the manifest names and that get published, such as the card's plots."""

from collections.abc import Mapping

from reelset.builder.folder import Folder
from reelset.builder.pack.stage import unfinished_round
from reelset.builder.runner.files import names, replacing
from reelset.loaders.errors import ReelsetError
from reelset.loaders.manifest import MANIFEST, sha256


def set_assets(folder: Folder, files: Mapping[str, bytes]) -> None:
    """Write files by their paths in the folder, and record them. Packing owns the manifest while a round is open."""
    rounds = names(folder.rounds)

    def check_quiet() -> None:
        if unfinished_round(folder) or names(folder.rounds) != rounds:
            raise ReelsetError(f"{folder.path} is being changed. Let that command end, or run it again if it stopped.")

    check_quiet()
    manifest = folder.manifest()
    for path, data in files.items():
        with replacing(folder.path / path) as draft:
            draft.write_bytes(data)
        manifest.assets[path] = sha256(folder.path / path)
    with replacing(folder.path / MANIFEST) as draft:
        draft.write_text(manifest.to_json(), encoding="utf-8")
        check_quiet()
