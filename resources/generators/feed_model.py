"""A small news-feed recommender, trained with NumPy on simulated readers and saved in DeepRec's layout.

DeepRec itself did not write these files. Articles are admitted by a counter filter and evicted once stale.
Most authors' ids are multiples of four, so one part holds most of that table. The topics record neither
versions nor frequencies. The newest increment is later than the newest full save.

Each part of a table or slot costs 8 kB of offsets in every full save, which is most of the sample's size.
So the saves are few, and the two small tables use plain gradient descent, which has no slot.
"""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import deeprec_layout as layout
import numpy as np
import tensorflow as tf
from click_model import event_log
from deeprec_layout import Rows, Table, Tensors
from numpy.typing import NDArray

ARTICLES, EVERGREENS, AUTHORS, TOPICS = 680, 24, 56, 12
WIDTH, HIDDEN = 4, 8
PARTS, SHARDS = 4, 2
BATCH, LOG_EVERY = 64, 50
FULL_SAVES, INCREMENTS = (1000, 2000, 3000), (2500, 3200, 3400)
STEPS = max(*FULL_SAVES, *INCREMENTS)
FILTER_FREQ, STEPS_TO_LIVE, STEPS_IN_FEED = 40, 1300, 350
RATE, FIRST_ACCUMULATOR = 0.1, 0.01

Array = NDArray[np.float32]
Ids = NDArray[np.int64]


class Feed:
    """A few articles draw most of the views. All but the evergreens soon leave the feed."""

    def __init__(self) -> None:
        self.random = random = np.random.default_rng(11)
        self.published = random.integers(-STEPS_IN_FEED, STEPS, ARTICLES)
        self.withdrawn = self.published + STEPS_IN_FEED
        self.published[:EVERGREENS], self.withdrawn[:EVERGREENS] = 0, STEPS + 1
        self.reach = 1 / (3 + random.permutation(ARTICLES)) ** 1.25
        author, topic = random.integers(0, AUTHORS, ARTICLES), random.integers(0, TOPICS, ARTICLES)
        # An id's last two bits name the desk that issued it, and desk 0 employs most authors.
        desks = random.choice(4, AUTHORS, p=[0.64, 0.18, 0.12, 0.06])
        author_ids = 4 * random.choice(np.arange(2500, 25_000), AUTHORS, replace=False) + desks
        self.ids = {
            "article": random.integers(0, 2**63, ARTICLES),
            "author": author_ids[author],
            "topic": 1 + topic,
        }
        self.slant = (
            random.normal(0, 0.7, (ARTICLES, WIDTH))
            + random.normal(0, 0.5, (AUTHORS, WIDTH))[author]
            + random.normal(0, 0.6, (TOPICS, WIDTH))[topic]
        )

    def batch(self, step: int) -> tuple[dict[str, Ids], Array, Array]:
        """The ids of what was shown, each reader's interests, and whether they clicked."""
        reach = self.reach * ((self.published <= step) & (step < self.withdrawn))
        shown = self.random.choice(ARTICLES, BATCH, p=reach / reach.sum())
        readers = self.random.normal(size=(BATCH, WIDTH)).astype(np.float32)
        logit = (readers * self.slant[shown]).sum(axis=1) - 1
        clicked = self.random.random(BATCH) < 1 / (1 + np.exp(-logit))
        return {name: ids[shown] for name, ids in self.ids.items()}, readers, clicked.astype(np.float32)


class Weight:
    def __init__(self, values: NDArray[Any]) -> None:
        self.values: Array = values.astype(np.float32)
        self.accumulator = np.full_like(self.values, FIRST_ACCUMULATOR)

    def adagrad(self, gradient: Array) -> None:
        self.accumulator += gradient**2
        self.values -= RATE * gradient / np.sqrt(self.accumulator)


@dataclass
class Entry:
    weight: Weight
    version: int = 0
    freq: int = 0


@dataclass
class Embedding:
    table: Table
    random: np.random.Generator
    has_adagrad: bool = False
    records_use: bool = True
    filter_freq: int = 0
    steps_to_live: int | None = None

    def __post_init__(self) -> None:
        self.entries: dict[int, Entry] = {}
        self.touched: set[int] = set()

    def is_admitted(self, key: int) -> bool:
        return self.entries[key].freq >= self.filter_freq

    def look_up(self, keys: Ids, step: int) -> Array:
        """Count each key. One that the filter still holds back reads as zeros."""
        for key in keys.tolist():
            if key not in self.entries:
                self.entries[key] = Entry(Weight(self.random.normal(0, 0.05, WIDTH)))
            self.entries[key].freq += 1
            self.entries[key].version = step
        return np.stack([self.entries[key].weight.values * self.is_admitted(key) for key in keys.tolist()])

    def update(self, keys: Ids, gradients: Array) -> None:
        for key in filter(self.is_admitted, np.unique(keys).tolist()):
            weight, gradient = self.entries[key].weight, gradients[keys == key].sum(axis=0)
            if self.has_adagrad:
                weight.adagrad(gradient)
            else:
                weight.values -= RATE * gradient
            self.touched.add(key)

    def tables(self) -> list[Table]:
        return [self.table, *([replace(self.table, suffix="/Adagrad")] if self.has_adagrad else [])]

    def rows(self, table: Table, keys: list[int]) -> Rows:
        entries = [self.entries[key] for key in keys]
        values = [entry.weight.accumulator if table.suffix else entry.weight.values for entry in entries]
        recorded = entries if self.records_use else []
        return Rows(
            np.array(keys, np.int64),
            np.array(values, np.float32).reshape(-1, WIDTH),
            np.array([entry.version for entry in recorded], np.int64),
            np.array([entry.freq for entry in recorded], np.int64),
        )

    def evict(self, step: int) -> None:
        if self.steps_to_live:
            oldest = step - self.steps_to_live
            self.entries = {key: entry for key, entry in self.entries.items() if entry.version >= oldest}

    def full(self) -> Iterator[Iterator[Tensors]]:
        admitted = [key for key in self.entries if self.is_admitted(key)]
        waiting = [key for key in self.entries if not self.is_admitted(key)]
        for table in self.tables():
            yield table.full(self.rows(table, admitted), self.rows(table, waiting))

    def increment(self) -> Iterator[Iterator[Tensors]]:
        for table in self.tables():
            rows = self.rows(table, list(self.touched))
            # An increment records versions only for a table that evicts by them.
            yield table.increment(rows if self.steps_to_live else replace(rows, versions=rows.versions[:0]))


