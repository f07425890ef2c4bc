#!/usr/bin/env python3
"""Measure `pack` and `unpack` beside `tar | zstd -3 -T2`, on checkpoints that TensorFlow trains.

Needs TensorFlow for the first run, zstd, GNU time, and about 5 GiB in FOLDER. Ours is the whole process: it
samples, syncs and reads back. The peer is timed as it is, and again with a sync of what it wrote. The page
cache is warm, and each time is the best of the rounds. It fails unless every byte comes back.
"""

import argparse
import filecmp
import multiprocessing
import os
import shlex
import shutil
import subprocess
import sysconfig
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

MIB = 2**20
SAVES = 10


def train_dense(folder: Path) -> None:
    """A byte-level language model of 10 million weights, with Adam, on Python's own library.

    The run has five saves, 50 steps apart. The lone saves are its last: with Adam's moments in float32, and
    cast to bfloat16.
    """
    import tensorflow as tf

    tf.random.set_seed(1)
    sources = sorted(Path(sysconfig.get_path("stdlib")).glob("*.py"))
    text = np.frombuffer(b"".join(path.read_bytes() for path in sources), np.uint8).astype(np.int32)
    layers = tf.keras.layers
    model = tf.keras.Sequential(
        [layers.Embedding(256, 64), layers.Flatten()]
        + [layers.Dense(1536, activation="gelu") for _ in range(4)]
        + [layers.Dense(256)]
    )
    model.compile(tf.keras.optimizers.Adam(3e-4), tf.keras.losses.SparseCategoricalCrossentropy(True))
    random = np.random.default_rng(1)
    checkpoint = tf.train.Checkpoint(model=model, optimizer=model.optimizer)
    manager = tf.train.CheckpointManager(checkpoint, str(folder / "dense"), max_to_keep=5)
    for step in range(1, 301):
        windows = text[random.integers(len(text) - 33, size=(64, 1)) + np.arange(33)]
        model.train_on_batch(windows[:, :-1], windows[:, -1])
        if step % 50 == 0:
            manager.save(step)
    checkpoint.write(str(folder / "float32" / "model"))
    variables = [*model.variables, *model.optimizer.variables]
    halves = [tf.Variable(tf.cast(variable.value, tf.bfloat16)) for variable in variables]
    tf.train.Checkpoint(variables=halves).write(str(folder / "bfloat16" / "model"))


