"""A scripted OpenAI-protocol server on this machine, which injects faults and keeps count."""

import json
import re
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from howhard.judges.replies import scripted_reply
from howhard.study.baselines import number_size


def sensible(body):
    """A scripted judge to whom larger numbers are harder, with token probabilities if they are asked for."""
    prompt = next(message["content"] for message in body["messages"] if message["role"] == "user")
    sizes = [number_size(item) for item in re.findall(r"```\n(.*?)\n```", prompt, re.DOTALL)]
    if len(sizes) == 2:
        p = min(0.95, max(0.05, 0.5 + (sizes[0] - sizes[1]) / 10))
        top = {"1": p, "0": 1 - p} if p > 0.5 else {"0": 1 - p, "1": p}
        reply = scripted_reply("[[", top, "]]")
    else:
        tenths = max(1, 9 - int(sum(sizes) / 2))
        reply = scripted_reply("[[", {"0": 0.9, "1": 0.1}, ".", {str(tenths): 0.7, str(tenths - 1): 0.3}, "]]")
    if not body.get("logprobs"):
        reply["choices"][0]["logprobs"] = None
    return reply | {"usage": {"prompt_tokens": 100, "completion_tokens": 5}}


def error(status, code=None, message="scripted fault", **headers):
    return status, {"error": {"code": code, "message": message}}, headers


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def respond(self):
        server, raw = self.server, self.rfile.read(int(self.headers.get("content-length", 0)))
        body = json.loads(raw) if "json" in self.headers.get("content-type", "") and raw else raw
        with server.turn:
            server.calls.append(body)
            server.headers.append(dict(self.headers))
            number, server.flying = len(server.calls), server.flying + 1
            flying = server.flying
        time.sleep(server.latency)
        outcome = server.script(body, number=number, flying=flying, path=self.path) or sensible(body)
        status, content, headers = outcome if isinstance(outcome, tuple) else (200, outcome, {})
        if isinstance(content, dict) and content.get("choices"):
            content = content | {"model": server.model or body["model"]}
        if isinstance(content, Iterator):
            return self.drip(content)
        data = (content if isinstance(content, str) else json.dumps(content)).encode()
        with server.turn:
            server.flying -= 1
        self.send_response(status)
        kind = "text/html" if isinstance(content, str) else "application/json"
        for name, value in {"content-type": kind, "content-length": len(data), **headers}.items():
            self.send_header(name.replace("_", "-"), str(value))
        self.end_headers()
        self.wfile.write(data)

    def drip(self, pieces):
        """A body that comes piece by piece, and ends with the connection."""
        self.send_response(200)
        self.send_header("connection", "close")
        self.end_headers()
        for piece in pieces:
            self.wfile.write(piece.encode())

    do_GET = do_POST = respond

    def log_message(self, *_):
        pass


class Server(ThreadingHTTPServer):
    request_queue_size = 512

    def handle_error(self, *_):
        """A client that was killed, or timed out, is part of the script."""


@contextmanager
def serve(script=lambda body, **_: None, latency=0.0, tls=None):
    """`script` returns a reply, (status, body, headers), or None for the sensible answer.

    Replies name `server.model` as their model: the one asked for, unless a test sets another.
    """
    with Server(("127.0.0.1", 0), Handler) as server:
        server.script, server.latency, server.turn = script, latency, threading.Lock()
        server.calls, server.headers, server.flying, server.model = [], [], 0, None
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        server.url = f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}/v1"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
