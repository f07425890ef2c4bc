"""Each id keeps its vector, as a real embedding_lookup finds it, when a table's parts change."""

import contextlib

import numpy as np
import tensorflow as tf
from support import OracleTest, an_hour_ago, remarks_of, tf1
from trainers import V1, V2

STRATEGIES = ("mod", "div")


@contextlib.contextmanager
def table_program(rows, parts, strategy, seed=0):
    """Gives a session, a training op, and the lookup of every id in the table and in its slot."""
    with tf.Graph().as_default(), tf1.Session() as session:
        table = tf1.get_variable(
            "table",
            [rows, 3],
            initializer=tf1.constant_initializer(0),
            partitioner=tf1.fixed_size_partitioner(parts) if parts > 1 else None,
        )
        pieces = list(table) if parts > 1 else [table]

        def lookup(variables):
            return tf1.nn.embedding_lookup(variables, tf.range(rows), partition_strategy=strategy)

        targets = np.random.default_rng(seed).normal(size=(rows, 3))
        optimizer = tf1.train.MomentumOptimizer(0.1, 0.9)
        update = optimizer.minimize(tf.reduce_sum(tf.square(lookup(pieces) - targets)))
        slots = [optimizer.get_slot(piece, "momentum") for piece in pieces]
        yield session, update, tf.stack([lookup(pieces), lookup(slots)], axis=1)


class Embeddings(OracleTest):
    def trained(self, rows, parts, strategy, seed=0, version=V2):
        run = self.folder()
        with an_hour_ago(run), table_program(rows, parts, strategy, seed) as (session, update, vectors):
            session.run(tf1.global_variables_initializer())
            session.run(update)
            prefix = tf1.train.Saver(write_version=version).save(session, str(run / "model"))
            return prefix, session.run(vectors)

    def looked_up(self, prefix, rows, parts, strategy):
        with table_program(rows, parts, strategy) as (session, _, vectors):
            tf1.train.Saver().restore(session, prefix)
            return session.run(vectors)

    def test_partition_keeps_each_ids_vector_and_slot(self):
        for strategy in STRATEGIES:
            for before, after, version in [(3, 4, V2), (4, 1, V2), (1, 3, V2), (3, 2, V1)]:
                with self.subTest(strategy, before=before, after=after, version=version):
                    old, expected = self.trained(11, before, strategy, version=version)
                    new = self.written("save", old, "--partition", f"table={after}", "--ids", strategy)
                    np.testing.assert_array_equal(self.looked_up(new, 11, after, strategy), expected)
                    listed = self.ask("ls", new)["variables"]
                    self.assertEqual([variable["slices"] for variable in listed], [after, after])

    def test_meta_graph_of_the_old_parts_is_not_passed_on_in_silence(self):
        old, _ = self.trained(11, 3, "mod")
        new = self.folder() / "new"
        answer = self.change("save", old, "--partition", "table=4", "--ids", "mod", "--out", new)
        # That graph still deals ids to three parts, so it would restore and then look up the wrong rows.
        self.assertIn(".meta", " ".join(remarks_of(answer)))

    def test_overlap_keeps_each_ids_vector_and_slot(self):
        for strategy in STRATEGIES:
            for grown, small in [
                ((14, 3), (10, 3)),
                ((14, 4), (11, 3)),
                ((13, 1), (7, 2)),
                ((7, 2), (11, 4)),
            ]:
                with self.subTest(strategy, base=grown, source=small):
                    base, expected = self.trained(*grown, strategy, seed=1)
                    source, known = self.trained(*small, strategy, seed=2)
                    new = self.written(
                        "restore", base, "--from", source, "--match", "table", "--overlap", "--ids", strategy
                    )
                    common = min(len(known), len(expected))
                    expected[:common] = known[:common]
                    np.testing.assert_array_equal(self.looked_up(new, *grown, strategy), expected)

    def test_restore_from_a_table_of_the_same_shape_in_other_parts(self):
        base, _ = self.trained(11, 4, "mod", seed=1)
        source, expected = self.trained(11, 3, "mod", seed=2)
        restore = ["restore", base, "--from", source, "--match", "table"]
        self.assertIn("--ids", self.refusal(*restore, "--out", self.folder() / "new"))
        new = self.written(*restore, "--ids", "mod")
        np.testing.assert_array_equal(self.looked_up(new, 11, 4, "mod"), expected)

    def test_refusal_without_ids(self):
        (base, _), (source, _) = self.trained(14, 3, "mod"), self.trained(10, 3, "mod")
        out = self.folder()
        for arguments in (
            ["save", base, "--partition", "table=2"],
            ["restore", base, "--from", source, "--match", "table", "--overlap"],
        ):
            self.assertIn("--ids", self.refusal(*arguments, "--out", out / "new"))
        self.assertEqual(list(out.iterdir()), [])
