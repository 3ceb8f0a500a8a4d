"""Making ONNX Runtime sessions. Nothing else may import it."""

import os
from pathlib import Path
from typing import Any


def open_session(model: Path | bytes, *, threads: int = 1) -> Any:
    """An `onnxruntime.InferenceSession` on the CPU, with telemetry off."""
    # Read during the import, which otherwise writes a device id into the user's cache.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    onnxruntime.disable_telemetry_events()  # the only switch that older releases have
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.inter_op_num_threads = threads, 1
    options.log_severity_level = 3
    source = model if isinstance(model, bytes) else str(model)
    return onnxruntime.InferenceSession(source, options, ["CPUExecutionProvider"])
