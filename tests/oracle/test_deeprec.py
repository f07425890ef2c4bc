"""TensorFlow writes runs in DeepRec's layout, and a model of DeepRec's restore judges the changes."""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import tensorflow as tf
from deeprec_restore import BUCKETS, restored, resume_point, step_of
from support import OracleTest, an_hour_ago, arrays, contents, stored

sys.path.append(str(Path(__file__).resolve().parents[2] / "resources" / "generators"))
import deeprec_layout as layout
from deeprec_layout import Rows, Table, full_prefix, increment_prefix

SUFFIXES = {
    "item": ("", "/AdamAsync", "/AdamAsync_1"),
    "word": ("/block0", "/block1", "/block1/Adagrad"),
    "topic": ("", "/Adagrad"),
}
PARTS = {"item": 3, "word": 2, "topic": None}
BASES = {100: (130, 160), 200: (230, 260)}
KEYS = np.array([0, 999, 1000, 2**63 - 1, *np.random.default_rng(0).integers(0, 2**63, 296)])


def graph(**parts):
    parts = PARTS | parts
    return [Table(name, parts[name], suffix) for name, suffixes in SUFFIXES.items() for suffix in suffixes]


def rows_of(table, chosen, step):
    """`topic` has int32 keys and records nothing. One slot has no freqs, so it can only follow its table."""
    random = np.random.default_rng([step, *table.suffix.encode()])
    rows = Rows(
        np.arange(len(KEYS), dtype=np.int32) * 37 if table.name == "topic" else KEYS,
        random.standard_normal((len(KEYS), 3), np.float32),
        step - np.arange(len(KEYS)) % 30,
        1 + (np.arange(len(KEYS)) + step) % 9,
    ).take(chosen)
    if table.name == "topic" or table.suffix == "/AdamAsync_1":
        return replace(rows, versions=rows.versions[:0], freqs=rows.freqs[:0])
    return rows


def dense(step, item_parts):
    tensors = {"global_step": np.int64(step), "dense/kernel": np.full((2, 3), step, np.float32)}
    for part in range(item_parts):
        tensors[f"item/part_{part}/AdamAsync_2"] = np.float32([0.9**step])
        tensors[f"item/part_{part}/AdamAsync_3"] = np.float32([0.999**step])
    return tensors


def write_full(run, step, order, item_parts):
    prefix, count = full_prefix(run, step), 120 + step // 5
    tensors = dense(step, item_parts) | {"offsets": np.full((6, 2), step, np.float32)}
    for table in graph(item=item_parts):
        waiting = order[count : count + (40 if table.name == "item" else 0)]
        for group in table.full(rows_of(table, order[:count], step), rows_of(table, waiting, step)):
            tensors |= group
    sliced = f"{prefix}_temp/sliced"
    shards = [layout.write_shard(prefix, 0, tensors), sliced]
    tf.raw_ops.SaveV2(
        prefix=sliced,
        tensor_names=["prices"] * 2,
        shape_and_slices=["9 2 0,5:-", "9 2 5,4:-"],
        tensors=np.split(np.arange(18, dtype=np.float32).reshape(9, 2) + step, [5]),
    )
    layout.merge_shards(prefix, shards)
    layout.add_to_state(prefix)


def write_increment(run, step, touched, item_parts):
    prefix, tensors = increment_prefix(run, step), dense(step, item_parts)
    # Row 5 is past the end of the first slice, and must not land in the second.
    for name, numbers in {"offsets": [1, 4], "prices/part_0": [0, 4, 5], "prices/part_1": [1, 3]}.items():
        tensors[f"{name}-sparse_incr_keys"] = np.int64(numbers)
        tensors[f"{name}-sparse_incr_values"] = -np.float32([[step, number] for number in numbers])
    for table in graph(item=item_parts):
        for group in table.increment(rows_of(table, touched, step)):
            tensors |= group
    layout.merge_shards(prefix, [layout.write_shard(prefix, 0, tensors)])
    layout.add_to_state(prefix)


