"""Training resumes from a save added with --into, and destroys nothing that the plan does not name."""

import tensorflow as tf
from support import VALUE, OracleTest, arrays, named_in, resume_name, saves, stored
from trainers import SAVERS, TRAINERS, ManagerTrainer, MonitoredTrainer, SaverTrainer


def without_counters(tensors):
    return {name: value for name, value in tensors.items() if "step" not in name and "counter" not in name}


class IntoARun(OracleTest):
    def test_name_and_counter_follow_the_highest_save(self):
        for kind, trainer in (SAVERS | {"CheckpointManager": ManagerTrainer()}).items():
            with self.subTest(kind):
                run = self.folder()
                trainer.train(run, 3)
                before = saves(run)
                answer = self.change("save", run / trainer.name(1), "--into", run)
                after = saves(run)
                added = after.pop(trainer.name(4))
                self.assert_same(after, before)
                self.assert_same(without_counters(added), without_counters(before[trainer.name(1)]))
                self.assertEqual(resume_name(run), trainer.name(4))
                with self.losing_only_what_is_named(run, answer):
                    self.assertEqual(trainer.train(run, 3), 4)
                self.assertEqual(resume_name(run), trainer.name(7))
                self.assert_sound(run)

    def test_monitored_training_session_goes_on(self):
        run, trainer = self.folder(), MonitoredTrainer(sharded=True, keep=10)
        trainer.train(run, 3)
        answer = self.change(
            "restore", run, "--from", run / "model.ckpt-1", "--match", "net/bias", "--into", run
        )
        before = saves(run)
        with self.losing_only_what_is_named(run, answer):
            self.assertEqual(trainer.train(run, 2), 4)
        self.assertEqual(saves(run).keys() - before.keys(), {"model.ckpt-5", "model.ckpt-6"})

    def test_chosen_step(self):
        for kind, trainer in TRAINERS.items():
            with self.subTest(kind):
                run = self.folder()
                trainer.train(run, 2)
                answer = self.change("save", run, "--into", run, "--step", 40)
                with self.losing_only_what_is_named(run, answer):
                    self.assertEqual(trainer.train(run, 1), 40)
                self.assertEqual(resume_name(run), trainer.name(41))

    def test_step_in_a_gap_below_the_highest(self):
        for kind, trainer in TRAINERS.items():
            with self.subTest(kind):
                run = self.folder()
                trainer.train(run, 3)
                self.change("rm", run / trainer.name(2))
                answer = self.change("save", run / trainer.name(1), "--into", run, "--step", 2)
                with self.losing_only_what_is_named(run, answer):
                    trainer.train(run, 2)

    def test_kept_counter_names_what_resuming_overwrites(self):
        for kind, trainer in TRAINERS.items():
            with self.subTest(kind):
                run = self.folder()
                trainer.train(run, 3)
                answer = self.change("save", run / trainer.name(1), "--into", run, "--keep-counter")
                self.assertIn(trainer.name(2), named_in(answer, "write over"))
                with self.losing_only_what_is_named(run, answer):
                    self.assertEqual(trainer.train(run, 3), 1)

    def test_manager_that_counts_saves_keeps_the_true_step(self):
        run = self.folder()
        ManagerTrainer().train(run, 3)
        self.change("save", run / "ckpt-1", "--into", run)
        values = arrays(run / "ckpt-4")
        self.assertEqual((values["save_counter" + VALUE], values["step" + VALUE]), (4, 7))

    def test_manager_numbered_by_step(self):
        for stride in (10, 1):
            with self.subTest(stride=stride):
                run, trainer = self.folder(), ManagerTrainer(stride=stride, keep=10)
                trainer.train(run, 3)
                answer = self.change("save", run / trainer.name(1), "--into", run)
                step = 3 * stride + 1
                self.assertEqual(resume_name(run), f"ckpt-{step}")
                with self.losing_only_what_is_named(run, answer):
                    self.assertEqual(trainer.train(run, 3), step)

    def test_timestamps_stay_in_step_so_the_manager_still_rotates(self):
        run, trainer = self.folder(), ManagerTrainer()
        trainer.train(run, 3)
        old = tf.train.get_checkpoint_state(run)
        self.change("save", run, "--into", run)
        new = tf.train.get_checkpoint_state(run)
        *earlier, added = new.all_model_checkpoint_timestamps
        self.assertEqual(earlier, list(old.all_model_checkpoint_timestamps))
        self.assertGreaterEqual(added, earlier[-1])
        self.assertEqual(new.last_preserved_timestamp, old.last_preserved_timestamp)
        trainer.train(run, 3)
        self.assertEqual(sorted(saves(run)), ["ckpt-5", "ckpt-6", "ckpt-7"])

    def test_save_kept_for_good_does_not_return_to_the_rotation(self):
        run, trainer = self.folder(), SaverTrainer(keep=2)
        trainer.train(run, 1)
        first = tf.train.latest_checkpoint(run)
        (run / "checkpoint").unlink()
        trainer.train(run, 2, start=first)
        kept = stored(first)
        self.change("save", first, "--into", run)
        trainer.train(run, 4)
        self.assert_same(stored(first), kept)

    def test_keep_last(self):
        for kind, trainer in TRAINERS.items():
            with self.subTest(kind):
                run = self.folder()
                trainer.train(run, 3)
                answer = self.change("save", run, "--into", run, "--keep-last", 2)
                self.assertEqual(sorted(saves(run)), [trainer.name(3), trainer.name(4)])
                self.assert_sound(run)
                with self.losing_only_what_is_named(run, answer):
                    self.assertEqual(trainer.train(run, 3), 4)

    def test_save_from_another_run_starts_a_new_one(self):
        for kind, trainer in TRAINERS.items():
            with self.subTest(kind):
                source, run = self.folder(), self.folder()
                trainer.train(source, 2)
                before = saves(source)
                self.change("save", source, "--into", run, "--step", 5)
                self.assertEqual(trainer.train(run, 4), 5)
                self.assert_same(saves(source), before)
