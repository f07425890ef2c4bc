"""`graph` says of TensorFlow's own graphs what TensorFlow then does."""

import itertools
import json
import shutil

import tensorflow as tf
from support import OracleTest, tf1
from trainers import TWO_DEVICES


def build(resource, **saver_options):
    with tf1.variable_scope("net", use_resource=resource):
        with tf.device("/cpu:0"):
            table = tf1.get_variable("table", [6, 2], partitioner=tf1.fixed_size_partitioner(3))
        with tf.device("/cpu:1"):
            kernel = tf1.get_variable("kernel", [2, 2])
        loss = tf.reduce_sum(tf1.nn.embedding_lookup(table, [1, 4]) @ kernel)
        tf1.train.AdagradOptimizer(0.1).minimize(loss)
        tf1.metrics.mean(loss)
        tf1.get_variable("scratch", [], collections=[tf1.GraphKeys.LOCAL_VARIABLES])
        saver = tf1.train.Saver(**saver_options)
        tf1.get_variable("late", [3])
    return saver, [tf1.global_variables_initializer(), tf1.local_variables_initializer()]


class Graphs(OracleTest):
    def report(self, status, *arguments):
        return json.loads(self.call(status, "graph", *arguments, "--json")[0])

    def test_unsaved_are_those_that_a_restore_leaves_empty(self):
        for resource, sharded, version in itertools.product([False, True], [False, True], [1, 2]):
            run = self.folder()
            with tf.Graph().as_default() as graph:
                saver, initialise = build(resource, sharded=sharded, write_version=version, max_to_keep=7)
                with tf1.Session(config=TWO_DEVICES) as session:
                    session.run(initialise)
                    prefix = saver.save(session, str(run / "model"))
                tf.io.write_graph(graph, str(run), "graph.pbtxt")
                tf.io.write_graph(graph, str(run), "graph.pb", as_text=False)
                saver.export_meta_graph(str(run / "text.meta"), as_text=True)
                with tf1.Session(config=TWO_DEVICES) as session:
                    saver.restore(session, prefix)
                    empty = sorted(
                        name.decode() for name in session.run(tf1.report_uninitialized_variables())
                    )
            for name in ["model.meta", "text.meta", "graph.pbtxt", "graph.pb"]:
                with self.subTest(name, resource=resource, sharded=sharded, version=version):
                    report = self.report(1, run / name, "--checkpoint", prefix)
                    self.assertEqual(report["unsaved"], empty)
                    self.assertEqual(report["sharded"], sharded)
                    self.assertEqual(report["checkpoint"]["mismatches"], [])
                    flagged = [finding["variable"] for finding in report["findings"]]
                    self.assertEqual(flagged, ["net/late"] if sharded else [None, "net/late"])
                    (found,) = report["savers"]
                    self.assertEqual(found["version"], f"V{version}")
                    self.assertEqual(found["max_to_keep"], 7 if name.endswith(".meta") else None)
            if sharded:
                self.check_shards(self.report(1, prefix), self.ask("shards", prefix, "--pieces"))

    def check_shards(self, report, layout):
        holders = {}
        for shard in layout["shards"]:
            for piece in shard["pieces"]:
                holders.setdefault(piece["variable"], set()).add(int(shard["file"].split("-")[-3]))
        for variable in report["variables"]:
            for save in variable["saves"]:
                self.assertEqual(holders[save["key"]], {save["shard"]})

    def test_each_of_several_savers_is_met_with_its_own_checkpoint(self):
        run = self.folder()
        with tf.Graph().as_default(), tf1.Session() as session:
            first, second = tf1.get_variable("first", [2]), tf1.get_variable("second", [2])
            savers = {"whole": tf1.train.Saver(sharded=True), "part": tf1.train.Saver({"other": first})}
            session.run([first.initializer, second.initializer])
            for name, saver in savers.items():
                saver.save(session, str(run / name))
        for name, agreeing, left_out in [("whole", 2, []), ("part", 1, ["second"])]:
            report = self.report(len(left_out), run / f"{name}.meta")
            self.assertEqual([finding["variable"] for finding in report["findings"]], left_out)
            self.assertEqual([saver["sharded"] for saver in report["savers"]], [True, False])
            self.assertEqual(report["checkpoint"]["agreeing"], agreeing)

    def test_saved_model_with_a_lookup_table(self):
        module = tf.Module()
        module.kernel = tf.Variable([[1.0, 2.0]], name="kernel")
        module.steps = tf.Variable(3, name="steps")
        module.words = tf.lookup.experimental.MutableHashTable(tf.string, tf.int64, -1)
        module.apply = tf.function(lambda x: x @ module.kernel, input_signature=[tf.TensorSpec([None, 1])])
        export = self.folder()
        tf.saved_model.save(module, str(export))
        report = self.report(0, export)
        self.assertEqual((report["saved"], report["unsaved"]), (["kernel", "steps"], []))
        self.assertEqual(
            report["checkpoint"]["agreeing"],
            len(tf.train.list_variables(str(export / "variables/variables"))),
        )

    def test_keras_export_is_no_fault(self):
        export = self.folder()
        tf.keras.Sequential([tf.keras.Input((3,)), tf.keras.layers.Dense(2)]).export(
            str(export), verbose=False
        )
        self.assertEqual(self.report(0, export)["findings"], [])
        shutil.rmtree(export / "variables")
        self.assertIn("cannot be loaded", self.report(1, export)["findings"][0]["message"])

    def test_optimizer_made_after_the_saver_is_lost_in_a_bare_graph_too(self):
        run = self.folder()
        with tf.Graph().as_default() as graph:
            weight = tf1.get_variable("w", [])
            tf1.train.Saver()
            tf1.global_variables_initializer()
            optimizer = tf1.train.AdamOptimizer()
            optimizer.minimize(tf.square(weight))
            tf1.variables_initializer(optimizer.variables())
        report = self.report(1, tf.io.write_graph(graph, str(run), "graph.pbtxt"))
        lost = {variable["name"] for variable in report["variables"] if variable["fate"] == "lost"}
        self.assertEqual(lost, {"w/Adam", "w/Adam_1", "beta1_power", "beta2_power"})
