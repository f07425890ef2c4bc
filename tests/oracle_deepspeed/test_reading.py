"""What ckptscope reads and merges equals what DeepSpeed holds, and what its own converters give."""

import contextlib
import io
from unittest import mock

import safetensors.torch
from deepspeed.checkpoint import ds_to_universal
from deepspeed.utils.zero_to_fp32 import (
    convert_zero_checkpoint_to_fp32_state_dict,
    get_fp32_state_dict_from_zero_checkpoint,
)
from jobs import DeepSpeedTest, Job, Net
from program import backdate
from support import exactly


@contextlib.contextmanager
def quietly():
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        yield


class Reading(DeepSpeedTest):
    def test_values_are_deepspeeds(self):
        for job in (
            Job(1, ranks=5, precision="fp16"),
            Job(1, ranks=4, pipeline=True),
            Job(2, ranks=1, precision="fp32"),
            Job(2, nan_at=6),
            Job(3, nan_at=6),
            Job(3, ranks=5, precision="fp16"),
        ):
            with self.subTest(job):
                run = self.run_of(job)
                self.assert_same(self.seen(run.path), exactly(run.states[6].values))
                self.assert_sound(run)

    def test_a_universal_checkpoint(self):
        # With torch's Adam, the converter fails on any padding. On one rank, this model has none.
        run = self.run_of(Job(2, ranks=1))
        universal = run.path / "global_step4_universal"
        command = ["ds_to_universal", f"--input_folder={run.save(4)}", f"--output_folder={universal}"]
        with mock.patch("sys.argv", command), quietly():
            ds_to_universal.main()
        backdate(run.path)
        self.assert_same(self.seen(universal), exactly(run.states[4].values))

    def test_an_export_in_the_run_is_not_taken_for_the_save(self):
        run = self.run_of(Job(2))
        with quietly():
            convert_zero_checkpoint_to_fp32_state_dict(run.path, run.path / "pytorch_model.bin")
        backdate(run.path)
        said = self.change("restore", run.path, "--from", run.save(2), "--match", "up.weight", "--in-place")
        self.assert_resumes(run, 6, run.states[6].restored(run.states[2], ["up.weight"]))
        self.assertIn("pytorch_model.bin", said)

    def test_a_missing_rank_is_named(self):
        for stage in (2, 3):
            with self.subTest(stage=stage):
                run = self.run_of(Job(stage))
                (lost,) = run.save(6).glob("*_rank_2_*_optim_states.pt")
                lost.unlink()
                backdate(run.path)
                findings = self.ask("verify", run.save(6), status=1)["findings"]
                self.assertIn(lost.name, [each["file"] for each in findings])
                history = self.ask("history", run.path)
                self.assertEqual(history["resume"], "global_step6")
                self.assertEqual(history["newest_complete"], "global_step4")


class Merging(DeepSpeedTest):
    def merged(self, run, *options):
        folder = self.written("save", run.path, "--format", "safetensors", *options, name="merged")
        weights = safetensors.torch.load_file(folder / "model.safetensors")
        Net().load_state_dict(weights, strict=True)
        return weights

    def test_the_model_equals_that_of_zero_to_fp32(self):
        for stage in (2, 3):
            with self.subTest(stage=stage):
                run = self.run_of(Job(stage))
                with quietly():
                    expected = get_fp32_state_dict_from_zero_checkpoint(run.path)
                # The script turns buffers into float32, even a count. ckptscope keeps their dtypes.
                expected |= {name: run.states[6].values[name] for name, _ in Net().named_buffers()}
                self.assert_same(exactly(self.merged(run)), exactly(expected))

    def test_a_cast_gives_the_working_copies(self):
        for stage in (2, 3):
            with self.subTest(stage=stage):
                run = self.run_of(Job(stage))
                last = run.states[6]
                expected = last.working_copies | {
                    name: last.values[name] for name, _ in Net().named_buffers()
                }
                self.assert_same(exactly(self.merged(run, "--cast", "bfloat16")), exactly(expected))
