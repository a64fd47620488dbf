"""The routes of the Hub stand-in, as the source of huggingface_hub and datasets uses them."""

import base64
import json
import re
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from urllib.parse import parse_qs, unquote, urlencode

import yaml

from support.hub_repo import MAIN, Blob, PullRequest, Refusal, Repo

OWNER = "owner"  # may write to every repository
WHEN = "2026-01-01T00:00:00.000Z"
LARGE = (".parquet", ".tar", ".arrow", ".png", ".jpg")
API, FILES = r"/api/datasets/([^/]+/[^/]+)", r"/datasets/([^/]+/[^/]+?)"
_routes = []


@dataclass
class Request:
    method: str
    path: str
    query: dict
    headers: dict
    body: bytes
    user: str | None

    @property
    def json(self):
        return json.loads(self.body)


@dataclass
class Reply:
    body: object = b""  # bytes, or anything that JSON holds
    status: int = 200
    headers: dict = field(default_factory=dict)


def route(methods, pattern, needs=None):
    """A route on a repository `needs` the right to "see" it, to "read" its files or to "write"."""
    return lambda handler: _routes.append((methods.split(), re.compile(pattern), needs, handler))


def answer(hub, request):
    try:
        for methods, pattern, needs, handler in _routes:
            if request.method in methods and (match := pattern.fullmatch(request.path)):
                parts = [part and unquote(part) for part in match.groups()]
                if needs:
                    request.repo_id, parts[0] = parts[0], _allowed(hub.repos.get(parts[0]), request.user, needs)
                result = handler(hub, request, *parts)
                return result if isinstance(result, Reply) else Reply({} if result is None else result)
        raise Refusal(404, f"The stand-in has no route {request.method} {request.path}")
    except Refusal as refusal:
        headers = {"X-Error-Message": refusal.message} | ({"X-Error-Code": refusal.code} if refusal.code else {})
        return Reply({"error": refusal.message}, refusal.status, headers)


def _allowed(repo, user, needs):
    if repo is None or (repo.private and user != OWNER):
        raise Refusal(404 if user else 401, "Repository not found", "RepoNotFound")
    if needs == "write" and user != OWNER:
        raise Refusal(403 if user else 401, "You have no write access")
    if needs == "read" and repo.gated and user != OWNER and repo.requests.get(user, [None])[0] != "accepted":
        raise Refusal(403 if user else 401, "Access to this dataset is restricted", "GatedRepo")
    return repo


def _page(hub, request, items):
    start = int(request.query.get("cursor", 0))
    stop = start + hub.page_size
    link = f'<{hub.url}{request.path}?{urlencode(request.query | {"cursor": stop})}>; rel="next"'
    return Reply(items[start:stop], headers={"Link": link} if stop < len(items) else {})


def _entry(path, blob):
    if blob is None:
        return {"type": "directory", "path": path, "oid": "0" * 40}
    large = {"lfs": {"oid": blob.lfs, "size": len(blob.data), "pointerSize": 130}} if blob.lfs else {}
    return {"type": "file", "path": path, "oid": blob.oid, "size": len(blob.data)} | large


def _with_folders(files):
    folders = {path.rpartition("/")[0] for path in files}
    return dict.fromkeys(str(each) for f in folders for each in PurePosixPath(f, "x").parents[:-1]) | files


@route("GET", "/api/whoami-v2")
def _whoami(hub, request):
    if not request.user:
        raise Refusal(401, "Invalid credentials in Authorization header")
    return {"name": request.user, "orgs": []}


@route("POST", "/api/validate-yaml")
def _validate(hub, request):
    metadata = yaml.load(request.json["content"].split("\n---")[0], yaml.CSafeLoader)
    bad = [
        key for key in ("license", "pretty_name", "extra_gated_prompt") if not isinstance(metadata.get(key, ""), str)
    ]
    bad += [key for key in ("tags", "task_categories") if not isinstance(metadata.get(key, []), list)]
    return Reply({"errors": [{"message": f'"{key}" has the wrong type'} for key in bad]}, 400 if bad else 200)


@route("POST", "/api/repos/create")
def _create(hub, request):
    if request.user != OWNER:
        raise Refusal(403 if request.user else 401, "You don't have the rights to create a dataset here")
    repo_id = f"{request.json['organization'] or OWNER}/{request.json['name']}"
    status = 409 if repo_id in hub.repos else 200
    hub.repos.setdefault(repo_id, Repo(private=request.json.get("visibility") == "private"))
    return Reply({"url": f"{hub.url}/datasets/{repo_id}"}, status)


