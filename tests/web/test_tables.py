"""Tables as people save them. These look at the plan, as links to real platforms cannot be fetched here."""

import gzip
import json
import math
from datetime import time, timedelta
from urllib.parse import quote

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from reelset.builder.fetch.licenses import is_allowed
from reelset.builder.fetch.options import short_side
from reelset.builder.fetch.subtitles import cues_of
from reelset.builder.recipe import load_recipe
from reelset.builder.sources import gather
from reelset.builder.sources.cells import Extras
from reelset.builder.sources.listing import Listing
from reelset.builder.sources.urls import public_url
from reelset.builder.tables.layout import Layout
from reelset.loaders.errors import ReelsetError
from support.rows import rows

A, B = "https://www.youtube.com/watch?v=-0123456789", "https://example.com/b.mp4"
EXPECTED = {
    A: {(30, 40): {"meta_label": 'dog, "big"'}, (90.5, 3723): {"meta_label": "é"}},
    B: {(0, 5): {"meta_label": None}},
}
RECORDS = [
    {"url": A, "start": 30, "end": 40, "label": 'dog, "big"'},
    {"url": B, "start": 0, "end": 5},
    {"url": "youtu.be/-0123456789", "start": 90.5, "end": 3723, "label": "é"},
]
CSV = f'url,start,end,label\n{A},30,40,"dog, ""big"""\n{B},0,5,\nyoutu.be/-0123456789,90.5,3723,é\n'
SAVED = {
    "clean.csv": CSV,
    "excel.csv": "\ufeffsep=,\r\nMy clips,,,\r\n,,,\r\n" + CSV.replace("\n", ",\r\n") + ",,,\r\n",
    "joined.csv": CSV + CSV,
    "german.CSV": f'Video URL;Start (s);End (s);Label\n{A};30;40;"dog, ""big"""\n{B};;5\n{A};90,5;3723,0;é',
    "clock.tsv": f'label\tclip\tstart_time\tend_time\n"dog, ""big"""\t{A}\t0:30\t40s\n'
    f"\t {B} \t0\t5\né\t{A}\t1m30.5s\t01:02:03\n",
    "ms.txt": f'link,start_ms,end_ms,label\n{A},30000,40000,"dog, ""big"""\n{B},0,5.0E+03,\n{A},90500,3723000,é\n',
    "lines.jsonl": "\n\n".join(map(json.dumps, RECORDS)),
    "list.json": json.dumps(RECORDS, indent=1),
    "packed.csv.gz": CSV,
}


def read(*paths, root=None, **layout):
    """Each source's cells by span."""
    listing, found = Listing(paths, root, lambda _: False, Layout(**layout)), {}
    with listing.secrets:
        for row in [row for table in listing for row in table.to_pylist()]:
            known = Extras(row["given"], listing.columns).for_extraction()
            found.setdefault(row["source"], {span: known.cells(*span) for span in known.spans or [(0, math.inf)]})
    return found


@pytest.mark.parametrize("name", SAVED)
def test_every_form_reads_alike(tmp_path, name):
    data = SAVED[name].encode()
    (tmp_path / name).write_bytes(gzip.compress(data) if name.endswith(".gz") else data)
    assert read(tmp_path / name) == EXPECTED


def test_a_duration_counts_from_the_videos_start_if_no_other_is_given(table):
    assert set(read(table("url,start,duration", f"{B},,5", f"{B},7,2", f"{B},9,"))[B]) == {
        (0, 5),
        (7, 9),
        (9, math.inf),
    }


def test_parquet_keeps_its_types(tmp_path):
    columns = {"url": [B], "start": [time(0, 1, 30)], "end": [timedelta(seconds=95)], "code": ["12"], "tags": [["é"]]}
    pq.write_table(pa.table(columns | {"n": [3], "x": [math.nan], "ok": [True], "jpg": [b"1"]}), tmp_path / "a.parquet")
    cells = {"meta_code": "12", "meta_tags": '["é"]', "meta_n": 3, "meta_x": None, "meta_ok": True}
    assert read(tmp_path / "a.parquet") == {B: {(90, 95): cells}}


def test_a_type_fits_the_whole_column(table):
    lines = [f"{B}?v={number},{number},{number},{number},{number}" for number in range(70_000)]
    found = read(table("url,a,b,c,user_id", *lines, f"{B},7,0.5,007,1"))
    assert repr(found[f"{B}?v=1"][0, math.inf]) == "{'meta_a': 1, 'meta_b': 1.0, 'meta_c': '1', 'meta_user_id': '1'}"


