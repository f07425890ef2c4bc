"""`restore` takes the chosen variables from the source, and leaves the rest as the base has them."""

import numpy as np
import tensorflow as tf
from support import VALUE, OracleTest, an_hour_ago, arrays, stored
from trainers import SAVERS, TRAINERS, SaverTrainer


def is_slot(name):
    return "/Adam" in name or ".OPTIMIZER_SLOT" in name


def latest(run):
    return tf.train.latest_checkpoint(run)


class Restoring(OracleTest):
    def trained(self, trainer, steps=2):
        run = self.folder()
        trainer.train(run, steps)
        return latest(run)

    def test_slots_come_along_stay_or_are_zeroed(self):
        for kind, trainer in TRAINERS.items():
            base, source = self.trained(trainer), self.trained(trainer, 3)
            target = "body/kernel" + VALUE if kind == "CheckpointManager" else "net/table"
            old, donor = stored(base), stored(source)
            slots = [name for name in old if name.startswith(target.removesuffix(VALUE)) and is_slot(name)]
            self.assertEqual(len(slots), 2)
            outcomes = {
                (): {name: donor[name] for name in slots},
                ("--slots", "keep"): {},
                ("--slots", "zero"): {name: (*old[name][:2], bytes(len(old[name][2]))) for name in slots},
            }
            for options, expected in outcomes.items():
                with self.subTest(kind, options=options):
                    new = self.written("restore", base, "--from", source, "--match", target, *options)
                    self.assert_same(stored(new), old | {target: donor[target]} | expected)
                    self.assertEqual(trainer.train(self.folder(), 1, start=new), 2)

    def test_weights_with_slots_train_on_as_the_source_does(self):
        for kind, trainer in TRAINERS.items():
            with self.subTest(kind):
                base, source = self.trained(trainer), self.trained(trainer)
                weights = [
                    name
                    for name in stored(base)
                    if name.startswith(("net", "body", "head")) and not is_slot(name)
                ]
                matches = [word for name in weights for word in ("--match", name)]

                def outcome(start, trainer=trainer):
                    run = self.folder()
                    trainer.train(run, 2, target=9, start=start)
                    return arrays(latest(run))

                expected = outcome(source)
                restored = outcome(self.written("restore", base, "--from", source, *matches))
                mixed = outcome(self.written("restore", base, "--from", source, *matches, "--slots", "keep"))
                for name in weights:
                    np.testing.assert_array_equal(restored[name], expected[name])
                    self.assertFalse(np.array_equal(mixed[name], expected[name]), name)

    def test_source_in_another_scope_and_format(self):
        base = self.trained(SAVERS["V2 sharded"])
        source = self.trained(SaverTrainer(SAVERS["V1"].version, sharded=True, scope="old"))
        new = self.written("restore", base, "--from", source, "--match", "net/table", "--rename", "old/=net/")
        taken = {
            name.replace("old/", "net/"): value for name, value in stored(source).items() if "table" in name
        }
        self.assert_same(stored(new), stored(base) | taken)

    def vocabulary(self, rows, value, dtype=tf.float32):
        table = tf.Variable(tf.reshape(tf.range(rows * 2, dtype=dtype), [rows, 2]) + value)
        optimizer, run = tf.compat.v1.train.MomentumOptimizer(0.5, 0.9), self.folder()
        optimizer.apply_gradients([(tf.identity(table), table)])
        root = tf.train.Checkpoint(table=table, optimizer=optimizer)
        with an_hour_ago(run):
            return root, root.write(str(run / "ckpt"))

    def test_overlap_for_a_grown_vocabulary(self):
        (large, base), (small, source) = self.vocabulary(7, 100), self.vocabulary(4, 1)
        new = self.written("restore", base, "--from", source, "--match", "table" + VALUE, "--overlap")
        program, _ = self.vocabulary(7, 5000)
        program.read(new).assert_consumed()
        for part in (lambda root: root.table, lambda root: root.optimizer.get_slot(root.table, "momentum")):
            np.testing.assert_array_equal(part(program), np.concatenate([part(small), part(large)[4:]]))

    def test_mismatch_is_refused_with_both_sides_named(self):
        _, base = self.vocabulary(7, 0)
        for source, words in [
            (self.vocabulary(4, 0)[1], [r"7\D+2", r"4\D+2"]),
            (self.vocabulary(7, 0, tf.float64)[1], ["float32", "float64"]),
        ]:
            out = self.folder()
            message = self.refusal(
                "restore", base, "--from", source, "--match", "table*", "--out", out / "new"
            )
            for word in words:
                self.assertRegex(message, word)
            self.assertEqual(list(out.iterdir()), [])
