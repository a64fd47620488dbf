"""Each format against the libraries that read it."""

import random
import tarfile

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import webdataset
from datasets import Dataset, load_dataset
from hypothesis import given
from hypothesis import strategies as st
from torchcodec.decoders import VideoDecoder

from reelset.loaders.columns import COLUMNS, CONFIGS
from reelset.loaders.formats import shard_format
from reelset.loaders.ranges import LocalFile, RemoteFile
from support.synthetic import FORMATS, flac, row, varied_rows, write_dataset, write_varied

PAIRS = COLUMNS["audio-image-text"] | {"meta_n": "int64", "meta_ok": "bool", "score": "float64"}

any_rows = st.lists(
    st.fixed_dictionaries(
        {
            "id": st.text(st.characters(codec="utf-8", exclude_characters="./\0"), min_size=1, max_size=150),
            "text": st.none() | st.text(),
            "size": st.sampled_from([1, 511, 512, 513, 300_000]),
        },
        optional={
            "meta_n": st.integers(-(2**63), 2**63 - 1),
            "meta_ok": st.booleans(),
            "score": st.floats(allow_nan=False),
        },
    ),
    max_size=12,
)


@pytest.mark.parametrize("format", FORMATS)
@given(drawn=any_rows, data=st.data())
def test_rows_come_back_whole_or_in_part_and_bytes_repeat(format, tmp_path, drawn, data):
    noise = random.Random(0)
    rows = [
        {name: each[name] for name in each if name != "size"}
        | {
            name: {"bytes": noise.randbytes(each["size"]), "path": f"{each['id']}.{extension}"}
            for name, extension in (("audio", "wav"), ("image", "jpg"))
        }
        for each in drawn
    ]
    shards, path, again = shard_format(format), tmp_path / "first", tmp_path / "again"
    shards.write(path, PAIRS, iter(rows))
    assert list(shards.read(path)) == [dict.fromkeys(PAIRS) | each for each in rows]
    assert list(shards.read(path, ["id", "unknown"])) == [{"id": each["id"]} for each in rows]
    shards.write(again, PAIRS, shards.read(path))
    content = path.read_bytes()
    assert content == again.read_bytes()
    if rows:
        names = data.draw(st.lists(st.sampled_from(list(PAIRS)), min_size=1, unique=True))
        positions = sorted(data.draw(st.sets(st.integers(0, len(rows) - 1), min_size=1)))
        for file in (LocalFile(path), RemoteFile(lambda start, stop: content[start:stop], len(content))):
            found = shards.reader(file).take(names, np.array(positions)).to_pylist()
            assert found == [{name: rows[place].get(name) for name in names} for place in positions]


def test_parquet_has_small_groups_with_statistics_and_a_page_index(tmp_path):
    rows = [row("frame", 0, number, image=bytes(100_000)) for number in range(300)]
    shard_format("parquet").write(tmp_path / "shard", COLUMNS["frame"], rows)
    metadata = pq.read_metadata(tmp_path / "shard")
    for group in map(metadata.row_group, range(metadata.num_row_groups)):
        (time,) = (chunk for chunk in map(group.column, range(group.num_columns)) if chunk.path_in_schema == "time")
        assert group.total_byte_size < 1.7e6
        assert time.statistics.has_min_max and time.has_column_index and time.has_offset_index
    assert pq.read_table(tmp_path / "shard").to_pylist() == rows


@pytest.fixture(scope="module", params=FORMATS)
def varied(request, tmp_path_factory):
    return request.param, write_varied(tmp_path_factory.mktemp("varied"), request.param)


@pytest.mark.parametrize("streaming", [False, True])
def test_plain_load_dataset_gives_typed_media(varied, streaming):
    format, folder = varied
    for config in CONFIGS:
        found = list(load_dataset(str(folder), config, split="train", streaming=streaming))
        if format == "webdataset":
            names = {"jpg": "image", "wav": "audio", "flac": "audio", "mp4": "video", "txt": "text"}
            found = [each["json"] | {names[key]: each[key] for key in each.keys() & names} for each in found]
        for ours, expected in zip(found, varied_rows(config), strict=True):
            assert ours.keys() == expected.keys()
            for name, value in expected.items():
                if name == "image":
                    assert ours[name].size == (48, 32)
                elif name in ("audio", "video"):
                    assert ours[name].metadata.duration_seconds > 0
                    assert ours[name]._hf_encoded["bytes"] == value["bytes"]
                else:
                    assert ours[name] == value


@pytest.fixture(scope="module")
def tars(tmp_path_factory):
    folder = write_varied(tmp_path_factory.mktemp("tars"), "webdataset")
    return lambda config: sorted(map(str, folder.glob(f"{config}/train/*/*.tar")))


@pytest.mark.parametrize("config", CONFIGS)
def test_the_webdataset_library_decodes_the_tars(tars, config):
    handlers = ("pil", webdataset.torch_audio, webdataset.handle_extension("mp4", VideoDecoder))
    samples = webdataset.WebDataset(tars(config), shardshuffle=False).decode(*handlers)
    for sample, expected in zip(samples, varied_rows(config), strict=True):
        assert (sample["__key__"], sample.get("txt")) == (expected["id"], expected["text"])
        assert sample["json"]["source"] == expected["source"]
        if "image" in expected:
            assert sample["jpg"].size == (48, 32)
        if "video" in expected:
            assert len(sample["mp4"]) == 5 + expected["start"]
        if "audio" in expected:
            assert sample["wav"][1] == 16_000 if "image" in expected else sample["flac"][1] == 48_000


def test_opus_in_a_tar_is_sound_to_both_libraries(tmp_path):
    opus = row("audio", 0, 2) | {"audio": {"bytes": flac(2, "ogg", "libopus"), "path": "v0_2.opus"}}
    write_dataset(tmp_path, "webdataset", [("audio", "train", [opus])], {"extract.audio.codec": "opus"})
    (plain,) = load_dataset(str(tmp_path), "audio", split="train")
    assert plain["ogg"].get_all_samples().data.shape == (1, 24_000)
    (sample,) = webdataset.WebDataset(str(next(tmp_path.rglob("*.tar"))), shardshuffle=False).decode(
        webdataset.torch_audio
    )
    assert sample["ogg"][0].shape == (1, 24_000)


@given(key=st.text(st.characters(codec="utf-8", exclude_characters="./\0"), min_size=1, max_size=120))
def test_a_tar_keeps_any_name(tmp_path, key):
    shard_format("webdataset").write(tmp_path / "tar", COLUMNS["frame"], [row("frame", 0, 0, id=key)])
    with tarfile.open(tmp_path / "tar") as tar:
        assert tar.getnames() == [f"{key}.jpg", f"{key}.txt", f"{key}.json", "__index__"]


def test_an_arrow_shard_maps_into_memory(tmp_path):
    rows = [row("frame", 0, number) for number in range(3)]
    shard_format("arrow").write(tmp_path / "shard", COLUMNS["frame"], rows)
    assert pa.ipc.open_stream(pa.OSFile(str(tmp_path / "shard"))).read_all().to_pylist() == rows
    assert Dataset.from_file(str(tmp_path / "shard"))[2]["image"].size == (48, 32)
