"""Run an ONNX graph, one view to a core."""

import threading
from functools import cached_property
from typing import Any

from microfacies.arrays import Floats
from microfacies.errors import MicrofaciesError
from microfacies.runtime.workstore import digest


class Graph:
    """A graph with one input, named `image`. It is loaded on first use; a rerun needs none."""

    def __init__(self, onnx: bytes) -> None:
        self.onnx = onnx
        self.key = digest(onnx)
        self._session: Any = None
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[type["Graph"], tuple[bytes]]:
        return Graph, (self.onnx,)

    def __call__(self, image: Floats) -> list[Floats]:
        outputs: list[Floats] = self._loaded().run(None, {"image": image})
        return outputs

    @cached_property
    def fixed_size(self) -> tuple[int, int] | None:
        """The width and height that the graph insists on, if it does."""
        height, width = self._loaded().get_inputs()[0].shape[2:]
        return (width, height) if isinstance(width, int) else None

    def _loaded(self) -> Any:
        with self._lock:
            if self._session is None:
                import onnxruntime

                onnxruntime.disable_telemetry_events()
                options = onnxruntime.SessionOptions()
                options.intra_op_num_threads = 1
                options.log_severity_level = 4
                try:
                    self._session = onnxruntime.InferenceSession(
                        self.onnx, options, providers=["CPUExecutionProvider"]
                    )
                except Exception as error:  # ONNX Runtime's errors share no other base.
                    raise MicrofaciesError(f"The network cannot be loaded: {error}") from error
            return self._session
