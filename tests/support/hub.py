"""A stand-in for the Hugging Face Hub on loopback, for the real clients. It enforces privacy and the gate.

    with running_hub(tmp_path) as hub:
        hub.add("owner/set", folder)
        next(iter(load_dataset("owner/set", "frame", split="train", streaming=True)))
        hub.bytes_sent

Inside the block this process and its children are logged in as "owner". `token(name)` is any other user's token.
Large files travel over LFS, not Xet. The `datasets` cache of loads that do not stream is the caller's to set.
"""

import json
import sys
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

import pytest

from support.hub_api import LARGE, OWNER, Reply, Request, answer
from support.hub_repo import Blob, Repo

__all__ = ["DROP", "OWNER", "Hub", "Reply", "Repo", "running_hub", "token"]

DROP = Reply(status=0)  # the connection closes with no reply


def token(user):
    return f"hf_token_of_{user}"


class Hub(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.lock = threading.Lock()
        self.reset()

    def reset(self):
        self.repos = {}
        self.log = []  # (method, path) of each request
        self.uploads = []  # the SHA-256 of each large file received
        self.bytes_sent = 0  # in the bodies of replies that carry a repository's files
        self.page_size = 1000
        # Gets each request, and a function that serves it. Replace it to inject faults or to watch.
        self.intercept = lambda request, serve: serve()

    def add(self, repo_id, folder=None, **settings):
        """A repository (public, unless `private` or `gated` say otherwise) with a folder's visible files."""
        repo = self.repos[repo_id] = Repo(**settings)
        if folder:
            paths = [path.relative_to(folder).as_posix() for path in Path(folder).rglob("*") if path.is_file()]
            files = {p: Blob.of(Path(folder, p).read_bytes(), p.endswith(LARGE)) for p in paths if p[0] != "."}
            repo.large = {blob.lfs: blob for blob in files.values() if blob.lfs}
            repo.commit(repo.files() | files)
        return repo

    def ask_for_access(self, repo_id, user, answers=None):
        """Fill in the gate's form, as a visitor of the page does."""
        repo = self.repos[repo_id]
        repo.requests[user] = ("accepted" if repo.gated == "auto" else "pending", answers)

    def handle_error(self, request, client_address):
        if not isinstance(sys.exception(), ConnectionError):
            super().handle_error(request, client_address)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def _serve(self):
        hub, url = self.server, urlsplit(self.path)
        user = self.headers.get("Authorization", "").partition(token(""))[2] or None
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        request = Request(self.command, url.path, dict(parse_qsl(url.query)), self.headers, body, user)
        with hub.lock:
            hub.log.append((request.method, request.path))
            reply = hub.intercept(request, lambda: answer(hub, request))
            if request.method == "GET" and "ETag" in reply.headers:
                hub.bytes_sent += len(reply.body)
        if reply is DROP:
            self.close_connection = True
            return
        content = reply.body if isinstance(reply.body, bytes) else json.dumps(reply.body).encode()
        self.send_response(reply.status)
        for name, value in (reply.headers | {"Content-Length": len(content)}).items():
            self.send_header(name, str(value))
        self.end_headers()
        if request.method != "HEAD":
            self.wfile.write(content)

    do_GET = do_HEAD = do_POST = do_PUT = do_DELETE = _serve

    def log_message(self, *_):
        pass


@contextmanager
def running_hub(home):
    """Start a stand-in and point the clients at it, with their Hub cache in the folder `home`."""
    with Hub() as hub, pytest.MonkeyPatch.context() as patch, _clients_on(hub, Path(home), patch):
        threading.Thread(target=hub.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield hub
        finally:
            hub.shutdown()


@contextmanager
def _clients_on(hub, home, patch):
    # The libraries read their environment once, on import. So import them first, and then change both.
    import datasets.config
    import httpx2
    from huggingface_hub import HfFileSystem, constants, hf_api, set_client_factory
    from huggingface_hub.utils._http import default_client_factory, hf_request_event_hook

    switches = {"HF_HUB_DISABLE_XET": True, "HF_HUB_DISABLE_TELEMETRY": True, "HF_HUB_OFFLINE": False}
    for name, value in switches.items():
        patch.setenv(name, str(int(value)))
        patch.setattr(constants, name, value)
    paths = {"HF_HUB_CACHE": str(home / "hub"), "HF_TOKEN_PATH": str(home / "token")}
    for name, value in paths.items():
        patch.setenv(name, value)
        patch.setattr(constants, name, value)
    patch.setenv("HF_ENDPOINT", hub.url)
    patch.setenv("HF_TOKEN", token(OWNER))
    patch.setenv("HF_UPDATE_DOWNLOAD_COUNTS", "0")
    patch.setenv("no_proxy", "127.0.0.1")
    patch.setattr(constants, "ENDPOINT", hub.url)
    patch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", hub.url + "/{repo_id}/resolve/{revision}/{filename}")
    patch.setattr(constants, "HF_URL_HOSTS", frozenset({"127.0.0.1"}))
    patch.setattr(hf_api.api, "endpoint", hub.url)
    patch.setattr(datasets.config, "HF_ENDPOINT", hub.url)
    patch.setattr(datasets.config, "HUB_DATASETS_URL", hub.url + "/datasets/{repo_id}/resolve/{revision}/{path}")
    for name in ("HF_UPDATE_DOWNLOAD_COUNTS", "USE_PARQUET_EXPORT", "HF_HUB_OFFLINE"):
        patch.setattr(datasets.config, name, False)

    def only_loopback(request):
        assert request.url.host == "127.0.0.1", f"a request for {request.url} would leave the stand-in"

    hooks = {"request": [only_loopback, hf_request_event_hook]}
    set_client_factory(lambda: httpx2.Client(event_hooks=hooks, follow_redirects=True, trust_env=False, timeout=120))
    HfFileSystem.clear_instance_cache()
    try:
        yield
    finally:
        set_client_factory(default_client_factory)
        HfFileSystem.clear_instance_cache()
