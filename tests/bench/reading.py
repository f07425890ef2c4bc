#!/usr/bin/env python3
"""Time ckptscope-cli beside TensorFlow's own reader, on checkpoints that TensorFlow writes.

Needs TensorFlow and about 2.1 GiB in FOLDER. Ours is the whole process; the peer is timed inside Python, with
its imports left out. The page cache is warm, and each figure is the best of the rounds.
"""

import argparse
import os
import subprocess
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import tensorflow as tf

SHARDS = 8
TABLE_ROWS, TABLE_COLUMNS = 2**22, 64


def write_large(prefix: str) -> None:
    """One 1 GiB table in 8 slices, and 256 matrices of 1024 x 1024."""
    random = np.random.default_rng(1)
    rows = TABLE_ROWS // SHARDS
    parts = [f"{prefix}_temp/part-{shard:05}" for shard in range(SHARDS)]
    for shard, part in enumerate(parts):
        names = [f"layer_{layer}/kernel" for layer in range(shard, 256, SHARDS)]
        shapes = [(1024, 1024)] * len(names) + [(rows, TABLE_COLUMNS)]
        tf.raw_ops.SaveV2(
            prefix=part,
            tensor_names=[*names, "table"],
            shape_and_slices=[""] * len(names) + [f"{TABLE_ROWS} {TABLE_COLUMNS} {shard * rows},{rows}:-"],
            tensors=[random.standard_normal(shape, np.float32) for shape in shapes],
        )
    tf.raw_ops.MergeV2Checkpoints(checkpoint_prefixes=parts, destination_prefix=prefix)


def write_many(prefix: str) -> None:
    """100,000 small variables."""
    names = [f"tower_{number // 1000}/block_{number // 10 % 100}/w{number % 10}" for number in range(100_000)]
    values = tf.ones([4, 4])
    tf.raw_ops.SaveV2(
        prefix=prefix, tensor_names=names, shape_and_slices=[""] * len(names), tensors=[values] * len(names)
    )


def read_all(prefix: str) -> None:
    """TensorFlow checks a tensor's checksum by reading it."""
    reader = tf.train.load_checkpoint(prefix)
    for name in reader.get_variable_to_shape_map():
        reader.get_tensor(name)


def read_rows(prefix: str) -> None:
    tf.raw_ops.RestoreV2(
        prefix=prefix,
        tensor_names=["table"],
        shape_and_slices=[f"{TABLE_ROWS} {TABLE_COLUMNS} 3000000,4:-"],
        dtypes=[tf.float32],
    )


def best_seconds(job: Callable[[], object], rounds: int) -> float:
    times = []
    for _ in range(rounds):
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return min(times)


def peak_mib(command: list[str]) -> float:
    """Through GNU time, because a child of this process would inherit TensorFlow's peak."""
    result = subprocess.run(
        ["/usr/bin/time", "-f", "%M", *command], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, check=True
    )
    return int(result.stderr.split()[-1]) / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", help="the path of ckptscope-cli")
    parser.add_argument("folder", type=Path, help="where the checkpoints are written, or are already")
    parser.add_argument("--rounds", type=int, default=5)
    arguments = parser.parse_args()
    large, many = str(arguments.folder / "large/model"), str(arguments.folder / "many/model")
    for prefix, write in ((large, write_large), (many, write_many)):
        if not Path(prefix + ".index").exists():
            Path(prefix).parent.mkdir(parents=True, exist_ok=True)
            write(prefix)

    jobs: list[tuple[str, list[str], Callable[[], object]]] = [
        ("`ls --json`, 100,000 variables", ["ls", many, "--json"], partial(tf.train.list_variables, many)),
        ("`verify`, 2 GiB", ["verify", large], partial(read_all, large)),
        (
            "`dump` 4 rows of a 1 GiB table",
            ["dump", large, "table", "--slice", "3000000:3000004", "--raw"],
            partial(read_rows, large),
        ),
    ]
    print(f"TensorFlow {tf.__version__}, {len(os.sched_getaffinity(0))} cores\n")
    print("| job | ckptscope | its peak memory | TensorFlow | ratio |\n| --- | --- | --- | --- | --- |")
    for title, words, peer in jobs:
        command = [arguments.program, *words]
        ours = best_seconds(
            partial(subprocess.run, command, stdout=subprocess.DEVNULL, check=True), arguments.rounds
        )
        theirs = best_seconds(peer, arguments.rounds)
        memory = peak_mib(command)
        print(f"| {title} | {ours:.3f} s | {memory:.0f} MiB | {theirs:.3f} s | {theirs / ours:.1f}x |")


if __name__ == "__main__":
    main()
