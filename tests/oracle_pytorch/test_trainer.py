"""A real Hugging Face Trainer, with a tiny model of its own, resumes from what is written."""

import json
import runpy
import shutil
import tempfile
import time
from pathlib import Path

import safetensors.torch
import torch
import transformers
from program import backdate, contents
from support import OracleTest, exactly

HOOK = runpy.run_path(str(Path(__file__).parents[2] / "resources/hooks/ckptscope_hook.py"))
TABLE = "model.embed_tokens.weight"
transformers.logging.set_verbosity_error()


class Watcher(transformers.TrainerCallback):
    """Records where training starts, and calls `each_step` after every step."""

    def __init__(self, each_step=None):
        self.each_step = each_step
        self.first = None

    def on_step_begin(self, args, state, control, model, optimizer, **_):
        if self.first is None:
            counts = {int(slots["step"]) for slots in optimizer.state.values()}
            self.first = (state.global_step, counts, exactly(model))

    def on_step_end(self, args, state, control, **_):
        if self.each_step:
            self.each_step()


def new_model():
    sizes = {"vocab_size": 16, "hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1}
    config = transformers.LlamaConfig(**sizes, num_attention_heads=2, tie_word_embeddings=True)
    return transformers.LlamaForCausalLM(config)


def new_trainer(run, steps, watcher=None, **options):
    rows = [{"input_ids": (ids := torch.arange(start, start + 6)), "labels": ids} for start in range(8)]
    settings = {"save_steps": 2, "logging_steps": 1, "learning_rate": 0.05, "per_device_train_batch_size": 2}
    arguments = transformers.TrainingArguments(
        run, max_steps=steps, use_cpu=True, disable_tqdm=True, report_to=[], **settings | options
    )
    trainer = transformers.Trainer(
        new_model(), arguments, train_dataset=rows, eval_dataset=rows, callbacks=[watcher or Watcher()]
    )
    trainer.remove_callback(transformers.PrinterCallback)
    return trainer


def weights_of(folder):
    tensors = safetensors.torch.load_file(folder / "model.safetensors")
    return exactly(tensors | {"lm_head.weight": tensors[TABLE]})


def names_in(run):
    return sorted(path.name for path in run.glob("checkpoint-*"))


class Trainer(OracleTest):
    @classmethod
    def setUpClass(cls):
        cls.original = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        # The highest loss is the first, so that the best save is an old one.
        best = {
            "eval_strategy": "steps",
            "eval_steps": 2,
            "metric_for_best_model": "loss",
            "greater_is_better": True,
        }
        new_trainer(cls.original, 6, **best).train()
        backdate(cls.original)

    def setUp(self):
        super().setUp()
        self.output = shutil.copytree(self.original, self.scratch / "output")
        self.saves = {step: self.output / f"checkpoint-{step}" for step in (2, 4, 6, 7)}

    def resumed(self, steps=8, **options):
        """The step, the optimizer's counts and the weights that the Trainer goes on from."""
        watcher = Watcher()
        result = new_trainer(self.output, steps, watcher, **options).train(resume_from_checkpoint=True)
        self.assertEqual(result.global_step, steps)
        return watcher.first

    def test_it_resumes_from_a_restored_save(self):
        before = contents(self.output)
        expected = weights_of(self.saves[6])
        expected |= {name: weights_of(self.saves[2])[name] for name in (TABLE, "lm_head.weight")}
        self.change("restore", self.output, "--from", self.saves[2], "--match", TABLE, "--into", self.output)
        self.assertEqual(sorted(contents(self.saves[7])), sorted(contents(self.saves[6])))
        # The table's state comes with its own count of steps.
        self.assertEqual(self.resumed(), (7, {2, 6}, expected))
        self.assertLessEqual(before.items(), contents(self.output).items())

    def test_it_resumes_from_shards_and_from_a_torch_file(self):
        for options in (["--shards", 3], ["--format", "torch"], ["--format", "torch", "--shards", 2]):
            with self.subTest(options):
                self.change("save", self.saves[6], *options, "--into", self.output, "--step", 7)
                self.assertFalse((self.saves[7] / "model.safetensors").exists())
                self.assertEqual(self.resumed(save_strategy="no"), (7, {6}, weights_of(self.saves[6])))
                self.change("undo", self.output)

    def test_changes_in_place_do_not_alter_what_it_rotates_away(self):
        old = self.saves[4]
        self.change("restore", old, "--from", self.saves[2], "--match", TABLE, "--in-place")
        optimizers = [old / "optimizer.pt", "--from", self.saves[2] / "optimizer.pt"]
        self.change("restore", *optimizers, "--match", "state.0.*", "--in-place")
        self.assertEqual(torch.load(old / "optimizer.pt")["state"][0]["step"], 2)
        self.resumed(save_total_limit=3)
        self.assertEqual(names_in(self.output), ["checkpoint-2", "checkpoint-6", "checkpoint-8"])

    def test_it_goes_back_and_overwrites_nothing(self):
        later = contents(self.saves[6])
        self.change("resume-from", self.saves[4])
        self.assertEqual(self.resumed(6), (4, {4}, weights_of(self.saves[4])))
        self.assertEqual(contents(next(self.output.glob("_ckptscope/aside/*/checkpoint-6"))), later)

    def test_a_half_written_save_is_told_and_set_aside(self):
        (self.saves[6] / "trainer_state.json").unlink()
        backdate(self.output)
        history = self.ask("history", self.output)
        self.assertEqual((history["resume"], history["newest_complete"]), ("checkpoint-6", "checkpoint-4"))
        self.change("resume-from", self.saves[4])
        self.assertEqual(self.resumed()[0], 4)

    def test_pruning_spares_the_best_and_knows_the_loss(self):
        log = json.loads((self.saves[6] / "trainer_state.json").read_text())["log_history"]
        losses = {entry["step"]: entry["eval_loss"] for entry in log if "eval_loss" in entry}
        self.assertEqual(sorted(losses, key=losses.get), [6, 4, 2])
        self.change("prune", self.output, "--keep-best", 1, "--metric", "eval_loss", "--mode", "min")
        self.assertEqual(names_in(self.output), ["checkpoint-2", "checkpoint-6"])

    def test_a_save_without_an_optimizer_is_warned_of(self):
        said = self.change("save", self.output, "--strip-optimizer", "--into", self.output)
        self.assertIn("starts the optimizer afresh", said)
        self.assertEqual(self.resumed()[:2], (7, set()))

    def test_from_pretrained_loads_what_is_exported(self):
        sharded = self.folder()
        transformers.AutoModelForCausalLM.from_pretrained(self.saves[6]).save_pretrained(
            sharded, max_shard_size=600
        )
        self.assertGreater(len(self.ask("shards", sharded)["shards"]), 2)
        for options in ([], ["--shards", 1], ["--shards", 2], ["--format", "torch"]):
            with self.subTest(options):
                model = transformers.AutoModelForCausalLM.from_pretrained(
                    self.written("save", sharded, *options, name="new")
                )
                self.assert_same(exactly(model), weights_of(self.saves[6]))

    def test_it_answers_a_request_to_save_and_one_to_stop(self):
        shutil.rmtree(self.output)
        wishes, answers, asking = [["--and-stop"], []], [], []

        def ask_in_turn():
            if asking and asking[0].poll() is not None:
                answers.append(asking.pop().communicate())
            if wishes and not asking:
                asking.append(self.start("request-save", self.output, "--timeout", 60, *wishes.pop()))
            time.sleep(0.02)

        trainer = new_trainer(self.output, 3000, Watcher(ask_in_turn), save_strategy="no")
        trainer.add_callback(HOOK["trainer_callback"](trainer))
        last = trainer.train().global_step
        answers += [asker.communicate() for asker in asking]
        names = [output.decode().strip() for output, _ in answers]
        self.assertEqual(sorted(names), names_in(self.output), answers)
        self.assertEqual((len(names), names[1]), (2, f"checkpoint-{last}"))
        self.assertFalse((self.output / "_ckptscope").exists())
        self.assertEqual(self.resumed(last + 1), (last, {last}, exactly(trainer.model)))