@route("GET", API + "(?:/revision/([^/]+))?", "see")
def _info(hub, request, repo, revision):
    facts = {"id": request.repo_id, "private": repo.private, "gated": repo.gated, "createdAt": WHEN}
    return facts | {"sha": repo.sha(revision or "main")}


@route("PUT", API + "/settings", "write")
def _settings(hub, request, repo):
    repo.gated = request.json.get("gated", repo.gated)
    if "visibility" in request.json:
        repo.private = request.json["visibility"] == "private"


route("GET", API + "/auth-check", "read")(lambda *_: None)
route("GET", API + "/auth-check/write", "write")(lambda *_: None)


@route("GET", API + "/tree/([^/]+)(?:/(.+))?", "see")
def _tree(hub, request, repo, revision, folder):
    entries, prefix = _with_folders(repo.files(revision)), f"{folder}/" if folder else ""
    if folder and entries.get(folder, True) is not None:
        raise Refusal(404, f"{folder} does not exist", "EntryNotFound")
    deep = request.query.get("recursive", "").lower() == "true"
    paths = [path for path in sorted(entries) if path.startswith(prefix) and (deep or "/" not in path[len(prefix) :])]
    reply = _page(hub, request, paths)
    reply.body = [_entry(path, entries[path]) for path in reply.body]
    return reply


@route("POST", API + "/paths-info/([^/]+)", "see")
def _paths(hub, request, repo, revision):
    entries = _with_folders(repo.files(revision))
    return [_entry(path, entries[path]) for path in parse_qs(request.body.decode())["paths"] if path in entries]


@route("GET HEAD", FILES + "/resolve/([^/]+)/(.+)", "see")
def _download(hub, request, repo, revision, path):
    _allowed(repo, request.user, "see" if path == "README.md" else "read")  # a gated dataset shows its card
    headers = {"X-Repo-Commit": repo.sha(revision), "Accept-Ranges": "bytes"}
    blob = repo.files(revision).get(path)
    if blob is None or (blob.lfs and blob.lfs not in repo.large):
        return Reply({"error": "Entry not found"}, 404, headers | {"X-Error-Code": "EntryNotFound"})
    headers["ETag"], size = f'"{blob.lfs or blob.oid}"', len(blob.data)
    if not (span := re.fullmatch(r"bytes=(\d*)-(\d*)", request.headers.get("Range", ""))):
        return Reply(blob.data, headers=headers)
    first, last = span.groups()
    start, stop = (int(first), min(int(last or size) + 1, size)) if first else (max(size - int(last), 0), size)
    if start >= size:
        return Reply(b"", 416, {"Content-Range": f"bytes */{size}"})
    return Reply(blob.data[start:stop], 206, headers | {"Content-Range": f"bytes {start}-{stop - 1}/{size}"})


@route("POST", API + "/preupload/([^/]+)", "write")
def _preupload(hub, request, repo, revision):
    def mode(path, size, **_):
        old, large = repo.files(revision).get(path), path.endswith(LARGE) or size > 10_000_000
        facts = {"path": path, "uploadMode": "lfs" if large else "regular", "shouldIgnore": False}
        return facts | {"oid": old and (old.lfs or old.oid)}

    return {"files": [mode(**file) for file in request.json["files"]]}


@route("POST", FILES + r"\.git/info/lfs/objects/batch", "write")
def _batch(hub, request, repo):
    upload = {"actions": {"upload": {"href": f"{hub.url}/storage/{request.repo_id}"}}}
    return {"objects": [each | ({} if each["oid"] in repo.large else upload) for each in request.json["objects"]]}


@route("PUT", "/storage/(.+)")
def _store(hub, request, repo_id):
    blob = Blob.of(request.body, large=True)
    hub.repos[repo_id].large[blob.lfs] = blob
    hub.uploads.append(blob.lfs)


@route("POST", API + "/commit/([^/]+)", "write")
def _commit(hub, request, repo, revision):
    header, *changes = map(json.loads, request.body.splitlines())
    if header["value"].get("parentCommit", repo.sha(revision)) != repo.sha(revision):
        raise Refusal(412, "A commit has happened since. Please refresh and try again.")
    if len(changes) > 100:
        raise Refusal(413, "Too many files in one commit")
    files = dict(repo.files(revision))
    for change in changes:
        kind, value = change["key"], change["value"]
        if kind == "file":
            files[value["path"]] = Blob.of(base64.b64decode(value["content"]))
        elif kind == "lfsFile" and value["oid"] in repo.large:
            files[value["path"]] = repo.large[value["oid"]]
        elif kind != "deletedFile" or files.pop(value["path"], None) is None:
            raise Refusal(404, "A file with this name doesn't exist", "EntryNotFound")
    sha = repo.commit(files, repo.ref(revision))
    return {"commitOid": sha, "commitUrl": f"{hub.url}/datasets/{request.repo_id}/commit/{sha}"}


