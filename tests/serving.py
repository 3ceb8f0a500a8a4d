"""A running service, and harmless uploads. Red pictures stand for explicit ones."""

import hashlib
import itertools
import os
import re
import socket
import threading
from contextlib import contextmanager

import httpx
import numpy as np
import pytest
import uvicorn

from cli_runner import eventually, started
from faulty_models import RedFinder
from picture_files import encoded, photo
from vidfilter.scan import runner
from vidfilter.scan.scanner import UploadScanner
from vidfilter.service.app import make_app
from vidfilter.service.server import listen
from vidfilter.service.tokens import NAMES, Tokens

TOKENS = Tokens("up-secret", "mod-secret")
UPLOADER, MODERATOR = ({"Authorization": f"Bearer {token}"} for token in TOKENS[:2])
MAX_UPLOAD = 12_000_000
_seeds = itertools.count(1)


def pixels(decision="allow", **size):
    """Never the same twice."""
    rgb = photo(next(_seeds), **size) // 2
    rgb[..., 0] += np.uint8({"allow": 0, "review": 45, "block": 100}[decision])
    return rgb


def picture(decision="allow", **size):
    return encoded("PNG", pixels(decision, **size))


def sha256(content):
    return hashlib.sha256(content).hexdigest()


class Site(httpx.Client):
    def __init__(self, port, db=None):
        self.port, self.db = port, db
        url = f"http://127.0.0.1:{port}"
        super().__init__(base_url=url, headers=MODERATOR, timeout=120, trust_env=False)

    def upload(self, content, id=None):
        answer = self.post("/v1/scan", content=content, params=id and {"id": id}, headers=UPLOADER)
        return answer.raise_for_status().json()

    def judge(self, content, verdict, **more):
        answer = self.put(f"/v1/verdicts/{sha256(content)}", json={"verdict": verdict, **more})
        return answer.raise_for_status().json()

    def page(self, **params):
        return self.get("/v1/records", params=params).raise_for_status().json()

    def mark(self):
        """A `since` that leaves out all records so far."""
        return self.page(limit=10_000)["next"]

    def metric(self, name):
        return float(re.search(rf"^{re.escape(name)} (\S+)$", self.get("/metrics").text, re.M)[1])

    @contextmanager
    def stalled(self, length, sent=b"", path="/v1/scan"):
        """A connection that has stated a length and sent only some of it."""
        head = f"POST {path} HTTP/1.1\r\nHost: a\r\nContent-Length: {length}\r\n"
        with socket.create_connection(("127.0.0.1", self.port), timeout=60) as connection:
            connection.sendall(f"{head}Authorization: Bearer {TOKENS.upload}\r\n\r\n".encode())
            connection.sendall(sent)
            yield connection

    def wait_for_open(self, count):
        eventually(lambda: self.metric("vidfilter_open_uploads") == count)


def status_on(connection):
    return int(connection.recv(4096).split()[1])


@contextmanager
def in_this_process(db):
    with (
        pytest.MonkeyPatch.context() as patch,
        listen("127.0.0.1", 0) as listener,
        UploadScanner(db, 1) as scanner,
        Site(listener.getsockname()[1], db) as site,
    ):
        patch.setattr(runner, "current_model", lambda library: RedFinder())
        app = make_app(db, scanner, TOKENS, MAX_UPLOAD)
        server = uvicorn.Server(uvicorn.Config(app, log_config=None, ws="none"))
        (thread := threading.Thread(target=server.run, args=([listener],))).start()
        try:
            site.scanner = scanner
            scanner.warm_up().result()
            yield site
        finally:
            server.should_exit = True
            thread.join()


@contextmanager
def as_command(*options, env=None, until="Ready"):
    """The site also has the `process`, and what that has `said` so far."""
    env = os.environ | (dict(zip(NAMES, TOKENS, strict=False)) if env is None else env)
    with started("serve", "--port", 0, "--jobs", 1, *options, env=env) as process:
        said = ""
        while until not in said:
            line = process.stderr.readline()
            assert line, said
            said += line
        with Site(int(re.search(r"Listening on \S+:(\d+)", said)[1])) as site:
            site.process, site.said = process, said
            yield site
