"""A stand-in for an OpenAI-compatible server on loopback. Its replies tell which media it was sent."""

import base64
import io
import json
import threading
import time
import wave
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from PIL import Image


def media_of(body):
    """The images and the sounds (as WAV readers) of a request."""
    content = body["messages"][-1]["content"]
    parts = [] if isinstance(content, str) else content
    urls = [part["image_url"]["url"].partition(",")[2] for part in parts if part["type"] == "image_url"]
    sounds = [part["input_audio"]["data"] for part in parts if part["type"] == "input_audio"]
    return (
        [Image.open(io.BytesIO(base64.b64decode(url))) for url in urls],
        [wave.open(io.BytesIO(base64.b64decode(sound))) for sound in sounds],
    )


def is_probe(body):
    return body.get("max_tokens", body.get("max_completion_tokens")) == 16


class ChatServer(ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.models = ["mock"]
        self.requests, self.keys = [], set()  # the bodies that carried rows, and the keys of all
        self.hears = self.sees = self.counts_tokens = True
        self.latency = lambda body: 0
        self.fault = lambda body: None  # a status code, "drop", or bytes to send in place of a completion
        self.reply = lambda body, images, sounds: "A caption."
        self.in_flight = self.most_in_flight = 0
        self.lock = threading.Lock()

    def complete(self, body):
        images, sounds = media_of(body)
        images, sounds = images if self.sees else [], sounds if self.hears else []
        tokens = 10 + 64 * len(images) + sum(sound.getnframes() // 640 for sound in sounds)
        text = f"{tokens} tokens" if is_probe(body) else self.reply(body, images, sounds)
        text, reason = text if isinstance(text, tuple) else (text, "stop")
        choice = {"index": 0, "message": {"role": "assistant", "content": text}, "finish_reason": reason}
        return {"choices": [choice], "usage": {"prompt_tokens": tokens} if self.counts_tokens else None}

    def handle_error(self, *_):
        """Clients that are killed leave broken connections."""


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        self._send(200, {"object": "list", "data": [{"id": model} for model in self.server.models]})

    def do_POST(self):
        server, body = self.server, json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        with server.lock:
            server.keys.add(self.headers["Authorization"])
            server.requests += [] if is_probe(body) else [body]
            server.in_flight += 1
            server.most_in_flight = max(server.most_in_flight, server.in_flight)
        time.sleep(server.latency(body))
        fault = server.fault(body) if body["model"] in server.models else 404
        with server.lock:
            server.in_flight -= 1
        if fault == "drop":
            self.close_connection = True
        elif isinstance(fault, int):
            self._send(fault, {"error": {"message": f"refused {body['model']} for {self.headers['Authorization']}"}})
        else:
            self._send(*fault if isinstance(fault, tuple) else (200, fault or server.complete(body)))

    def _send(self, status, reply):
        data = reply if isinstance(reply, bytes) else json.dumps(reply).encode()
        with suppress(OSError):
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(data)))
            self.send_header("Retry-After-Ms", "5")
            self.end_headers()
            self.wfile.write(data)

    def log_message(self, *_):
        pass


@contextmanager
def running_chat_server():
    with ChatServer() as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
