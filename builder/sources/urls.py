"""Addresses without what tracks a visitor or lets one in."""

import re
from urllib.parse import unquote

_TRACKING = (
    r"utm_[a-z_]+|fbclid|gclid|dclid|gbraid|wbraid|msclkid|yclid|mc_[ce]id|igsh(?:id)?|_ga|_gl|_hs(?:enc|mi)"
    r"|ref_(?:src|url)|spm_id_from|vd_source|share_(?:source|medium)|is_from_webapp|sender_device"
)
# These sign a link for a while, and never say which file it is.
_SIGNING = r"x-amz-[a-z-]+|x-goog-[a-z-]+|awsaccesskeyid|googleaccessid|signature|sig|expires|policy|key-pair-id"
_AZURE = r"s[vsrtpei]|srt|spr|sip|sk(?:oid|tid|[tesv])"
_SECRET = (
    r"[^=&;#]*(?:token|secret|passw|passcode|credential|signature|session|auth(?:[^o=&;#]|oriz)|hmac|jwt)[^=&;#]*"
    r"|[^=&;#]*(?:auth|key|hash|sign|_sig)|pass|pwd?|sid|md5|st|hdn(?:ts|ea|tl)|code|ticket|otp"
)
_NAMES_THE_FILE = re.compile(r"(?i)v|.*id|.*(?:file|name|path|url|src|title|slug|list|video|media|uploader)s?")
_OPAQUE = r"[\w%+/=.~-]{20,}"

# In the syntax that RE2 and Python share, to spare most links of a large table the functions below.
MAY_HOLD_SECRET = rf"(?i:;jsessionid=|[?&;#](?:{_SIGNING}|{_SECRET})=|[?&;](?:[^=&;]*=)?{_OPAQUE}|[?&].*%3F)"
MAY_CHANGE = rf"//[^/?#]*@|#|[?&]$|[?&]&|&amp;|(?i:[?&;](?:{_TRACKING})=)|{MAY_HOLD_SECRET}"

_EXTRAS = re.compile("[?#@;]")
_PARTS = re.compile(r"(?s)(?:([^/?#]*//)(?:[^/?#]*@)?)?([^?#]*)(?:\?([^#]*))?(?:#(.*))?")
_PASSING = re.compile(f"(?i){_TRACKING}|{_SIGNING}")
_IN_TEXT = re.compile(r"(?i)\b[a-z][a-z0-9+.-]{1,15}://[^\s\"<>]*[^\s\"'<>.,:;)\]]")


def is_web(text: str) -> bool:
    return text[:8].lower().startswith(("http://", "https://"))


def has_password(address: str) -> bool:
    return bool(re.match(r"\w+://[^/]*:[^/]*@", address))


def stable_url(url: str) -> str:
    """What stays the same each time a link to one file is handed out. It may still hold a secret."""
    if not _EXTRAS.search(url):
        return url
    start, path, query, fragment = _PARTS.fullmatch(url).groups("")  # type: ignore[union-attr]
    pairs = [pair for pair in re.split("&(?:amp;)?", query) if pair]
    is_azure = any(pair.startswith("sig=") for pair in pairs)
    names = ((pair, pair.partition("=")[0]) for pair in pairs)
    kept = [pair for pair, name in names if not (_PASSING.fullmatch(name) or (is_azure and re.fullmatch(_AZURE, name)))]
    route = fragment if fragment.startswith(("!", "/")) else ""  # some sites name the video there
    return _joined(start + re.sub(r"(?i);jsessionid=[^/]*", "", path), kept, route)


def public_url(url: str) -> str:
    """A link as rows and messages show it. A parameter goes if its name or its value looks like a secret's."""
    if not _EXTRAS.search(url):
        return url
    start, path, query, fragment = _PARTS.fullmatch(stable_url(url)).groups("")  # type: ignore[union-attr]
    route, _, inner = fragment.partition("?")
    route, _, beside = route.partition("&")
    kept, kept_beside, kept_inner = (
        [pair for pair in each.split("&") if pair and not _is_secret(pair)] for each in (query, beside, inner)
    )
    return _joined(start + path, kept, _joined("&".join([route, *kept_beside]), kept_inner, ""))


def lets_in(url: str) -> bool:
    """Whether fetching the link may take more than `public_url` leaves of it."""
    signed = re.search(rf"(?i)://[^/?#]*@|;jsessionid=|[?&;](?:{_SIGNING})=", url)
    return bool(signed) or public_url(url) != stable_url(url)


def scrubbed(text: str) -> str:
    """Text with the secrets taken out of its links."""
    return _IN_TEXT.sub(lambda link: public_url(link[0]) if _holds_secret(link[0]) else link[0], text)


def _holds_secret(url: str) -> bool:
    return lets_in(url) or any(map(_is_secret, url.partition("#")[2].split("&")))


def _is_secret(pair: str) -> bool:
    name, equals, value = pair.partition("=")
    if re.fullmatch(f"(?i){_SECRET}|{_SIGNING}", name) or re.search(f"(?i);(?:{_SECRET}|{_SIGNING})=", value):
        return True
    if "%3f" in value.lower() and lets_in(unquote(value)):  # a link within the link
        return True
    opaque = re.fullmatch(_OPAQUE, value if equals else name) and re.search(r"\d", value if equals else name)
    return bool(opaque) and not (equals and _NAMES_THE_FILE.fullmatch(name))


def _joined(path: str, pairs: list[str], fragment: str) -> str:
    return path + ("?" + "&".join(pairs) if pairs else "") + ("#" + fragment if fragment else "")
