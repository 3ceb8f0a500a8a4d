"""Downloads, from a stand-in for the hub on loopback."""

import hashlib
import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib import import_module

import pytest

from classifiers import RED, write_classifier
from vidfilter.errors import Cancelled, ModelError
from vidfilter.extractors import embedding, onnx_runtime, store
from vidfilter.operations.models import add_model
from vidfilter.scorers import classifier_import

REVISION = embedding.REVISION


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        hub, path = self.server, self.path.partition("?")[0]
        hub.requests.append(path)
        if path.startswith("/api/models/"):
            siblings = [{"rfilename": name, "size": len(data)} for name, data in hub.files.items()]
            body = json.dumps({"id": "maker/m", "sha": REVISION, "siblings": siblings}).encode()
        else:
            body = hub.files[path.partition(f"/resolve/{REVISION}/")[2]]
        is_large = path.endswith((".onnx", ".safetensors"))
        fault = hub.faults.pop(0) if hub.faults and (is_large or hub.faults[0] == "any") else None
        status = {503: 503, "any": 503}.get(fault, hub.status)
        if status == 200 and hub.resumes and (wanted := self.headers["Range"]):
            status, body = 206, body[int(wanted.removeprefix("bytes=").rstrip("-")) :]
        self.send_response(status)
        self.send_header("X-Error-Code", hub.error)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        body = body[:2] if fault == "cut" else body
        hub.sent += len(body) * (is_large and status < 300)
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def hub(tmp_path, monkeypatch):
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    source = write_classifier(tmp_path / "source")
    server.files = {path.name: path.read_bytes() for path in source.iterdir()}
    server.requests, server.status, server.error = [], 200, ""
    server.faults, server.resumes, server.sent = [], True, 0
    import_module("vidfilter.extractors.hub")  # first, since it sets the client's switches
    constants = import_module("huggingface_hub.constants")
    address = f"http://127.0.0.1:{server.server_port}"
    template = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, address)
    monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
    monkeypatch.setattr(constants, "ENDPOINT", address)
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    monkeypatch.setattr(time, "sleep", lambda seconds: None)  # between retries
    threading.Thread(target=server.serve_forever, args=(0.01,)).start()
    with server:
        yield server
        server.shutdown()


@pytest.fixture
def small_embedder(hub, monkeypatch):
    hub.files = {"tokenizer.json": b"tokens", "model.safetensors": b"weights"}
    pins = {name: (len(data), hashlib.sha256(data).hexdigest()) for name, data in hub.files.items()}
    monkeypatch.setattr(embedding, "MAKERS_FILES", pins)
    monkeypatch.setattr(embedding, "INSTALLED_BYTES", 13)
    monkeypatch.setattr(onnx_runtime, "fold_constants", lambda model: None)


def stored():
    return sorted(path.name for path in store.models_folder().glob("**/*") if path.name != ".lock")


def test_only_the_configuration_and_the_network_are_fetched(hub):
    hub.files["onnx/model.onnx"] = network = hub.files.pop("model.onnx")
    hub.files |= {"modeling.py": b"code", "pytorch_model.bin": b"pickle", "../up.onnx": b""}
    progress = []
    model = add_model("maker/m", on_progress=lambda *step: progress.append(step))
    assert model.source == f"maker/m@{REVISION[:12]}"
    assert model.score([RED])[0] > 0.9
    assert progress[-1] == (len(network), len(network))
    assert stored() == ["classifier.json", "m", "model.onnx"]
    asked = {path.rpartition("/")[2] for path in hub.requests}
    assert asked == {"m", "config.json", "preprocessor_config.json", "model.onnx"}


def test_a_network_that_needs_the_extra_is_refused_before_it_is_fetched(hub, monkeypatch):
    monkeypatch.setattr(classifier_import, "find_spec", lambda name: None)
    hub.files["model.safetensors"] = hub.files.pop("model.onnx")
    hub.files["config.json"] = hub.files["config.json"].replace(b"vit", b"swin")
    with pytest.raises(ModelError, match="model_type is swin, so it needs the extra"):
        add_model("maker/m")
    assert hub.sent == 0


