"""tf.train.Checkpoint restores by walking the object graph, so a subset or a rename must edit it."""

import re

import keras
import numpy as np
import tensorflow as tf
from support import VALUE, OracleTest, an_hour_ago, arrays, tf1
from trainers import descend, layer

Checkpoint = tf.train.Checkpoint


class Program:
    """Two layers and Adam, which `arrange` hangs on a root."""

    def __init__(self, arrange, value=50.0):
        self.body, self.head = layer(value), layer(value * 3)
        self.optimizer = tf1.train.AdamOptimizer(0.1)
        self.root = arrange(self.body, self.head, self.optimizer)

    def step(self):
        descend(self.optimizer, [self.body, self.head], 20.0)

    def state(self, each):
        variables = [each.kernel, each.bias]
        slots = [self.optimizer.get_slot(variable, name) for variable in variables for name in "mv"]
        return [variable.numpy().tolist() for variable in variables + slots]


def flat(body, head, optimizer):
    return Checkpoint(body=body, head=head, optimizer=optimizer)


def nested(body, head, optimizer):
    return Checkpoint(net=Checkpoint(body=body, head=head), optimizer=optimizer)


def wrapped(body, head, optimizer):
    return Checkpoint(model=flat(body, head, optimizer))


def keys(prefix):
    """A rename replaces prefixes, so the optimizer's path inside a slot's key stays. Nothing reads it."""
    return sorted(re.sub(r"(?<=\.OPTIMIZER_SLOT/).*/(?=[mv]/)", "", key) for key in arrays(prefix))


