"""The videos that a benchmark's list names. Lists come in every layout, so every cell is looked at."""

import re
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

import pyarrow as pa
import pyarrow.parquet as pq

from reelset.builder.sources.platforms import video_id_of
from reelset.builder.sources.urls import is_web, public_url
from reelset.loaders.errors import ReelsetError

_BETWEEN = (r"[\s\"']+", r"[\t\",;|]", r"[\s\"',;|\[\]{}]+")  # links, cells and words
# As benchmarks and yt-dlp spell them: v_ID (ActivityNet), YID (AudioSet's files), ID_000010_000020 (Kinetics).
_YOUTUBE = [
    re.compile(rf"{before}([\w-]{{11}}){after}(?:\.\w{{3,4}})?", re.ASCII)
    for before, after in [("", r"(?:[_.][\d.]+){0,2}"), ("(?:v_|Y)", r"(?:_[\d.]+){0,2}"), (r".*\[", r"\]")]
]
_PLATFORM_ID = re.compile(r"[a-z0-9]+-([\w-]{6,})")
_LIKE_A_NAME = re.compile(r"://|\.\w+/|\.[a-z]\w{2,3}$|^(?=.*[A-Z\d])[\w-]{6,}$")


def names_in(path: Path) -> set[str]:
    """Every id, link and path in a list, each also in the spelling of our `video_id` and `source`."""
    words = {word.strip() for text in _texts(path) for pattern in _BETWEEN for word in re.split(pattern, text)} - {""}
    if not any(map(_LIKE_A_NAME.search, words)):
        raise ReelsetError(f"{path} holds no video id, URL or file name.")
    words |= {f"https://{word}" for word in words if re.match(r"(www\.|youtu\.be/|\w+\.com/)", word)}
    links = [word for word in words if is_web(word)]
    ids = (id for word in words for id in youtube_ids(word))
    return {*words, *map(public_url, links), *filter(None, map(video_id_of, links)), *ids}


def names_of(video_id: str, source: str) -> set[str]:
    """What a list may call one of our videos. A file's bare stem would be too easily a class name."""
    platform_id = _PLATFORM_ID.fullmatch(video_id)
    return {video_id, source, *youtube_ids(source), *([platform_id[1]] if platform_id else [])}


def youtube_ids(name: str) -> set[str]:
    """The ids that a word or a file's name may stand for."""
    found = (pattern.fullmatch(PurePosixPath(name).name) for pattern in _YOUTUBE)
    return {f"youtube-{each[1]}" for each in found if each and re.search("[A-Z]", each[1][1:])}


def _texts(path: Path) -> Iterator[str]:
    try:
        if path.suffix.lower() == ".parquet":
            with path.open("rb") as file, pq.ParquetFile(file) as table:
                leaves = (table.schema.column(at) for at in range(len(table.schema)))
                names = [
                    each.path for each in leaves if each.logical_type.type == "STRING" or "INT" in each.physical_type
                ]
                for batch in table.iter_batches(columns=names):
                    yield from (str(cell) for column in batch for cell in column.to_pylist())
        elif "\0" in (text := path.read_text(encoding="utf-8-sig")):
            raise ValueError("it holds zero bytes")
        else:
            yield from text.replace("\\/", "/").splitlines()  # JSON may escape a link's slashes
    except (ValueError, pa.ArrowException) as error:
        raise ReelsetError(f"Cannot read {path} ({error}). Save it as UTF-8 text, CSV, JSON or Parquet.") from None
