#!/usr/bin/env python3
"""Train the checkpoints that archives.py packs: trainers.py dense|table|torch FOLDER."""

import sys
import sysconfig
from pathlib import Path

import numpy as np

SAVES = 10


def library_text() -> bytes:
    return b"".join(path.read_bytes() for path in sorted(Path(sysconfig.get_path("stdlib")).glob("*.py")))


def train_dense(folder: Path) -> None:
    """A byte-level language model of 10 million weights, with Adam, on Python's own library.

    The run has five saves, 50 steps apart. The lone saves are its last: with Adam's moments in float32, and
    cast to bfloat16.
    """
    import tensorflow as tf

    tf.random.set_seed(1)
    text = np.frombuffer(library_text(), np.uint8).astype(np.int32)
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


def train_torch(folder: Path) -> None:
    """The dense model again, with AdamW. Five saves, 50 steps apart, hold its weights in bfloat16."""
    import torch

    torch.manual_seed(3)
    text = torch.from_numpy(np.frombuffer(library_text(), np.uint8).astype(np.int64))
    layers = [torch.nn.Embedding(256, 64), torch.nn.Flatten()]
    for inputs in (32 * 64, 1536, 1536, 1536):
        layers += [torch.nn.Linear(inputs, 1536), torch.nn.GELU()]
    model = torch.nn.Sequential(*layers, torch.nn.Linear(1536, 256))
    optimizer = torch.optim.AdamW(model.parameters(), 3e-4)
    (folder / "torch").mkdir(exist_ok=True)
    for step in range(1, 301):
        windows = text[torch.randint(len(text) - 33, (64, 1)) + torch.arange(33)]
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(model(windows[:, :-1]), windows[:, -1]).backward()
        optimizer.step()
        if step % 50 == 0 and step > 50:
            weights = {name: value.bfloat16() for name, value in model.state_dict().items()}
            torch.save({"model": weights, "step": step}, folder / "torch" / f"step-{step}.pt")


if __name__ == "__main__":
    {"dense": train_dense, "table": train_table, "torch": train_torch}[sys.argv[1]](Path(sys.argv[2]))
