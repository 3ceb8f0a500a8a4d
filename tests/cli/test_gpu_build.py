"""`doctor` and `scan` with a GPU build in place of `onnxruntime`, which is simulated."""

import os

import pytest

from classifiers import write_classifier, write_colour_clips
from cli_runner import vidfilter
from vidfilter.operations.models import add_model

# Its CUDA works if the libraries exist, and were loaded first.
BUILD = """
from importlib import metadata
import onnxruntime as runtime

version, loaded = metadata.version, []
metadata.version = lambda name: version("absent" if name == "onnxruntime" else name)
runtime.get_available_providers = lambda: ["CUDAExecutionProvider", "CPUExecutionProvider"]
runtime.preload_dlls = lambda: loaded.append(True) if {has_cuda} else print("Failed to load")

class Session(runtime.InferenceSession):
    def __init__(self, model, options, providers):
        super().__init__(model, options, providers[-1:])
        self.get_providers = lambda: providers if loaded else providers[-1:]

runtime.InferenceSession = Session
"""
FALLBACK = "onnxruntime-gpu is installed but cannot use a GPU"


def gpu_build(folder, has_cuda):
    (folder / "sitecustomize.py").write_text(BUILD.format(has_cuda=has_cuda))
    (record := folder / "onnxruntime_gpu-1.30.dist-info").mkdir()
    (record / "METADATA").write_text("Name: onnxruntime-gpu\nVersion: 1.30\n")
    path = os.pathsep.join(filter(None, [str(folder), os.environ.get("PYTHONPATH")]))
    return os.environ | {"PYTHONPATH": path, "ORT_DISABLE_TELEMETRY": "1"}


@pytest.mark.parametrize(
    ("has_cuda", "status", "words"),
    [(True, "ok", "on the GPU (CUDA)"), (False, "warning", FALLBACK)],
)
def test_doctor_passes_and_names_the_device(tmp_path, has_cuda, status, words):
    done = vidfilter("doctor", env=gpu_build(tmp_path, has_cuda))
    lines = {line.split()[1]: line for line in done.stdout.splitlines()}
    assert done.returncode == 0, done.stdout
    assert lines["onnxruntime-gpu"].split() == ["ok", "onnxruntime-gpu", "1.30"]
    assert lines["device"].startswith(status) and words in lines["device"]


@pytest.mark.parametrize(
    ("has_cuda", "model", "told"),
    [(False, "colours", True), (True, "colours", False), (False, "starter", False)],
)
def test_a_scan_says_when_it_falls_back_on_the_cpu(tmp_path, has_cuda, model, told):
    add_model(str(write_classifier(tmp_path / "colours")))
    clip = write_colour_clips(tmp_path / "clips") / "blue.mp4"
    done = vidfilter("scan", clip, "--model", model, env=gpu_build(tmp_path, has_cuda))
    assert done.returncode == 0, done.stderr
    assert (FALLBACK in done.stderr) == told
    assert "Failed to load" not in done.stdout
