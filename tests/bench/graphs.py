#!/usr/bin/env python3
"""Time `ckptscope-cli graph` on graphs of 200,000 nodes, beside protobuf's parsers as TensorFlow ships them.

Ours is the whole process, with the analysis and its JSON; the peer only parses, and is timed inside Python.
It has no schema for GraphEngine. The page cache is warm, and each figure is the best of the rounds.
"""

import json
from functools import partial
from pathlib import Path

import tensorflow as tf
from google.protobuf import text_format  # type: ignore[import-untyped]
from measuring import (
    MIB,
    apart,
    argument_parser,
    best_of,
    measure_apart,
    measure_command,
    print_beside_peer,
    print_heading,
    remove,
)

tf1 = tf.compat.v1
NODES_A_VARIABLE = 10


def write_tensorflow(folder: Path, variables: int) -> None:
    """Repeats the nodes of one variable and its Saver, since building so many ops takes many minutes."""
    with tf.Graph().as_default() as model:
        tf1.get_variable("layer/kernel", [4, 4], use_resource=False)
        tf1.train.Saver()
    graph = model.as_graph_def()
    own = [node.SerializeToString() for node in graph.node if node.name.startswith("layer/")]
    nodes = {node.name: node for node in graph.node}
    for index in range(1, variables):
        scope = f"layer_{index}/"
        for stored in own:
            node = graph.node.add()
            node.ParseFromString(stored)
            node.name = node.name.replace("layer/", scope)
            node.input[:] = [source.replace("layer/", scope) for source in node.input]
        nodes["save/SaveV2"].input.append(scope + "kernel")
        for constant, value in [("tensor_names", scope + "kernel"), ("shape_and_slices", "")]:
            tensor = nodes["save/SaveV2/" + constant].attr["value"].tensor
            tensor.string_val.append(value.encode())
            tensor.tensor_shape.dim[0].size += 1
    for name in ("graph.pbtxt", "graph.pb"):
        tf.io.write_graph(graph, str(folder), name, as_text=name.endswith("txt"))


def write_graphengine(path: Path, variables: int) -> None:
    value = 'value {\n          s: "ND"\n        }'
    attributes = "".join(
        f'      attr {{\n        key: "note_{index}"\n        {value}\n      }}\n' for index in range(4)
    )
    descriptor = f"{{\n      dtype: DT_FLOAT\n      shape {{\n        dim: 4\n      }}\n{attributes}    }}\n"

    def op(name: str, kind: str, inputs: list[str]) -> str:
        edges = "".join(f'    input: "{source}:0"\n' for source in inputs)
        descriptors = f"    input_desc {descriptor}    output_desc {descriptor}"
        return f'  op {{\n    name: "{name}"\n    type: "{kind}"\n{edges}{descriptors}  }}\n'

    with path.open("w") as out:
        out.write("graph {\n")
        for index in range(variables):
            out.write(op(f"v{index}_0", "Variable", []))
            out.writelines(
                op(f"v{index}_{link}", "Relu", [f"v{index}_{link - 1}"])
                for link in range(1, NODES_A_VARIABLE)
            )
        out.write(op("save", "Save", [f"v{index}_0" for index in range(variables)]) + "}\n")


def parse(path: Path) -> int:
    graph = tf1.GraphDef()
    if path.suffix == ".pb":
        graph.ParseFromString(path.read_bytes())
    else:
        text_format.Parse(path.read_text(), graph)
    return len(graph.node)


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--variables", type=int, default=20_000)
    arguments = parser.parse_args()
    folder = arguments.folder / f"graphs-{arguments.variables}"
    dump, out = folder / "ge_proto_00000_PreRunBegin.txt", folder / "out"
    if not dump.exists():
        apart(write_tensorflow, folder, arguments.variables)
        write_graphengine(dump, arguments.variables)

    print_heading("graph", "ckptscope", "its peak memory", "protobuf", "its peak memory")
    jobs: list[tuple[str, Path, list[str]]] = [
        ("TensorFlow, binary", folder / "graph.pb", []),
        ("TensorFlow, text", folder / "graph.pbtxt", []),
        ("GraphEngine, text", dump, []),
        ("the same, with the save pass", dump, ["--apply-save-pass", str(out / "after.txt")]),
    ]
    for title, path, options in jobs:
        ours = partial(measure_command, arguments.program, "graph", path, "--json", *options)
        cost, output = best_of(arguments.rounds, ours, out)
        remove(out)
        answer = json.loads(output)
        theirs = partial(measure_apart, parse, path)
        peer, nodes = (None, answer["nodes"]) if path == dump else best_of(arguments.rounds, theirs)
        if (answer["nodes"], len(answer["saved"])) != (nodes, arguments.variables):
            raise SystemExit(f"{path}: the nodes or the saved variables are miscounted")
        print_beside_peer(f"{title}: {nodes:,} nodes, {path.stat().st_size / MIB:.0f} MiB", cost, peer)


if __name__ == "__main__":
    main()
