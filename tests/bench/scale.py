#!/usr/bin/env python3
"""Time ckptscope-cli on checkpoints that are large in each of several ways, and on ones a tenth their size.

Needs TensorFlow, and about 3.3 GiB in FOLDER on a file system with sparse files. Each figure is the best of
three, with the cache off and at most 256 descriptors.
"""

import json
import resource
import struct
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import tensorflow as tf
from measuring import Cost, argument_parser, best_of, measure_command, print_heading, print_row, remove, run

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
            remove(draft)
            draft.mkdir(parents=True)
            write(draft)
            draft.rename(folder)
        return str(folder)

    def cost(self, *words: str, worst_status: int = 0) -> Cost:
        return best_of(3, partial(measure_command, self.program, *words, worst_status=worst_status))[0]

    def growth(self, command: str, write: Callable[[int, Path], None], count: int) -> None:
        small, large = (
            self.cost(command, self.folder(f"{write.__name__}-{size}", partial(write, size)), "--json")
            for size in (count // 10, count)
        )
        ratios = f"{large.seconds / small.seconds:.1f}x", f"{large.peak_mib / small.peak_mib:.1f}x"
        print_row(f"`{command}`, {count:,} {write.__name__}", *large.cells(), *ratios)

    def single(self, title: str, *words: str, worst_status: int = 0) -> None:
        print_row(title, *self.cost(*words, worst_status=worst_status).cells(), "", "")


def main() -> None:
    parser = argument_parser(__doc__, has_rounds=False)
    arguments = parser.parse_args()
    resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256))
    bench = Bench(arguments.program, arguments.folder)
    print_heading("job", "time", "peak memory", "time over a tenth's", "memory over a tenth's")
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
    if run(arguments.program, "diff", other, columns, worst_status=1).returncode != 0:
        sys.exit("the table that is cut by columns differs from the same one cut by rows")
    bench.single("`diff` 1 GiB, both cut by rows", "diff", rows, other, worst_status=1)
    bench.single("`diff` 1 GiB, cut by rows and into 8 columns", "diff", rows, columns, worst_status=1)


if __name__ == "__main__":
    main()