def train_table(folder: Path) -> None:
    """A table of 500,000 x 64 under sparse SGD. Between two saves, 5% of its rows are trained."""
    import tensorflow as tf

    tf.random.set_seed(2)
    rows = 500_000
    random = np.random.default_rng(2)
    table = tf.Variable(tf.random.normal([rows, 64], stddev=0.05))
    head = tf.Variable(tf.random.normal([64, 1], stddev=0.1))
    taste = random.random((rows, 1), np.float32)
    checkpoint = tf.train.Checkpoint(table=table, head=head)
    manager = tf.train.CheckpointManager(checkpoint, str(folder / "table"), max_to_keep=SAVES)

    def train(ids: object) -> None:
        clicks = tf.cast(tf.random.uniform([tf.size(ids), 1]) < tf.gather(taste, ids), tf.float32)
        with tf.GradientTape() as tape:
            logits = tf.gather(table, ids) @ head
            loss = tf.reduce_sum(tf.nn.sigmoid_cross_entropy_with_logits(clicks, logits))
        of_table, of_head = tape.gradient(loss, [table, head])
        table.scatter_sub(tf.IndexedSlices(0.5 * of_table.values, of_table.indices))
        head.assign_sub(1e-4 * of_head)

    for batch in np.split(random.permutation(rows), 100):
        train(batch)
    for save in range(SAVES):
        seen = random.choice(rows, rows // 20, replace=False)
        for _ in range(4):
            for batch in np.split(random.permutation(seen), 5):
                train(batch)
        manager.save(save)


@dataclass(frozen=True, order=True)
class Cost:
    seconds: float
    cpu_seconds: float
    peak_mib: float

    def __str__(self) -> str:
        return f"{self.seconds:.2f} ({self.cpu_seconds:.2f})"


def remove(path: Path) -> None:
    shutil.rmtree(path) if path.is_dir() else path.unlink(missing_ok=True)


def best_of(rounds: int, command: str, out: Path) -> Cost:
    costs = []
    for _ in range(rounds):
        remove(out)
        os.sync()
        start = time.perf_counter()
        result = subprocess.run(
            ["/usr/bin/time", "-f", "%U %S %M", "bash", "-eo", "pipefail", "-c", command],
            check=True,
            capture_output=True,
            text=True,
        )
        user, system, peak = map(float, result.stderr.split()[-3:])
        costs.append(Cost(time.perf_counter() - start, user + system, peak / 1024))
    return min(costs)


def measure(program: str, run: Path, rounds: int) -> tuple[str, str]:
    """The cells of the table of packing, and those of the table of unpacking."""
    ours, theirs, out = (run.parent / name for name in ("out.ckptz", "out.tar.zst", "out"))
    cli, source, ckptz, zst, folder = (shlex.quote(str(path)) for path in (program, run, ours, theirs, out))
    tar = f"tar -C {source} -c . | zstd -q -3 -T2 -o {zst}"
    untar = f"mkdir {folder}; zstd -dc {zst} | tar -C {folder} -x"
    packs = [
        best_of(rounds, f"{cli} pack {source} --out {ckptz}", ours),
        best_of(rounds, tar, theirs),
        best_of(rounds, f"{tar}; sync {zst}", theirs),
    ]
    unpacks = [
        best_of(rounds, f"{cli} unpack {ckptz} --out {folder}", out),
    ]
    names = [path.name for path in run.iterdir()]
    if len(filecmp.cmpfiles(run, out, names, shallow=False)[0]) != len(names):
        raise SystemExit(f"{run} did not come back as it was")
    unpacks += [best_of(rounds, untar, out), best_of(rounds, f"{untar}; sync {folder}/*", out)]
    size = sum(path.stat().st_size for path in run.iterdir())
    ratios = [f"{size / path.stat().st_size:.2f}x" for path in (ours, theirs)]
    for path in (ours, theirs, out):
        remove(path)

    def timing(costs: list[Cost]) -> list[str]:
        slower = f"{costs[0].seconds / costs[1].seconds:.2f}, {costs[0].seconds / costs[2].seconds:.2f}"
        return [*map(str, costs), slower, f"{costs[0].peak_mib:.0f} MiB"]

    return " | ".join([f"{size / MIB:,.0f} MiB", *ratios, *timing(packs)]), " | ".join(timing(unpacks))


def prepare(folder: Path, train: Callable[[Path], None]) -> None:
    """In a process of its own, so that TensorFlow is gone before anything is timed."""
    done = folder / f"{train.__name__}.done"
    if not done.exists():
        process = multiprocessing.get_context("spawn").Process(target=train, args=(folder,))
        process.start()
        process.join()
        if process.exitcode != 0:
            raise SystemExit(f"{train.__name__} failed")
        done.touch()


def print_table(columns: list[str], rows: list[str]) -> None:
    print(f"\n| {' | '.join(columns)} |\n" + "| --- " * len(columns) + "|")
    print("\n".join(f"| {row} |" for row in rows))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", help="the path of ckptscope-cli")
    parser.add_argument("folder", type=Path, help="where the checkpoints are trained, or are already")
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    for train in (train_dense, train_table):
        prepare(arguments.folder, train)

    cases = {
        "float32": "a lone float32 save",
        "bfloat16": "a lone bfloat16 save",
        "dense": "a dense run of 5 saves",
        "table": f"{SAVES} saves of a sparse table",
    }
    cells = {
        title: measure(arguments.program, arguments.folder / name, arguments.rounds)
        for name, title in cases.items()
    }
    print(f"{len(os.sched_getaffinity(0))} cores. Times are seconds of wall (and CPU) time.")
    timing = ["zstd", "zstd and sync", "our time over each", "our peak memory"]
    print_table(
        ["case", "size", "our ratio", "zstd's", "`pack`", *timing],
        [f"{title} | {packing}" for title, (packing, _) in cells.items()],
    )
    print_table(
        ["case", "`unpack`", *timing], [f"{title} | {unpacking}" for title, (_, unpacking) in cells.items()]
    )


if __name__ == "__main__":
    main()
