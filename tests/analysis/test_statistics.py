"""Each figure against a plain implementation, or against data that was made to have it."""

import io
import json
import math
import re
import wave
from collections import Counter

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal, stats

from reelset.analysis import report
from reelset.analysis.lists import read_classes
from reelset.analysis.reading import Place
from reelset.analysis.statistics.spread import Scores, Spread
from reelset.analysis.statistics.text import Captions
from reelset.analysis.statistics.words import STOP_WORDS, words_of
from support.hub import running_hub
from support.synthetic import FORMATS, row, write_dataset, write_varied

PAIRS = "audio-image-text"
SPELLINGS = ["a", "The", "dog", "Dog,", "hot", "dog's", "sea", "lion", "(sea", "lion)", "red/hot", "...", "T-shirt", ""]
CLASSES = [["dog"], ["hot dog"], ["sea lion", "lion"], ["lion"], ["t-shirt"], ["dog dog dog"], ["zebra"]]
batches = st.lists(st.lists(st.none() | st.lists(st.sampled_from(SPELLINGS)).map(" ".join)), min_size=1, max_size=3)


def wav(samples, rate=16_000):
    with wave.open(file := io.BytesIO(), "wb") as sound:
        sound.setparams((1, 2, rate, 0, "NONE", ""))
        sound.writeframes(np.asarray(samples).astype("<i2").tobytes())
    return file.getvalue()


def with_sounds(path, sounds):
    rows = [row(PAIRS, number % 3, number, audio=wav(each)) for number, each in enumerate(sounds)]
    return write_dataset(path, "parquet", [(PAIRS, "train", rows[::2]), (PAIRS, "test", rows[1::2])])


def with_texts(path, texts):
    return write_dataset(
        path, "parquet", [("frame", "train", [row("frame", 0, n, text=t) for n, t in enumerate(texts)])]
    )


@given(batches)
def test_text_statistics_are_those_of_a_plain_loop(batches):
    captions = Captions(CLASSES)
    for batch in batches:
        captions.add(pa.chunked_array([batch], pa.string()))
    found = captions.result()
    split = [re.findall(r"[a-z]+(?:['-][a-z]+)*", text.lower()) for own in batches for text in own if text is not None]
    if not split:
        assert found is None
        return
    rows = Counter(word for words in split for word in set(words))
    lengths = [len(words) for words in split]
    assert (found.captions, found.vocabulary) == (len(split), len(rows))
    assert (found.words_per_caption.mean, found.words_per_caption.sd) == pytest.approx(
        (np.mean(lengths), np.std(lengths))
    )
    content = {word: count for word, count in rows.items() if word not in ("a", "the")}
    assert found.vocabulary_without_stop_words == len(content)
    assert {each.name: each.rows for each in found.top_words} == content
    named = [[any(f" {name} " in f" {' '.join(words)} " for name in own) for own in CLASSES] for words in split]
    assert {each.name: each.rows for each in found.coverage.mentions} == {
        own[0]: count for own, count in zip(CLASSES, np.sum(named, 0), strict=True)
    }
    assert (found.coverage.covered, found.coverage.rows) == (np.any(named, 0).sum(), np.any(named, 1).sum())


def test_words_of_other_scripts_and_spellings():
    assert words_of("Cafe\u0301 CAFÉ, it\u2019s 'हिन्दी' -- 3 well-lit_rooms") == [
        *("café", "café", "it's", "हिन्दी", "3", "well-lit", "rooms")
    ]
    assert {"of", "she", "and", "those"} <= STOP_WORDS and not {"is", "dog"} & STOP_WORDS


def test_the_top_words_are_sixty_and_count_rows(figures, tmp_path):
    texts = [" ".join(f"w{word} the w{word}" for word in range(number + 1)) for number in range(80)]
    text = figures(with_texts(tmp_path, [*texts, None]))["configs"]["frame"]["text"]
    assert (text["captions"], text["vocabulary"], text["vocabulary_without_stop_words"]) == (80, 81, 80)
    assert text["top_words"] == [{"name": f"w{n}", "rows": 80 - n, "percent": 100 * (80 - n) / 80} for n in range(60)]


