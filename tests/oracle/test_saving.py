"""TensorFlow reads from a checkpoint saved anew what it wrote into the old one."""

import numpy as np
import tensorflow as tf
from support import VALUE, OracleTest, an_hour_ago, arrays, contents, exactly, stored
from trainers import SAVERS

V1_DTYPES = ["bool", "int8", "int16", "int32", "int64", "uint8", "uint16", "float16", "float32", "float64"]
V1_DTYPES += ["complex64", "complex128", "qint8", "quint8", "qint32"]
V2_DTYPES = [*V1_DTYPES, "uint32", "uint64", "bfloat16", "float8_e4m3fn", "float8_e5m2", "qint16", "quint16"]


def random_bits(name):
    """Any bit pattern, so NaN payloads and negative integers are among them."""
    dtype = getattr(tf.dtypes.experimental, name, None) or tf.as_dtype(name)
    bits = np.random.default_rng(0).integers(0, 256, (40, 25, dtype.size), np.uint8)
    if dtype == tf.bool:
        return tf.constant(bits[..., 0] > 127)
    if dtype.is_quantized:
        return tf.bitcast(random_bits(name[1:]), dtype)
    return tf.constant(bits.view(dtype.as_numpy_dtype)[..., 0])


def tensors_of(dtypes):
    return {name: random_bits(name) for name in dtypes} | {
        "strings": tf.constant([[b"hi", b""], [b"\x00\xff", b"long" * 100]]),
        "scalar": tf.constant(-0.0),
        "empty": tf.zeros([0, 3]),
        "naïve/名前 :0": tf.constant([1, 2]),
    }


