"""Making ONNX Runtime sessions. Nothing else may import it."""

import os
import sys
from contextlib import redirect_stdout
from contextvars import ContextVar
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

# NVIDIA, AMD and Windows. Each comes with a build of the runtime that users install for it.
_GPU_PROVIDERS = (
    "CUDAExecutionProvider",
    "MIGraphXExecutionProvider",
    "ROCMExecutionProvider",
    "DmlExecutionProvider",
)
_GPU_BUILDS = (
    "onnxruntime-gpu",
    "onnxruntime-migraphx",
    "onnxruntime-rocm",
    "onnxruntime-directml",
)
_CPU = "CPUExecutionProvider"
# A convolution, since the runtime may look for cuDNN only when it runs one.
_PROBE = """<ir_version: 9, opset_import: ["" : 20]>
probe (float[1, 1, 1, 1] x) => (float[1, 1, 1, 1] y) { y = Conv(x, x) }"""

# How many threads a small network may take, while no other work wants the cores.
spare_threads = ContextVar("spare_threads", default=1)


def open_session(model: Path | bytes, *, threads: int = 1, gpu: bool = False) -> Any:
    """An `onnxruntime.InferenceSession`, on the CPU unless `gpu` is set and one works."""
    source = model if isinstance(model, bytes) else str(model)
    providers = [*gpu_providers()[:1], _CPU] if gpu else [_CPU]
    if providers[0] == "CUDAExecutionProvider":
        _load_cuda()
    return _runtime().InferenceSession(source, _options(threads), providers)


def gpu_providers() -> list[str]:
    offered = _runtime().get_available_providers()
    return [provider for provider in _GPU_PROVIDERS if provider in offered]


def is_on_gpu(session: Any) -> bool:
    """The runtime falls back on the CPU where a GPU's driver or libraries are missing."""
    return bool(session.get_providers()[0] != _CPU)


def gpu_build() -> str | None:
    """The installed package that stands in for `onnxruntime`, if any. It imports nothing."""
    return next((name for name in _GPU_BUILDS if any(metadata.distributions(name=name))), None)


def working_gpu() -> str | None:
    """The kind of GPU that runs a small network, such as CUDA, if any does."""
    import numpy as np
    from onnx.parser import parse_model

    session = open_session(parse_model(_PROBE).SerializeToString(), gpu=True)
    session.run(None, {"x": np.ones((1, 1, 1, 1), "f4")})
    provider = session.get_providers()[0].removesuffix("ExecutionProvider")
    return provider if is_on_gpu(session) else None


def fold_constants(model: Path) -> None:
    """Rewrite a model with its constant nodes computed. The result runs on any processor."""
    runtime, options, folded = _runtime(), _options(1), model.with_suffix(".folded.onnx")
    options.graph_optimization_level = runtime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.optimized_model_filepath = str(folded)
    runtime.InferenceSession(str(model), options, [_CPU])
    folded.replace(model)


@cache
def _load_cuda() -> None:
    """The CUDA libraries that pip installs lie where the system does not look."""
    if hasattr(_runtime(), "preload_dlls"):  # from 1.21
        with redirect_stdout(sys.stderr):  # it prints what it misses
            _runtime().preload_dlls()


def _options(threads: int) -> Any:
    options = _runtime().SessionOptions()
    options.intra_op_num_threads, options.inter_op_num_threads = threads, 1
    options.log_severity_level = 3
    options.add_session_config_entry("session.force_spinning_stop", "1")  # between runs
    return options


def _runtime() -> Any:
    # Read during the import, which otherwise writes a device id into the user's cache.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    onnxruntime.disable_telemetry_events()  # the only switch that older releases have
    return onnxruntime
