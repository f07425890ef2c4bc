#!/usr/bin/env python3
"""Time ckptscope-cli on a large keyed table in DeepRec's layout, beside TensorFlow's reader with NumPy.

Needs TensorFlow and, for 50 million keys, about 8 GiB in FOLDER. Ours is the whole process, with its cache
off; the peer is timed inside Python, and holds one part at a time. The page cache is warm, and each figure is
the best of the rounds. It fails unless both count the same keys and our comparison stays under 256 MiB.
"""

import argparse
import json
import os
import resource
import shutil
import sys
import time
from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import tensorflow as tf
from numpy.typing import NDArray
from reading import run
from writing import Cost, apart

sys.path.append(str(Path(__file__).resolve().parents[2] / "resources" / "generators"))
from deeprec_layout import BUCKETS, Rows, Table, merge_shards, write_shard

NAME, PARTS, DIM = "item/embedding", 8, 8
TABLE = Table(NAME, PARTS)
TURNOVER = 0.05
MOST_MIB = 256
T = TypeVar("T")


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


def measure(peer: Callable[[], T]) -> tuple[Cost, T]:
    start = time.perf_counter()
    answer = peer()
    return (time.perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024), answer


def time_peer(peer: Callable[[], T], rounds: int) -> tuple[Cost, T]:
    return min((apart(measure, peer) for _ in range(rounds)), key=lambda outcome: outcome[0])


def time_ours(command: list[str], rounds: int, out: Path) -> tuple[Cost, bytes]:
    """The least time with the highest peak, and the output. `out` is emptied for each round."""
    times, peaks = [], []
    for _ in range(rounds):
        out.mkdir(exist_ok=True)
        os.sync()
        start = time.perf_counter()
        result = run(["/usr/bin/time", "-f", "%M", *command])
        times.append(time.perf_counter() - start)
        peaks.append(int(result.stderr.split()[-1]) / 1024)
        shutil.rmtree(out)
        # Status 1 means "they differ" from `diff`, and a fault or a missing key from the others.
        if result.returncode and command[1] != "diff":
            raise SystemExit(f"{' '.join(command)} failed:\n{(result.stdout + result.stderr).decode()}")
    return (min(times), max(peaks)), result.stdout


def print_row(title: str, ours: Cost, theirs: Cost | None = None) -> None:
    cells = (f"{cost[0]:.3f} s | {cost[1]:,.0f} MiB" if cost else " | " for cost in (ours, theirs))
    print(f"| {title} | {' | '.join(cells)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", help="the path of ckptscope-cli")
    parser.add_argument("folder", type=Path, help="where the checkpoints are written, or are already")
    parser.add_argument("--keys", type=int, default=50_000_000)
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    folder = arguments.folder / f"table-{arguments.keys}"
    earlier, later, out = folder / "earlier" / "model", folder / "later" / "model", folder / "out"
    if not later.with_suffix(".index").exists():
        apart(write_pair, earlier, later, arguments.keys)

    def ours(*words: object) -> tuple[Cost, bytes]:
        return time_ours([arguments.program, *map(str, words)], arguments.rounds, out)

    print(f"TensorFlow {tf.__version__}, NumPy {np.__version__}, {len(os.sched_getaffinity(0))} cores")
    print(f"{arguments.keys:,} keys of dimension {DIM} in {PARTS} parts\n")
    print("| job | ckptscope | its peak memory | TensorFlow and NumPy | its peak memory |")
    print("| --- " * 5 + "|")
    peer_cost, wanted = time_peer(partial(numpy_diff, earlier, later), arguments.rounds)
    diff_cost, output = ours("diff", earlier, later, "--json")
    print_row("`diff` by key", diff_cost, peer_cost)
    found = next(
        (row.get("keys", {}) for row in json.loads(output)["variables"] if row["name"] == NAME), None
    )
    if not found or any(found.get(kind) != count for kind, count in wanted.items()):
        raise SystemExit(f"`diff` counts {found} for {NAME}, and NumPy {wanted}")

    key = apart(some_key, earlier)
    peer_cost, _ = time_peer(partial(numpy_look_up, earlier, key), arguments.rounds)
    print_row("`embeddings --key`", ours("embeddings", earlier, NAME, "--key", key, "--json")[0], peer_cost)
    print_row("`verify`", ours("verify", earlier)[0])
    repartition = ("save", earlier, "--partition", f"{NAME}=5", "--out", out / "model")
    print_row("`save --partition`, 8 parts to 5", ours(*repartition)[0])
    if diff_cost[1] >= MOST_MIB:
        raise SystemExit(f"`diff` took {diff_cost[1]:.0f} MiB, and must stay under {MOST_MIB}")


if __name__ == "__main__":
    main()
