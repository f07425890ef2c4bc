"""Lays keyed tables out as DeepRec saves them, and has stock TensorFlow write the bundles."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import tensorflow as tf
from numpy.typing import NDArray

BUCKETS = 1000
INCREMENTS = ".incremental_checkpoint"

Tensors = dict[str, NDArray[Any]]


@dataclass(frozen=True)
class Rows:
    """Non-negative keys with their columns. A column that is not recorded is empty."""

    keys: NDArray[Any]
    values: NDArray[np.float32]
    versions: NDArray[np.int64]
    freqs: NDArray[np.int64]

    def take(self, chosen: NDArray[Any]) -> Self:
        columns: tuple[NDArray[Any], ...] = (self.keys, self.values, self.versions, self.freqs)
        return type(self)(*(column[chosen] if len(column) else column for column in columns))

    def part(self, number: int, parts: int) -> Self:
        """One part's rows, grouped by bucket and in their present order inside each."""
        buckets = self.keys % BUCKETS
        mine = np.flatnonzero(buckets % parts == number)
        return self.take(mine[np.argsort(buckets[mine], kind="stable")])

    def offsets(self) -> NDArray[np.int32]:
        return np.searchsorted(self.keys % BUCKETS, np.arange(BUCKETS + 1)).astype(np.int32)


@dataclass(frozen=True)
class Table:
    """`parts` is None without a partitioner. `suffix` names a slot or a block, and follows the part."""

    name: str
    parts: int | None
    suffix: str = ""

    def group_name(self, number: int) -> str:
        return self.name + (f"/part_{number}" if self.parts else "") + self.suffix

    def full_group(self, number: int, admitted: Rows, filtered: Rows) -> Tensors:
        admitted, filtered = (rows.part(number, self.parts or 1) for rows in (admitted, filtered))
        name = self.group_name(number)
        return {
            f"{name}-keys": admitted.keys,
            f"{name}-values": admitted.values,
            f"{name}-versions": admitted.versions,
            f"{name}-freqs": admitted.freqs,
            f"{name}-keys_filtered": filtered.keys,
            f"{name}-versions_filtered": filtered.versions,
            f"{name}-freqs_filtered": filtered.freqs,
            f"{name}-partition_offset": admitted.offsets(),
            f"{name}-partition_filter_offset": filtered.offsets(),
        }

    def full(self, admitted: Rows, filtered: Rows) -> Iterator[Tensors]:
        """Each part's tensors in a full save."""
        for number in range(self.parts or 1):
            yield self.full_group(number, admitted, filtered)

    def increment(self, touched: Rows) -> Iterator[Tensors]:
        """Each part's tensors in an increment, where a column that is not recorded is all zeros."""
        ascending = touched.take(np.argsort(touched.keys))
        for number in range(self.parts or 1):
            name, rows = self.group_name(number), ascending.part(number, self.parts or 1)
            zeros = np.zeros(len(rows.keys), np.int64)
            yield {
                f"{name}-sparse_incr_keys": rows.keys,
                f"{name}-sparse_incr_values": rows.values,
                f"{name}-sparse_incr_versions": rows.versions if len(rows.versions) else zeros,
                f"{name}-sparse_incr_freqs": rows.freqs if len(rows.freqs) else zeros,
                f"{name}-incr_partition_offset": rows.offsets(),
            }


def write_shard(prefix: Path, number: int, tensors: Mapping[str, Any]) -> str:
    """Write one shard of a bundle, and return its name for `merge_shards`."""
    prefix.parent.mkdir(parents=True, exist_ok=True)
    shard = f"{prefix}_temp/part-{number:05}"
    tf.raw_ops.SaveV2(
        prefix=shard,
        tensor_names=list(tensors),
        shape_and_slices=[""] * len(tensors),
        tensors=[tf.constant(tensor) for tensor in tensors.values()],
    )
    return shard


def merge_shards(prefix: Path, shards: Sequence[str]) -> None:
    tf.raw_ops.MergeV2Checkpoints(checkpoint_prefixes=shards, destination_prefix=str(prefix))


def add_to_state(prefix: Path) -> None:
    """Make the save the latest of its folder. Full saves and increments have a state file each."""
    state = prefix.with_name("checkpoint")
    listed = state.read_text().partition("\n")[2] if state.exists() else ""
    state.write_text(
        f'model_checkpoint_path: "{prefix.name}"\n{listed}all_model_checkpoint_paths: "{prefix.name}"\n'
    )


def full_prefix(run: Path, step: int) -> Path:
    return run / f"model.ckpt-{step}"


def increment_prefix(run: Path, step: int) -> Path:
    return run / INCREMENTS / f"incremental_model.ckpt-{step}"