@given(st.lists(st.lists(st.floats(-1e30, 1e30) | st.sampled_from([math.nan, math.inf, 0.5])), min_size=1, max_size=4))
def test_a_streamed_distribution_is_that_of_all_values_at_once(pieces):
    scores, whole = Scores(), Spread()
    for number, piece in enumerate(pieces):
        scores.add(np.array(piece, float), Place(str(number), 0))
    whole.add(values := np.array([value for piece in pieces for value in piece if math.isfinite(value)]))
    if not len(values):
        assert scores.result() is None
        return
    found, ends = scores.result().distribution, scores.result()
    assert found.edges == whole.result().edges and len(found.counts) <= 50
    assert found.counts == np.histogram(values, found.edges)[0].tolist()
    assert (found.mean, found.sd) == pytest.approx((values.mean(), values.std()), abs=1e-9 * abs(values).max() + 1e-30)
    assert [each.value for each in ends.lowest] == sorted(values)[:4]
    assert [each.value for each in ends.highest] == sorted(values)[::-1][:4]
    assert all(pieces[int(each.shard)][each.position] == each.value for each in ends.lowest + ends.highest)


def test_sound_statistics_are_those_of_scipy(tmp_path):
    random = np.random.default_rng(0)
    noise = signal.lfilter([1], [1, -0.97], random.gamma(0.3, 1500, (70, 16_000)) - 450)
    sounds = noise.clip(-(2**15), 2**15 - 1).astype(np.int16)
    sounds[0, :2] = -(2**15), 2**15 - 1
    found = report(with_sounds(tmp_path, sounds)).configs[PAIRS].sound
    assert (found.rows, found.positions) == (70, 16_000)
    for ours, theirs in (found.skew, stats.skew(sounds / 1)), (found.excess_kurtosis, stats.kurtosis(sounds / 1)):
        assert (ours.mean, ours.sd, ours.max) == pytest.approx((theirs.mean(), theirs.std(), theirs.max()))
    positions = np.tile(np.arange(16_000), 70)
    expected = np.histogram2d(sounds.ravel(), positions, (256, 800), [(-(2**15), 2**15), (0, 16_000)])[0]
    assert np.array_equal(found.amplitudes, expected)
    power = signal.spectrogram(sounds / 1, window="hann", nperseg=512, noverlap=0, detrend=False, mode="magnitude")[2]
    power = power[:, 1:] ** 2
    bands = (power > power.max((1, 2), keepdims=True) / 1e5).reshape(70, 32, -1).sum(2)
    assert found.diversity.index == pytest.approx(stats.entropy(bands.sum(0)), abs=1e-4)
    assert found.diversity.per_row.mean == pytest.approx(stats.entropy(bands, axis=1).mean(), abs=1e-4)


@pytest.mark.parametrize("bands, level", [(1, "low"), (4, "medium"), (32, "high")])
def test_equal_tones_in_n_bands_have_an_index_of_ln_n(figures, tmp_path, bands, level):
    tones = sum(900 * np.sin(2 * np.pi * (125 + 250 * n) * np.arange(16_000) / 16_000 + n * n) for n in range(bands))
    sound = figures(with_sounds(tmp_path, [tones, tones]))["configs"][PAIRS]["sound"]
    assert sound["diversity"]["index"] == pytest.approx(math.log(bands), abs=1e-6)
    assert (sound["diversity"]["level"], round(sound["diversity"]["maximum"], 4)) == (level, 3.4657)
    assert sound["skew"] is None  # the rows are alike


def test_silence_and_short_sounds_have_no_figures_rather_than_wrong_ones(figures, tmp_path):
    assert figures(with_sounds(tmp_path / "a", np.zeros((2, 16_000))))["configs"][PAIRS]["sound"]["diversity"] is None
    rows = [row("audio", 0, number) for number in (1, 2, 7, 9)]  # of 0.4, 0.5, 1 and 1.2 s
    sound = figures(write_dataset(tmp_path / "b", "parquet", [("audio", "train", rows)]))["configs"]["audio"]["sound"]
    assert (sound["rows"], sound["positions"]) == (2, 48_000)
    assert np.argsort(sound["diversity"]["band_shares"])[-1] == 2  # 550 and 650 Hz


