"""What a file's name says that it holds."""

import re

_VIDEO = "3g2 3gp 264 265 asf avi divx dv f4v flv h264 h265 hevc ivf m2t m2ts m2v m4v mkv mov mp4 mpeg mpg mts mxf nut"
_MORE = "ogv qt rm rmvb ts vob webm wmv wtv y4m"
_SOUND = "aac ac3 aif aiff amr caf flac m4a m4b mka mp3 oga ogg opus w64 wav weba wma"
MEDIA_SUFFIXES = frozenset(f".{suffix}" for suffix in f"{_VIDEO} {_MORE} {_SOUND}".split())

ARCHIVE_SUFFIXES = (".zip", ".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz")
_TEXT_TABLES = (".txt", ".csv", ".tsv", ".jsonl", ".ndjson", ".json")
TABLE_SUFFIXES = (".parquet", *_TEXT_TABLES, *(f"{suffix}.gz" for suffix in _TEXT_TABLES))

_SUFFIX = re.compile(r"[^/]*//[^/?#]*/[^?#]*(\.\w+)(?:[?#]|$)")


def url_suffix(url: str) -> str:
    return found[1].lower() if (found := _SUFFIX.match(url)) else ""


def is_media(name: str) -> bool:
    """For a path in an archive or a store. Hidden files, such as macOS's `._clip.mp4`, are not media."""
    last = name.rpartition("/")[2]
    return not last.startswith(".") and last[last.rfind(".") :].lower() in MEDIA_SUFFIXES