def test_audioset_vggsound_and_audiocaps(table):
    head = [
        "# Segments csv created Sun Mar  5 2017",
        "# num_ytids=1, num_segs=1",
        "# YTID, start_seconds, end_seconds, positive_labels",
    ]
    audioset = table(*head, '-0123456789, 30.000, 40.000, "/m/09x0r,/t/dd00088"')
    assert read(audioset) == {A: {(30, 40): {"meta_positive_labels": "/m/09x0r,/t/dd00088"}}}
    vggsound = table('-0123456789,30,"cattle, bovinae",test')
    assert read(vggsound) == {A: {(30, 40): {"meta_label": "cattle, bovinae", "meta_split": "test"}}}
    audiocaps = table("youtube_id,start_time,caption", "-0123456789,30,A dog", "-0123456789,30,Barking")
    assert read(audiocaps, span_seconds=10) == {A: {(30, 40): {"meta_caption": "A dog\nBarking"}}}
    assert read(table(f"{B} 1 2", name="a.txt"), columns=("url", "start", "end")) == {B: {(1, 2): {}}}
    assert read(table("video_id,task", "-0123456789,4"), url_column="video_id") == {
        A: {(0, math.inf): {"meta_task": 4}}
    }


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (["url,start,end", f"{B},1,2", "", f"{B},soon,2"], "Line 4 .* 'soon' as its start"),
        (["url,start,end", f"{B},3,2"], "Line 2 .* not after its start"),
        (["url;start;end", f"{B};1,500;2000"], "Line 2 .* two ways"),
        (["url,start,end", f"{B},3,1e999"], "Line 2 .* no time within a video"),
        (["url,start_ms,end_ms", f"{B},0:01,0:02"], "Line 2 .* number of milliseconds"),
        (["url,start", f"{B},3"], "--span-seconds"),
        ([f"{B},1,2"], "--columns"),
        (["url,label", f"{B},a,b"], "Line 2 .* more cells"),
        (["url,label", f'{B},"a', f"{B},b"], "Line 2 .* quotation mark"),
        (["first,second", f"{B},{A}"], "--url-column"),
        (["path", "a.mp4", "x/../../a.mp4"], "Line 3 .* outside"),
        (["file:///elsewhere/a.mp4"], "Line 1 .* outside"),
    ],
)
def test_what_is_unclear_is_refused_with_its_line(table, lines, message):
    with pytest.raises(ReelsetError, match=message):
        read(table(*lines))


def test_paths_stay_under_the_table_or_the_root(build, table, clips, tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in" / "a.mp4").write_bytes(clips[0].read_bytes())
    (tmp_path / "in" / "link.mp4").symlink_to(clips[1])
    listed = table("path,n,licence", "in\\a.mp4,1,CC0", "in/link.mp4,2,")
    for _ in range(2):
        out, printed = build(listed, tmp_path / "in", "--configs", "frame")
        assert {(row["source"], row["meta_n"], row["meta_license"]) for row in rows(out, "frame")} == {
            ("in/a.mp4", 1, "CC0")
        }
        assert "outside the root: 1" in printed
    assert "'n' holds text" in build(table("path,n", "in/b.mp4,many", name="more.csv"), ok=False)[1]
    assert list(read(table("one.mp4", str(clips[1])), root=clips[0].parent)) == ["one.mp4", "two.mp4"]


texts = st.text(st.characters(codec="utf-8", exclude_characters=":"), min_size=1).map(lambda text: f"<{text}>")


@given(st.lists(st.tuples(st.integers(0, 3), texts), min_size=1, max_size=12))
def test_rows_reach_their_video_whatever_their_text(tmp_path_factory, listed):
    folder, expected = tmp_path_factory.mktemp("tables"), {}
    for start, (video, text) in enumerate(listed):
        with (folder / f"{start % 2}.jsonl").open("a") as file:
            print(json.dumps({"url": f"{B}?v={video}", "start": start, "end": start + 1, "text": text}), file=file)
        expected.setdefault(f"{B}?v={video}", {})[start, start + 1] = {"meta_text": text}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(gather, "_BUCKET_BYTES", 300)
        assert read(folder / "*.jsonl") == expected


SECRET_FORMS = [
    "https://me:{}@example.com/b.mp4",
    "https://example.com/b.mp4;jsessionid={}",
    *(f"{B}?{query}" for query in ("X-Amz-Signature={}&X-Amz-Expires=9", "sv=2020&sp=r&sig={}", "hdnts={}", "{}")),
    *(f"{B}?{name}={{}}" for name in ("token", "API_KEY", "password", "Authorization", "unheard_of")),
    f"{B}#access_token={{}}",
    f"{B}#Signature={{}}",
    f"{B}?url={quote('https://a.example/c?token=', safe='')}{{}}",
]


@pytest.mark.parametrize("form", SECRET_FORMS)
def test_no_secret_stays_in_a_link(table, form):
    url = form.format("Zx81kQp0Lw93Ndm27Hv5Ty")
    assert public_url(url) == B
    assert read(table("url,poster", f"{url},See {url}.")) == {B: {(0, math.inf): {"meta_poster": f"See {B}."}}}


def test_what_names_the_file_stays():
    for url in (
        f"{B}?v=2&author=me",
        "https://example.com/get?id=1A2b3C4d5E6f7G8h9I0jKlMnOp",
        "https://a.example/#!/v/1",
    ):
        assert public_url(url) == url


def test_licences():
    youtube, vimeo = "Creative Commons Attribution license (reuse allowed)", "by-nc-sa"
    stated = [youtube, vimeo, "https://creativecommons.org/licenses/by-nd/4.0/", "CC0", "Public Domain", "MIT"]
    stated += ["Standard YouTube License", "by permission of the owner", None]
    assert [each for each in stated if is_allowed(each, ["cc"])] == stated[:5]
    assert [each for each in stated if is_allowed(each, ["CC BY", "mit"])] == [youtube, "MIT"]
    assert [each for each in stated if is_allowed(each, ["cc-by-nc-sa-4.0"])] == [vimeo]


def test_the_resolution_follows_the_recipe():
    sides = [short_side(load_recipe(name)) for name in ("default", "avt", "bvd")]
    small = load_recipe("default", {"extract.configs": ["frame"], "extract.frame.short_side": 224})
    assert [*sides, short_side(small)] == [720, 720, 360, 240]


def test_scrolling_subtitles_say_each_line_once():
    cues = [
        "00:00:01,000 --> 00:00:02,000\none",
        "00:00:02,000 --> 00:00:02,010\none",
        "1:00:02,010 --> 1:00:03,000\none\ntwo",
    ]
    assert cues_of("\r\n\r\n".join(cues)) == [(1, 2, "one"), (3602.01, 3603, "two")]
