"""After each kind of change, real trainers resume by themselves, from the step that the plan names."""

import shutil

from support import OracleTest
from test_going_nan import is_finite, llama, run_lightning, run_trainer


def changes(run, second, newest):
    """Each kind, in a run of saves 5, 10 and 15, with the step that training then goes on from."""
    restore = ("restore", run, "--from", run / second, "--match", "*weight")
    return {
        "resume-from": ([("resume-from", run / second)], 10),
        "undo": ([("resume-from", run / second), ("undo", run)], 15),
        "into": ([(*restore, "--into", run, "--keep-last", "1")], 16),
        "in-place": ([(*restore, "--in-place")], 15),
        "prune": ([("prune", run, "--keep-last", "1", "--permanent")], 15),
        "rm": ([("rm", run / second)], 15),
        "rm the newest": ([("rm", run / newest)], 10),
    }


class Resuming(OracleTest):
    def each_change(self, run, second, newest):
        """Puts the run back before each, in the same place, since saves hold absolute paths."""
        original = self.folder() / "original"
        shutil.copytree(run, original, symlinks=True)
        for name, (commands, step) in changes(run, second, newest).items():
            shutil.rmtree(run)
            shutil.copytree(original, run, symlinks=True)
            yield name, commands, step

    def test_the_trainer(self):
        run = self.folder()
        run_trainer(run, llama, 15)
        for name, commands, step in self.each_change(run, "checkpoint-10", "checkpoint-15"):
            with self.subTest(name):
                for command in commands:
                    self.change(*command)
                self.assertEqual(self.ask("history", run)["resume"], f"checkpoint-{step}")
                trainer, first = run_trainer(run, llama, 18, resume=True)
                self.assertEqual((first, is_finite(trainer.model)), (step, True))

    def test_lightning_with_a_copy_or_a_link_as_its_last(self):
        newest = "epoch=2-step=15.ckpt"
        for save_last in (True, "link"):
            run = self.folder()
            run_lightning(run, 3, save_last=save_last)
            for name, commands, step in self.each_change(run, "epoch=1-step=10.ckpt", newest):
                with self.subTest(name, save_last=save_last):
                    if name == "rm the newest" and save_last == "link":
                        self.assertIn("last.ckpt links to its files", self.refusal("rm", run / newest))
                        continue
                    for command in commands:
                        self.change(*command)
                    model = run_lightning(run, 4, save_last=save_last, resume="last")
                    # A copy outlives the save that it was made from.
                    expected = 15 if name == "rm the newest" else step
                    self.assertEqual((model.taken[0], is_finite(model)), (expected, True))

    def test_lightning_restarted_in_its_folder_has_a_second_last(self):
        run = self.folder()
        run_lightning(run, 3, save_last=True)
        run_lightning(run, 2, save_last=True)
        self.assertEqual(self.ask("history", run)["resume"], "last-v1.ckpt")
        self.change("prune", run, "--keep-last", "1")
        self.assertEqual(
            sorted(path.name for path in run.glob("epoch*")),
            ["epoch=1-step=10-v1.ckpt", "epoch=2-step=15.ckpt"],
        )
        self.change("resume-from", run / "epoch=2-step=15.ckpt")
        self.assertEqual(run_lightning(run, 4, save_last=True, resume="last").taken[0], 15)
