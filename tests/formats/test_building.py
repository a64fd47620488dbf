import errno

import pytest

from reelset.loaders import load
from reelset.loaders.columns import CONFIGS
from reelset.loaders.formats import shard_format
from reelset.loaders.manifest import Manifest


def stored(folder, config):
    return sorted(load(folder, config, "train").data.to_pylist(), key=lambda row: row["id"])


@pytest.mark.parametrize("format", ["webdataset", "arrow"])
def test_a_build_resumes_grows_and_verifies_with_the_rows_of_parquet(reelset, videos, built, format, tmp_path):
    out, shards = tmp_path / "out", shard_format(format)
    options = ("-o", out, "--no-captions")

    def full_disk(path, columns, rows):
        path.write_bytes(b"half a shard")
        raise OSError(errno.ENOSPC, "No space left on device")

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(shards, "write", full_disk)
        assert "The disk is full" in reelset("build", videos / "one.mp4", *options, "--format", format, ok=False)
    reelset("build", videos / "one.mp4", *options, "--format", format)
    reelset("build", videos, *options)
    assert reelset("verify", out).startswith("Whole")
    assert {shard.path.rpartition(".")[2] for shard in Manifest.read(out).shards} == {shards.SUFFIX[1:]}
    for config in CONFIGS:
        assert stored(out, config) == stored(built, config)

    damaged = out / Manifest.read(out).shards[0].path
    damaged.write_bytes(damaged.read_bytes().replace(b"JFIF", b"JFIG").replace(b"RIFF", b"RIFG"))
    assert "another SHA-256" in reelset("verify", out, ok=False)
