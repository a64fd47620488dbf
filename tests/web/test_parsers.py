"""Whatever a table, a link or a subtitle file holds, the result is right or a message names the cause."""

import csv
import math
import re

import pyarrow as pa
import pyarrow.compute as pc
from hypothesis import given, settings
from hypothesis import strategies as st

from reelset.builder.fetch.subtitles import cues_of
from reelset.builder.sources.cells import Extras
from reelset.builder.sources.listing import Listing
from reelset.builder.sources.urls import MAY_CHANGE, lets_in, public_url, scrubbed, stable_url
from reelset.loaders.errors import ReelsetError

LINK = "https://example.com/b.mp4"


def made_of(*pieces, most=12):
    return st.lists(st.sampled_from(pieces), max_size=most).map("".join)


def cells_of(path):
    listing = Listing([path], None, lambda _: False)
    with listing.secrets:
        rows = [row for table in listing for row in table.to_pylist()]
    known = {row["source"]: Extras(row["given"], listing.columns).for_extraction() for row in rows}
    return {name: {span: own.cells(*span) for span in own.spans or [(0, math.inf)]} for name, own in known.items()}


def check_any(path):
    """A refusal must be one of ours, and not a library's error passed on."""
    try:
        found = cells_of(path)
    except ReelsetError as error:
        assert not str(error).startswith("Cannot read"), error
    else:
        assert all(0 <= start < end for spans in found.values() for start, end in spans)


heads = st.sampled_from(
    ["", "url\n", "url,start,end\n", "path;start;duration;n\n", "link\tstart_ms\tend_ms\n", "a,b\n"]
)
cells = made_of(LINK, "a.mp4", "http://[", *"0179.:-e\"' #\\/%\0é", "..", "1e999", "true", "m", "file://", most=3)
lines = st.builds(str.join, st.sampled_from(",;\t"), st.lists(cells, max_size=4))


@settings(max_examples=150)
@given(heads, st.lists(lines, max_size=3), st.sampled_from([".csv", ".txt"]))
def test_any_text_table(tmp_path_factory, head, body, suffix):
    (path := tmp_path_factory.getbasetemp() / f"any{suffix}").write_text(head + "\n".join(body), encoding="utf-8")
    check_any(path)


values = st.sampled_from([f'"{LINK}"', '"a.mp4"', '""', "1", "2.5", "-1", "1e400", "NaN", "null", "true", "[1]", "{}"])
keys = st.sampled_from(["url", "URL", "start", "end", "duration", "license", "", "n"])
records = st.dictionaries(keys, values).map(lambda row: "{" + ",".join(f'"{k}":{v}' for k, v in row.items()) + "}")


@settings(max_examples=100)
@given(st.lists(records | values, max_size=3))
def test_any_json_table(tmp_path_factory, body):
    (path := tmp_path_factory.getbasetemp() / "any.jsonl").write_text("\n".join(body))
    check_any(path)


@given(st.lists(made_of(*'a1,;|\t"\n#\\é ').map("<{}>".format), min_size=1, max_size=4), st.sampled_from(",;\t"))
def test_what_a_csv_writer_saved_comes_back(tmp_path_factory, labels, delimiter):
    rows = [(f"{LINK}?v={number}", label) for number, label in enumerate(labels)]
    with (path := tmp_path_factory.getbasetemp() / "saved.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, delimiter=delimiter).writerows([("url", "label"), *rows])
    assert cells_of(path) == {url: {(0, math.inf): {"meta_label": label}} for url, label in rows}


SECRET = "Zx81kQ"
extras = made_of(*"?&#;=/@:!", "&amp;", "a", "v=1", "utm_source=x", "sig=1", "token=1", "%3F", "1a" * 11, most=7)


@settings(max_examples=300)
@given(extras)
def test_the_quick_pattern_passes_only_links_that_stay(extra):
    url = LINK + extra
    is_odd = pc.match_substring_regex(pa.array([url]), MAY_CHANGE)[0].as_py()
    assert is_odd == bool(re.search(MAY_CHANGE, url))
    assert is_odd or (public_url(url) == stable_url(url) == url and not lets_in(url))


@settings(max_examples=300)
@given(extras, st.sampled_from(["token", "api_key", "X-Amz-Signature"]), extras)
def test_a_named_secret_goes_wherever_it_stands(before, name, after):
    url = f"{LINK}?{before}&{name}={SECRET}&{after}"
    assert SECRET not in public_url(url) + scrubbed(f"See {url} now")


@given(
    st.lists(made_of("a", "é", " < ", "1", " > ", most=4).map("x{}x".format), min_size=1, max_size=4, unique=True),
    st.sampled_from([" --> ", "\t-->  "]),
    st.sampled_from(["\n\n", "\r\n\r\n", "\n \n", "\n"]),
)
def test_cues_come_back(texts, arrow, gap):
    cues = [f"{n + 1}\n00:00:0{n},000{arrow}00:00:0{n},500\n<i>{text}</i>" for n, text in enumerate(texts)]
    assert cues_of(gap.join(cues)) == [(n, n + 0.5, text) for n, text in enumerate(texts)]