def test_a_wrong_label_is_refused_before_the_weights_are_fetched(hub):
    with pytest.raises(ModelError, match="nsfw, green, blue"):
        add_model("maker/m", ["red"])
    assert not any(path.endswith(".onnx") for path in hub.requests)


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ({"status": 404, "error": "RepoNotFound"}, "no public model"),
        ({"status": 401, "error": "GatedRepo"}, "gated.*HF_TOKEN"),
        ({"status": 403}, "refused.*403"),
        ({"status": 503}, "refused.*503"),
        ({"faults": ["cut"] * 99, "resumes": False}, "connection was cut"),
    ],
)
def test_a_failed_download_leaves_nothing(hub, fault, message):
    vars(hub).update(fault)
    with pytest.raises(ModelError, match=message):
        add_model("maker/m")
    assert stored() == []


@pytest.mark.parametrize("faults", [["any"], [503], ["cut", 503, 503, "cut"], ["cut"] * 20])
def test_a_classifiers_download_goes_on_where_it_broke(hub, faults):
    hub.faults = list(faults)
    assert add_model("maker/m").score([RED])[0] > 0.9
    assert (hub.faults, hub.sent) == ([], len(hub.files["model.onnx"]))


@pytest.mark.parametrize("resumes", [True, False])
def test_the_embedders_download_outlasts_a_cut_and_a_busy_hub(small_embedder, hub, resumes):
    hub.faults, hub.resumes, progress = ["cut", *[503] * 5], resumes, []
    embedding.install(on_progress=lambda done, total: progress.append(done))
    assert embedding.is_installed()
    assert hub.sent == len(b"weights") + 2 * (not resumes)
    assert progress[-1] == len(b"tokens" + b"weights")


def test_a_refusal_is_not_asked_again(hub):
    hub.status = 403
    with pytest.raises(ModelError):
        add_model("maker/m")
    assert len(hub.requests) == 1


def test_no_network_leaves_nothing(hub):
    hub.shutdown()
    hub.server_close()
    for install in (embedding.install, lambda: add_model("maker/m")):
        with pytest.raises(ModelError, match="out of reach"):
            install()
    assert stored() == []


def test_the_embedder_installs_from_the_hub_or_a_folder(small_embedder, hub, tmp_path, monkeypatch):
    with pytest.raises(ModelError, match="vidfilter embed"):
        embedding.EMBEDDER.extract([RED])
    embedding.install()
    assert embedding.is_installed()
    first = store.models_folder() / embedding.NAME
    monkeypatch.setenv("VIDFILTER_MODELS", str(tmp_path / "offline"))
    hub.requests.clear()
    with pytest.raises(ModelError, match="must hold"):
        embedding.install(tmp_path)
    assert not embedding.is_installed()
    embedding.install(first)
    assert embedding.is_installed() and not hub.requests


def test_a_stopped_or_altered_embedder_leaves_nothing(small_embedder, hub):
    def stop(done, total):
        raise Cancelled

    with pytest.raises(Cancelled):
        embedding.install(on_progress=stop)
    hub.files["model.safetensors"] = b"Weights"
    with pytest.raises(ModelError, match="damaged"):
        embedding.install()
    assert stored() == []


def test_installing_the_embedder_deletes_no_other_file(small_embedder, hub):
    own = store.models_folder() / embedding.NAME
    own.mkdir(parents=True)
    (own / "config.json").write_text("{}")
    with pytest.raises(ModelError, match=r"holds config\.json"):
        embedding.install()
    assert [path.name for path in own.iterdir()] == ["config.json"]


def test_a_cut_copy_of_the_embedder_says_how_to_mend_it(small_embedder, hub):
    embedding.install()
    for graph in store.models_folder().glob("*/*.onnx"):
        graph.write_bytes(b"cut")
    with pytest.raises(ModelError, match="models remove siglip2"):
        embedding.EMBEDDER.extract([RED])
