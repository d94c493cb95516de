"""Writing an ONNX graph, with linear layers in fp32 or int8."""

import os
from collections.abc import Callable
from typing import Any

import numpy as np

from medgloss.neural.ragged import Array

Linear = Callable[[Array, Array | None], str]

_GELU_MINIMUM = -0.17
# Zero's place among the 256 levels: in the middle, or low for GELU, whose outputs are barely negative.
_ZERO, _GELU_ZERO = 128, 24


class Graph:
    """Nodes and constants. Values go by name, and each method gives the name of its result.

    With `weight_type` int8 or uint8, weights are quantised column by column and inputs token by token. No
    scale spans two tokens, so a token's result does not depend on its batch, and no calibration is needed.
    """

    def __init__(self, weight_type: type[np.generic]) -> None:
        self._weight_type = weight_type
        self._nodes: list[Any] = []
        self._constants: dict[str, Array] = {}

    def add(self, operator: str, *inputs: str | Array, **attributes: Any) -> str:
        from onnx.helper import make_node

        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        result = f"value{len(self._nodes)}"
        self._nodes.append(make_node(operator, names, [result], **attributes))
        return result

    def exact_linear(self, rows: str, weight: Array, bias: Array | None) -> str:
        return self._biased(self.add("MatMul", rows, weight.T), bias)

    def linear_on(self, rows: str, *, after_gelu: bool = False) -> Linear:
        """The function that applies a weight and a bias to these rows, which are quantised only once."""
        if self._weight_type is np.float32:
            return lambda weight, bias: self.exact_linear(rows, weight, bias)
        zero = _GELU_ZERO if after_gelu else _ZERO
        peaks = self.add("ReduceMax", rows if after_gelu else self.add("Abs", rows), np.array([1]))
        least = np.array(-_GELU_MINIMUM / zero if after_gelu else 1e-12, np.float32)
        scales = self.add("Max", self.add("Mul", peaks, np.array(1 / (255 - zero), np.float32)), least)
        flat = self.add("Reshape", scales, np.array([-1]))
        zeros = self.add("Expand", np.array(zero, np.uint8), self.add("Shape", flat))
        levels = self.add("QuantizeLinear", rows, flat, zeros, axis=0)

        def linear(weight: Array, bias: Array | None) -> str:
            steps = np.maximum(np.abs(weight).max(axis=1), 1e-12) / 127
            weight_zero = 128 if self._weight_type is np.uint8 else 0
            whole = (np.rint(weight.T / steps) + weight_zero).astype(self._weight_type)
            product = self.add(
                "MatMulIntegerToFloat",
                *(levels, whole, np.array(1, np.float32), steps),
                *(np.array(zero, np.uint8), np.array(weight_zero, self._weight_type)),
                domain="com.microsoft",
            )
            return self._biased(self.add("Mul", product, scales), bias)

        return linear

    def session(self, inputs: dict[str, type[np.generic]], output: str) -> Any:
        """A single-threaded ONNX Runtime session, which many threads may run at once."""
        import onnx
        from onnx import helper

        runtime = _runtime()
        options = runtime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 3
        # The graph is already in its best form. ONNX Runtime's fused layer norm is ten times slower.
        options.graph_optimization_level = runtime.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.enable_mem_pattern = False

        # Matrices are handed over directly, since a serialised graph is limited to 2 GB.
        large = {name: each for name, each in self._constants.items() if each.ndim > 1}
        values = [runtime.OrtValue.ortvalue_from_numpy(each) for each in large.values()]
        options.add_external_initializers(list(large), values)
        tensors = [
            onnx.TensorProto(
                name=name,
                dims=each.shape,
                data_type=helper.np_dtype_to_tensor_dtype(each.dtype),
                data_location=onnx.TensorProto.EXTERNAL,
                external_data=[onnx.StringStringEntryProto(key="location", value=name)],
            )
            if name in large
            else onnx.numpy_helper.from_array(each, name)
            for name, each in self._constants.items()
        ]
        feeds = [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(np.dtype(kind)), None)
            for name, kind in inputs.items()
        ]
        graph = helper.make_graph(
            self._nodes, "medgloss", feeds, [helper.make_empty_tensor_value_info(output)], tensors
        )
        operators = [helper.make_opsetid("", 21), helper.make_opsetid("com.microsoft", 1)]
        model = helper.make_model(graph, opset_imports=operators, ir_version=10)
        return runtime.InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"])

    def _constant(self, value: Array) -> str:
        name = f"constant{len(self._constants)}"
        self._constants[name] = np.asarray(value, order="C")
        return name

    def _biased(self, rows: str, bias: Array | None) -> str:
        return rows if bias is None else self.add("Add", rows, bias)


def exact_integer_type() -> type[np.generic]:
    """The faster type of 8-bit weight that this processor multiplies exactly.

    Without VNNI, x86 adds pairs of products with signed weights in 16 bits, which overflow.
    """
    graph, width = Graph(np.int8), 64
    product = graph.linear_on("rows")(np.ones((width, width), np.float32), None)
    (result,) = graph.session({"rows": np.float32}, product).run(
        None, {"rows": np.ones((8, width), np.float32)}
    )
    return np.int8 if np.allclose(result, width) else np.uint8


def _runtime() -> Any:
    # Read once, when the library loads.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    return onnxruntime