class PlainObjects(OracleTest):
    def trained(self, arrange):
        program, run = Program(arrange, 1.0), self.folder()
        program.step()
        program.step()
        with an_hour_ago(run):
            return program, program.root.write(str(run / "ckpt"))

    def check_rename(self, before, after, *options):
        old, prefix = self.trained(before)
        renamed = self.written("save", prefix, *options)
        new = Program(after)
        status = new.root.read(renamed)
        old.step()
        new.step()
        status.assert_consumed()
        self.assertEqual(new.state(new.body), old.state(old.body))
        self.assertEqual(new.state(new.head), old.state(old.head))
        own = new.root.write(str(self.folder() / "own"))
        self.assertEqual(keys(renamed), keys(own), "TensorFlow would use other keys")

    def test_unchanged_over_three_shards(self):
        self.check_rename(flat, flat, "--shards", 3)

    def test_rename_an_attribute(self):
        self.check_rename(
            flat, lambda b, h, o: Checkpoint(encoder=b, head=h, optimizer=o), "--rename", "body/=encoder/"
        )

    def test_rename_an_inner_attribute(self):
        def after(body, head, optimizer):
            return Checkpoint(net=Checkpoint(encoder=body, head=head), optimizer=optimizer)

        self.check_rename(nested, after, "--rename", "net/body=net/encoder")

    def test_rename_the_optimizer(self):
        self.check_rename(
            flat, lambda b, h, o: Checkpoint(body=b, head=h, adam=o), "--rename", "optimizer/=adam/"
        )

    def test_swap_two_names(self):
        self.check_rename(
            flat, lambda b, h, o: flat(h, b, o), "--rename", "body/=head/", "--rename", "head/=body/"
        )

    def test_wrap_layers_in_a_parent(self):
        self.check_rename(flat, nested, "--rename", "body/=net/body/", "--rename", "head/=net/head/")

    def test_wrap_everything_in_a_parent(self):
        self.check_rename(flat, wrapped, "--rename-regex", "^=model/")

    def test_unwrap_layers(self):
        self.check_rename(nested, flat, "--rename", "net/=")

    def test_unwrap_everything(self):
        self.check_rename(wrapped, flat, "--rename", "model/=")

    def test_subset_leaves_other_variables_alone(self):
        for options in (["--exclude", "head/*"], ["--match", "body/*", "--match", "optimizer/*"]):
            with self.subTest(options=options):
                old, prefix = self.trained(flat)
                new = Program(flat)
                new.root.read(self.written("save", prefix, *options)).expect_partial()
                self.assertEqual(new.head.kernel.numpy().tolist(), [150, 151])
                old.step()
                new.step()
                self.assertEqual(new.state(new.body), old.state(old.body))

    def test_program_without_the_dropped_layer_consumes_the_subset(self):
        old, prefix = self.trained(flat)
        new = Program(lambda body, _, optimizer: Checkpoint(body=body, optimizer=optimizer))
        status = new.root.read(self.written("save", prefix, "--exclude", "head/*"))
        descend(new.optimizer, [new.body], 20.0)
        old.step()
        status.assert_consumed()
        self.assertEqual(new.state(new.body), old.state(old.body))

    def test_without_optimizer_trains_on_as_with_a_new_one(self):
        old, prefix = self.trained(flat)
        stripped = self.written("save", prefix, "--strip-optimizer")
        weights = {f"{each}/{name}{VALUE}" for each in ("body", "head") for name in ("kernel", "bias")}
        self.assertEqual(set(arrays(stripped)), weights | {"_CHECKPOINTABLE_OBJECT_GRAPH"})
        new = Program(flat)
        new.root.read(stripped).expect_partial()
        old.optimizer = tf1.train.AdamOptimizer(0.1)
        old.step()
        new.step()
        self.assertEqual(new.state(new.body), old.state(old.body))

    def test_rename_a_variable_with_two_paths(self):
        def tied(name, value):
            variable = tf.Variable(value)
            return variable, Checkpoint(**{name: variable}, decoder=Checkpoint(tied=variable))

        run = self.folder()
        with an_hour_ago(run):
            prefix = tied("table", 4.0)[1].write(str(run / "ckpt"))
        variable, root = tied("embedding", 0.0)
        root.read(self.written("save", prefix, "--rename", "table=embedding")).assert_consumed()
        self.assertEqual(float(variable), 4.0)

    def test_rename_a_list_and_a_hash_table(self):
        def program(layers, words, value):
            table = tf.lookup.experimental.MutableHashTable(tf.string, tf.float32, -1.0)
            table.insert("word", value)
            return Checkpoint(**{layers: [layer(value), layer(value * 2)], words: table})

        run = self.folder()
        with an_hour_ago(run):
            prefix = program("layers", "words", 3.0).write(str(run / "ckpt"))
        root = program("blocks", "vocabulary", 0.0)
        renamed = self.written("save", prefix, "--rename", "layers=blocks", "--rename", "words=vocabulary")
        root.read(renamed).assert_consumed()
        self.assertEqual(float(root.blocks[1].bias), -6.0)
        self.assertEqual(float(root.vocabulary.lookup("word")), 3.0)

    def test_restore_from_a_source_under_other_paths(self):
        old, prefix = self.trained(flat)
        _, base = self.trained(wrapped)
        options = ["--match", "model/body/*", "--rename-regex", "^=model/"]
        old.step()
        with an_hour_ago(self.scratch):
            old.root.write(prefix)
        new = Program(wrapped)
        new.step()
        new.root.read(self.written("restore", base, "--from", prefix, *options)).expect_partial()
        self.assertEqual(new.state(new.body), old.state(old.body))


class KerasProgram:
    def __init__(self, seed, extra=(), optimizer="optimizer"):
        keras.utils.set_random_seed(seed)
        dense = [keras.layers.Dense(3, name="hidden"), *extra, keras.layers.Dense(1, name="out")]
        self.model = keras.Sequential([keras.Input([2]), *dense], name="net")
        self.optimizer = keras.optimizers.Adam(0.1, name="adam")
        self.optimizer.build(self.model.trainable_variables)
        self.root = Checkpoint(model=self.model, **{optimizer: self.optimizer})

    def step(self):
        with tf.GradientTape() as tape:
            loss = tf.reduce_sum(tf.square(self.model(tf.constant([[1.0, 2.0]])) - 5))
        self.optimizer.apply(tape.gradient(loss, self.model.trainable_variables))

    def weights(self):
        return [weight.tolist() for weight in self.model.get_weights()]

    def optimizer_state(self):
        return [np.asarray(variable).tolist() for variable in self.optimizer.variables]


