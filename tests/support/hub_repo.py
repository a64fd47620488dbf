"""What the Hub stand-in stores: repositories as commits of files."""

import hashlib
from dataclasses import dataclass, field
from itertools import count

MAIN = "refs/heads/main"
_serial = count()


class Refusal(Exception):
    """An error reply. The clients tell errors apart by `code`."""

    def __init__(self, status, message, code=None):
        self.status, self.message, self.code = status, message, code


@dataclass(frozen=True)
class Blob:
    data: bytes
    oid: str  # git's
    lfs: str | None  # the SHA-256 of a large file

    @classmethod
    def of(cls, data, large=False):
        lfs = hashlib.sha256(data).hexdigest() if large else None
        stored = f"pointer {lfs}".encode() if large else data
        return cls(data, hashlib.sha1(b"blob %d\0%b" % (len(stored), stored)).hexdigest(), lfs)


@dataclass
class Commit:
    files: dict
    parent: str | None


@dataclass
class PullRequest:
    title: str
    author: str
    base: str
    status: str = "draft"


@dataclass
class Repo:
    private: bool = False
    gated: str | bool = False
    commits: dict = field(default_factory=dict)
    refs: dict = field(default_factory=dict)
    large: dict = field(default_factory=dict)  # Blobs by SHA-256
    pulls: dict = field(default_factory=dict)
    requests: dict = field(default_factory=dict)  # (status, answers) by user

    def __post_init__(self):
        self.commit({".gitattributes": Blob.of(b"*.parquet filter=lfs\n")})

    def commit(self, files, ref=MAIN, root=False):
        sha = hashlib.sha1(b"%d" % next(_serial)).hexdigest()
        self.commits[sha] = Commit(files, None if root else self.refs.get(ref))
        self.refs[ref] = sha
        return sha

    def put(self, path, data):
        """Commit one file, as someone would on the website."""
        self.commit(self.files() | {path: Blob.of(data)})

    def ref(self, revision):
        for name in (revision, f"refs/heads/{revision}", f"refs/tags/{revision}"):
            if name in self.refs:
                return name
        raise Refusal(404, f"Invalid rev id: {revision}", "RevisionNotFound")

    def sha(self, revision="main"):
        return revision if revision in self.commits else self.refs[self.ref(revision)]

    def files(self, revision="main"):
        return self.commits[self.sha(revision)].files

    def history(self, revision="main"):
        shas = [self.sha(revision)]
        while parent := self.commits[shas[-1]].parent:
            shas.append(parent)
        return shas

    def named(self, kind):
        """Commits by name, for the kind "heads" or "tags"."""
        prefix = f"refs/{kind}/"
        return {ref.removeprefix(prefix): sha for ref, sha in self.refs.items() if ref.startswith(prefix)}

    def merge(self, number):
        pull, theirs, merged = self.pulls[number], self.files(f"refs/pr/{number}"), dict(self.files())
        if pull.status != "open":
            raise Refusal(400, f"A {pull.status} pull request cannot be merged")
        base = self.files(pull.base)
        for path in base.keys() | theirs.keys():
            if base.get(path) != theirs.get(path):
                if merged.get(path) not in (base.get(path), theirs.get(path)):
                    raise Refusal(400, f"There are merge conflicts in {path}")
                merged[path] = theirs.get(path)
        self.commit({path: blob for path, blob in merged.items() if blob})
        pull.status = "merged"