def test_a_damaged_sound_is_named(reelset, tmp_path):
    write_dataset(tmp_path, "parquet", [("audio", "train", [row("audio", 0, 0, audio=b"fLaC and no more")])])
    assert "Cannot read the sound v0_0.flac" in reelset("report", tmp_path, "--json", ok=False)


def test_shares_histograms_and_overlap(figures, reelset, tmp_path):
    def rows(config, video, count):
        meta = {"meta_platform": "vimeo" if video == 2 else "youtube", "meta_language": ["en", None, " "][video]}
        meta |= {"meta_upload_date": ["20190131", "2021-05-01", None][video], "meta_views": 5.0, "score": 0.25}
        return [row(config, video, number, **meta) for number in range(count)]

    shards = [
        ("frame", "train", rows("frame", 0, 10)[:4] + rows("frame", 1, 2)),
        ("frame", "train", rows("frame", 0, 10)[4:] + rows("frame", 2, 2)),
        ("video", "test", rows("video", 2, 3)),
    ]
    extra = dict.fromkeys(["meta_platform", "meta_language", "meta_upload_date"], "string")
    folder = write_dataset(
        tmp_path / "set", "arrow", shards, extra=extra | {"meta_views": "float64", "score": "float64"}
    )
    table = pq.read_table(folder / "sources.parquet")
    facts = {"v0": ("a", 9.9, "v0.mp4"), "v1": ("b", 10, "Talk [dQw4w9WgXcQ].mp4"), "v2": ("b", 5000, "v2.mp4")}
    changed = [
        each | dict(zip(["collection", "duration", "source"], facts[each["video_id"]], strict=True))
        for each in table.to_pylist()
    ]
    pq.write_table(pa.Table.from_pylist(changed, table.schema), folder / "sources.parquet")
    (tmp_path / "k400.csv").write_text("label,youtube_id\nx,dQw4w9WgXcQ\ny,AAAAAAAAAAA\n")

    found = figures(folder, "--overlap", tmp_path / "k400.csv")

    def shares(own):
        return [(each["name"], each["videos"], each["rows"]["frame"], each["rows"]["video"]) for each in own]

    assert shares(found["shares"]["collection"]) == [("b", 2, 4, 3), ("a", 1, 10, 0)]
    assert shares(found["shares"]["platform"]) == [("youtube", 2, 12, 0), ("vimeo", 1, 2, 3)]
    assert shares(found["shares"]["language"]) == [("(unknown)", 2, 4, 3), ("en", 1, 10, 0)]
    assert shares(found["overlap"]) == [("k400.csv", 1, 2, 0)]
    assert found["upload_year"] == {"2019": 1, "2020": 0, "2021": 1, "(unknown)": 1}
    assert +Counter(found["video_duration"]) == {"0 s to 10 s": 1, "10 s to 30 s": 1, "1 h or more": 1}
    assert +Counter(found["configs"]["frame"]["rows_per_video"]) == {"2": 2, "9+": 1}
    assert list(found["configs"]["frame"]["scores"]) == ["score"]
    assert (found["configs"]["video"]["length"]["mean"], found["configs"]["video"]["splits"]) == (1, {"test": 3})
    reelset("report", folder, "-o", tmp_path / "page.html", "--overlap", tmp_path / "k400.csv", "--no-card")
    assert all(text in (tmp_path / "page.html").read_text() for text in ("By platform", "Upload year", "k400.csv"))