class Ranker:
    def __init__(self) -> None:
        random = np.random.default_rng(5)
        self.embeddings = {
            "article": Embedding(
                Table("article/embedding", PARTS),
                random,
                has_adagrad=True,
                filter_freq=FILTER_FREQ,
                steps_to_live=STEPS_TO_LIVE,
            ),
            "author": Embedding(Table("author/embedding", PARTS), random),
            "topic": Embedding(Table("topic/embedding", None), random, records_use=False),
        }
        self.dense = {
            "reader/projection/kernel": Weight(random.normal(0, 0.3, (WIDTH, WIDTH))),
            "ranker/hidden/kernel": Weight(random.normal(0, 0.3, (WIDTH, HIDDEN))),
            "ranker/hidden/bias": Weight(np.zeros(HIDDEN)),
            "ranker/logits/kernel": Weight(random.normal(0, 0.3, (HIDDEN, 1))),
            "ranker/logits/bias": Weight(np.zeros(1)),
        }

    def step(self, step: int, ids: dict[str, Ids], readers: Array, clicked: Array) -> Array:
        """Train on one batch, and return the chances of a click as they were before."""
        projection, kernel, bias, top, top_bias = (weight.values for weight in self.dense.values())
        item = np.sum([table.look_up(ids[name], step) for name, table in self.embeddings.items()], axis=0)
        interest = readers @ projection
        match = item * interest
        hidden = np.tanh(match @ kernel + bias)
        chances = 1 / (1 + np.exp(-(hidden @ top + top_bias + match.sum(axis=1, keepdims=True))))

        by_logit = (chances - clicked[:, None]) / BATCH
        by_hidden = by_logit @ top.T * (1 - hidden**2)
        by_match = by_hidden @ kernel.T + by_logit
        gradients = (
            readers.T @ (by_match * item),
            match.T @ by_hidden,
            by_hidden.sum(axis=0),
            hidden.T @ by_logit,
            by_logit.sum(axis=0),
        )
        for weight, gradient in zip(self.dense.values(), gradients, strict=True):
            weight.adagrad(gradient)
        for name, table in self.embeddings.items():
            table.update(ids[name], by_match * interest)
        return np.asarray(chances[:, 0], np.float32)

    def write(self, prefix: Path, step: int, tables: list[Iterator[Tensors]]) -> None:
        shards: list[Tensors] = [{} for _ in range(SHARDS)]
        shards[0]["global_step"] = np.array(step, np.int64)
        for name, weight in self.dense.items():
            shards[-1] |= {name: weight.values, f"{name}/Adagrad": weight.accumulator}
        for groups in tables:
            for part, group in enumerate(groups):
                shards[part % SHARDS] |= group
        layout.merge_shards(prefix, [layout.write_shard(prefix, *shard) for shard in enumerate(shards)])
        layout.add_to_state(prefix)

    def save_full(self, run: Path, step: int) -> None:
        for embedding in self.embeddings.values():
            embedding.evict(step)
            embedding.touched.clear()
        tables = [table for embedding in self.embeddings.values() for table in embedding.full()]
        self.write(layout.full_prefix(run, step), step, tables)

    def save_increment(self, run: Path, step: int) -> None:
        tables = [table for embedding in self.embeddings.values() for table in embedding.increment()]
        self.write(layout.increment_prefix(run, step), step, tables)


def summary(chances: Array, clicked: Array) -> Any:
    hits, misses = chances[clicked == 1], chances[clicked == 0]
    figures = {
        "loss": -np.log(np.concatenate([hits, 1 - misses])).mean(),
        "auc": (hits[:, None] > misses).mean(),
    }
    message = tf.compat.v1.Summary
    return message(value=[message.Value(tag=tag, simple_value=value) for tag, value in figures.items()])


def train(folder: Path) -> None:
    feed, ranker = Feed(), Ranker()
    with contextlib.chdir(folder), contextlib.ExitStack() as stack:
        with tf.Graph().as_default():  # The log opens only in graph mode, and the save ops run eagerly.
            log = stack.enter_context(event_log())
        outcomes = []
        for step in range(1, STEPS + 1):
            ids, readers, clicked = feed.batch(step)
            outcomes.append((ranker.step(step, ids, readers, clicked), clicked))
            if step % LOG_EVERY == 0:
                log.add_summary(summary(*np.concatenate(outcomes, axis=1)), step)
                outcomes.clear()
            if step in FULL_SAVES:
                ranker.save_full(Path(), step)
            elif step in INCREMENTS:
                ranker.save_increment(Path(), step)
