"""Real DeepSpeed goes NaN on three ranks, is repaired, finds the repaired save by itself, and trains on."""

import torch
from jobs import NAN_ROWS, DeepSpeedTest, Job, resume
from program import backdate, contents
from sharded import is_finite, launch, matching

FAULTY = ["embed.weight", "up.bias"]
TABLE = ["embed.weight", "head.weight"]


class Repairs:
    """The save of step 6 holds NaN in two rows of the tied table and in a bias. That of step 4 is clean."""

    def setUp(self):
        super().setUp()
        self.sick = self.run_of(Job(self.stage, nan_at=6))
        self.clean, self.last = self.sick.states[4], self.sick.states[6]

    def restore(self, run, *options):
        return self.change("restore", run.path, "--from", run.save(4), *options)

    def test_the_faulty_variables_are_found(self):
        drift = self.ask("drift", self.sick.path)
        self.assertEqual((drift["first_nonfinite"], drift["last_clean"]), ("global_step6", "global_step4"))
        self.assertEqual(
            {each["name"]: each["nonfinite"][-1] for each in drift["variables"]},
            {name: int(tensor.isnan().sum()) for name, tensor in self.last.values.items()},
        )

    def test_a_restore_into_the_run_and_its_undo(self):
        run, before = self.sick, contents(self.sick.path)
        said = self.restore(run, *matching(FAULTY), "--into", run.path)
        self.assertIn("The result holds no NaN or Inf.", said)
        self.assert_sound(run)
        self.assertEqual(sorted(contents(run.save(7))), sorted(contents(run.save(6))))
        self.assert_resumes(run, 7, self.last.restored(self.clean, [*TABLE, "up.bias"]))
        self.change("undo", run.path)
        self.assertEqual(contents(run.path), before)

    def test_a_restore_in_place(self):
        self.restore(self.sick, *matching(FAULTY), "--in-place")
        self.assertEqual(self.sick.tags(), ["global_step2", "global_step4", "global_step6"])
        self.assert_resumes(self.sick, 6, self.last.restored(self.clean, [*TABLE, "up.bias"]))

    def test_a_restore_of_the_rows_that_hold_nan(self):
        self.restore(self.sick, "--rows", "nonfinite", "--into", self.sick.path)
        expected = self.last.restored(self.clean, TABLE, NAN_ROWS).restored(self.clean, ["up.bias"])
        self.assert_resumes(self.sick, 7, expected)

    def test_a_restore_of_listed_rows_by_the_tied_name(self):
        run = self.run_of(Job(self.stage))
        self.restore(run, "--match", "head.weight", "--rows", "0,7,10:13,22", "--in-place")
        self.assert_resumes(run, 6, run.states[6].restored(run.states[4], TABLE, [0, 7, 10, 11, 12, 22]))

    def test_a_restore_that_zeroes_the_moments(self):
        self.restore(self.sick, *matching(FAULTY), "--slots", "zero", "--into", self.sick.path)
        self.assert_resumes(self.sick, 7, self.last.restored(self.clean, [*TABLE, "up.bias"], slots="zero"))

    def test_a_restore_that_keeps_the_moments(self):
        run, weights = self.run_of(Job(self.stage)), ["up.weight", "gains"]
        self.restore(run, *matching(weights), "--slots", "keep", "--into", run.path)
        self.assert_resumes(run, 7, run.states[6].restored(run.states[4], weights, slots="keep"))

    def test_a_restore_from_the_other_stage_on_two_ranks(self):
        source = self.run_of(Job(2 if self.stage == 3 else 3, ranks=2, seed=1))
        weights = [*TABLE, "up.bias", "down.weight", "norm.running_mean"]
        self.change("restore", self.sick.path, "--from", source.path, *matching(weights), "--in-place")
        self.assert_resumes(self.sick, 6, self.last.restored(source.states[6], weights))

    def test_a_restore_after_nan_has_spread_everywhere(self):
        run = self.sick
        for rank in launch(run.job.ranks, resume, run.job, run.path, True):
            self.assertFalse(is_finite(torch.tensor(rank.losses[1:])))
        backdate(run.path)
        self.restore(run, "--match", "*", "--into", run.path)
        self.assert_resumes(run, 9, self.clean)

    def test_a_roll_back_repeats_the_losses(self):
        run = self.sick
        self.change("resume-from", run.save(4))
        self.assertEqual(run.tags(), ["global_step2", "global_step4"])
        self.assertEqual(self.assert_resumes(run, 4, self.clean), [run.losses[5], run.losses[6]])

    def test_deleting_the_latest_save(self):
        self.change("rm", self.sick.save(6))
        self.assert_resumes(self.sick, 4, self.clean)

    def test_pruning_spares_the_save_that_latest_names(self):
        run = self.run_of(Job(self.stage))
        (run.path / "latest").write_text("global_step2\n")
        backdate(run.path)
        self.change("prune", run.path, "--keep-last", 1)
        self.assertEqual(run.tags(), ["global_step2", "global_step6"])
        self.assert_resumes(run, 2, run.states[2])


class Stage2(Repairs, DeepSpeedTest):
    stage = 2


class Stage3(Repairs, DeepSpeedTest):
    stage = 3


class OtherSettings(DeepSpeedTest):
    def assert_restores(self, job, weights):
        run = self.run_of(job)
        self.change("restore", run.path, "--from", run.save(2), *matching(weights), "--into", run.path)
        self.assert_sound(run)
        self.assert_resumes(run, 7, run.states[6].restored(run.states[2], weights))

    def test_stage_1_in_float16_on_five_ranks(self):
        self.assert_restores(Job(1, ranks=5, precision="fp16"), [*TABLE, "gains"])

    def test_stage_2_in_float32_on_one_rank(self):
        self.assert_restores(Job(2, ranks=1, precision="fp32"), [*TABLE, "norm.weight"])

    def test_a_tied_layer_is_restored_in_both_stages_of_a_pipeline(self):
        self.assert_restores(Job(1, ranks=4, pipeline=True), ["tied_modules.embed.weight", "3.weight"])