def write_run(run, item_parts=PARTS["item"]):
    with an_hour_ago(run):
        for base, increments in BASES.items():
            order = np.random.default_rng([base, item_parts]).permutation(len(KEYS))
            write_full(run, base, order, item_parts)
            for step in increments:  # Each touches admitted, filtered and unseen keys.
                write_increment(run, step, order[: 2 * (step - base) + 180 : 3], item_parts)
    return run


def having(tensors, wanted):
    return {name: value for name, value in tensors.items() if wanted(name)}


class DeepRec(OracleTest):
    def setUp(self):
        super().setUp()
        self.run_folder = write_run(self.folder())
        self.base = full_prefix(self.run_folder, 200)

    def assert_parts(self, prefix, table, parts):
        """Restore reads every part, so it would forgive a key in the wrong one."""
        tensors = arrays(prefix)
        groups = [
            (part, f"{table}/part_{part}{suffix}") for part in range(parts) for suffix in SUFFIXES[table]
        ]
        found = [name for name in tensors if name.startswith(table) and name.endswith("-keys")]
        self.assertCountEqual(found, [f"{group}-keys" for _, group in groups])
        for part, group in groups:
            for column, index in (("keys", "partition_offset"), ("keys_filtered", "partition_filter_offset")):
                keys, offsets = tensors[f"{group}-{column}"], tensors[f"{group}-{index}"]
                self.assertEqual(keys.dtype, np.int32 if table == "topic" else np.int64)
                np.testing.assert_array_equal(keys % BUCKETS, np.repeat(np.arange(BUCKETS), np.diff(offsets)))
                np.testing.assert_array_equal(keys % BUCKETS % parts, part)

    def test_repartitioning_keeps_every_key(self):
        before = restored(self.base, graph())
        for table, parts in [("item", 1), ("item", 7), ("item", 12), ("word", 3), ("topic", 4)]:
            with self.subTest(table, parts=parts):
                new = self.written("save", self.base, "--partition", f"{table}={parts}")
                self.assert_parts(new, table, parts)
                expected = before
                if table == "item":
                    expected = having(before, lambda name: "/part_" not in name) | {
                        f"item/part_{part}/{power}": before[f"item/part_0/{power}"]
                        for part in range(parts)
                        for power in ("AdamAsync_2", "AdamAsync_3")
                    }
                for declared in (parts, 5):
                    self.assert_same(restored(new, graph(**{table: declared})), expected)

    def test_listed_keys_become_as_in_the_source(self):
        """Among them are keys that only one save has admitted, or has filtered, or has at all."""
        source = full_prefix(write_run(self.folder(), item_parts=2), 100)
        listed = self.folder() / "keys.txt"
        np.savetxt(listed, KEYS[::2], fmt="%d")
        expected, known = restored(self.base, graph()), restored(source, graph(item=2))
        for name in ("item" + suffix for suffix in SUFFIXES["item"]):
            for key in map(int, KEYS[::2]):
                expected[name].pop(key, None)
                if key in known[name]:
                    expected[name][key] = known[name][key]
        new = self.written("restore", self.base, "--from", source, "--match", "item", "--rows", f"@{listed}")
        self.assert_same(restored(new, graph()), expected)
        self.assert_parts(new, "item", PARTS["item"])

    def test_dropping_filtered_keys(self):
        expected = restored(self.base, graph())
        for name in ("item" + suffix for suffix in SUFFIXES["item"]):
            expected[name] = {key: row for key, row in expected[name].items() if row.values}
        new = self.written("save", self.base, "--drop-filtered")
        self.assert_same(restored(new, graph()), expected)
        self.assert_parts(new, "item", PARTS["item"])

    def test_dropping_rare_keys(self):
        expected = restored(self.base, graph())
        for table in ("item", "word"):
            names = [table + suffix for suffix in SUFFIXES[table]]
            rare = {key for key, row in expected[names[0]].items() if row.values and row.freq < 4}
            self.assertTrue(rare)
            for name in names:
                expected[name] = {key: row for key, row in expected[name].items() if key not in rare}
        new = self.written("save", self.base, "--min-freq", 4)
        self.assert_same(restored(new, graph()), expected)
        self.assert_parts(new, "item", PARTS["item"])

    def test_a_table_is_selected_whole(self):
        before = stored(self.base)
        outcomes = {
            ("--match", "item"): having(before, lambda name: name.startswith("item")),
            ("--exclude", "item"): having(before, lambda name: not name.startswith("item")),
            ("--rename", "item=goods"): {name.replace("item", "goods"): before[name] for name in before},
            ("--strip-optimizer",): having(before, lambda name: "/Ada" not in name),
        }
        for options, expected in outcomes.items():
            with self.subTest(options=options):
                new = stored(self.written("save", self.base, *options))
                # Whether the counter stays is no matter of tables.
                self.assert_same(new | {"global_step": None}, expected | {"global_step": None})

    def test_breaking_a_table_is_refused(self):
        out = self.folder("out")
        message = self.refusal("save", self.base, "--exclude", "item/part_0-keys", "--out", out / "new")
        self.assertIn("item", message)
        self.assertEqual(list(out.iterdir()), [])

    def test_restoring_a_table_of_other_rows_and_parts(self):
        source = full_prefix(write_run(self.folder(), item_parts=4), 100)
        donor, expected = restored(source, graph()), restored(self.base, graph())
        expected |= {name: donor[name] for name in expected if name.startswith("item")}
        command = ["restore", self.base, "--from", source, "--match", "item"]
        new = self.written(*command)
        self.assert_same(restored(new, graph()), expected)
        self.assert_parts(new, "item", PARTS["item"])

        latest = increment_prefix(self.run_folder, 260)
        expected = restored(self.base, graph(), latest)
        expected |= {name: donor[name] for name in expected if name.startswith("item")}
        self.change(*command, "--into", self.run_folder)
        full, increment = resume_point(self.run_folder)
        self.assertIsNone(increment)
        self.assert_same(restored(full, graph()) | {"global_step": None}, expected | {"global_step": None})

    def test_an_increment_is_saved_replayed_on_its_base(self):
        for base, step in [(100, 130), (200, 260)]:
            with self.subTest(step=step):
                increment = increment_prefix(self.run_folder, step)
                new = self.written("save", increment)
                expected = restored(full_prefix(self.run_folder, base), graph(), increment)
                self.assert_same(restored(new, graph()), expected)
                self.assert_parts(new, "item", PARTS["item"])

    def assert_resumes(self, run, base, steps):
        """From this base with one of these increments, where None is none."""
        full, increment = resume_point(run)
        self.assertEqual(full, full_prefix(run, base))
        self.assertIn(increment and step_of(increment), steps)
        counter = restored(full, graph(), increment)["global_step"][2]
        self.assertEqual(counter, np.int64(step_of(increment or full)).tobytes())

    def test_resuming_from_any_save_and_undoing_it(self):
        for base, step in [(200, None), (100, None), (200, 230), (100, 130), (100, 160)]:
            with self.subTest(base=base, increment=step):
                run = write_run(self.folder())
                before = contents(run)
                save = increment_prefix(run, step) if step else full_prefix(run, base)
                self.change("resume-from", save)
                self.assert_resumes(run, base, [step])
                self.change("undo", run)
                self.assert_same(contents(run), before)

    def test_increments_are_deleted_with_their_base_and_undone_with_it(self):
        for deleted, kept, allowed in [(100, 200, [260]), (200, 100, [None, *BASES[100]])]:
            with self.subTest(deleted=deleted):
                run = write_run(self.folder())
                before = contents(run)
                self.change("rm", full_prefix(run, deleted))
                left = (run / layout.INCREMENTS).glob("*.ckpt-*")
                self.assertEqual({step_of(path.stem) for path in left}, set(BASES[kept]))
                self.assert_resumes(run, kept, allowed)
                self.change("undo", run)
                self.assert_same(contents(run), before)
