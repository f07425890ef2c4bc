"""A trainer at work beside the program, and the program killed in the middle of a change."""

import contextlib
import itertools
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import tensorflow as tf
from support import VALUE, OracleTest, an_hour_ago, arrays, resume_name, saves, stored

ELEMENTS = 6 * 2**20  # 24 MiB of float32


class LiveTrainer(OracleTest):
    def test_changes_need_force_and_suggest_out(self):
        run = self.folder()
        command = [sys.executable, Path(__file__).with_name("live_trainer.py"), run]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as trainer:
            self.assertEqual(trainer.stdout.readline(), "saving\n")
            first = run / "ckpt-1"
            for change in (["save", first, "--into", run], ["save", first, "--in-place"]):
                message = self.refusal(*change)
                self.assertIn("--force", message)
                self.assertIn("--out", message)
            self.assertIn("--force", self.refusal("resume-from", first))
            self.assertFalse((run / "_ckptscope").exists())

            self.assert_same(stored(self.written("save", first)), stored(first))
            [plan] = self.change("save", first, "--into", run, "--force", "--dry-run")["plans"]
            self.assertIn("trainer", " ".join(plan["warnings"]))
        self.assertEqual(trainer.returncode, 0)
        for name in saves(run):
            self.assertEqual(arrays(run / name)["weight" + VALUE], int(name.removeprefix("ckpt-")) - 1)


def appearance(run):
    """Changes with every step of publishing: each makes, renames or replaces an entry of the folder."""
    with contextlib.suppress(FileNotFoundError):
        return {path.name: path.stat().st_ino for path in run.iterdir()}
    return None


class Killed(OracleTest):
    def program(self, run, value=0.0):
        root = tf.train.Checkpoint(table=tf.Variable(tf.fill([ELEMENTS], value)), bias=tf.Variable(value))
        return root, tf.train.CheckpointManager(root, str(run), max_to_keep=2)

    def saved(self, value):
        run = self.folder()
        with an_hour_ago(run):
            self.program(run, value)[1].save()
        return run

    def resume(self, run):
        """Gives the program, its manager, and the one value that the whole save holds."""
        root, manager = self.program(run)
        self.assertIsNotNone(tf.train.latest_checkpoint(run), "nothing to resume from")
        root.restore(manager.latest_checkpoint).assert_consumed()
        self.assertTrue(np.all(root.table.numpy() == root.bias.numpy()), "old and new values are mixed")
        return root, manager, float(root.bias)

    def kill_after(self, changes, run, arguments):
        """Kills the program once the folder was seen to change so often. False if it finished first."""
        seen = appearance(run)
        with self.start(*arguments, "--yes") as process:
            while changes and process.poll() is None:
                if (now := appearance(run)) not in (seen, None):
                    seen, changes = now, changes - 1
            process.kill()
            errors = process.communicate()[1]
        self.assertIn(process.returncode, (0, -signal.SIGKILL), errors)
        return process.returncode != 0

    def check(self, destination, saves_before_recovery):
        template, donor = self.saved(1.0), self.saved(2.0)
        for changes in itertools.count(1):
            run = shutil.copytree(template, self.folder(), dirs_exist_ok=True)
            restore = ["restore", run, "--from", donor, "--match", "table*", "--match", "bias*"]
            if not self.kill_after(changes, run, [*restore, *destination(run)]):
                break
            with self.subTest(killed_after=changes, left=sorted(appearance(run))):
                root, manager, value = self.resume(run)
                allowed = (1.0, 2.0)
                self.assertIn(value, allowed)
                with an_hour_ago(run):
                    for _ in range(saves_before_recovery):
                        root.table.assign_add(tf.fill([ELEMENTS], 10.0))
                        allowed = (float(root.bias.assign_add(10.0)),)
                        manager.save()
                newest = resume_name(run)
                self.ask("recover", run)
                self.assertIn(self.resume(run)[2], allowed)
                if saves_before_recovery:
                    self.assertEqual(resume_name(run), newest)
                self.assert_sound(run)
                self.assertEqual(self.ask("recover", run)["recovered"], [])
            shutil.rmtree(run)
        self.assertGreater(changes, 1, "the program was never killed")
        self.assertEqual(self.resume(run)[2], 2.0)

    def test_in_place_then_recover(self):
        self.check(lambda _: ["--in-place"], 0)

    def test_in_place_then_train_then_recover(self):
        self.check(lambda _: ["--in-place"], 1)

    def test_in_place_then_rotate_then_recover(self):
        self.check(lambda _: ["--in-place"], 2)

    def test_into_then_recover(self):
        self.check(lambda run: ["--into", run], 0)

    def test_into_then_train_then_recover(self):
        self.check(lambda run: ["--into", run], 1)
