"""The .meta beside an edited checkpoint restores that checkpoint."""

import numpy as np
import tensorflow as tf
from support import OracleTest, arrays, stored, tf1
from trainers import SAVERS, TWO_DEVICES, SaverTrainer


def stem(prefix):
    return prefix.split("-?????")[0]


class MetaGraph(OracleTest):
    def setUp(self):
        super().setUp()
        self.runs = {kind: self.folder() for kind in SAVERS}
        for kind, trainer in SAVERS.items():
            trainer.train(self.runs[kind], 1)

    def check(self, options, kept, rename=lambda name: name):
        """The imported saver restores the kept variables, and saves them again under the same keys.

        Those left out are still in the graph, so they need initial values.
        """
        for kind, run in self.runs.items():
            with self.subTest(kind):
                old = tf.train.latest_checkpoint(run)
                values = arrays(old)
                new = self.written("save", run, *options)
                expected = {rename(name): value for name, value in stored(old).items() if kept(name)}
                self.assert_same(stored(new), expected)
                with tf.Graph().as_default(), tf1.Session(config=TWO_DEVICES) as session:
                    saver = tf1.train.import_meta_graph(stem(new) + ".meta")
                    saver.restore(session, new)
                    missing = set(session.run(tf1.report_uninitialized_variables()))
                    fresh = [each for each in tf1.global_variables() if each.op.name.encode() in missing]
                    self.assertEqual(
                        fresh, [each for each in tf1.global_variables() if not kept(each.op.name)]
                    )
                    session.run(tf1.variables_initializer(fresh))
                    variables = {variable.op.name: variable for variable in tf1.global_variables()}
                    np.testing.assert_array_equal(session.run(variables["net/kernel"]), values["net/kernel"])
                    if kept("net/table"):
                        parts = session.run([variables[f"net/table/part_{i}"] for i in range(2)])
                        np.testing.assert_array_equal(np.concatenate(parts), values["net/table"])
                    again = saver.save(session, str(self.folder() / "again"), write_meta_graph=False)
                self.assert_same(
                    {name: value for name, value in stored(again).items() if kept(name)}, expected
                )

    def test_subset(self):
        self.check(["--exclude", "net/table*"], lambda name: "table" not in name)

    def test_subset_that_empties_a_device(self):
        self.check(["--exclude", "net/bias*"], lambda name: "bias" not in name)

    def test_without_optimizer(self):
        self.check(["--strip-optimizer"], lambda name: "Adam" not in name and "_power" not in name)

    def test_rename(self):
        self.check(["--rename", "net/=tower/"], lambda _: True, lambda name: name.replace("net/", "tower/"))

    def test_other_shards(self):
        self.check(["--shards", 3], lambda _: True)

    def test_conversion_to_v2(self):
        self.check(["--format", "tf-v2"], lambda _: True)

    def test_conversion_to_v1(self):
        self.check(["--format", "tf-v1"], lambda _: True)

    def test_program_with_the_new_scope_trains_on(self):
        control, renamed = self.folder(), self.folder()
        old = tf.train.latest_checkpoint(self.runs["V2"])
        SaverTrainer().train(control, 1, target=9, start=old)
        new = self.written("save", old, "--rename", "net/=tower/")
        SaverTrainer(scope="tower").train(renamed, 1, target=9, start=new)
        expected = stored(control / "model.ckpt-2")
        self.assert_same(
            stored(renamed / "model.ckpt-2"),
            {name.replace("net/", "tower/"): value for name, value in expected.items()},
        )
