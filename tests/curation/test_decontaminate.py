import json
import shutil

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from reelset.builder import build
from reelset.builder.overlap.names import names_in, names_of
from support.curated import dropped, files, ids, manifest, sources
from support.footage import shoot

ID = "-aB3_efgh1k"


def test_test_videos_are_found_and_stay_out(own_set, films, reelset, tmp_path):
    shoot(tmp_path / "bench" / "class" / "clip.avi", 2, 4, start=3.4, codec="mpeg4", sound="mp3", size=(160, 120))
    shoot(tmp_path / "bench" / "muted.mp4", 4, 5, start=1.9, sound=None)
    shoot(tmp_path / "bench" / "unrelated.mp4", 44, 4)
    (tmp_path / "bench" / "broken.mp4").write_text("no video")
    before, doomed = files(own_set), ids(own_set, "film2.mp4") | ids(own_set, "film4.mp4")
    kept = ids(own_set) - doomed
    report = reelset("decontaminate", own_set, tmp_path / "bench", "--dry-run")
    assert "overlaps 2 of our 8" in report and "film2.mp4: shows class/clip.avi from 3 s" in report.replace(
        "4 s to", "3 s to"
    )
    assert "NOT COMPARED: broken.mp4" in report and files(own_set) == before

    reelset("decontaminate", own_set, tmp_path / "bench")
    assert ids(own_set) == kept and dropped(own_set, "in a benchmark") == len(doomed)
    assert manifest(own_set)["decontaminated"] == {"bench": 2}
    reelset("verify", own_set)
    shutil.rmtree(own_set / ".reelset")
    build(films / "many", own_set, captions=False)
    assert ids(own_set) == kept

    shutil.rmtree(own_set / "signatures")
    assert "no signature" in reelset("decontaminate", own_set, tmp_path / "bench", ok=False)


def test_a_listed_video_takes_the_copy_that_was_kept_with_it(own_set, reelset, tmp_path):
    build(shoot(tmp_path / f"A title [{ID}].mp4", 3, 6, start=1), own_set, captions=False)
    shutil.rmtree(own_set / ".reelset")
    (listed := tmp_path / "test.csv").write_text(
        f"label,id\nfilm1,{ID}\nx,{sources(own_set)['film0.mp4']['video_id']}\n"
    )
    found = json.loads(reelset("decontaminate", own_set, listed, "--json"))["benchmarks"][0]["overlap"]
    assert {each["source"]: each["why"] for each in found} == {
        "film0.mp4": "listed",
        "film3.mp4": f"shares footage with A title [{ID}].mp4",
    }
    assert len(sources(own_set)) == 6
    before = files(own_set)
    assert "overlaps 0" in reelset("decontaminate", own_set, listed) and files(own_set) == before


@pytest.mark.parametrize(
    "text",
    [
        f"{ID}\r\n",
        f'# Segments\n# YTID, start_seconds\n{ID}, 30.000, 40.000, "/m/09x0r,/t/dd00088"\n',
        f"\ufeffLabel;Id\nabseiling; {ID} ;3\n",
        f'{{"database": {{"v_{ID}": {{"subset": "testing"}}}}}}',
        f'[{{"url": "https:\\/\\/www.youtube.com\\/watch?v={ID}&t=3"}}]',
        f"test/abseiling/{ID}_000010_000020.mp4 7",
        f"Y{ID}.wav\tdog",
        f"youtu.be/{ID}",
        f"youtube-{ID}",
    ],
)
def test_lists_as_benchmarks_write_them(text, tmp_path):
    (listed := tmp_path / "list.txt").write_text(text)
    names = names_in(listed)
    assert names & names_of(f"youtube-{ID}", f"https://www.youtube.com/watch?v={ID}")
    assert names & names_of("0123456789abcdef0123", f"downloads/{ID}.webm")
    assert not names & names_of(f"youtube-{ID.lower()}", "abseiling.mp4")


def test_parquet_lists_other_platforms_and_plain_links(tmp_path):
    links = ["https://player.vimeo.com/video/7654321", "https://example.org/a,b.mp4?utm_source=x"]
    pq.write_table(pa.table({"url": links, "number": [1234567, 3]}), listed := tmp_path / "list.parquet")
    for video in [("vimeo-7654321", "a"), ("vimeo-1234567", "b"), ("0123abcd", "https://example.org/a,b.mp4")]:
        assert names_in(listed) & names_of(*video)


@pytest.mark.parametrize(
    "column",
    [pa.array([ID]).dictionary_encode(), pa.array([[ID, "x"]]), pa.array([{"id": ID, "bytes": b"\xff"}])],
    ids=["categorical", "list", "struct"],
)
def test_no_kind_of_parquet_column_is_passed_over(column, tmp_path):
    pq.write_table(pa.table({"video": column, "label": ["Class_1"]}), listed := tmp_path / "list.parquet")
    assert f"youtube-{ID}" in names_in(listed)


@pytest.mark.parametrize(
    ("data", "message"), [(b"", "holds no video"), (b"cat\ndog\n", "holds no video"), (ID.encode("utf-16"), "UTF-8")]
)
def test_a_file_that_is_no_list_is_refused(film_set, reelset, tmp_path, data, message):
    (listed := tmp_path / "list.txt").write_bytes(data)
    assert message in reelset("decontaminate", film_set, listed, "--dry-run", ok=False)
