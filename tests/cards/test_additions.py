"""What users add to a card survives, and what others wrote stays text."""

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from reelset.cards import render_card
from reelset.cards.card import render
from reelset.cards.document import Additions, parse
from reelset.cards.markdown import one_line
from reelset.cards.release import Release
from reelset.loaders.manifest import Manifest
from reelset.publish import edit_card
from support.cards import annotate, metadata, shown, tokens

MARKUP = [
    "{{ 7*7 }}",
    "{% raw %}",
    "\n---\n",
    "license: mit",
    "<b>",
    "[a](b)",
    "![a](b)",
    "|",
    "`",
    "```",
    "*a*",
    "_a_",
]
MARKUP += [
    "~~a~~",
    "\\",
    "&amp;",
    "# ",
    "\n<!-- reelset:end x -->\n",
    "\r",
    "\x85",
    "\u2028",
    "'",
    '"',
    "é😀",
    " ",
    "a_b",
]
awkward = st.lists(st.sampled_from(MARKUP) | st.text(max_size=3), max_size=6).map(lambda parts: f"x{''.join(parts)}")


@pytest.mark.parametrize("saved", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n")], ids=["plain", "windows"])
def test_edits_survive_a_rebuild(reelset, videos, tmp_path, saved):
    out = tmp_path / "out"
    reelset("build", videos / "one.mp4", "-o", out, "--no-captions", "--configs", "frame")
    reelset("card", out, "--license", "mit", "--contact", "legal@example.org", "--field", "authors=Lab A, Lab B")
    card = (out / "README.md").read_text()
    card = card.replace("tags:\n", "funding: {grant: 7}\ntags:\n- birds\n")
    card = card.replace("## Columns", "## Method\n\n```sh\nmake {{ all }}\n```\n\n## Columns")
    card = card.replace("- Cuts and", "- Only daylight.\n- Cuts and")
    (out / "README.md").write_bytes(saved(card + "\n## Thanks\n\nTo the birds.\n").encode())

    reelset("build", videos / "two.mp4", "-o", out, "--no-captions", "--configs", "frame")
    annotate(out)
    card = (out / "README.md").read_text()
    fields, lines = metadata(card), shown(card)
    assert (fields["license"], fields["funding"], fields["tags"][0]) == ("mit", {"grant": 7}, "birds")
    assert fields["language"] == ["en"]  # a default that came with the captions
    assert [lines.count(line) for line in ("Method", "Only daylight.", "Thanks", "To the birds.", "Columns")] == [1] * 5
    assert "## Method\n\n```sh\nmake {{ all }}\n```" in card
    assert lines.index("Known limits") < lines.index("Only daylight.") < lines.index("Takedown") < lines.index("Thanks")
    assert "2 videos" in card and "1 video " not in card
    assert "legal@example.org" in card and "author = {Lab A and Lab B}" in card
    reelset("card", out)
    assert (out / "README.md").read_text() == card
    reelset("verify", out)


def test_a_card_written_from_scratch_is_kept_and_completed(reelset, dataset):
    (dataset / "README.md").write_text("# Birds\n\n---\n\nAll mine.\n")
    assert "reelset card" in reelset("publish", dataset, "owner/set", "--dry-run", ok=False)
    reelset("card", dataset)
    reelset("verify", dataset)
    assert "# Birds\n\n---\n\nAll mine." in (dataset / "README.md").read_text()


def test_broken_metadata_is_named_and_left_alone(reelset, dataset):
    broken = (dataset / "README.md").read_text().replace("tags:", "pretty_name: Birds: a set\ntags:")
    (dataset / "README.md").write_text(broken)
    line = broken.splitlines().index("pretty_name: Birds: a set") + 1
    assert f"line {line}" in reelset("card", dataset, ok=False)
    assert "Correct it" in reelset("remove", dataset, "one.mp4", ok=False)
    assert (dataset / "README.md").read_text() == broken
    (dataset / "README.md").write_text(broken.replace("Birds: a set", "Birds"))
    reelset("remove", dataset, "one.mp4")
    reelset("verify", dataset)


def test_fields_are_set_as_text_and_unset(reelset, dataset):
    reelset(
        "card", dataset, "--title", "2024", "--field", "language=no", "--license", "other", "--field", "license_name=x"
    )
    fields = metadata((dataset / "README.md").read_text())
    assert (fields["pretty_name"], fields["language"], fields["license_name"]) == ("2024", ["no"], "x")
    reelset("card", dataset, "--field", "pretty_name=", "--license", "mit")
    assert not {"pretty_name", "license_name"} & metadata((dataset / "README.md").read_text()).keys()
    reelset("card", dataset, "--field", "viewer=false")
    assert "\nviewer: false\n" in (dataset / "README.md").read_text()
    assert "cannot be set" in reelset("card", dataset, "--field", "configs=a", ok=False)
    assert "KEY=VALUE" in reelset("card", dataset, "--field", "tags", ok=False)


def test_a_named_section_is_replaced_and_survives(dataset):
    edit_card(dataset, sections={"analysis": "## Statistics\n\nOld."})
    edit_card(dataset, sections={"analysis": "## Statistics\n\nNew."})
    annotate(dataset)
    lines = shown((dataset / "README.md").read_text())
    assert lines.count("Statistics") == 1 and "New." in lines and "Old." not in lines
    edit_card(dataset, sections={"analysis": None})
    assert "Statistics" not in shown((dataset / "README.md").read_text())


@given(value=awkward)
@example(value="x" + "".join(MARKUP))
def test_other_peoples_text_stays_text(built, tmp_path_factory, value):
    def card_with(text):
        sources = tmp_path_factory.getbasetemp() / "awkward.parquet"
        columns = {name: [text] for name in ("source", "collection", "license", "title", "author")}
        pq.write_table(pa.table(columns | {"duration": [1.0]}), sources)
        manifest = Manifest.read(built)
        manifest.recipe["prompt"] = text
        manifest.sources.failed = {text: 1}
        fields = dict.fromkeys(["pretty_name", "contact", "citation"], text)
        card = render(manifest, sources, Additions(fields), Release("owner/set", "manual", "http://hub.test"))
        assert parse(card).additions == Additions(fields)
        return card

    def structure(card):
        return [(token.type, [part.type for part in token.children or []]) for token in tokens(card)]

    card = card_with(value)
    assert metadata(card)["pretty_name"] == value and "license" not in metadata(card)
    assert structure(card) == structure(card_with("x"))
    assert shown(card)[0] == one_line(value) and shown(card).count(one_line(value)) >= 6


@given(st.lists(st.tuples(st.integers(0, 10**6), st.sampled_from(["- ", "## ", "| ", ""])), min_size=1, max_size=5))
def test_a_line_added_anywhere_in_the_body_is_kept_once(built, insertions):
    manifest, sources = Manifest.read(built), built / "sources.parquet"
    lines = (built / "README.md").read_text().split("\n")
    body = lines.index("---", 1) + 1
    added = [f"{start}mine {number}" for number, (_, start) in enumerate(insertions)]
    for (position, _), line in zip(insertions, added, strict=True):
        lines.insert(body + position % (len(lines) - body), line)
    card = render_card(manifest, sources, "\n".join(lines))
    assert sorted(filter(None, card.split("\n"))) == sorted(filter(None, lines))
    assert render_card(manifest, sources, card) == card
