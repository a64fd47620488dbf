"""Words of which a regular expression's every match holds one, so that one search rules out thousands of patterns."""

import re
from collections.abc import Iterator
from re import _parser  # type: ignore[attr-defined]
from typing import Any

_MOST = 48  # spellings that one stretch of a pattern is expanded to
_WORD = re.compile(r"[a-z0-9._-]+")
_COMMON = re.compile(r"https?|www\d?|\.(com?|org|net|html?|php|aspx?)\b|videos?|embed|watch|player|media|news|index|\W")

Words = frozenset[str]


def keywords(pattern: str) -> Words:
    """Lower-case words for the http(s) URLs that a pattern matches from their start. {""} rules nothing out.

    No word spans a page's address and a link relative to it.
    """
    return frozenset().union(*map(_best, _web_forms(list(_flat(_parser.parse(pattern))))))


def _web_forms(sequence: list[Any]) -> list[list[Any]]:
    """The alternatives that a pattern opens with, less those for bare ids and schemes such as "vevo:"."""
    if not any(_reach(sequence, start, {0}) for start in ("http://", "https://")):
        return []
    if not sequence:
        return [sequence]
    kind, value = sequence[0]
    if kind is _parser.AT:
        return _web_forms(sequence[1:])
    heads = value[1] if kind is _parser.BRANCH else [[], value[2]] if _is_optional(kind, value) else None
    return [form for head in heads for form in _web_forms([*_flat(head), *sequence[1:]])] if heads else [sequence]


def _reach(sequence: Any, text: str, places: set[int]) -> set[int]:
    """How far into `text` a match may get. Whatever is not understood may get to its end."""
    for kind, value in _flat(sequence):
        if not places or len(text) in places:
            break
        if kind is _parser.BRANCH or _is_optional(kind, value):
            options = value[1] if kind is _parser.BRANCH else [[], value[2]]
            places = {place for option in options for place in _reach(option, text, places)}
        elif kind is _parser.MAX_REPEAT and value[0] == value[1]:
            places = _reach(list(value[2]) * value[0], text, places)
        elif kind is _parser.LITERAL:
            places = {place + 1 for place in places if text[place] == chr(value).lower()}
        elif kind is _parser.IN and all(inner in (_parser.LITERAL, _parser.RANGE) for inner, _ in value):
            spans = [each if inner is _parser.RANGE else (each, each) for inner, each in value]
            chars = {chr(code).lower() for low, high in spans for code in range(low, min(high, 127) + 1)}
            places = {place + 1 for place in places if text[place] in chars}
        else:
            return {len(text)}
    return places


def _is_optional(kind: Any, value: Any) -> bool:
    return kind in (_parser.MAX_REPEAT, _parser.MIN_REPEAT) and value[:2] == (0, 1)


def _best(sequence: Any) -> Words:
    return max(_choices(sequence), key=lambda words: (min(min(map(_rarity, words)), 9), -len(words)))


def _choices(sequence: Any) -> Iterator[Words]:
    run = {""}
    for kind, value in _flat(sequence):
        spellings = _spellings(kind, value)
        if spellings and len(run) * len(spellings) <= _MOST:
            run = {head + tail for head in run for tail in spellings}
            continue
        yield _words(run)
        run = spellings or {""}
        if kind is _parser.BRANCH and not spellings:
            yield frozenset().union(*map(_best, value[1]))
        elif kind in (_parser.MAX_REPEAT, _parser.MIN_REPEAT) and value[0]:
            yield _best(value[2])
    yield _words(run)


def _flat(sequence: Any) -> Iterator[tuple[Any, Any]]:
    for kind, value in sequence:
        if kind is _parser.SUBPATTERN:
            yield from _flat(value[3])
        else:
            yield kind, value


def _spellings(kind: Any, value: Any) -> set[str] | None:
    """All that one element can match, if that is little."""
    if kind is _parser.LITERAL:
        return {chr(value).lower()}
    if kind is _parser.ANY:  # alone, it is a dot whose backslash was forgotten
        return {"."}
    if kind in (_parser.ASSERT, _parser.ASSERT_NOT, _parser.AT):
        return {""}
    if kind is _parser.IN and len(value) < 5 and all(inner is _parser.LITERAL for inner, _ in value):
        return {chr(code).lower() for _, code in value}
    if kind is _parser.BRANCH:
        return _either(value[1])
    if _is_optional(kind, value) and list(value[2]) != [(_parser.ANY, None)]:
        return _either([[], value[2]])
    return None


def _either(sequences: list[Any]) -> set[str] | None:
    found: set[str] = set()
    for sequence in sequences:
        run = {""}
        for element in _flat(sequence):
            if (spellings := _spellings(*element)) is None or len(run) * len(spellings) > _MOST:
                return None
            run = {head + tail for head in run for tail in spellings}
        found |= run
    return found if len(found) <= _MOST else None


def _words(spellings: set[str]) -> Words:
    """The most telling word of each spelling, without those that hold another."""
    words = {_word(each) for each in spellings}
    return frozenset(word for word in words if not any(other in word and other != word for other in words))


def _word(spelling: str) -> str:
    """A host's name keeps the slash before it, which makes short names such as x.com telling."""
    host = re.search(r"//([a-z0-9._-]+)", spelling)
    words = [*([f"/{host[1]}"] if host else []), *_WORD.findall(spelling)]
    return max(words, key=_rarity, default="")


def _rarity(word: str) -> float:
    is_host = bool(re.search(r"\w\.[a-z]{2}", word)) and not re.search(r"\.(html?|php|aspx?)$", word)
    return len(_COMMON.sub("", word)) + 6 * is_host + len(word) / 100
