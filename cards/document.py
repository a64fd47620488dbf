"""Telling what people wrote in a card from what reelset wrote, and putting the two together again.

Each generated section stands between two marks. The closing one holds a fingerprint of each line, so that a line
which someone adds inside the section is recognised and kept. A last comment records which fields are only defaults.
"""

import base64
import hashlib
import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from typing import Any

import yaml

from reelset.loaders.errors import ReelsetError

GENERATED_FIELDS = ("configs", "dataset_info")
TOP = "top"  # the place before the first section
ADDED_AFTER = "dropped"  # the generated section that added ones follow
_HINT = "reelset rewrites the marked sections. Fields and text that you add are kept."
_FRONT = re.compile(r"\s*---[ \t]*\n(.*?)^---[ \t]*$", re.S | re.M)
_SECTION = re.compile(
    r"^<!-- reelset:(?P<kind>begin|added) (?P<name>[\w-]+) -->[ \t]*\n(?P<text>(?:(?!<!-- reelset:).*\n)*)"
    r"<!-- reelset:end (?P<prints>[\w+/]*) ?-->",
    re.M,
)
_RECORD = re.compile(r"^<!-- reelset:record (\{.*\}) -->", re.M)
_MARK = re.compile(r"^<!-- reelset:.*?-->", re.M)


@dataclass
class Additions:
    """All of a card that is not generated from the manifest."""

    fields: dict[str, Any] = field(default_factory=dict)
    text: dict[str, str] = field(default_factory=dict)  # by the generated section that it follows
    sections: dict[str, str] = field(default_factory=dict)  # Markdown that other commands supply, by name


@dataclass
class Card:
    additions: Additions
    record: dict[str, Any]  # empty if reelset did not write the card
    declares_data: bool


def digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:8]


def parse(card: str | None, where: str = "README.md") -> Card:
    card = (card or "").removeprefix("\ufeff").replace("\r\n", "\n")
    front = _FRONT.match(card)
    body = card[front.end() :] if front else card
    try:
        # The blank line makes YAML's line numbers the file's.
        fields = (yaml.load(f"\n{front[1]}", yaml.CSafeLoader) if front else None) or {}
        record = json.loads(found[1]) if (found := _RECORD.search(body)) else {}
    except (yaml.YAMLError, ValueError) as error:
        raise ReelsetError(f"Cannot read the metadata of {where}. Correct it, then run this again.\n{error}") from None
    if not isinstance(fields, dict):
        raise ReelsetError(f"The metadata of {where} must be keys and values, such as `license: cc-by-4.0`.")
    defaults = record.get("defaults", {})
    additions = Additions(
        {
            key: value
            for key, value in fields.items()
            if key not in GENERATED_FIELDS and defaults.get(key) != digest(value)
        }
    )
    pieces: dict[str, list[str]] = {TOP: []}
    place, position = TOP, 0
    for section in _SECTION.finditer(body):
        pieces[place].append(body[position : section.start()])
        position = section.end()
        if section["kind"] == "added":
            additions.sections[section["name"]] = section["text"].strip("\n")
        else:
            place = section["name"]
            pieces.setdefault(place, []).extend(_inserted(section["text"], section["prints"]))
    pieces[place].append(body[position:])
    for place, own in pieces.items():
        cleaned = (_MARK.sub("", piece).rstrip().lstrip("\n") for piece in own)
        if joined := "\n\n".join(filter(None, cleaned)):
            additions.text[place] = joined
    return Card(additions, record, "configs" in fields)


def compose(
    additions: Additions,
    defaults: Mapping[str, Any],
    generated: Mapping[str, Any],
    sections: Mapping[str, str],
    record: Mapping[str, Any],
) -> str:
    """A card of the user's fields over `defaults`, the `generated` fields, and `sections` amid the user's text."""
    unset = {key: value for key, value in defaults.items() if key not in additions.fields}
    parts = []
    for name in dict.fromkeys([TOP, *sections, *additions.text]):
        if section := sections.get(name):
            parts.append(_marked("begin", name, section, "".join(filter(None, map(_print, section.split("\n"))))))
        parts.append(additions.text.get(name, ""))
        if name == ADDED_AFTER:
            parts += [_marked("added", *added, "") for added in additions.sections.items()]
    facts = {"note": _HINT, "defaults": {key: digest(value) for key, value in unset.items()}, **record}
    parts.append("<!-- reelset:record {} -->".format(json.dumps(facts).replace(">", "\\u003e")))
    return (
        f"---\n{as_yaml({**additions.fields, **unset, **generated})}---\n\n" + "\n\n".join(filter(None, parts)) + "\n"
    )


def as_yaml(data: object, compact: bool = False) -> str:
    style = None if compact else False
    return yaml.dump(data, Dumper=yaml.CSafeDumper, sort_keys=False, allow_unicode=True, default_flow_style=style)


def _marked(kind: str, name: str, markdown: str, prints: str) -> str:
    return f"<!-- reelset:{kind} {name} -->\n\n{markdown}\n\n<!-- reelset:end {prints} -->"


def _print(line: str) -> str:
    """Four characters that stand for a line, whatever a formatter does to its spacing. None for a blank line."""
    bare = re.sub(r"[\s\\-]", "", line)
    return bare and base64.b64encode(hashlib.sha256(bare.encode()).digest()[:3]).decode()


def _inserted(section: str, prints: str) -> list[str]:
    """The runs of lines in a section that it was not generated with."""
    lines = section.split("\n")
    now = {number: mark for number, line in enumerate(lines) if (mark := _print(line))}
    numbers = list(now)
    changes = SequenceMatcher(None, re.findall("....", prints), list(now.values()), autojunk=False).get_opcodes()
    return [
        "\n".join(lines[numbers[start] : numbers[stop - 1] + 1])
        for kind, _, _, start, stop in changes
        if kind in ("insert", "replace")
    ]
