"""Real TensorFlow trains in another process, and answers through the hook."""

import subprocess
import sys
from pathlib import Path

from support import VALUE, OracleTest, arrays


class Requests(OracleTest):
    def train(self, kind, *fault):
        run = self.folder()
        script = Path(__file__).with_name("hooked_trainer.py")
        trainer = self.enterContext(
            subprocess.Popen(
                [sys.executable, "-B", script, kind, run, *fault],
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                text=True,
            )
        )
        self.addCleanup(trainer.kill)
        self.assertEqual(trainer.stdout.readline(), "ready\n")
        return run, trainer

    def saved(self, run, *options):
        values = arrays(self.ask("request-save", run, "--timeout", 60, *options)["path"])
        return {name.removesuffix(VALUE): value for name, value in values.items()}

    def test_save_go_on_restore_and_stop(self):
        for kind, ending in [("session", ""), ("loop", VALUE)]:
            with self.subTest(kind):
                run, trainer = self.train(kind)
                early = self.ask("request-save", run)["path"]
                first, second = arrays(early)["table" + ending], self.saved(run)
                self.assertGreater(second["table"], first)
                self.assertEqual(second["table"], 2 * second["weight"])
                self.assertIn("is listening", self.refusal("resume-from", early))

                mended = run / "edited" / "mended"
                self.change("restore", run, "--from", early, "--match", "table" + ending, "--out", mended)
                self.assertIn("has loaded mended", self.call(0, "request-restore", run, mended)[0])
                last = self.saved(run, "--and-stop")
                self.assertEqual(2 * last["weight"] - last["table"], second["table"] - first)

                self.assertEqual(trainer.wait(60), 0)
                self.assertEqual(int(trainer.stdout.read()), last["weight"])
                self.assertFalse((run / "_ckptscope").exists())
                self.assertIn("no trainer is listening", self.call(2, "request-save", run)[1])

    def test_a_save_that_raises_stops_nothing(self):
        run, trainer = self.train("loop", "raise")
        self.assertIn("No space left", self.call(2, "request-save", run, "--and-stop")[1])
        self.assertGreater(self.saved(run)["weight"], 0)
        self.assertIsNone(trainer.poll())

    def test_a_trainer_that_dies_while_saving(self):
        run, _ = self.train("loop", "die")
        self.assertIn("died during the save", self.call(2, "request-save", run)[1])
        self.assertEqual([save["state"] for save in self.ask("history", run)["checkpoints"]], ["incomplete"])
        self.assertIn("no trainer is listening", self.call(2, "request-save", run)[1])

    def test_two_requests_at_once_are_both_answered(self):
        run, _ = self.train("loop")
        with self.start("request-save", run) as one, self.start("request-save", run) as other:
            names = {asker.communicate()[0].strip() for asker in (one, other)}
        self.assertEqual((one.returncode, other.returncode), (0, 0))
        self.assertEqual(names, {save["name"] for save in self.ask("history", run)["checkpoints"]})

    def test_two_ranks_save_and_stop_at_the_same_step(self):
        run, trainer = self.train("ranks")
        self.assertEqual(len(list(run.glob("_ckptscope/live/*.alive"))), 1)
        self.saved(run)
        self.saved(run, "--and-stop")
        self.assertEqual(trainer.wait(60), 0)
        for name in ("ckpt-1", "ckpt-2"):
            self.assertEqual(arrays(run / name), arrays(run / "second" / name))
