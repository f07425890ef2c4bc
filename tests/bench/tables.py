#!/usr/bin/env python3
"""Time ckptscope-cli on a large keyed table in DeepRec's layout, beside TensorFlow's reader with NumPy.

Needs TensorFlow and, for 50 million keys, about 8 GiB in FOLDER. Ours is the whole process, with its cache
off; the peer is timed inside Python, and holds one part at a time. The page cache is warm, and each figure is
the best of the rounds. It fails unless both count the same keys and our comparison stays under 256 MiB.
"""

import json
import os
import sys
from collections import Counter
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
from measuring import (
    Cost,
    apart,
    argument_parser,
    best_of,
    measure_apart,
    measure_command,
    print_beside_peer,
    print_heading,
    remove,
)
from numpy.typing import NDArray

sys.path.append(str(Path(__file__).resolve().parents[2] / "resources" / "generators"))
from deeprec_layout import BUCKETS, Rows, Table, merge_shards, write_shard

NAME, PARTS, DIM = "item/embedding", 8, 8
TABLE = Table(NAME, PARTS)
TURNOVER = 0.05
MOST_MIB = 256


def part_keys(part: int, count: int, random: np.random.Generator) -> NDArray[np.int64]:
    """Distinct keys of up to 63 bits, in no order, that all belong to this part."""
    stride = 2**63 // BUCKETS // count
    thousands = random.permutation(count) * stride + random.integers(0, stride, count)
    return np.asarray(thousands * BUCKETS + random.choice(np.arange(part, BUCKETS, PARTS), count), np.int64)


def write_pair(earlier: Path, later: Path, keys: int) -> None:
    shards: dict[Path, list[str]] = {earlier: [], later: []}
    for part in range(PARTS):
        random = np.random.default_rng(part)
        count = len(range(part, keys, PARTS))
        turnover = int(count * TURNOVER)
        total = count + turnover
        rows = Rows(
            part_keys(part, total, random),
            random.standard_normal((total, DIM), np.float32),
            random.integers(0, 1000, total),
            random.geometric(0.05, total),
        )
        write = partial(TABLE.full_group, part, filtered=rows.take(np.arange(0)))
        shards[earlier].append(write_shard(earlier, part, write(rows.take(np.arange(count)))))
        trained = random.random(total) < 0.5
        rows.values[trained] += 0.1 * random.standard_normal((int(trained.sum()), DIM), np.float32)
        rows.versions[trained] += 1000
        rows.freqs[trained] += 1
        shards[later].append(write_shard(later, part, write(rows.take(turnover + random.permutation(count)))))
    for prefix, written in shards.items():
        merge_shards(prefix, written)


def read_columns(prefix: Path, part: int, *columns: str) -> list[NDArray[Any]]:
    reader = tf.train.load_checkpoint(str(prefix))
    return [reader.get_tensor(f"{TABLE.group_name(part)}-{column}") for column in columns]


def numpy_diff(earlier: Path, later: Path) -> dict[str, int]:
    counts: Counter[str] = Counter()
    for part in range(PARTS):
        old_keys, old = read_columns(earlier, part, "keys", "values")
        new_keys, new = read_columns(later, part, "keys", "values")
        both, in_old, in_new = np.intersect1d(old_keys, new_keys, assume_unique=True, return_indices=True)
        changed = int((old[in_old] != new[in_new]).any(axis=1).sum())
        counts.update(
            admitted=len(new_keys) - len(both),
            evicted=len(old_keys) - len(both),
            changed=changed,
            unchanged=len(both) - changed,
        )
    return dict(counts)


def numpy_look_up(prefix: Path, key: int) -> list[NDArray[Any]]:
    keys, *columns = read_columns(prefix, key % BUCKETS % PARTS, "keys", "values", "versions", "freqs")
    (row,) = np.flatnonzero(keys == key)
    return [column[row] for column in columns]


def some_key(prefix: Path) -> int:
    (keys,) = read_columns(prefix, PARTS // 2, "keys")
    return int(keys[len(keys) // 2])


def list_keys(prefix: Path, path: Path) -> None:
    np.savetxt(
        path, np.concatenate([read_columns(prefix, part, "keys")[0][::10] for part in range(PARTS)]), "%d"
    )


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--keys", type=int, default=50_000_000)
    arguments = parser.parse_args()
    folder = arguments.folder / f"table-{arguments.keys}"
    earlier, later, out = folder / "earlier" / "model", folder / "later" / "model", folder / "out"
    if not later.with_suffix(".index").exists():
        apart(write_pair, earlier, later, arguments.keys)

    def ours(*words: object, worst_status: int = 0) -> tuple[Cost, bytes]:
        job = partial(measure_command, arguments.program, *words, worst_status=worst_status)
        return best_of(arguments.rounds, job, out)

    print(f"TensorFlow {tf.__version__}, NumPy {np.__version__}, {len(os.sched_getaffinity(0))} cores")
    print(f"{arguments.keys:,} keys of dimension {DIM} in {PARTS} parts")
    print_heading("job", "ckptscope", "its peak memory", "TensorFlow and NumPy", "its peak memory")
    peer_cost, wanted = best_of(arguments.rounds, partial(measure_apart, numpy_diff, earlier, later))
    diff_cost, output = ours("diff", earlier, later, "--json", worst_status=1)
    print_beside_peer("`diff` by key", diff_cost, peer_cost)
    found = next(
        (row.get("keys", {}) for row in json.loads(output)["variables"] if row["name"] == NAME), None
    )
    if not found or any(found.get(kind) != count for kind, count in wanted.items()):
        raise SystemExit(f"`diff` counts {found} for {NAME}, and NumPy {wanted}")

    key = apart(some_key, earlier)
    peer_cost, _ = best_of(arguments.rounds, partial(measure_apart, numpy_look_up, earlier, key))
    print_beside_peer(
        "`embeddings --key`", ours("embeddings", earlier, NAME, "--key", key, "--json")[0], peer_cost
    )
    print_beside_peer("`verify`", ours("verify", earlier)[0])
    repartition = ("save", earlier, "--partition", f"{NAME}=5", "--out", out / "model")
    print_beside_peer("`save --partition`, 8 parts to 5", ours(*repartition)[0])
    listed = folder / "keys.txt"
    apart(list_keys, earlier, listed)
    restore = ("restore", later, "--from", earlier, "--match", NAME, "--rows", f"@{listed}")
    print_beside_peer("`restore` one key in ten", ours(*restore, "--out", out / "model")[0])
    remove(out)
    if diff_cost.peak_mib >= MOST_MIB:
        raise SystemExit(f"`diff` took {diff_cost.peak_mib:.0f} MiB, and must stay under {MOST_MIB}")


if __name__ == "__main__":
    main()
