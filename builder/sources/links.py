"""Links as rows of a listing. Arrow's patterns settle most of them, and Python sees only the unusual."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from reelset.builder.sources.media import MEDIA_SUFFIXES, url_suffix
from reelset.builder.sources.platforms import NOT_YOUTUBE, WATCH, YOUTUBE, video_id_of
from reelset.builder.sources.rows import Kind, key_of, listing
from reelset.builder.sources.secrets import Secrets
from reelset.builder.sources.urls import MAY_CHANGE, lets_in, public_url, stable_url


def links(urls: pa.Array, collection: str, kind: Kind, secrets: Secrets, exact: bool = False) -> pa.Table:
    """All spellings of a YouTube link get one key, and with `exact` those of every platform, which is slower."""
    urls = _with_youtube_plain(urls)
    sources = names = urls
    is_odd = pc.match_substring_regex(urls, MAY_CHANGE)
    is_secret = np.zeros(len(urls), bool)
    if odd := urls.filter(is_odd).to_pylist():
        sources, names = (
            pc.replace_with_mask(urls, is_odd, pa.array(map(each, odd))) for each in (public_url, stable_url)
        )
        is_secret[pc.indices_nonzero(is_odd).to_numpy()] = list(map(lets_in, odd))
    if exact and (is_other := pc.invert(pc.starts_with(names, WATCH))).true_count:
        others = names.filter(is_other).to_pylist()
        ids = {url: url if url_suffix(url) in MEDIA_SUFFIXES else video_id_of(url) or url for url in set(others)}
        names = pc.replace_with_mask(names, is_other, pa.array([ids[url] for url in others]))
    keys = np.fromiter(map(key_of, names.cast(pa.binary()).to_pylist()), np.uint64, len(urls))
    if is_secret.any():
        secrets.add(keys[is_secret], urls.filter(is_secret))
    locations = pc.if_else(is_secret, None, sources).cast(pa.binary())
    sizes, stamps = np.zeros(len(urls), np.int64), np.ones(len(urls), np.uint64)
    return listing(kind, collection, location=locations, source=sources, size=sizes, key=keys, stamp=stamps)


def _with_youtube_plain(urls: pa.Array) -> pa.Array:
    is_plain = pc.and_(pc.starts_with(urls, WATCH), pc.equal(pc.binary_length(urls), len(WATCH) + 11))
    is_other = pc.and_not(pc.match_substring_regex(urls, YOUTUBE), is_plain)
    if not is_other.true_count:
        return urls
    is_other = pc.and_not(is_other, pc.match_substring_regex(urls, NOT_YOUTUBE))
    ids = pc.extract_regex(urls.filter(is_other), YOUTUBE).field("id")
    return pc.replace_with_mask(urls, is_other, pc.binary_join_element_wise(WATCH, ids, ""))