def test_every_format_and_the_hub_give_the_same_figures(figures, tmp_path):
    found = [figures(write_varied(tmp_path / format / "set", format)) for format in FORMATS]
    with running_hub(tmp_path) as hub:
        hub.add("owner/set", tmp_path / "webdataset" / "set")
        found.append(figures("owner/set"))
        report("owner/set", tmp_path / "page.html", gallery=2)
    assert found[-1]["name"] == "owner/set" and (tmp_path / "page.html").read_text().count('class="tile"') == 8
    assert found[0]["configs"]["frame"]["scores"]["score"]["distribution"]["count"] == 30  # older shards lack it

    def comparable(each):
        text = re.sub(r'"(bytes|name)": (\d+|"(owner/)?set")|\.(parquet|tar|arrow)', "", json.dumps(each))
        return re.sub(r"(\.\d{6})\d+", r"\1", text)

    assert len(set(map(comparable, found))) == 1


@pytest.mark.parametrize("format", FORMATS)
def test_only_the_needed_columns_are_fetched(figures, tmp_path, format):
    random = np.random.default_rng(0)
    rows = [
        row(PAIRS, number // 9, number, image=random.bytes(150_000), audio=wav(np.ones(16_000))) for number in range(60)
    ]
    folder = write_dataset(tmp_path / "set", format, [(PAIRS, "train", rows)])
    with running_hub(tmp_path) as hub:
        hub.add("owner/set", folder)
        assert figures("owner/set", "--sound-rows", 0)["configs"][PAIRS]["text"]["captions"] == 60
        assert hub.bytes_sent < 150_000
        assert figures("owner/set")["configs"][PAIRS]["sound"]["rows"] == 60
        assert hub.bytes_sent < 60 * 32_000 + 400_000
        assert figures("owner/set", "--sound-rows", 7)["configs"][PAIRS]["sound"]["rows"] == 7


@pytest.mark.parametrize(
    "name, content",
    [
        ("plain.txt", "sea lion\nbrush hair\nzebra"),
        ("saved.txt", '\ufeff# mine\r\n\r\n Sea  Lion \r\n"brush_hair"\r\nzebra,,\r\n'),
        ("synsets.txt", "n02077923 sea lion, Otariinae\nn00000001 brush hair\nn02391049 zebra\n"),
        ("numbered.txt", "1 SeaLion\n2 BrushHair\n3 Zebra\n"),
        ("list.json", '["sea lion", "brush hair", "zebra"]'),
        ("id2label.json", '{"0": "sea lion", "1": "brush hair", "2": "zebra"}'),
    ],
)
def test_class_lists_as_people_have_them(figures, tmp_path, name, content):
    (tmp_path / name).write_text(content, encoding="utf-8", newline="")
    folder = with_texts(tmp_path / "set", ["A sea lion.", "They brush hair near a sea lion", "the sea", "lion"])
    found = figures(folder, "--classes", tmp_path / name)["configs"]["frame"]["text"]["coverage"]
    assert (found["classes"], found["covered"], found["rows"]) == (3, 2, 2)
    assert [(each["name"].lower(), each["rows"]) for each in found["mentions"]] == [
        *(("sea lion", 2), ("brush hair", 1), ("zebra", 0))
    ]


def test_numbered_classes_go_by_their_numbers(tmp_path):
    (tmp_path / "a.txt").write_text("0 ant\n10 cat\n2 bee\n")
    assert read_classes(tmp_path / "a.txt") == [["ant"], ["bee"], ["cat"]]


def test_imagenets_classes_need_no_file(figures, tmp_path):
    found = figures(with_texts(tmp_path, ["a goldfish"]), "--classes", "imagenet")["configs"]["frame"]["text"]
    assert (found["coverage"]["classes"], found["coverage"]["covered"]) == (1000, 1)


@pytest.mark.parametrize(
    "name, content, message",
    [
        ("a.txt", "café".encode("latin-1"), "not UTF-8"),
        ("a.txt", b"\n\n", "names no class"),
        ("a.csv", b"id,name\n0,dog", "is a table"),
        ("a.txt", b"id name\n0 dog\n1 cat", "If it is a header"),
        ("a.json", b'{"dog": 0}', "must hold a list"),
    ],
)
def test_bad_class_lists_are_refused(reelset, tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    assert message in reelset("report", with_texts(tmp_path / "set", ["a"]), "--classes", tmp_path / name, ok=False)
