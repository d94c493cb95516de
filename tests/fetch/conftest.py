"""A web server on loopback that serves files as the real hosts do, and fails when told to."""

import hashlib
import threading
from collections import defaultdict
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qsl, urlsplit

import pytest

from medgloss.fetch import client
from medgloss.fetch.options import FetchOptions
from medgloss.fetch.sources import fetch


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        site, address = self.server, urlsplit(self.path)
        query = dict(parse_qsl(address.query))
        site.requests.append((address.path, query, self.headers))
        fault = site.faults[address.path].pop(0) if site.faults[address.path] else {}
        content = site.files.get(address.path)
        if "status" in fault:
            reply = {}
        elif content is None:
            reply = site.missing
        else:
            reply = content(query) if callable(content) else self.file_reply(content)
        self.send(**reply | fault)

    def file_reply(self, content):
        edition = hashlib.sha256(content).hexdigest()
        edition = f'"{edition}"' if self.server.validator == "ETag" else edition
        headers = {self.server.validator: edition} if self.server.validator else {}
        if self.headers["If-None-Match"] == edition:
            return {"status": 304}
        if self.server.ranges and self.headers["Range"] and self.headers["If-Range"] == edition:
            start = int(self.headers["Range"].removeprefix("bytes=").rstrip("-"))
            if start >= len(content):
                return {"status": 416}
            headers["Content-Range"] = f"bytes {start}-{len(content) - 1}/{len(content)}"
            return {"status": 206, "headers": headers, "body": content[start:]}
        return {"headers": headers, "body": content}

    def send(self, status=200, headers=None, body=b"", cut=None):
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **(headers or {})}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body[:cut])
        self.server.n_sent += len(body[:cut])

    def log_message(self, *arguments):
        pass


class Site(HTTPServer):
    """`files` maps a path to bytes or to a function of the query. `faults` alter a path's next replies."""

    def __init__(self, out):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url, self.out = f"http://127.0.0.1:{self.server_port}", out
        self.files, self.faults, self.missing = {}, defaultdict(list), {"status": 404}
        self.validator, self.ranges = "ETag", True
        self.requests, self.waits, self.n_sent = [], [], 0

    def fetch(self, source, **options):
        self.requests.clear()
        return fetch(source, FetchOptions(url=self.url, **options), self.out)

    def fetched(self, folder):
        return {file.name: file.read_bytes() for file in sorted((self.out / folder).glob("*"))}


@pytest.fixture
def site(tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    with Site(tmp_path / "downloads") as server:
        monkeypatch.setattr(client, "sleep", server.waits.append)
        thread = threading.Thread(target=server.serve_forever, args=(0.01,))
        thread.start()
        yield server
        server.shutdown()
        thread.join()
