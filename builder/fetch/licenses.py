"""The licence filter."""

import re
from collections.abc import Sequence

from reelset.cards.licenses import ATTRIBUTION, NO_DERIVATIVES, NON_COMMERCIAL, RESERVED, SHARE_ALIKE, terms, words

_LETTERS = {ATTRIBUTION: "by", NON_COMMERCIAL: "nc", SHARE_ALIKE: "sa", NO_DERIVATIVES: "nd"}
_ANY = ("cc", "creative commons", "creativecommons")


def is_allowed(stated: str | None, wanted: Sequence[str]) -> bool:
    """ "cc" takes all of Creative Commons and the public domain. "cc-by" takes any version of exactly that."""
    if not wanted or not stated:
        return not wanted
    family = _family(stated)
    return any(
        words(each) == words(stated) or (family and (words(each) in _ANY or _family(each) == family)) for each in wanted
    )


def _family(name: str) -> str | None:
    found = terms(name)
    if not found:
        return "cc0"
    if RESERVED in found or not re.search(
        r"^by( (nc|sa|nd|\d)\b|$)|\bcc( ?by)?\b|creative ?commons|^attribution\b", words(name)
    ):
        return None
    return "-".join(["cc", *(letters for term, letters in _LETTERS.items() if term in found)])
