"""Checkpoints that TensorFlow writes for the benchmarks, and the jobs as one would script them with it."""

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


def numpy_histograms(prefix: str) -> None:
    reader = tf.train.load_checkpoint(prefix)
    for name in reader.get_variable_to_shape_map():
        np.histogram(reader.get_tensor(name), 20)


def numpy_moved_rows(earlier: str, later: str) -> None:
    readers = [tf.train.load_checkpoint(prefix) for prefix in (earlier, later)]
    for name in readers[0].get_variable_to_shape_map():
        a, b = (reader.get_tensor(name) for reader in readers)
        np.argpartition(np.linalg.norm(b - a, axis=1), -5)