class Saving(OracleTest):
    def save(self, tensors, v1=False):
        prefix = self.folder() / "new"
        with an_hour_ago(prefix.parent):
            if v1:
                tf.raw_ops.Save(filename=str(prefix), tensor_names=list(tensors), data=list(tensors.values()))
            else:
                tf.raw_ops.SaveV2(
                    prefix=str(prefix),
                    tensor_names=list(tensors),
                    shape_and_slices=[""] * len(tensors),
                    tensors=list(tensors.values()),
                )
        return prefix

    def test_every_v2_dtype(self):
        tensors = tensors_of(V2_DTYPES)
        self.assert_same(stored(self.written("save", self.save(tensors))), exactly(tensors))

    def test_every_v1_dtype(self):
        tensors = tensors_of(V1_DTYPES)
        self.assert_same(stored(self.written("save", self.save(tensors, v1=True))), exactly(tensors))

    def test_conversion_both_ways(self):
        tensors = tensors_of(V1_DTYPES)
        for v1, target in [(True, "tf-v2"), (False, "tf-v1")]:
            with self.subTest(target):
                new = self.written("save", self.save(tensors, v1), "--format", target)
                self.assertEqual(tf.io.gfile.exists(new + ".index"), target == "tf-v2")
                self.assert_same(stored(new), exactly(tensors))

    def test_v1_refuses_what_tensorflow_could_not_read_from_it(self):
        unfit = {name: random_bits(name) for name in V2_DTYPES if name not in V1_DTYPES}
        for name, tensor in (unfit | {"nine_axes": tf.zeros([1] * 9)}).items():
            with self.subTest(name):
                out = self.folder()
                source = self.save({name: tensor})
                self.assertIn(name, self.refusal("save", source, "--format", "tf-v1", "--out", out / "new"))
                self.assertEqual(list(out.iterdir()), [])

    def test_unchanged_save_is_the_same_bytes(self):
        for v1, dtypes in [(False, V2_DTYPES), (True, V1_DTYPES)]:
            with self.subTest(v1=v1):
                old, out = self.save(tensors_of(dtypes), v1), self.folder()
                self.change("save", old, "--out", out / "new")
                self.assert_same(contents(out), contents(old.parent))

    def test_unchanged_save_of_a_saver_is_the_same_bytes(self):
        for kind, trainer in SAVERS.items():
            with self.subTest(kind):
                run, out = self.folder(), self.folder()
                trainer.train(run, 1)
                self.change("save", run, "--out", out / trainer.name(1))
                expected = contents(run)
                del expected["checkpoint"]
                actual = contents(out)
                if kind == "V2 sharded":
                    # Merging shards stamps a shard number, which nothing reads, on a sliced variable's entry.
                    del actual["model.ckpt-1.index"], expected["model.ckpt-1.index"]
                    self.assert_same(stored(out / "model.ckpt-1"), stored(run / "model.ckpt-1"))
                self.assert_same(actual, expected)

    def test_other_numbers_of_shards(self):
        for v1, dtypes, files in [(False, V2_DTYPES, "new.data-*"), (True, V1_DTYPES, "new-*-of-*")]:
            tensors = tensors_of(dtypes)
            for count in (2, 5):
                with self.subTest(v1=v1, shards=count):
                    new = self.written("save", self.save(tensors, v1), "--shards", count)
                    self.assertEqual(len(tf.io.gfile.glob(new.rpartition("/")[0] + "/" + files)), count)
                    self.assert_same(stored(new), exactly(tensors))

    def test_more_shards_than_variables(self):
        tensors = {"only": tf.range(4)}
        for v1 in (False, True):
            with self.subTest(v1=v1):
                new = self.written("save", self.save(tensors, v1), "--shards", 3)
                self.assert_same(stored(new), exactly(tensors))

    def test_half_boxes_with_a_whole_axis_spelt_out(self):
        self.check_half_boxes("0,2")

    def test_half_boxes_with_a_whole_axis_as_a_dash(self):
        self.check_half_boxes("-")

    def check_half_boxes(self, axis):
        """TensorFlow cannot cut float16 again, so it must find the very boxes that it stored."""
        boxes = {
            f"5 2 0,3:{axis}": tf.ones([3, 2], tf.float16),
            f"5 2 3,2:{axis}": tf.zeros([2, 2], tf.float16),
        }
        old = self.folder() / "old"
        with an_hour_ago(old.parent):
            tf.raw_ops.SaveV2(
                prefix=str(old),
                tensor_names=["half"] * 2,
                shape_and_slices=list(boxes),
                tensors=list(boxes.values()),
            )
        for options in ([], ["--shards", 2], ["--format", "tf-v1"]):
            new = self.written("save", old, *options)
            for box, expected in boxes.items():
                with self.subTest(options=options, box=box):
                    [actual] = tf.raw_ops.RestoreV2(
                        prefix=new, tensor_names=["half"], shape_and_slices=[box], dtypes=[tf.float16]
                    )
                    np.testing.assert_array_equal(actual, expected)

    def test_saver_trains_on_as_from_the_original(self):
        for kind, trainer in SAVERS.items():
            run, control = self.folder(), self.folder()
            trainer.train(run, 2)
            trainer.train(control, 1, target=9, start=tf.train.latest_checkpoint(run))
            other = "tf-v2" if "V1" in kind else "tf-v1"
            for options in (["--shards", 3], ["--shards", 1], ["--format", other]):
                with self.subTest(kind, options=options):
                    fresh = self.folder()
                    trainer.train(fresh, 1, target=9, start=self.written("save", run, *options))
                    self.assert_same(
                        stored(tf.train.latest_checkpoint(fresh)), stored(tf.train.latest_checkpoint(control))
                    )

    def test_dataset_iterator_goes_on_where_it_stopped(self):
        def program():
            return tf.train.Checkpoint(iterator=iter(tf.data.Dataset.range(10)), weight=tf.Variable(1.0))

        run, root = self.folder(), program()
        for _ in range(4):
            next(root.iterator)
        with an_hour_ago(run):
            old = root.save(str(run / "ckpt"))
        for options in ([], ["--shards", 2]):
            with self.subTest(options=options):
                root = program()
                root.restore(self.written("save", old, *options)).assert_consumed()
                self.assertEqual(int(next(root.iterator)), 4)

    def test_saved_model_loads_after_a_change_in_place(self):
        def export(value):
            module, folder = tf.Module(), self.folder("model")
            module.scale, module.shift = tf.Variable(value), tf.Variable(value)
            module.apply = tf.function(
                lambda x: x * module.scale + module.shift, input_signature=[tf.TensorSpec([])]
            )
            with an_hour_ago(folder):
                tf.saved_model.save(module, str(folder))
            return folder

        def answer(folder):
            module = tf.saved_model.load(str(folder))
            return float(module.apply(3.0))

        model, donor = export(2.0), export(100.0)
        original = contents(model)
        self.change("save", model, "--in-place", "--shards", 2)
        self.assertEqual(answer(model), 8.0)
        self.change("restore", model, "--from", donor, "--match", "shift*", "--in-place")
        self.assertEqual(answer(model), 106.0)
        self.assertEqual(arrays(model / "variables/variables")["scale" + VALUE], 2.0)
        self.change("undo", model)
        self.change("undo", model)
        self.assert_same(contents(model), original)
