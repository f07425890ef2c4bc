"""A real embedding_lookup finds each restored id as in the source and every other as in the base."""

import contextlib

import numpy as np
import tensorflow as tf
from support import OracleTest, an_hour_ago, arrays, tf1
from trainers import V1, V2

STRATEGIES = ("mod", "div")


class Program:
    """A table, and an output layer over the same ids. In a scope, each part's slot is saved by itself."""

    def __init__(self, rows, parts, strategy, seed, scope):
        self.session = tf1.get_default_session()
        random = tf1.random_normal_initializer(seed=seed)
        with tf1.variable_scope(scope) if scope else contextlib.nullcontext():
            partitioner = tf1.fixed_size_partitioner(parts) if parts > 1 else None
            table = tf1.get_variable("table", [rows, 3], initializer=random, partitioner=partitioner)
            kernel = tf1.get_variable("dense/kernel", [3, rows], initializer=random)
            bias = tf1.get_variable("dense/bias", [rows], initializer=random)
            pieces = list(table) if parts > 1 else [table]
            self.ids = tf1.placeholder_with_default(tf.range(rows), [None])
            self.noise = tf1.placeholder_with_default(0.0, [])

            def lookup(variables):
                return tf1.nn.embedding_lookup(variables, self.ids, partition_strategy=strategy)

            self.loss = tf.reduce_sum(tf.square(lookup(pieces) @ kernel + bias)) / 100
            optimizer = tf1.train.AdagradOptimizer(0.1)
            self.update = optimizer.minimize(self.loss, tf1.train.get_or_create_global_step())
            self.spoil = optimizer.minimize(tf.reduce_sum(lookup(pieces)) * self.noise, var_list=pieces)
        sums = [optimizer.get_slot(each, "accumulator") for each in (kernel, bias, *pieces)]
        self.table = tf.concat([lookup(pieces), lookup(sums[2:])], 1)
        self.head = tf.concat([tf.transpose(kernel), tf.transpose(sums[0]), tf.stack([bias, sums[1]], 1)], 1)


@contextlib.contextmanager
def program(rows, parts, strategy, seed=0, scope=""):
    with tf.Graph().as_default(), tf1.Session():
        yield Program(rows, parts, strategy, seed, scope)


