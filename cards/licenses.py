"""What a licence's name says about its terms. Nothing here chooses a licence."""

import re

from reelset.loaders.errors import ReelsetError, nearest

ATTRIBUTION = "attribution"
NON_COMMERCIAL = "non-commercial use only"
NO_DERIVATIVES = "no derivative works"
SHARE_ALIKE = "share-alike"
RESERVED = "no redistribution"
UNRECOGNISED = "terms that reelset does not recognise"

# The Hub's identifiers that suit data.
HUB_LICENSES = (
    *("cc0-1.0", "cc-by-2.0", "cc-by-2.5", "cc-by-3.0", "cc-by-4.0", "cc-by-sa-3.0", "cc-by-sa-4.0", "cc-by-nd-4.0"),
    *("cc-by-nc-2.0", "cc-by-nc-3.0", "cc-by-nc-4.0", "cc-by-nc-nd-3.0", "cc-by-nc-nd-4.0"),
    *("cc-by-nc-sa-2.0", "cc-by-nc-sa-3.0", "cc-by-nc-sa-4.0", "odc-by", "odbl", "pddl", "c-uda", "etalab-2.0"),
    *("cdla-permissive-1.0", "cdla-permissive-2.0", "cdla-sharing-1.0", "apache-2.0", "mit", "bsd-2-clause"),
    *("bsd-3-clause", "gpl-2.0", "gpl-3.0", "agpl-3.0", "mpl-2.0", "openrail", "unlicense", "unknown", "other"),
)

_SIGNS = {
    RESERVED: r"all rights reserved|standard youtube|youtube standard|proprietary|no redistribution",
    NON_COMMERCIAL: r"\bnc\b|non ?commercial|no commercial|not for commercial|\bresearch\b",
    NO_DERIVATIVES: r"\bnd\b|no ?deriv",
    SHARE_ALIKE: r"\bsa\b|share ?alike|\b(a?gpl|odbl|gfdl|cdla sharing)",
    ATTRIBUTION: r"^by\b|\b(cc|odc|licenses) ?by\b|attribution|\b(mit|apache|bsd|a?gpl|mpl|odbl|gfdl|cdla|etalab)\b",
}
_FREE = r"\bcc ?0\b|public ?domain|\b(pddl|unlicense|pdm)\b"


def words(name: str) -> str:
    return " ".join(re.findall(r"[a-z0-9]+", name.lower()))


def terms(name: str) -> list[str]:
    """The conditions that a licence sets, from its identifier, name or address."""
    found = [term for term, sign in _SIGNS.items() if re.search(sign, words(name))]
    return found or ([] if re.search(_FREE, words(name)) else [UNRECOGNISED])


def stricter(source: str, dataset: str) -> list[str]:
    """The conditions of a source's licence that the dataset's does not pass on."""
    if _spelling(source) == _spelling(dataset):
        return []
    passed_on = set(terms(dataset)) - {UNRECOGNISED}
    return [term for term in terms(source) if term not in passed_on]


def hub_license(name: str) -> str:
    """The Hub's identifier for a licence as people type it."""
    if (identifier := _spelling(name)) not in HUB_LICENSES:
        versions = [known for known in HUB_LICENSES if known.rpartition("-")[0] == identifier]
        choices = " or ".join(versions) or nearest(identifier, HUB_LICENSES)
        raise ReelsetError(
            f"{name!r} is not a licence that reelset knows. Did you mean {choices}? "
            "For any other licence, use --license other --field license_name=NAME --field license_link=URL."
        )
    return identifier


def _spelling(name: str) -> str:
    return re.sub(r"[\s_-]+", "-", name.strip().lower())
