"""A model of DeepRec's restore, over what TensorFlow reads. It finds rows only as DeepRec does.

It takes only groups with all nine entries, which is what a writer must make, and not the older forms.
"""

import itertools
import re
from pathlib import Path
from typing import NamedTuple

import numpy as np
import tensorflow as tf
from support import arrays

BUCKETS = 1000
ADMITTED = ("-partition_offset", "-keys", "-values", "-versions", "-freqs")
FILTERED = ("-partition_filter_offset", "-keys_filtered", None, "-versions_filtered", "-freqs_filtered")
TOUCHED = ("-incr_partition_offset", *(f"-sparse_incr_{suffix[1:]}" for suffix in ADMITTED[1:]))


class Row(NamedTuple):
    """A filtered key has no values, and a column that is not recorded is None."""

    values: bytes | None
    version: int | None
    freq: int | None


def sources(tensors, name, keys):
    """The groups that a variable of the new graph reads. A gap in the part numbers ends them."""
    pattern = re.sub(r"part_\d+", "part_{}", name, count=1) if "part_" in name else name + "/part_{}"
    parts = itertools.takewhile(lambda group: group + keys in tensors, map(pattern.format, itertools.count()))
    whole = re.sub(r"/part_\d+", "", name)
    return list(parts) or ([whole] if whole + keys in tensors else [])


def read_table(tensors, table, suffixes):
    """What all the parts of `table`, as the new graph declares it, take from the bundle."""
    rows, parts = {}, table.parts or 1
    for part in range(parts):
        for group in sources(tensors, table.group_name(part), suffixes[1]):
            offsets, keys, values, versions, freqs = (
                tensors[group + suffix] if suffix else () for suffix in suffixes
            )
            assert (offsets.dtype, offsets.shape) == (np.int32, (BUCKETS + 1,)), group
            assert all(len(column) in (0, len(keys)) for column in (values, versions, freqs)), group
            for bucket in range(part, BUCKETS, parts):
                for at in range(offsets[bucket], offsets[bucket + 1]):
                    key = int(keys[at])
                    if (key % BUCKETS if key >= 0 else -(-key % BUCKETS)) % parts == part:
                        assert key not in rows, f"{group} repeats {key}"
                        rows[key] = Row(
                            values[at].tobytes() if len(values) else None,
                            *(int(column[at]) if len(column) else None for column in (versions, freqs)),
                        )
    return rows


def replay_table(rows, touched):
    """An increment's zeros mean nothing to a table that does not record the column."""
    has_versions = any(row.version is not None for row in rows.values())
    has_freqs = any(row.freq is not None for row in rows.values())
    for key, row in touched.items():
        rows[key] = Row(row.values, row.version if has_versions else None, row.freq if has_freqs else None)


def replay_dense(name, values, increment):
    if name in increment:
        return increment[name]
    if name + TOUCHED[1] in increment:
        values[increment[name + TOUCHED[1]]] = increment[name + TOUCHED[2]]
    # These slices are those of fixed_size_partitioner.
    if groups := [group for group in sources(increment, name, TOUCHED[1]) if group != name]:
        for group, piece in zip(groups, np.array_split(values, len(groups)), strict=True):
            inside = increment[group + TOUCHED[1]] < len(piece)
            piece[increment[group + TOUCHED[1]][inside]] = increment[group + TOUCHED[2]][inside]
    return values


def restored(prefix, tables, increment=None):
    """Each table as {key: Row} and each dense variable's bytes, by name."""
    tensors, newer = arrays(prefix), arrays(increment) if increment else {}
    state = {}
    for table in tables:
        waiting, admitted = (read_table(tensors, table, suffixes) for suffixes in (FILTERED, ADMITTED))
        assert not waiting.keys() & admitted.keys(), f"{table} has keys both admitted and filtered"
        state[table.name + table.suffix] = rows = waiting | admitted
        replay_table(rows, read_table(newer, table, TOUCHED))
    for name, values in tensors.items():
        if not name.endswith(tuple(filter(None, ADMITTED + FILTERED))):
            values = replay_dense(name, values, newer)
            state[name] = (values.dtype.name, values.shape, values.tobytes())
    return state


def step_of(prefix):
    return int(str(prefix).rpartition("-")[2])


def resume_point(run):
    """The full save, and the increment that DeepRec would put on it, whatever base that was made for."""
    full = Path(tf.train.latest_checkpoint(str(run)))
    state = tf.train.get_checkpoint_state(str(run / ".incremental_checkpoint"))
    is_newer = state is not None and step_of(state.model_checkpoint_path) > step_of(full)
    return full, Path(state.model_checkpoint_path) if is_newer else None
