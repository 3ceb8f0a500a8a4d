"""A real Dask cluster and a real S3 server, on loopback."""

import http.client
import json
import os
import shutil
import socket
import subprocess
import sys
import threading
import uuid
from contextlib import ExitStack, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import NamedTuple

import pytest

from cli_runner import eventually, started

KEY, SECRET = "MADEUPKEYID", "made-up-secret-0123456789"


@pytest.fixture
def cluster(tmp_path):
    """Its processes take the environment as it is now, so ask for `bucket` first."""
    distributed = pytest.importorskip("distributed")
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parent)}
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, "env": environment}
    local = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
    note = tmp_path / "scheduler.json"
    with ExitStack() as stack:

        def dask(role, *arguments):
            command = [sys.executable, "-m", f"distributed.cli.dask_{role}"]
            return stack.enter_context(started(*arguments, *local, command=command, **quiet))

        scheduler = dask("scheduler", "--port", 0, "--scheduler-file", note)
        eventually(lambda: note.exists() and note.read_text().rstrip().endswith("}"))
        address = json.loads(note.read_text())["address"]
        workers = [dask("worker", address, "--nthreads", 1, "--no-nanny") for _ in range(2)]
        with distributed.Client(address) as client:
            client.wait_for_workers(2, timeout=120)
        yield address, workers, scheduler


@pytest.fixture(scope="session")
def s3_port(tmp_path_factory):
    """SeaweedFS."""
    if not (weed := shutil.which("weed")):
        assert not os.environ.get("CI"), "CI has to install SeaweedFS"
        pytest.skip("needs SeaweedFS; see docs/development.md")
    import s3fs

    folder = tmp_path_factory.mktemp("s3")
    user = {"name": "tests", "actions": ["Admin", "Read", "Write", "List"]}
    user["credentials"] = [{"accessKey": KEY, "secretKey": SECRET}]
    (folder / "users.json").write_text(json.dumps({"identities": [user]}))
    with ExitStack() as stack:
        ports = {
            f"{role}.{kind}": stack.enter_context(socket.create_server(("127.0.0.1", 0)))
            for role in ("master", "volume", "filer", "s3")
            for kind in ("port", "port.grpc")
        }
        ports = {name: one.getsockname()[1] for name, one in ports.items()}
    options = {**dict.fromkeys(("ip", "ip.bind", "s3.ip.bind"), "127.0.0.1"), **ports}
    options |= {"dir": folder, "s3.config": folder / "users.json", "s3.port.iceberg": 0}
    options |= {"master.telemetry": "false", "master.electionTimeout": "1s"}
    options |= {"master.volumeSizeLimitMB": 256, "volume.max": 100, "volume.minFreeSpace": "1MiB"}
    words = [f"-{name}={value}" for name, value in options.items()]
    with (
        (folder / "log").open("w") as log,
        started(
            "server", "-s3", *words, command=[weed], cwd=folder, stdout=log, stderr=log
        ) as server,
    ):

        def takes_objects():
            assert server.poll() is None, (folder / "log").read_text()
            with suppress(Exception):
                socket.create_connection(("127.0.0.1", ports["s3.port"])).close()
                url = f"http://127.0.0.1:{ports['s3.port']}"
                files = s3fs.S3FileSystem(key=KEY, secret=SECRET, endpoint_url=url)
                files.makedirs("tests", exist_ok=True)
                files.pipe_file("tests/first", b"1" * 9999)
                return True

        eventually(takes_objects)
        yield ports["s3.port"]


class Request(NamedTuple):
    method: str
    path: str
    sent: int  # bytes of the answer


class Bucket:
    """`files` goes straight to the server. The program goes through a proxy, which notes its
    `requests`, and answers with whatever status `meddle` gives."""

    def __init__(self, port):
        import s3fs

        url, self.root = f"http://127.0.0.1:{port}", f"tests/{uuid.uuid4().hex}"
        self.files = s3fs.S3FileSystem(
            key=KEY, secret=SECRET, endpoint_url=url, use_listings_cache=False
        )
        self.url, self.requests = f"s3://{self.root}", []
        self.meddle = lambda request: None

    def put(self, objects):
        self.files.pipe({f"{self.root}/{name}": data for name, data in objects.items()})

    def get(self, folder):
        names = (name for name in self.files.find(f"{self.root}/{folder}") if "/." not in name)
        return {name.partition(f"/{folder}/")[2]: self.files.cat_file(name) for name in names}

    def fetched(self, ending=""):
        """The bytes of objects that the program has been sent."""
        gets = (one for one in self.requests if one.method == "GET" and "?" not in one.path)
        return sum(one.sent for one in gets if one.path.endswith(ending))


@pytest.fixture
def bucket(s3_port, monkeypatch, tmp_path):
    for name in [name for name in os.environ if name.startswith(("AWS_", "FSSPEC_"))]:
        monkeypatch.delenv(name)
    for name in ("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE"):
        monkeypatch.setenv(name, str(tmp_path / "absent"))
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", KEY)
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", SECRET)
    bucket = Bucket(s3_port)

    class Proxy(BaseHTTPRequestHandler):
        protocol_version, disable_nagle_algorithm = "HTTP/1.1", True

        def forward(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            if status := bucket.meddle(self):
                code = {503: "SlowDown", 403: "AccessDenied"}[status]
                data = f"<Error><Code>{code}</Code><Message>{code}</Message></Error>".encode()
                headers = [("Content-Length", len(data))]
            else:
                server = http.client.HTTPConnection("127.0.0.1", s3_port)
                server.request(self.command, self.path, body, dict(self.headers))
                answer = server.getresponse()
                status, headers, data = answer.status, answer.getheaders(), answer.read()
                server.close()
                bucket.requests.append(Request(self.command, self.path, len(data)))
            self.send_response_only(status)
            for name, value in headers:
                is_chunked = name == "Transfer-Encoding"
                self.send_header(*(("Content-Length", len(data)) if is_chunked else (name, value)))
            self.end_headers()
            self.wfile.write(data * (self.command != "HEAD"))

        do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = forward

    with ThreadingHTTPServer(("127.0.0.1", 0), Proxy) as proxy:
        proxy.handle_error = lambda *_: None  # workers are killed with connections open
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{proxy.server_port}")
        yield bucket
        proxy.shutdown()
