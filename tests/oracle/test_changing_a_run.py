"""After each change, training resumes where the plan says and destroys nothing that it does not name."""

import shutil
import stat

import tensorflow as tf
from support import OracleTest, contents, resume_name, saves, stored
from trainers import TRAINERS, ManagerTrainer, SaverTrainer


def under_each_trainer(test):
    """Gives the test a trainer and its run of three saves."""

    def run_all(self):
        for kind, trainer in TRAINERS.items():
            with self.subTest(kind):
                run = self.folder()
                trainer.train(run, 3)
                test(self, trainer, run)

    return run_all


def roll_back_weights(trainer, run):
    weights = "body/*" if isinstance(trainer, ManagerTrainer) else "net/*"
    return ["restore", run, "--from", run / trainer.name(1), "--match", weights]


class ChangingARun(OracleTest):
    def assert_trains_on(self, trainer, run, answer, step):
        self.assertEqual(answer["plans"][-1]["resume"], trainer.name(step))
        self.assert_sound(run)
        with self.losing_only_what_is_named(run, answer):
            self.assertEqual(trainer.train(run, 3), step)

    @under_each_trainer
    def test_in_place(self, trainer, run):
        before = saves(run)
        answer = self.change(*roll_back_weights(trainer, run), "--in-place", "--slots", "zero")
        self.assertEqual([name for name, now in saves(run).items() if now != before[name]], [trainer.name(3)])
        self.assert_trains_on(trainer, run, answer, 3)

    @under_each_trainer
    def test_in_place_over_other_shards(self, trainer, run):
        before = saves(run)
        answer = self.change("save", run, "--in-place", "--shards", 3)
        self.assert_same(saves(run), before)
        self.assert_trains_on(trainer, run, answer, 3)

    @under_each_trainer
    def test_in_place_on_an_older_save(self, trainer, run):
        answer = self.change("save", run / trainer.name(2), "--in-place", "--shards", 3)
        self.assert_trains_on(trainer, run, answer, 3)

    @under_each_trainer
    def test_in_place_with_an_older_counter(self, trainer, run):
        answer = self.change("restore", run, "--from", run / trainer.name(1), "--match", "*", "--in-place")
        with self.losing_only_what_is_named(run, answer):
            trainer.train(run, 2)

    @under_each_trainer
    def test_saves_set_aside_outlive_training_and_the_trash(self, trainer, run):
        before = saves(run)
        self.assert_trains_on(trainer, run, self.change("resume-from", run / trainer.name(1)), 1)
        self.change("trash", run, "--empty")
        shelved = {save["name"]: save["path"] for save in self.ask("history", run)["shelved"]}
        self.assertEqual(sorted(shelved), [trainer.name(2), trainer.name(3)])
        for name, path in shelved.items():
            self.assert_same(stored(self.written("save", path)), before[name])

    @under_each_trainer
    def test_undo_returns_saves_set_aside(self, trainer, run):
        before = contents(run)
        self.change("resume-from", run / trainer.name(1))
        self.change("trash", run, "--empty")
        answer = self.change("undo", run)
        self.assert_same(contents(run), before)
        self.assert_trains_on(trainer, run, answer, 3)

    @under_each_trainer
    def test_undo_of_a_roll_back_never_replaces_what_was_trained_since(self, trainer, run):
        old = saves(run)
        self.change("resume-from", run / trainer.name(1))
        trainer.train(run, 1)
        new = saves(run)
        with self.start("undo", run, "--yes") as undo:
            undo.communicate()
        self.assertIn(undo.returncode, (0, 2))
        history = self.ask("history", run)
        kept = [
            stored(self.written("save", each["path"])) for each in history["checkpoints"] + history["shelved"]
        ]
        for name, tensors in [*old.items(), *new.items()]:
            self.assertTrue(tensors in kept, f"a version of {name} is lost")
        self.assert_sound(run)

    def test_undo_returns_saves_set_aside_after_training_under_other_numbers(self):
        run = self.folder()
        ManagerTrainer(stride=10, keep=9).train(run, 3)
        before = saves(run)
        self.change("resume-from", run / "ckpt-10")
        trainer = ManagerTrainer(stride=25, keep=9)
        trainer.train(run, 1)
        self.change("trash", run, "--empty")
        trained = saves(run)
        answer = self.change("undo", run)
        self.assert_same(saves(run), before | trained)
        with self.losing_only_what_is_named(run, answer):
            self.assertEqual(trainer.train(run, 1), 35)

    @under_each_trainer
    def test_rm_of_the_resume_target(self, trainer, run):
        self.assert_trains_on(trainer, run, self.change("rm", run / trainer.name(3)), 2)

    @under_each_trainer
    def test_permanent_rm_of_the_resume_target(self, trainer, run):
        self.assert_trains_on(trainer, run, self.change("rm", run / trainer.name(3), "--permanent"), 2)

    def test_rm_that_makes_a_save_kept_for_good_the_resume_target(self):
        run, trainer = self.folder(), SaverTrainer(keep=1)
        trainer.train(run, 1)
        (run / "checkpoint").unlink()
        trainer.train(run, 1, start=str(run / trainer.name(1)))
        self.assert_trains_on(trainer, run, self.change("rm", run / trainer.name(2)), 1)

    @under_each_trainer
    def test_rm_of_every_save_lets_training_start_afresh(self, trainer, run):
        everything = [run / trainer.name(step) for step in (1, 2, 3)]
        self.assertIn("--force", self.refusal("rm", *everything))
        self.change("rm", *everything, "--force")
        self.assertEqual(contents(run), {})
        self.assertEqual(trainer.train(run, 1), 0)

    @under_each_trainer
    def test_prune(self, trainer, run):
        answer = self.change("prune", run, "--keep-every", 2)
        self.assertEqual(sorted(saves(run)), [trainer.name(2), trainer.name(3)])
        self.assert_trains_on(trainer, run, answer, 3)

    @under_each_trainer
    def test_undo_brings_back_every_byte(self, trainer, run):
        before = contents(run)
        for change in (
            ["rm", run / trainer.name(3)],
            ["prune", run, "--keep-last", 1],
            ["save", run, "--into", run],
            [*roll_back_weights(trainer, run), "--in-place"],
        ):
            self.change(*change)
            self.assertTrue(contents(run) != before, change)
            self.change("undo", run)
            self.assert_same(contents(run), before)

    @under_each_trainer
    def test_undo_of_rm_after_the_trainer_went_on(self, trainer, run):
        removed = saves(run)[trainer.name(2)]
        self.change("rm", run / trainer.name(2))
        trainer.train(run, 2)
        answer = self.change("undo", run)
        self.assert_same(saves(run)[trainer.name(2)], removed)
        self.assert_trains_on(trainer, run, answer, 5)

    @under_each_trainer
    def test_undo_of_into_after_the_trainer_went_on(self, trainer, run):
        self.change("save", run / trainer.name(1), "--into", run)
        trainer.train(run, 1)
        answer = self.change("undo", run)
        self.assertNotIn(trainer.name(4), saves(run))
        self.assert_trains_on(trainer, run, answer, 5)

    @under_each_trainer
    def test_undo_of_in_place_after_the_trainer_went_on(self, trainer, run):
        original = saves(run)[trainer.name(3)]
        self.change(*roll_back_weights(trainer, run), "--in-place")
        trainer.train(run, 1)
        answer = self.change("undo", run)
        self.assert_same(saves(run)[trainer.name(3)], original)
        self.assert_trains_on(trainer, run, answer, 4)

    @under_each_trainer
    def test_pinned_copy_survives_rotation(self, trainer, run):
        pinned = saves(run)[trainer.name(1)]
        self.change("pin", run / trainer.name(1), "--copy")
        trainer.train(run, 3)
        self.assertNotIn(trainer.name(1), saves(run))
        self.change("trash", run, "--empty")
        [copy] = self.ask("history", run)["shelved"]
        self.assert_same(stored(self.written("save", copy["path"])), pinned)

    @under_each_trainer
    def test_files_keep_their_mode(self, trainer, run):
        for path in run.iterdir():
            path.chmod(0o664)
        for change in (
            ["save", run, "--into", run],
            ["save", run, "--in-place", "--shards", 3],
            ["rm", run / trainer.name(4)],
            ["resume-from", run / trainer.name(2)],
            ["undo", run],
        ):
            self.change(*change)
            modes = {path.name: stat.S_IMODE(path.stat().st_mode) for path in run.iterdir() if path.is_file()}
            self.assertEqual(modes, dict.fromkeys(modes, 0o664), change)
            self.assertIsNotNone(resume_name(run))


