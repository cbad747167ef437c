"""Write an ONNX graph, and run one with a view to a core."""

import threading
from collections.abc import Sequence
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
        outputs: list[Floats] = self._load().run(None, {"image": image})
        return outputs

    @cached_property
    def fixed_size(self) -> tuple[int, int] | None:
        """The width and height that the graph insists on, if it does."""
        height, width = self._load().get_inputs()[0].shape[2:]
        return (width, height) if isinstance(width, int) else None

    def _load(self) -> Any:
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


class GraphBuilder:
    """Writes a `Graph` a node at a time. Adding a node gives the name of its output."""

    def __init__(self) -> None:
        import onnx

        self._onnx = onnx
        self._graph = onnx.GraphProto(name="network")

    def add(self, operator: str, *inputs: str, **attributes: Any) -> str:
        output = f"{operator}_{len(self._graph.node)}"
        self._graph.node.append(
            self._onnx.helper.make_node(operator, inputs, [output], **attributes)
        )
        return output

    def convolve(
        self, source: str, kernels: Floats, bias: Floats, stride: int = 1, groups: int = 1
    ) -> str:
        """Add a convolution that pads with zeros by half its kernel."""
        names = [f"{part}_{len(self._graph.node)}" for part in ("kernels", "bias")]
        self._graph.initializer.extend(
            map(self._onnx.numpy_helper.from_array, (kernels, bias), names)
        )
        pads = [kernels.shape[-1] // 2] * 4
        return self.add("Conv", source, *names, pads=pads, strides=[stride] * 2, group=groups)

    def finish(self, channels: int, outputs: Sequence[str]) -> bytes:
        """Give the graph from one image of so many `channels`, of any size, to `outputs`."""
        helper, floats = self._onnx.helper, self._onnx.TensorProto.FLOAT
        describe, graph = helper.make_tensor_value_info, self._graph
        graph.input.append(describe("image", floats, [1, channels, "rows", "columns"]))
        graph.output.extend(describe(name, floats, [1, None, "down", "across"]) for name in outputs)
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
        return bytes(model.SerializeToString())
