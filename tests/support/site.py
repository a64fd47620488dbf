"""A web server on loopback whose every path can be told how to answer."""

import sys
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path


class Site(ThreadingHTTPServer):
    """`routes` maps a path to bytes, a file, (status, headers, body), or a function of the request that gives one.

    A function that gives None has answered by itself. `latency` and `rate` (bytes a second) apply to each request.
    """

    request_queue_size = 128

    def __init__(self, host="127.0.0.1", latency=0, rate=None, tls=None):
        super().__init__((host, 0), _Handler)
        self.socket = tls.wrap_socket(self.socket, server_side=True) if tls else self.socket
        self.url = f"{'https' if tls else 'http'}://{host}:{self.server_port}"
        self.latency, self.rate = latency, rate
        self.routes, self.log = {}, []
        self.lock, self.open, self.most_open = threading.Lock(), 0, 0

    def add(self, path, answer):
        self.routes[path] = answer
        return self.url + path

    def asked(self, path):
        return [when for asked, when in self.log if asked == path]

    def handle_error(self, request, client_address):
        if not isinstance(sys.exception(), ConnectionError):
            super().handle_error(request, client_address)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        site, path = self.server, self.path.partition("?")[0]
        with site.lock:
            site.log.append((path, time.time()))
            site.open += 1
            site.most_open = max(site.most_open, site.open)
        try:
            time.sleep(site.latency)
            answer = site.routes.get(path, (404, {}, b""))
            answer = answer(self) if callable(answer) else answer
        finally:
            with site.lock:
                site.open -= 1
        if answer is not None:
            self.answer(*answer if isinstance(answer, tuple) else (200, {}, answer))

    do_HEAD = do_GET

    def answer(self, status, headers, body):
        body = body.read_bytes() if isinstance(body, Path) else body.encode() if isinstance(body, str) else body
        if status == 200 and (wanted := self.headers["Range"]):
            first, last = wanted.removeprefix("bytes=").split("-")
            part = body[int(first) : int(last or len(body)) + 1]
            span = f"bytes {first}-{int(first) + len(part) - 1}/{len(body)}"
            status, headers, body = 206, {"Content-Range": span} | headers, part
        self.send_response(status)
        for name, value in ({"Content-Length": len(body)} | headers).items():
            self.send_header(name, value)
        self.end_headers()
        self.close_connection = "Content-Length" in headers
        for at in range(0, len(body) * (self.command == "GET"), 1 << 16):
            self.wfile.write(block := body[at : at + (1 << 16)])
            time.sleep(len(block) / self.server.rate if self.server.rate else 0)

    def log_message(self, *_):
        pass


@contextmanager
def running_site(**options):
    with Site(**options) as site:
        site.block_on_close = False
        threading.Thread(target=site.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield site
        finally:
            site.shutdown()
