"""Write the ONNX graphs of SigLIP 2, without weights.

    python models/make_siglip2_graphs.py FOLDER/model.safetensors

Each weight is an ONNX "external data" reference to its bytes in the makers' file, of which only
the header is read here. The towers are pre-norm transformers of 12 layers and width 768.
"""

import json
import sys
from pathlib import Path

import numpy as np
from onnx import TensorProto, helper, numpy_helper
from scipy.linalg import hadamard

WIDTH, HEADS, LAYERS = 768, 12, 12
SIDE, PATCH, TOKENS = 224, 16, 64
CONTRIB = "com.microsoft"
# Without VNNI, x86 adds pairs of byte products in 16 bits, which 2 * 255 * 64 just fits.
LARGEST_WEIGHT = 64
BLOCK = 128


class Graph:
    """Collects nodes, each once. Every method returns the name of its result."""

    def __init__(self, header: dict, start: int, tower: str) -> None:
        self.header, self.start, self.tower = header, start, tower
        self.nodes, self.tensors = {}, {}

    def op(self, kind: str, *inputs: str, **attributes: object) -> str:
        key = repr((kind, inputs, attributes))
        if key not in self.nodes:
            self.nodes[key] = helper.make_node(kind, inputs, [f"n{len(self.nodes)}"], **attributes)
        return self.nodes[key].output[0]

    def constant(self, value: float | list[int]) -> str:
        array = np.array(value, np.int64 if isinstance(value, list) else np.float32)
        self.tensors[str(value)] = numpy_helper.from_array(array, str(value))
        return str(value)

    def weight(self, name: str) -> str:
        entry = self.header[f"{self.tower}.{name}"]
        begin, end = entry["data_offsets"]
        tensor = TensorProto(name=name, data_type=TensorProto.FLOAT, dims=entry["shape"])
        tensor.data_location = TensorProto.EXTERNAL
        tensor.external_data.add(key="location", value="model.safetensors")
        tensor.external_data.add(key="offset", value=str(self.start + begin))
        tensor.external_data.add(key="length", value=str(end - begin))
        self.tensors[name] = tensor
        return name

    def layer(self, name: str) -> tuple[str, str]:
        return self.weight(f"{name}.weight"), self.weight(f"{name}.bias")

    def reshape(self, x: str, *shape: int) -> str:
        return self.op("Reshape", x, self.constant(list(shape)))

    def part(self, x: str, begin: int, end: int) -> str:
        return self.op("Slice", x, self.constant([begin]), self.constant([end]))

    def norm(self, x: str, name: str) -> str:
        return self.op("LayerNormalization", x, *self.layer(name), epsilon=1e-6)

    def linear(self, x: str, weight: str, bias: str) -> str:
        return self.op("Gemm", x, weight, bias, transB=1)

    def block_linear(self, x: str, name: str) -> str:
        return self.linear(x, *self.layer(name))

    def attention(self, queries: str, keys: str, values: str) -> str:
        def heads(x: str, order: list[int]) -> str:
            return self.op("Transpose", self.reshape(x, -1, HEADS, WIDTH // HEADS), perm=order)

        scores = self.op("MatMul", heads(queries, [1, 0, 2]), heads(keys, [1, 2, 0]))
        scores = self.op("Mul", scores, self.constant((WIDTH // HEADS) ** -0.5))
        mixed = self.op("MatMul", self.op("Softmax", scores), heads(values, [1, 0, 2]))
        return self.reshape(self.op("Transpose", mixed, perm=[1, 0, 2]), -1, WIDTH)

    def gelu(self, x: str) -> str:
        return self.op("Gelu", x, approximate="tanh")

    def encoder(self, x: str) -> str:
        x = self.op("Add", x, self.weight("embeddings.position_embedding.weight"))
        for index in range(LAYERS):
            at = f"encoder.layers.{index}"
            y = self.norm(x, f"{at}.layer_norm1")
            y = self.attention(*(self.block_linear(y, f"{at}.self_attn.{c}_proj") for c in "qkv"))
            x = self.op("Add", x, self.block_linear(y, f"{at}.self_attn.out_proj"))
            y = self.gelu(self.block_linear(self.norm(x, f"{at}.layer_norm2"), f"{at}.mlp.fc1"))
            x = self.op("Add", x, self.block_linear(y, f"{at}.mlp.fc2"))
        return x

    def model(self, element: int, shape: list[int], result: str) -> bytes:
        result = self.op("LpNormalization", result)
        graph = helper.make_graph(
            self.nodes.values(),
            self.tower,
            [helper.make_tensor_value_info("input", element, shape)],
            [helper.make_tensor_value_info(result, TensorProto.FLOAT, [1, WIDTH])],
            self.tensors.values(),
        )
        opsets = [helper.make_opsetid("", 20), helper.make_opsetid(CONTRIB, 1)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=9).SerializeToString()


class Int8Graph(Graph):
    """The encoder's linear layers in 8 bits, with a scale for each output channel.

    The nodes that round the weights are constant, and are folded once, at installation.
    """

    def rotated(self, rows: str) -> str:
        """Blocks of channels times an orthogonal matrix, which spreads outliers over the block."""
        self.tensors["signs"] = numpy_helper.from_array(hadamard(BLOCK, np.int8), "signs")
        signs = self.op("Cast", "signs", to=TensorProto.FLOAT)
        rotation = self.op("Mul", signs, self.constant(BLOCK**-0.5))
        return self.reshape(self.op("MatMul", self.reshape(rows, -1, BLOCK), rotation), -1, WIDTH)

    def int8_linear(self, x: str, weight: str, *bias: str) -> str:
        ends = [self.op(kind, weight, self.constant([1])) for kind in ("ReduceMax", "ReduceMin")]
        largest = self.op("Max", ends[0], self.op("Neg", ends[1]))
        step = self.op("Div", largest, self.constant(LARGEST_WEIGHT))
        rounded = self.op("Round", self.op("Div", weight, step))
        weight = self.op("Transpose", self.op("Cast", rounded, to=TensorProto.INT8))
        step = self.reshape(step, -1)
        return self.op("DynamicQuantizeMatMul", x, weight, step, "", *bias, domain=CONTRIB)

    def block_linear(self, x: str, name: str) -> str:
        weight, bias = self.layer(name)
        if not name.endswith("fc2"):  # rotating both leaves their product as it was
            return self.int8_linear(self.rotated(x), self.rotated(weight), bias)
        # Here a few tokens are up to 200 times larger than the rest, which one scale for all
        # would round to zero. So each token is brought to the same range first.
        scale = self.op("Max", self.op("ReduceMax", x, self.constant([1])), self.constant(0.5))
        y = self.int8_linear(self.op("Mul", x, self.op("Reciprocal", scale)), weight)
        return self.op("Add", self.op("Mul", y, scale), bias)


def vision(g: Graph) -> bytes:
    """(224, 224, 3) uint8 RGB -> (1, 768)."""
    x = g.op("Div", g.op("Cast", "input", to=TensorProto.FLOAT), g.constant(127.5))
    x = g.reshape(g.op("Sub", x, g.constant(1.0)), SIDE // PATCH, PATCH, SIDE // PATCH, PATCH, 3)
    patches = g.reshape(g.op("Transpose", x, perm=[0, 2, 4, 1, 3]), -1, 3 * PATCH**2)
    weight, bias = g.layer("embeddings.patch_embedding")
    x = g.norm(g.encoder(g.linear(patches, g.reshape(weight, WIDTH, -1), bias)), "post_layernorm")

    # The head pools the patches by attention from one learnt query.
    packed = g.weight("head.attention.in_proj_weight"), g.weight("head.attention.in_proj_bias")
    sources = g.reshape(g.weight("head.probe"), 1, WIDTH), x, x
    projected = [
        g.linear(source, *(g.part(tensor, i * WIDTH, (i + 1) * WIDTH) for tensor in packed))
        for i, source in enumerate(sources)
    ]
    x = g.linear(g.attention(*projected), *g.layer("head.attention.out_proj"))
    y = g.gelu(g.linear(g.norm(x, "head.layernorm"), *g.layer("head.mlp.fc1")))
    x = g.op("Add", x, g.linear(y, *g.layer("head.mlp.fc2")))
    return g.model(TensorProto.UINT8, [SIDE, SIDE, 3], x)


def text(g: Graph) -> bytes:
    """(64,) int64 tokens -> (1, 768). The last token stands for the text, even if it is padding."""
    x = g.encoder(g.op("Gather", g.weight("embeddings.token_embedding.weight"), "input"))
    x = g.norm(g.part(x, TOKENS - 1, TOKENS), "final_layer_norm")
    return g.model(TensorProto.INT64, [TOKENS], g.linear(x, *g.layer("head")))


def graphs(weights: Path) -> dict[str, bytes]:
    with weights.open("rb") as stream:
        header = json.loads(stream.read(int.from_bytes(stream.read(8), "little")))
        start = stream.tell()
    return {
        "siglip2_vision.onnx": vision(Graph(header, start, "vision_model")),
        "siglip2_vision_int8.onnx": vision(Int8Graph(header, start, "vision_model")),
        "siglip2_text.onnx": text(Graph(header, start, "text_model")),
    }


if __name__ == "__main__":
    for name, content in graphs(Path(sys.argv[1])).items():
        Path(__file__).with_name(name).write_bytes(content)