class CopiedAndMovedRuns(OracleTest):
    def setUp(self):
        super().setUp()
        self.trainer, self.original = SaverTrainer(), self.folder()
        self.trainer.train(self.original, 3)

    def copy(self):
        return shutil.copytree(self.original, self.folder("copy"), dirs_exist_ok=True)

    def test_unrepaired_copy_is_warned_of_and_destroys_the_original(self):
        copy = self.copy()
        messages = [finding["message"] for finding in self.ask("history", copy)["findings"]]
        self.assertIn(str(self.original), " ".join(messages))
        self.trainer.train(copy, 3)
        self.assertEqual(saves(self.original), {})

    def test_training_in_a_changed_copy_leaves_the_original_alone(self):
        before = contents(self.original)
        for command, save, options, step in [
            ("resume-from", 3, [], 3),
            ("resume-from", 2, [], 2),
            ("rm", 1, [], 3),
            ("rm", 3, ["--permanent"], 2),
            ("prune", 3, ["--keep-last", 2], 3),
            ("save", 3, ["--in-place"], 3),
            ("save", 2, ["--in-place"], 3),
            ("save", 1, ["--into"], 4),
        ]:
            with self.subTest(command, save=save, options=options):
                copy = self.copy()
                destination = [copy] if options == ["--into"] else []
                answer = self.change(command, copy / self.trainer.name(save), *options, *destination)
                self.assert_sound(copy)
                with self.losing_only_what_is_named(copy, answer):
                    self.assertEqual(self.trainer.train(copy, 3), step)
                self.assert_same(contents(self.original), before)

    def test_undo_in_a_copy_does_not_point_it_at_the_original(self):
        self.change("rm", self.original / "model.ckpt-1")
        copy, before = self.copy(), contents(self.original)
        self.change("undo", copy)
        self.assertIn("model.ckpt-1", saves(copy))
        self.assertEqual(self.trainer.train(copy, 3), 3)
        self.assert_same(contents(self.original), before)

    def test_moved_run_resumes_once_repaired(self):
        moved = self.original.rename(self.scratch / "moved")
        self.assertIsNone(tf.train.latest_checkpoint(moved))
        answer = self.change("resume-from", moved)
        self.assert_sound(moved)
        with self.losing_only_what_is_named(moved, answer):
            self.assertEqual(self.trainer.train(moved, 2), 3)

    def test_run_without_a_state_file_resumes_once_repaired(self):
        for kind, trainer in TRAINERS.items():
            with self.subTest(kind):
                run = self.folder()
                trainer.train(run, 3)
                (run / "checkpoint").unlink()
                answer = self.change("resume-from", run)
                with self.losing_only_what_is_named(run, answer):
                    self.assertEqual(trainer.train(run, 3), 3)
