"""An optimizer in a variable scope, as in the canned Estimators, saves each part's slot as a lone slice."""

import numpy as np
import tensorflow as tf
from support import OracleTest, an_hour_ago, tf1


def train(prefix, steps, start=None):
    """Returns the table and its accumulator. Only the first row gets a gradient."""
    with tf.Graph().as_default(), tf1.variable_scope("dnn"):
        table = tf1.get_variable("table", [5, 2], partitioner=tf1.fixed_size_partitioner(2))
        optimizer = tf1.train.AdagradOptimizer(0.1)
        step = optimizer.minimize(tf.reduce_sum(tf.convert_to_tensor(table)[0] ** 2))
        saver = tf1.train.Saver()
        with tf1.Session() as session:
            saver.restore(session, str(start)) if start else session.run(tf1.global_variables_initializer())
            for _ in range(steps):
                session.run(step)
            with an_hour_ago(prefix.parent):
                saver.save(session, str(prefix), write_state=False)
            sums = [optimizer.get_slot(part, "accumulator") for part in table]
            return session.run([tf.convert_to_tensor(table), tf.concat(sums, 0)])


class SlotsOfParts(OracleTest):
    def setUp(self):
        super().setUp()
        self.base, self.source = self.folder() / "model", self.folder() / "model"
        train(self.base, 1)
        self.expected = train(self.source, 3)
        self.assertIn("dnn/table/t_1/Adagrad", dict(tf.train.list_variables(str(self.base))))

    def test_they_are_sound_and_come_with_their_table(self):
        new = self.written("restore", self.base, "--from", self.source, "--match", "dnn/table")
        np.testing.assert_equal(train(self.folder() / "next", 0, new), self.expected)

    def test_a_reset_accumulator_gives_no_nan(self):
        new = self.written(
            "restore", self.base, "--from", self.source, "--match", "dnn/table", "--slots", "zero"
        )
        table, sums = train(self.folder() / "next", 1, new)
        self.assertTrue(np.isfinite(table).all())
        np.testing.assert_allclose(sums[1:], 0.1)

    def test_rows_do_not_move_without_them(self):
        out = self.folder() / "x"
        _, errors = self.call(
            2, "save", self.base, "--partition", "dnn/table=3", "--ids", "mod", "--out", out
        )
        self.assertIn("slot of one part", errors)
