"""A small click-through model, trained by TensorFlow on simulated traffic over four devices.

It has the faults that people open ckptscope for. One table is not partitioned, so its shard is lopsided. The
title encoder is frozen. Late in the run the feed begins to give some users an account age of -1; its
logarithm poisons their rows just before a save, and the NaN then spreads to every trained weight.
"""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
from numpy.typing import NDArray

tf1 = tf.compat.v1

USERS, ITEMS, QUERIES, TOKENS = 1000, 560, 760, 320
WIDTH, TITLE_LENGTH, TASTES = 8, 4, 4
DEVICES = 4
BATCH = 256
STEPS, SAVE_EVERY, LOG_EVERY = 10_000, 1000, 20
FEED_BREAKS_AT = 9000
BROKEN_USERS = range(630, 642)

Batch = dict[str, NDArray[Any]]


class Traffic:
    """Users and items fall into a few tastes, and a click is likely where they agree."""

    def __init__(self) -> None:
        self.random = np.random.default_rng(7)
        self.user_taste = self.tastes(USERS)
        self.item_taste = self.tastes(ITEMS)
        self.query_taste = self.tastes(QUERIES)
        self.titles = self.random.integers(0, TOKENS, (ITEMS, TITLE_LENGTH))
        self.account_days = self.random.integers(30, 2000, USERS)

    def tastes(self, count: int) -> NDArray[np.float64]:
        # Ids were handed out in cohorts, so neighbours are alike.
        cohorts = self.random.normal(size=(count // 40 + 1, TASTES))
        return np.repeat(cohorts, 40, axis=0)[:count] + 0.5 * self.random.normal(size=(count, TASTES))

    def popular(self, count: int) -> NDArray[np.int64]:
        return (count * self.random.random(BATCH) ** 1.6).astype(np.int64)

    def batch(self, step: int) -> Batch:
        user, item, query = self.popular(USERS), self.popular(ITEMS), self.popular(QUERIES)
        days = self.account_days[user]
        if step >= FEED_BREAKS_AT:
            user[: len(BROKEN_USERS)] = BROKEN_USERS
            days[: len(BROKEN_USERS)] = -1
        wish = self.user_taste[user] + 0.5 * self.query_taste[query]
        logit = (wish * self.item_taste[item]).sum(axis=1) - 0.5
        clicked = self.random.random(BATCH) < 1 / (1 + np.exp(-logit))
        title = self.titles[item]
        return {"user": user, "item": item, "query": query, "title": title, "days": days, "clicked": clicked}


def place(op: Any) -> str:
    """Deal a table's parts over the devices. An unpartitioned table lands whole on one."""
    if "/part_" in op.name:
        return f"/cpu:{int(op.name.split('/part_')[1].split('/')[0]) % DEVICES}"
    return {"query": "/cpu:2", "title_encoder": "/cpu:1", "ranker": "/cpu:3"}.get(
        op.name.split("/")[0], "/cpu:0"
    )


def embed(scope: str, ids: Any, rows: int, parts: int) -> Any:
    table = tf1.get_variable(
        f"{scope}/embedding",
        [rows, WIDTH],
        initializer=tf1.random_normal_initializer(stddev=0.05),
        partitioner=tf1.fixed_size_partitioner(parts) if parts > 1 else None,
    )
    return tf1.nn.embedding_lookup(table, ids, partition_strategy="div")


def dense(scope: str, inputs: Any, width: int, trainable: bool = True) -> Any:
    kernel = tf1.get_variable(f"{scope}/kernel", [inputs.shape[-1], width], trainable=trainable)
    bias = tf1.get_variable(
        f"{scope}/bias", [width], initializer=tf1.zeros_initializer(), trainable=trainable
    )
    return inputs @ kernel + bias


def build(inputs: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
    """Return the training op and the figures to log."""
    user_row = embed("user", inputs["user"], USERS, DEVICES)
    item_row = embed("item", inputs["item"], ITEMS, 2)
    query = embed("query", inputs["query"], QUERIES, 1)
    tokens = tf1.get_variable("title_encoder/tokens", [TOKENS, 16], trainable=False)
    words = tf.reduce_mean(tf.gather(tokens, inputs["title"]), axis=1)
    title = dense("title_encoder/projection", words, WIDTH, trainable=False)

    user = user_row + dense(
        "user/tower/dense_1", tf.nn.relu(dense("user/tower/dense_0", user_row, 16)), WIDTH
    )
    item = item_row + dense("item/tower/dense_0", tf.concat([item_row, title], axis=1), WIDTH)
    hidden = tf.concat([user * item, query * item, user, item], axis=1)
    for layer, width in enumerate((32, 16)):
        hidden = tf.nn.relu(dense(f"ranker/dense_{layer}", hidden, width))
    logit = dense("ranker/logits", hidden, 1)[:, 0] + tf.reduce_sum((user + query) * item, axis=1)

    clicked = tf.cast(inputs["clicked"], tf.float32)
    loss = tf.reduce_mean(tf.nn.sigmoid_cross_entropy_with_logits(labels=clicked, logits=logit))
    # New accounts are pulled harder towards zero. This is where an age of -1 does its harm.
    pull = 1 / tf.math.log(tf.cast(inputs["days"], tf.float32))
    penalty = 0.01 * tf.reduce_mean(pull * tf.reduce_sum(tf.square(user_row), axis=1))
    accuracy = tf.reduce_mean(tf.cast(tf.equal(logit > 0, inputs["clicked"]), tf.float32))
    optimizer = tf1.train.AdagradOptimizer(0.02, initial_accumulator_value=0.003)
    train_op = optimizer.minimize(loss + penalty, global_step=tf1.train.get_or_create_global_step())
    return train_op, {"loss": loss, "accuracy": accuracy}


@contextlib.contextmanager
def event_log() -> Iterator[Any]:
    writer = tf1.summary.FileWriter(".")
    yield writer
    writer.close()
    for log in Path().glob("events.out.tfevents.*"):  # Its name ends with the host's.
        log.rename(".".join([*log.name.split(".")[:4], "trainer"]))


def train(folder: Path) -> None:
    traffic = Traffic()
    example = traffic.batch(0)
    with contextlib.chdir(folder), tf.Graph().as_default(), event_log() as log:
        tf1.set_random_seed(7)
        inputs = {name: tf1.placeholder(array.dtype, array.shape) for name, array in example.items()}
        with tf1.device(place):
            train_op, figures = build(inputs)
        summary = tf1.summary.merge([tf1.summary.scalar(name, value) for name, value in figures.items()])
        saver = tf1.train.Saver(sharded=True, max_to_keep=STEPS // SAVE_EVERY, save_relative_paths=True)
        with tf1.Session(config=tf1.ConfigProto(device_count={"CPU": DEVICES})) as session:
            session.run(tf1.global_variables_initializer())
            for step in range(1, STEPS + 1):
                feed = {inputs[name]: array for name, array in traffic.batch(step).items()}
                if step % LOG_EVERY == 0:
                    log.add_summary(session.run(summary, feed), step)
                session.run(train_op, feed)
                if step % SAVE_EVERY == 0:
                    saver.save(session, "./model.ckpt", global_step=step, write_meta_graph=False)