class Keras3(OracleTest):
    def trained(self, seed=1):
        program, run = KerasProgram(seed), self.folder()
        program.step()
        with an_hour_ago(run):
            return program, program.root.write(str(run / "ckpt"))

    def assert_train_alike(self, new, old):
        old.step()
        new.step()
        self.assertEqual(new.weights(), old.weights())
        self.assertEqual(new.optimizer_state(), old.optimizer_state())

    def test_trains_on(self):
        (old, prefix), new = self.trained(), KerasProgram(2)
        new.root.read(self.written("save", prefix, "--shards", 2)).assert_consumed()
        self.assert_train_alike(new, old)

    def test_weights_survive_without_the_optimizer(self):
        (old, prefix), new = self.trained(), KerasProgram(2)
        untouched = new.optimizer_state()
        stripped = self.written("save", prefix, "--strip-optimizer")
        new.root.read(stripped).expect_partial()
        self.assertEqual(new.weights(), old.weights())
        self.assertEqual(new.optimizer_state(), untouched)
        new.step()
        self.assertNotEqual(new.weights(), old.weights())

        serving = KerasProgram(3)
        Checkpoint(model=serving.model).read(stripped).expect_partial()
        self.assertEqual(serving.weights(), old.weights())

    def test_an_optimizer_under_any_name_follows_its_weights(self):
        for name in ("opt", "adam_for_generator"):
            old, run = KerasProgram(1, optimizer=name), self.folder()
            with an_hour_ago(run):
                old.step()
                source, moments = old.root.write(str(run / "a")), old.optimizer_state()[2:]
                old.step()
                base = old.root.write(str(run / "b"))
            new = KerasProgram(2, optimizer=name)
            new.root.read(self.written("restore", base, "--from", source, "--match", "net/*"))
            self.assertEqual(new.optimizer_state()[2:], moments)

    def test_subset_without_a_weight(self):
        (old, prefix), new = self.trained(), KerasProgram(2)
        [key] = [name for name, value in arrays(prefix).items() if np.array_equal(value, old.weights()[0])]
        expected = [new.weights()[0], *old.weights()[1:]]
        new.root.read(self.written("save", prefix, "--exclude", key)).expect_partial()
        self.assertEqual(new.weights(), expected)

    def test_a_rename_of_the_model_is_refused_if_no_key_has_its_name(self):
        prefix, out = self.trained()[1], self.folder() / "new"
        self.assertIn("model/", self.refusal("save", prefix, "--rename", "model/=student/", "--out", out))

    def test_restored_weight_brings_its_slots(self):
        (base, base_prefix), (source, source_prefix) = self.trained(1), self.trained(2)
        kernel = source.weights()[0]
        [key] = [name for name, value in arrays(source_prefix).items() if np.array_equal(value, kernel)]
        new = KerasProgram(3)
        restored = self.written("restore", base_prefix, "--from", source_prefix, "--match", key)
        new.root.read(restored).assert_consumed()
        self.assertEqual(new.weights(), [kernel, *base.weights()[1:]])
        expected = [
            (source if "hidden_kernel" in variable.path else base).optimizer_state()[index]
            for index, variable in enumerate(base.optimizer.variables)
        ]
        self.assertNotEqual(expected, base.optimizer_state())
        self.assertEqual(new.optimizer_state(), expected)

    def test_restore_goes_by_the_layers_name_where_its_position_has_moved(self):
        old, old_prefix = self.trained()
        grown, new = (KerasProgram(seed, extra=[keras.layers.Dense(3, name="mid")]) for seed in (2, 3))
        prefix = grown.root.write(str(self.folder() / "grown"))
        new.root.read(self.written("restore", prefix, "--from", old_prefix, "--match", "net/out/*"))
        self.assertEqual(new.weights(), grown.weights()[:4] + old.weights()[2:])
