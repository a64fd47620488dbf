"""Archives, S3 and Hub datasets give the rows of the files in them."""

import io
import tarfile
import zipfile

import pytest
from datasets import Dataset, Features, Value, Video

from support.hub import running_hub
from support.rows import rows


@pytest.fixture(scope="module")
def frames(reelset, videos, tmp_path_factory):
    """The images of each local clip, by its name."""
    out = tmp_path_factory.mktemp("frames") / "out"
    reelset("build", videos, "-o", out, "--no-captions", "--no-curation", "--configs", "frame")
    return images(out)


def images(out):
    found = {}
    for row in rows(out, "frame"):
        found.setdefault(row["source"], []).append((row["id"], row["image"]["bytes"]))
    return found


def tarred(path, mode, members):
    with tarfile.open(path, mode) as archive:
        for name, file in members.items():
            archive.add(file, name)
        (link := tarfile.TarInfo("link.mp4")).type, link.linkname = tarfile.SYMTYPE, "elsewhere.mp4"
        archive.addfile(link)
    return path


def zipped(members):
    with zipfile.ZipFile(data := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return data.getvalue()


def test_archives(build, clips, frames, tmp_path):
    long = "é" * 80 + ".mp4"
    tarred(tmp_path / "a.tar", "w", {"../one.mp4": clips[0]})
    tarred(tmp_path / "b.tar.gz", "w:gz", {"notes.txt": clips[0], f"./x/{long}": clips[1]})
    (tmp_path / "c.zip").write_bytes(zipped({"THREE.MP4": clips[2].read_bytes(), "__MACOSX/._a.mp4": "x"}))
    out, printed = build(tmp_path / "*.tar", tmp_path / "b.tar.gz", tmp_path / "c.zip", "--configs", "frame")
    names = {"a.tar/../one.mp4": "one.mp4", f"b.tar.gz/x/{long}": "two.mp4", "c.zip/THREE.MP4": "three.mp4"}
    assert images(out) == {source: frames[name] for source, name in names.items()}
    assert "3 sources: 3 gave rows" in printed
    assert ".txt 1" in printed


def test_a_broken_archive_is_named(download, clips, tmp_path):
    (tmp_path / "a.zip").write_bytes(b"not a zip")
    assert "a.zip: File is not a zip file" in download(tmp_path / "a.zip", ok=False)[1]
    (tmp_path / "b.zip").write_bytes(zipped({"bomb.mp4": bytes(3_000_000), "a.mp4": clips[0].read_bytes()}))
    assert download(tmp_path / "b.zip", "--set", "download.max_mb=1")[0] == {"bomb.mp4": "too large"}


def test_a_table_and_an_archive_behind_a_link(download, site, clips):
    site.add("/set/clips/a.mp4", clips[0])
    listed = site.add("/set/list.csv", "path,label\nclips/a.mp4,x\n")
    archive = site.add("/b.zip", zipped({"b.mp4": clips[1].read_bytes()}))
    assert "2 of 2 sources" in download(listed, archive)[1]


def test_s3(build, download, clips, frames, table, monkeypatch, tmp_path):
    import fsspec
    import s3fs
    from moto.backends import get_backend
    from moto.server import ThreadedMotoServer

    (server := ThreadedMotoServer("127.0.0.1", 0, verbose=False)).start()
    endpoint = "http://{}:{}".format(*server.get_host_and_port())
    monkeypatch.setitem(fsspec.config.conf, "s3", {"endpoint_url": endpoint, "key": "test", "secret": "test"})
    try:
        (store := s3fs.S3FileSystem()).mkdir("bucket")
        store.put(str(clips[0]), "bucket/raw/one.mp4")
        store.put(str(clips[1]), "bucket/raw/deep/two.mp4")
        store.put(str(tarred(tmp_path / "a.tar", "w", {"three.mp4": clips[2]})), "bucket/a.tar")
        out, _ = build("s3://bucket/raw/", "s3://bucket/*.tar", "--configs", "frame")
        names = {"one.mp4": "one.mp4", "deep/two.mp4": "two.mp4", "a.tar/three.mp4": "three.mp4"}
        assert images(out) == {source: frames[name] for source, name in names.items()}

        store.pipe("bucket/raw/list.csv", b"file\none.mp4\nlost.mp4\n")
        assert download("s3://bucket/raw/list.csv")[0] == {"lost.mp4": "missing"}
        links = table("url", "s3://bucket/raw/one.mp4")
        assert "Line 2" in download(links, to="other", ok=False)[1]
        assert "outside" in download(links, "--root", "s3://bucket/ra", to="other", ok=False)[1]
        assert download(links, "--root", "s3://bucket/raw", to="other")[0] == {}
        assert "outside" in download(table("s3://bucket/raw/a::s3://b/c.mp4"), "--root", "s3://bucket/raw", ok=False)[1]
        assert "does not exist" in download("s3://bucket/nothing", to="other", ok=False)[1]
    finally:
        server.stop()
        get_backend("s3").reset()


def test_hub_datasets(build, clips, frames, tmp_path):
    (folder := tmp_path / "columns" / "data").mkdir(parents=True)
    cells = {"clip": [{"bytes": clip.read_bytes(), "path": None} for clip in clips[:2]], "label": [4, 5]}
    Dataset.from_dict(cells, Features(clip=Video(), label=Value("int64"))).to_parquet(folder / "train.parquet")
    Dataset.from_dict({"url": ["http://127.0.0.1:1/a.mp4"]}).to_parquet(folder / "other.parquet")
    (folder := tmp_path / "files" / "train").mkdir(parents=True)
    (folder / "three.mp4").write_bytes(clips[2].read_bytes())
    (folder / "metadata.csv").write_text("file_name,label\nthree.mp4,6\n")
    with running_hub(tmp_path) as hub:
        hub.add("owner/columns", tmp_path / "columns")
        hub.add("owner/files", tmp_path / "files")
        for _ in range(2):
            out, printed = build("hf://datasets/owner/columns", "hf://datasets/owner/files", "--configs", "frame")
    assert "3 sources: 3 gave rows" in printed
    sources = ["columns/data/train.parquet/0", "columns/data/train.parquet/1", "files/train/three.mp4"]
    sources = [f"hf://datasets/owner/{source}" for source in sources]
    assert images(out) == {source: frames[clip.name] for source, clip in zip(sources, clips, strict=True)}
    assert [rows(out, "frame", source)[0]["meta_label"] for source in sources] == [4, 5, 6]
