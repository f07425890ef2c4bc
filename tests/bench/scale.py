#!/usr/bin/env python3
"""Time ckptscope-cli on checkpoints that are large in each of several ways, and on ones a tenth their size.

Needs TensorFlow, and about 3.3 GiB in FOLDER on a file system with sparse files. Each figure is the best of
three, with the cache off and at most 256 descriptors.
"""

import argparse
import json
import resource
import shutil
import struct
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import tensorflow as tf
from reading import run

Writer = Callable[[Path], None]


def save(prefix: Path, names: list[str], slices: list[str], values: list[object]) -> None:
    tf.raw_ops.SaveV2(prefix=str(prefix), tensor_names=names, shape_and_slices=slices, tensors=values)


def tebibyte(folder: Path) -> None:
    header = json.dumps({"w": {"dtype": "F32", "shape": [2**30, 256], "data_offsets": [0, 2**40]}}).encode()
    with (folder / "model.safetensors").open("wb") as file:
        file.write(struct.pack("<Q", len(header)) + header)
        file.truncate(file.tell() + 2**40)


def in_shards(folder: Path, parts: list[list[str]]) -> None:
    prefixes = [folder / "parts" / str(number) for number in range(len(parts))]
    for prefix, names in zip(prefixes, parts, strict=True):
        save(prefix, names, [""] * len(names), [tf.ones([4, 4])] * len(names))
    tf.raw_ops.MergeV2Checkpoints(
        checkpoint_prefixes=list(map(str, prefixes)), destination_prefix=f"{folder}/m-1"
    )


def shards(count: int, folder: Path) -> None:
    in_shards(folder, [[f"w{number}"] for number in range(count)])


def variables(count: int, folder: Path) -> None:
    in_shards(folder, [[f"t{t}/b{n // 10}/w{n % 10}" for n in range(10_000)] for t in range(count // 10_000)])


def slices(count: int, folder: Path) -> None:
    cuts = [f"{count * 64} 64 {part * 64},64:-" for part in range(count)]
    save(folder / "m-1", ["table"] * count, cuts, [tf.ones([64, 64])] * count)


def saves(count: int, folder: Path) -> None:
    for step in range(count):
        save(
            folder / f"m-{step}", ["global_step", "w"], ["", ""], [np.int64(step), tf.fill([64], 1.0 + step)]
        )
    listed = "".join(f'all_model_checkpoint_paths: "m-{step}"\n' for step in range(count))
    (folder / "checkpoint").write_text(f'model_checkpoint_path: "m-{count - 1}"\n{listed}')


def table(axis: int, seed: int, folder: Path) -> None:
    """1 GiB, in 8 slices along one axis."""
    shape = (2**22, 64)
    step = shape[axis] // 8
    cuts = [f"{part * step},{step}" for part in range(8)]
    specs = [f"{shape[0]} {shape[1]} " + (f"-:{cut}" if axis else f"{cut}:-") for cut in cuts]
    values = np.random.default_rng(seed).standard_normal(shape, np.float32)
    save(folder / "m-1", ["table"] * 8, specs, list(np.split(values, 8, axis)))


class Bench:
    def __init__(self, program: str, root: Path) -> None:
        self.program, self.root = program, root

    def folder(self, name: str, write: Writer) -> str:
        folder = self.root / name
        if not folder.exists():
            draft = self.root / "draft"
            shutil.rmtree(draft, ignore_errors=True)
            draft.mkdir(parents=True)
            write(draft)
            draft.rename(folder)
        return str(folder)

    def cost(self, *words: str) -> tuple[float, float]:
        """Seconds and MiB."""
        costs = []
        for _ in range(3):
            start = time.perf_counter()
            result = run(["/usr/bin/time", "-f", "%M", self.program, *words])
            costs.append((time.perf_counter() - start, int(result.stderr.split()[-1]) / 1024))
        return min(costs)

    def growth(self, command: str, write: Callable[[int, Path], None], count: int) -> None:
        small, large = (
            self.cost(command, self.folder(f"{write.__name__}-{size}", partial(write, size)), "--json")
            for size in (count // 10, count)
        )
        print(
            f"| `{command}`, {count:,} {write.__name__} | {large[0]:.3f} s | {large[1]:,.0f} MiB "
            f"| {large[0] / small[0]:.1f}x | {large[1] / small[1]:.1f}x |",
            flush=True,
        )

    def single(self, title: str, *words: str) -> None:
        seconds, memory = self.cost(*words)
        print(f"| {title} | {seconds:.3f} s | {memory:,.0f} MiB | | |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", help="the path of ckptscope-cli")
    parser.add_argument("folder", type=Path, help="where the checkpoints are written, or are already")
    arguments = parser.parse_args()
    resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256))
    bench = Bench(arguments.program, arguments.folder)
    print("| job | time | peak memory | time over a tenth's | memory over a tenth's |\n" + "| --- " * 5 + "|")
    huge = bench.folder("tebibyte", tebibyte)
    bench.single("`dump` a row of 1 TiB", "dump", huge, "w", "--slice", "987654321")
    for command, write, count in (
        ("stats", shards, 2048),
        ("ls", variables, 1_000_000),
        ("ls", slices, 10_000),
        ("stats", slices, 10_000),
        ("history", saves, 5000),
        ("drift", saves, 5000),
    ):
        bench.growth(command, write, count)
    rows, other, columns = (
        bench.folder(f"table-{axis}-{seed}", partial(table, axis, seed))
        for axis, seed in ((0, 1), (0, 2), (1, 2))
    )
    if run([arguments.program, "diff", other, columns]).returncode != 0:
        sys.exit("the table that is cut by columns differs from the same one cut by rows")
    bench.single("`diff` 1 GiB, both cut by rows", "diff", rows, other)
    bench.single("`diff` 1 GiB, cut by rows and into 8 columns", "diff", rows, columns)


if __name__ == "__main__":
    main()
