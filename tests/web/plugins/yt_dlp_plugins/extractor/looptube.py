"""A platform on loopback. Its API gives what yt-dlp's extractors give, or a site's error message."""

from yt_dlp.extractor.common import InfoExtractor
from yt_dlp.utils import ExtractorError


class LoopTubeIE(InfoExtractor):
    _VALID_URL = r"(?P<site>http://127\.0\.0\.\d+:\d+)/looptube/(?:watch|embed)/(?P<id>\w+)"
    _RETURN_TYPE = "video"

    def _real_extract(self, url):
        site, video = self._match_valid_url(url).groups()
        info = self._download_json(f"{site}/api/{video}", video)
        if "error" in info:
            raise ExtractorError(info["error"], expected=True)
        return {"id": video, "title": video} | info
