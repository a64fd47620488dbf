"""A manifest without what only concerns the machine that built it."""

import re
from typing import Any

from reelset.loaders.manifest import Manifest

_LOCAL_PATH = re.compile(r"(/|~\w*/|\.\.?/|[A-Za-z]:\\|file://)")
_SECRET = re.compile(r"(^|_)(token|api_key|password|secret)$")


def shareable(manifest: Manifest) -> Manifest:
    """A copy in which local paths are only their last part, and servers and credentials are left out."""
    annotators = {
        signature: type(annotator).model_validate(_cleaned(annotator.model_dump(), ""))
        for signature, annotator in manifest.annotators.items()
    }
    changes = {"recipe": _cleaned(manifest.recipe, ""), "derived": _cleaned(manifest.derived, "")}
    return manifest.model_copy(update=changes | {"annotators": annotators})


def _cleaned(value: Any, key: str) -> Any:
    if isinstance(value, dict):
        return {name: _cleaned(inner, str(name)) for name, inner in value.items()}
    if isinstance(value, list):
        return [_cleaned(inner, key) for inner in value]
    if not isinstance(value, str) or key.endswith("prompt"):
        return value
    if key.endswith("server") or _SECRET.search(key):
        return None
    if _LOCAL_PATH.match(value):
        return re.split(r"[/\\]", value.rstrip("/\\"))[-1]
    if address := re.fullmatch(r"(\w+://)(?:[^/]*@)?([^?#]*).*", value):
        return address[1] + address[2]
    return value
