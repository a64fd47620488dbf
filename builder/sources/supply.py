"""What a run has for its sources beyond their plan, and the checks that come before a source is touched."""

import os
from dataclasses import dataclass, field

from reelset.builder.extract.outcome import SourceError
from reelset.builder.extract.pool import Job
from reelset.builder.fetch.causes import check_license
from reelset.builder.fetch.settings import Access, DownloadSettings
from reelset.builder.sources.kept import read_facts
from reelset.builder.sources.media import MEDIA_SUFFIXES, url_suffix
from reelset.builder.sources.rows import Kind
from reelset.builder.sources.secrets import Secrets


@dataclass
class Supply:
    access: Access = field(default_factory=Access)
    secrets: Secrets = field(default_factory=Secrets)

    def prepare(self, job: Job, settings: DownloadSettings) -> None:
        if not job.path and job.kind == Kind.FILE:
            raise SourceError("not at hand", "it is not a link, and no file of this name was given with --from")
        if not job.path:
            if not (location := self.secrets.get(job.outcome.key)):
                raise SourceError("secret not given", "passwords and tokens are not stored: name the source again")
            job.path = os.fsdecode(location)
        if job.kind == Kind.LISTED:
            _check_inside(job.path, job.outcome.source)
        if job.kind == Kind.KEPT:
            job.extras.facts = read_facts(job.path)
        may_be_page = job.kind in (Kind.URL, Kind.LINK) and url_suffix(job.path) not in MEDIA_SUFFIXES
        if settings.licenses and ((stated := job.extras.stated("meta_license")) or not may_be_page):
            check_license(stated, settings)


def _check_inside(path: str, relative: str) -> None:
    """A stranger's table may come with symbolic links."""
    base = path.rsplit("/", relative.count("/") + 1)[0] or "/"
    if "\0" not in path and not os.path.realpath(path).startswith(os.path.join(os.path.realpath(base), "")):
        raise SourceError(
            "outside the root", "it links to a file outside the table's folder; --root can name a wider one"
        )
