"""From a model's raw words to a caption."""

import re
from itertools import pairwise

from reelset.builder.captions.model import RowError

_THINKING = re.compile(r"^.*</think>|<think>.*", re.DOTALL)  # some chat templates open the tag themselves
_REFUSAL = re.compile(
    r"(?:I['\u2019]m sorry|I am sorry|Sorry(?=,)|I can(?:not|['\u2019]t)|I(?:['\u2019]m| am) unable|As an AI)\b"
)
_WORD_COUNT = re.compile(r" ?\(\d+ words\)\.?$")
_MEDIUM = r"(?:image|picture|photo|frame|video|clip|scene|audio|sound|recording)(?: clip)?"
_SHOWS = "shows|depicts|features|displays|captures|contains|presents|showcases"
_OPENER = re.compile(
    r"^(?:(?:assistant|caption|answer|description)\s*:"
    r"|(?:sure|certainly|of course)[!,.]|here(?: is|['\u2019]s) [^.:]{0,60}(?:caption|description|sentence)[^.:]{0,60}:"
    r"|there (?:is|are)\b|there['\u2019]s\b|(?:this|it) is\b|these are\b|they are\b"
    rf"|(?:the|this) {_MEDIUM} (?:{_SHOWS}|is of|is(?= an? ))\b"
    rf"|in (?:the|this) {_MEDIUM}(?:,|(?= (?:we|i|you|there) ))|(?:we|i|you) can (?:see|hear)\b"
    r"|an? (?:image|picture) of\b)\s*",
    re.IGNORECASE,
)
_BLIP_NONSENSE = re.compile(r"\b(?:an? )?araf(?:f?e[ds]?|fy|fl?ed|ffe|ff)\b ?", re.IGNORECASE)
_SENTENCE_END = re.compile(r"(?<!\b[A-Z])(?<!\b(?:Mr|Dr|St|Mt|vs))(?<!\bMrs)[.!?][\"')”]?(?=\s|$)|[。\uff01\uff1f]")
_CLAUSE_END = re.compile(r"[,;:]\s|\s(?:and|with|while|as|which|that|who|where)\s")
_STUTTER = re.compile(r"(?<=, )(\w+), (?:and )?\1(?= )")  # in a list of adjectives
_LINKS = ("in", "by", "to")  # "hand in hand in the park" is no loop
_ADJECTIVE = re.compile(r"(?:\b(?:an?|the)|,) [\w-]+,?$", re.IGNORECASE)  # likely, before a comma or "and"


def clean(text: str, prompt: str | None = None, cut: bool = False) -> str:
    """The text without an echoed prompt, opener, loop or unfinished end. `cut` says that it hit the token limit."""
    text = _WORD_COUNT.sub("", " ".join(_THINKING.sub("", text).split()))
    if prompt and (echo := " ".join(prompt.split()).rstrip(".:?!")):
        text = re.sub(rf"^(?:user:? )?{re.escape(echo)}(?:[.:?!]+|\s|$)", "", text, flags=re.IGNORECASE)
    text = _BLIP_NONSENSE.sub("", text)
    text, looped_to_end = without_loops(text.split())
    if cut:
        text = _finished(text, looped_to_end)
    text = _STUTTER.sub(r"\1", " ".join(dict.fromkeys(_sentences(text))))
    while (shorter := _unquoted(_OPENER.sub("", text.strip()))) != text:
        text = shorter
    if _REFUSAL.match(text):
        raise RowError("the model refused")
    if not any(character.isalnum() for character in text):
        raise RowError("the model gave no caption")
    return text[0].upper() + text[1:] if text.split()[0].islower() else text


def _sentences(text: str) -> list[str]:
    ends = [found.end() for found in _SENTENCE_END.finditer(text) if text[found.end() :].startswith(" ")]
    return [text[start:end].strip() for start, end in pairwise([0, *ends, len(text)])]


def _unquoted(text: str) -> str:
    if len(text) > 1 and text[0] in '"“' and text[-1] in '"”' and not set('"“”') & set(text[1:-1]):
        return text[1:-1]
    return text.replace("**", "").lstrip(",;: ")


def without_loops(words: list[str]) -> tuple[str, bool]:
    """Keep one round of a phrase that repeats at once. A word may stand twice ("very very"), but not three times."""
    keys = [word.lower().strip(".,;:!?") for word in words]
    to_end = False
    start = 0
    while start < len(keys):
        for length in range(1, (len(keys) - start) // 2 + 1):
            end = start + length
            while end < len(keys) and keys[end] == keys[end - length]:
                end += 1
            is_idiom = length == 2 and end - start < 6 and keys[start + 1] in _LINKS
            if end - start >= max(3, 2 * length) and not is_idiom:
                # A loop that runs into the token limit may stop inside a word.
                to_end = end >= len(keys) - 1 and (end == len(keys) or keys[end - length].startswith(keys[end]))
                repeats = slice(start + length, None if to_end else start + (end - start) // length * length)
                if not to_end:  # the last round's punctuation leads on to what follows
                    words[start + length - 1] = words[repeats][-1]
                del words[repeats], keys[repeats]
                start = -1
                break
        start += 1
    text = " ".join(words)
    return (_undangled(text) if to_end else text), to_end


def _undangled(text: str) -> str:
    return re.sub(r"(?:[\s,;]+(?:a|an|the|and|or|with|of|in|on|to|at)\b)*[\s,;]*$", "", text)


def _finished(text: str, ends_at_a_phrase: bool) -> str:
    """Whole sentences, or failing that, whole clauses."""
    if sentences := list(_SENTENCE_END.finditer(text)):
        return text[: sentences[-1].end()]
    for found in reversed(list(_CLAUSE_END.finditer(text))):
        before = text[: found.start()]
        in_a_list = found[0].strip() in (",", "and") and _ADJECTIVE.search(before)
        if before.count(" ") >= 2 and not in_a_list:
            return _undangled(before) + "."
    if ends_at_a_phrase:
        return text
    raise RowError("the caption did not end within max_tokens")
