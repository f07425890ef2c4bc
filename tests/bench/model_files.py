#!/usr/bin/env python3
"""Statistics of quantized GGUF files and of Orbax saves, beside their own libraries with NumPy.

Needs gguf, Orbax and JAX. FOLDER takes 8 GiB.
"""

import json
import math
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from measuring import (
    MIB,
    apart,
    argument_parser,
    best_of,
    measure_apart,
    measure_command,
    print_heading,
    print_row,
)

os.environ.update(JAX_PLATFORMS="cpu", XLA_FLAGS="--xla_force_host_platform_device_count=4")

import gguf
import jax
import orbax.checkpoint as ocp
from jax.sharding import Mesh, NamedSharding, PartitionSpec

SIDE = 4096
ROWS_AT_ONCE = 64
Figures = dict[str, dict[str, float]]


def write_gguf(path: Path, name: str) -> None:
    """2 GiB of random blocks with small scales, in matrices of 4096 x 4096."""
    kind = gguf.GGMLQuantizationType[name]
    values, size = gguf.GGML_QUANT_SIZES[kind]
    random = np.random.default_rng(0)
    writer = gguf.GGUFWriter(path, "llama")
    count = SIDE * SIDE // values
    for number in range(math.ceil(2048 * MIB / (count * size))):
        blocks = random.integers(0, 256, (count, size), np.uint8)
        halves = 2 if name == "Q4_K" else 1
        blocks[:, : 2 * halves] = (
            random.uniform(1e-4, 2e-4, (count, halves)).astype(np.float16).view(np.uint8)
        )
        writer.add_tensor(f"blk.{number}.weight", blocks.reshape(SIDE, -1), raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def write_orbax(path: Path) -> None:
    """2 GiB of float32, each matrix sharded over a mesh of 2 x 2."""
    sharding = NamedSharding(Mesh(np.array(jax.devices()).reshape(2, 2), ("x", "y")), PartitionSpec("x", "y"))
    random = np.random.default_rng(0)
    tree = {
        f"w{n}": jax.device_put(0.02 * random.standard_normal((SIDE, SIDE), np.float32), sharding)
        for n in range(32)
    }
    ocp.PyTreeCheckpointer().save(path, tree)


def write_chunks(path: Path, count: int) -> None:
    """One variable, in chunks of 16 KiB."""
    tree = {"w": np.random.default_rng(0).standard_normal((count * 4 // 25, 25 * 1024), np.float32)}
    arguments = ocp.args.PyTreeSave(tree, {"w": ocp.SaveArgs(chunk_byte_size=16384)})
    ocp.Checkpointer(ocp.PyTreeCheckpointHandler(use_zarr3=True)).save(path, args=arguments)


def figures_of(array: Any, decode: Callable[[Any], Any] = np.asarray) -> dict[str, float]:
    """In blocks that fit the cache, which is NumPy's quickest way. A NaN or an Inf would show in the sums."""
    low, high, total, squares, zeros, count = math.inf, -math.inf, 0.0, 0.0, 0, 0
    for first in range(0, len(array), ROWS_AT_ONCE):
        block = decode(array[first : first + ROWS_AT_ONCE]).ravel()
        low, high = min(low, float(block.min())), max(high, float(block.max()))
        total += float(block.sum())
        squares += float(block.dot(block))
        zeros += int(np.count_nonzero(block == 0))
        count += block.size
    return {"min": low, "max": high, "std": math.sqrt(squares / count - (total / count) ** 2), "zeros": zeros}


def gguf_figures(path: Path) -> Figures:
    def of(tensor: Any) -> dict[str, float]:
        return figures_of(tensor.data, lambda rows: gguf.dequantize(rows, tensor.tensor_type))

    return {tensor.name: of(tensor) for tensor in gguf.GGUFReader(path).tensors}


def orbax_figures(path: Path) -> Figures:
    return {
        name: figures_of(np.asarray(array)) for name, array in ocp.PyTreeCheckpointer().restore(path).items()
    }


def compare(program: str, rounds: int, title: str, path: Path, peer: Callable[[Path], Figures]) -> None:
    ours, output = best_of(rounds, lambda: measure_command(program, "stats", path, "--json"))
    theirs, expected = best_of(rounds, lambda: measure_apart(peer, path))
    for row in json.loads(output)["variables"]:
        for key, value in expected[row["name"]].items():
            assert math.isclose(row[key], value, rel_tol=1e-3), (row, key, value)
    cores = f"{ours.cpu_seconds / ours.seconds:.1f}"
    print_row(title, *ours.cells(2), cores, *theirs.cells(2), f"{theirs.seconds / ours.seconds:.1f}x")


def main() -> None:
    options = argument_parser(__doc__).parse_args()
    folder = options.folder.resolve()
    folder.mkdir(parents=True, exist_ok=True)
    jobs: list[tuple[str, str, Callable[..., None], tuple[object, ...], Callable[[Path], Figures]]] = [
        ("2 GiB of Q4_K", "q4_k.gguf", write_gguf, ("Q4_K",), gguf_figures),
        ("2 GiB of Q8_0", "q8_0.gguf", write_gguf, ("Q8_0",), gguf_figures),
        ("an Orbax save of 2 GiB", "orbax", write_orbax, (), orbax_figures),
        ("a variable of 10,000 chunks", "chunks_10000", write_chunks, (10_000,), orbax_figures),
        ("a variable of 100,000 chunks", "chunks_100000", write_chunks, (100_000,), orbax_figures),
    ]
    print_heading("`stats` of", "ckptscope", "Peak memory", "Cores used", "Peer", "Its memory", "Speedup")
    for title, name, write, arguments, peer in jobs:
        if not (folder / name).exists():
            apart(write, folder / name, *arguments)
        compare(options.program, options.rounds, title, folder / name, peer)


if __name__ == "__main__":
    main()