@route("GET", API + "/commits/([^/]+)", "read")
def _commits(hub, request, repo, revision):
    commits = [{"id": sha, "authors": [], "date": WHEN, "title": "", "message": ""} for sha in repo.history(revision)]
    return _page(hub, request, commits)


@route("GET", API + "/refs", "see")
def _refs(hub, request, repo):
    def listed(kind):
        return [{"name": n, "ref": f"refs/{kind}/{n}", "targetCommit": sha} for n, sha in repo.named(kind).items()]

    return {"branches": listed("heads"), "tags": listed("tags"), "converts": []}


@route("POST DELETE", API + "/tag/([^/]+)", "write")
def _tag(hub, request, repo, revision):
    if request.method == "DELETE":
        del repo.refs[repo.ref(f"refs/tags/{revision}")]
    elif request.json["tag"] in repo.named("tags"):
        raise Refusal(409, "Tag reference exists already")
    else:
        repo.refs[f"refs/tags/{request.json['tag']}"] = repo.sha(revision)


def _discussion(request, repo, number):
    pull = repo.pulls[number]
    facts = {"num": number, "title": pull.title, "status": pull.status, "author": {"name": pull.author}}
    change = {"isPullRequest": True, "changes": {"base": MAIN}, "filesWithConflicts": [], "events": []}
    return facts | change | {"createdAt": WHEN, "repo": {"name": request.repo_id, "type": "dataset"}}


@route("GET POST", API + r"/discussions(?:/(\d+))?", "see")
def _discussions(hub, request, repo, number):
    if request.method == "POST":
        number = len(repo.pulls) + 1
        repo.pulls[number] = PullRequest(request.json["title"], request.user, repo.sha())
        repo.refs[f"refs/pr/{number}"] = repo.sha()
    if number:
        return _discussion(request, repo, int(number))
    numbers = [n for n, pull in repo.pulls.items() if request.query.get("author") in (None, pull.author)]
    return {"discussions": [_discussion(request, repo, n) for n in numbers], "count": len(numbers), "start": 0}


@route("POST", API + r"/discussions/(\d+)/status", "write")
def _status(hub, request, repo, number):
    pull = repo.pulls[int(number)]
    if pull.status in ("merged", request.json["status"]):
        raise Refusal(400, f"The pull request is already {pull.status}")
    pull.status = request.json["status"]
    return {"newStatus": {"id": "1", "type": "status-change", "createdAt": WHEN, "data": {"status": pull.status}}}


@route("POST", API + r"/discussions/(\d+)/merge", "write")
def _merge(hub, request, repo, number):
    repo.merge(int(number))


@route("POST", API + "/super-squash/main", "write")
def _squash(hub, request, repo):
    repo.commit(repo.files(), root=True)  # tags, pull requests and stored large files stay


@route("GET", API + "/lfs-files", "write")
def _large_files(hub, request, repo):
    names = {blob.lfs: path for commit in repo.commits.values() for path, blob in commit.files.items()}
    listed = [
        {"fileOid": sha, "oid": blob.oid, "filename": names.get(sha, ""), "size": len(blob.data), "pushedAt": WHEN}
        for sha, blob in repo.large.items()
    ]
    return _page(hub, request, listed)


@route("POST", API + "/lfs-files/batch", "write")
def _delete_large_files(hub, request, repo):
    for sha in request.json["deletions"]["sha"]:
        repo.large.pop(sha, None)


@route("GET POST", API + r"/user-access-request/(\w+)", "write")
def _access(hub, request, repo, which):
    if not repo.gated:
        raise Refusal(400, "The repository is not gated")
    if request.method == "GET":
        listed = [
            {"requestId": user, "status": status, "timestamp": WHEN, "fields": answers}
            | {"user": {"user": user, "fullname": user.title(), "email": f"{user}@example.org"}}
            for user, (status, answers) in repo.requests.items()
            if status == which
        ]
        return _page(hub, request, listed)
    user, status = request.json["user"], request.json["status"]
    if repo.requests.get(user, [status])[0] == status:
        raise Refusal(404, "No such access request, or it has that status already")
    repo.requests[user] = (status, repo.requests[user][1])