class Rows(OracleTest):
    def trained(self, *layout, spoiled=(), version=V2, **options):
        """Gives the run, and what each id has in the table and in the output layer, with their slots."""
        run = self.folder()
        with an_hour_ago(run), program(*layout, **options) as model:
            model.session.run(tf1.global_variables_initializer())
            model.session.run(model.update)
            if spoiled:
                model.session.run(model.spoil, {model.ids: spoiled, model.noise: np.nan})
            tf1.train.Saver(write_version=version).save(model.session, str(run / "model"), global_step=1)
            return run, *model.session.run([model.table, model.head])

    def resumed(self, run, *layout, **options):
        """The same, as TensorFlow finds it by itself. It then trains on."""
        with program(*layout, **options) as model:
            tf1.train.Saver().restore(model.session, tf.train.latest_checkpoint(str(run)))
            found = model.session.run([model.table, model.head])
            before = model.session.run(model.loss)
            model.session.run(model.update)
            self.assertLess(model.session.run(model.loss), before)
            return found

    def test_listed_ids(self):
        ids = [0, 3, 7, 8, 9, 12]
        for strategy in STRATEGIES:
            for parts, source_parts, version in [(3, 3, V2), (4, 3, V2), (1, 2, V2), (3, 1, V1)]:
                with self.subTest(strategy, parts=parts, source_parts=source_parts):
                    run, table, head = self.trained(13, parts, strategy, seed=1, version=version)
                    source, known, _ = self.trained(13, source_parts, strategy, seed=2)
                    choice = ["--match", "table", "--rows", "0,3,7:10,12", "--ids", strategy]
                    self.change("restore", run, "--from", source, *choice, "--into", run)
                    table[ids] = known[ids]
                    np.testing.assert_equal(self.resumed(run, 13, parts, strategy), [table, head])

    def test_nan_rows_need_no_strategy(self):
        ids = [2, 7, 11]
        for strategy in STRATEGIES:
            for scope in ("", "dnn"):
                with self.subTest(strategy, scope=scope):
                    run, table, head = self.trained(13, 3, strategy, seed=1, spoiled=ids, scope=scope)
                    source, known, _ = self.trained(13, 3, strategy, seed=2, scope=scope)
                    self.assertEqual(list(np.flatnonzero(np.isnan(table).any(1))), ids)
                    self.change("restore", run, "--from", source, "--rows", "nonfinite", "--into", run)
                    table[ids] = known[ids]
                    np.testing.assert_equal(self.resumed(run, 13, 3, strategy, scope=scope), [table, head])

    def test_listed_ids_in_the_slots_of_parts(self):
        for strategy in STRATEGIES:
            for slots in ("with", "zero"):
                with self.subTest(strategy, slots=slots):
                    run, table, head = self.trained(13, 3, strategy, seed=1, scope="dnn")
                    source, known, _ = self.trained(13, 3, strategy, seed=2, scope="dnn")
                    choice = ["--match", "dnn/table", "--rows", "1,5,12", "--ids", strategy, "--slots", slots]
                    self.change("restore", run, "--from", source, *choice, "--into", run)
                    if slots == "zero":
                        known[:, 3:] = 0.1
                    table[[1, 5, 12]] = known[[1, 5, 12]]
                    np.testing.assert_equal(self.resumed(run, 13, 3, strategy, scope="dnn"), [table, head])

    def test_each_word_keeps_its_row_and_its_output(self):
        old = [f"w{number}" for number in range(11)]
        random = np.random.default_rng(0)
        for strategy in STRATEGIES:
            for words in ([*old[2:], *"abcde"], [*old[1:], "a"]):
                with self.subTest(strategy, words=len(words)):
                    new = list(random.permutation(words))
                    run, table, head = self.trained(len(new), 4, strategy, seed=1)
                    source, known, known_head = self.trained(11, 3, strategy, seed=2)
                    files = self.folder()
                    (files / "old.txt").write_text("\n".join(old))
                    (files / "new.txt").write_text("\n".join(new))
                    choice = ["--vocab-from", files / "old.txt", "--vocab-to", files / "new.txt"]
                    restore = ["restore", run, "--from", source, "--match", "table", *choice, "--into", run]
                    self.assertIn("--ids", self.refusal(*restore))
                    self.change(*restore, "--ids", strategy)
                    for row, word in enumerate(new):
                        if word in old:
                            table[row], head[row] = known[old.index(word)], known_head[old.index(word)]
                    np.testing.assert_equal(self.resumed(run, len(new), 4, strategy), [table, head])

    def test_a_partitioned_output_layer_is_not_given_the_tables_strategy_unasked(self):
        files = self.folder()
        for name, words in (("old", "abcde"), ("new", "edcba")):
            (files / f"{name}.txt").write_text("\n".join(words))
            with an_hour_ago(files), tf.Graph().as_default(), tf1.Session() as session:
                for variable in ("table", "softmax/weights"):
                    tf1.get_variable(variable, [5, 3], partitioner=tf1.fixed_size_partitioner(2))
                session.run(tf1.global_variables_initializer())
                tf1.train.Saver().save(session, str(files / name), write_state=False)
        choice = ["--vocab-from", files / "old.txt", "--vocab-to", files / "new.txt"]
        restore = ["restore", files / "new", "--from", files / "old", *choice]
        table = [*restore, "--match", "table", "--ids", "mod"]
        self.assertIn("the table's partition strategy", self.refusal(*table, "--out", files / "refused"))
        restore[1] = self.written(*table, "--exclude", "softmax/weights")
        both = self.written(*restore, "--match", "softmax/weights", "--exclude", "table", "--ids", "div")
        old, new = arrays(files / "old"), arrays(both)
        np.testing.assert_equal(new["softmax/weights"], old["softmax/weights"][::-1])
        by_id = [0, 3, 1, 4, 2]
        np.testing.assert_equal(new["table"][by_id], old["table"][by_id][::-1])
