#!/usr/bin/env python3
"""Time ckptscope-cli beside TensorFlow's own reader, on checkpoints that TensorFlow writes.

Needs TensorFlow and about 4.1 GiB in FOLDER. Ours is the whole process, with its cache off; the peer is timed
inside Python, with its imports left out. The page cache is warm, and each figure is the best of the rounds.
It also checks that both give the same figures.
"""

import argparse
import json
import os
import subprocess
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

Figures = dict[str, dict[str, Any]]

SHARDS = 8
TABLE_ROWS, TABLE_COLUMNS = 2**22, 64


def write_large(prefix: str, seed: int) -> None:
    """One 1 GiB table in 8 slices, and 256 matrices of 1024 x 1024."""
    random = np.random.default_rng(seed)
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


def numpy_stats(prefix: str) -> Figures:
    reader = tf.train.load_checkpoint(prefix)
    figures = {}
    for name in reader.get_variable_to_shape_map():
        values = reader.get_tensor(name)
        finite = values[np.isfinite(values)].astype(np.float64)
        figures[name] = {
            "nan": np.isnan(values).sum(),
            "zeros": values.size - np.count_nonzero(values),
            "min": finite.min(),
            "max": finite.max(),
            "mean": finite.mean(),
            "std": finite.std(),
            "l2": np.linalg.norm(finite),
        }
    return figures


def numpy_diff(earlier: str, later: str) -> Figures:
    readers = [tf.train.load_checkpoint(prefix) for prefix in (earlier, later)]
    figures = {}
    for name in readers[0].get_variable_to_shape_map():
        a, b = (reader.get_tensor(name).ravel().astype(np.float64) for reader in readers)
        change = b - a
        figures[name] = {
            "changed": np.count_nonzero(change),
            "max_abs": np.abs(change).max(),
            "relative_l2": np.linalg.norm(change) / np.linalg.norm(a),
            "cosine": a @ b / np.linalg.norm(a) / np.linalg.norm(b),
        }
    return figures


def run(command: list[str]) -> subprocess.CompletedProcess[bytes]:
    result = subprocess.run(command, capture_output=True, env={"CKPTSCOPE_CACHE_MIB": "0"}, check=False)
    if result.returncode > 1:
        raise SystemExit(result.stderr.decode())
    return result


def best_of(job: Callable[[], object], rounds: int) -> tuple[float, object]:
    """The least time, and the answer."""
    times = []
    for _ in range(rounds):
        start = time.perf_counter()
        answer = job()
        times.append(time.perf_counter() - start)
    return min(times), answer


def require_agreement(ours: bytes, theirs: Figures) -> None:
    for row in json.loads(ours)["variables"]:
        for key, wanted in theirs[row["name"]].items():
            np.testing.assert_allclose(row[key], wanted, rtol=1e-6, err_msg=f"{key} of {row['name']}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", help="the path of ckptscope-cli")
    parser.add_argument("folder", type=Path, help="where the checkpoints are written, or are already")
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    large, later, many = (str(arguments.folder / name / "model") for name in ("large", "later", "many"))
    writers: dict[str, Callable[[str], None]] = {
        large: partial(write_large, seed=1),
        later: partial(write_large, seed=2),
        many: write_many,
    }
    for prefix, write in writers.items():
        if not Path(prefix + ".index").exists():
            Path(prefix).parent.mkdir(parents=True, exist_ok=True)
            write(prefix)
    os.sync()

    four_rows = ["dump", large, "table", "--slice", "3000000:3000004", "--raw"]
    jobs: list[tuple[str, list[str], Callable[[], object]]] = [
        ("`ls --json`, 100,000 variables", ["ls", many, "--json"], partial(tf.train.list_variables, many)),
        ("`dump` 4 rows of a 1 GiB table", four_rows, partial(read_rows, large)),
        ("`verify`, 2 GiB", ["verify", large], partial(read_all, large)),
        ("`stats`, 2 GiB", ["stats", large, "--json"], partial(numpy_stats, large)),
        ("`diff`, 2 GiB each", ["diff", large, later, "--json"], partial(numpy_diff, large, later)),
    ]
    print(f"TensorFlow {tf.__version__}, NumPy {np.__version__}, {len(os.sched_getaffinity(0))} cores\n")
    print("| job | ckptscope | its peak memory | TensorFlow and NumPy | ratio |\n" + "| --- " * 5 + "|")
    for title, words, peer in jobs:
        command = [arguments.program, *words]
        # Through GNU time, because a child of this process would inherit TensorFlow's peak.
        measured = run(["/usr/bin/time", "-f", "%M", *command])
        memory = int(measured.stderr.split()[-1]) / 1024
        ours, _ = best_of(partial(run, command), arguments.rounds)
        theirs, answer = best_of(peer, arguments.rounds)
        if isinstance(answer, dict):
            require_agreement(measured.stdout, answer)
        print(f"| {title} | {ours:.3f} s | {memory:.0f} MiB | {theirs:.2f} s | {theirs / ours:.1f}x |")


if __name__ == "__main__":
    main()
