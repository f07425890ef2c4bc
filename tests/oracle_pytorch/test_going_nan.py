"""Real trainers go NaN, are repaired as the window's banner repairs them, resume, and stay finite."""

import logging

import accelerate
import lightning
import peft
import safetensors.torch
import torch
import transformers
from program import backdate
from support import OracleTest

logging.getLogger("lightning.pytorch").setLevel(logging.ERROR)
transformers.logging.set_verbosity_error()


def is_finite(model):
    return all(weight.isfinite().all() for weight in model.parameters())


def spoil_gradients(model):
    for weight in model.parameters():
        if weight.grad is not None:
            weight.grad.fill_(float("nan"))


def llama():
    sizes = {"vocab_size": 32, "hidden_size": 32, "intermediate_size": 48, "num_hidden_layers": 3}
    return transformers.LlamaForCausalLM(transformers.LlamaConfig(**sizes, num_attention_heads=2))


def llama_with_lora():
    return peft.get_peft_model(llama(), peft.LoraConfig(r=8, target_modules=["q_proj", "v_proj"]))


def mlp():
    layers = [layer for _ in range(3) for layer in (torch.nn.Linear(24, 24), torch.nn.Tanh())]
    return torch.nn.Sequential(*layers)


def adam_with_decay_groups(model):
    weights = list(model.parameters())
    groups = [[weight for weight in weights if (weight.ndim > 1) == decays] for decays in (True, False)]
    return torch.optim.AdamW([{"params": groups[0]}, {"params": groups[1], "weight_decay": 0}], lr=0.01)


def run_trainer(run, new_model, steps, nan_at=None, resume=None):
    """Gives the Trainer after its last step, and the first step that it took."""
    torch.manual_seed(0)
    taken = []

    class Spoiler(transformers.TrainerCallback):
        def on_pre_optimizer_step(self, args, state, control, model, **_):
            taken.append(state.global_step)
            if state.global_step == nan_at:
                spoil_gradients(model)

    arguments = transformers.TrainingArguments(
        run,
        max_steps=steps,
        save_steps=5,
        learning_rate=0.01,
        lr_scheduler_type="constant",
        weight_decay=0.01,
        use_cpu=True,
        disable_tqdm=True,
        report_to=[],
    )
    model = new_model()
    rows = [{"input_ids": (ids := torch.randint(32, (8,))), "labels": ids} for _ in range(64)]
    trainer = transformers.Trainer(model, arguments, train_dataset=rows, callbacks=[Spoiler()])
    trainer.remove_callback(transformers.PrinterCallback)
    trainer.train(resume_from_checkpoint=resume)
    backdate(run)
    return trainer, taken[0]


class LightningNet(lightning.LightningModule):
    def __init__(self, nan_at):
        super().__init__()
        self.net, self.nan_at, self.taken = mlp(), nan_at, []

    def training_step(self, batch, _):
        self.taken.append(self.global_step)
        return (self.net(batch) - batch).square().mean() * (
            float("nan") if self.global_step == self.nan_at else 1
        )

    def configure_optimizers(self):
        return adam_with_decay_groups(self)


def run_lightning(run, epochs, nan_at=None, resume=None, save_last=None):
    model = LightningNet(nan_at)
    trainer = lightning.Trainer(
        max_epochs=epochs,
        callbacks=[lightning.pytorch.callbacks.ModelCheckpoint(run, save_top_k=-1, save_last=save_last)],
        logger=False,
        accelerator="cpu",
        enable_progress_bar=False,
        enable_model_summary=False,
    )
    trainer.fit(model, torch.utils.data.DataLoader(torch.randn(40, 24), batch_size=8), ckpt_path=resume)
    backdate(run)
    return model


def run_accelerate(run, steps, nan_at=None, resume=None):
    """Two models with an optimizer each, of which the second goes NaN. Gives both."""
    accelerator = accelerate.Accelerator(cpu=True)
    models = [accelerator.prepare(mlp()) for _ in range(2)]
    optimizers = [accelerator.prepare(adam_with_decay_groups(model)) for model in models]
    if resume:
        accelerator.load_state(resume)
    for step in steps:
        for model, optimizer in zip(models, optimizers, strict=True):
            batch = torch.randn(8, 24)
            optimizer.zero_grad()
            accelerator.backward((model(batch) - batch).square().mean())
            if step == nan_at and model is models[1]:
                spoil_gradients(model)
            optimizer.step()
        if step % 5 == 0:
            accelerator.save_state(run / f"checkpoint_{step}")
    backdate(run)
    return models


class GoingNaN(OracleTest):
    def repair(self, run, clean):
        """Restores what holds NaN in the newest save from the last clean one, and gives the new save."""
        drift = self.ask("drift", run)
        self.assertEqual(drift["last_clean"], clean)
        hit = [each["name"] for each in drift["variables"] if each["nonfinite"][-1]]
        matches = [word for name in hit for word in ("--match", name)]
        base = run / drift["checkpoints"][-1]
        plan = self.ask("restore", base, "--from", run / clean, *matches, "--into", run, "--yes")["plans"][0]
        self.assertIn("The result holds no NaN or Inf.", plan["notes"])
        self.call(0, "verify", plan["written"])
        return plan["written"]

    def test_the_trainer(self):
        for new_model in (llama, llama_with_lora):
            with self.subTest(new_model.__name__):
                run = self.folder()
                self.assertFalse(is_finite(run_trainer(run, new_model, 15, nan_at=12)[0].model))
                self.repair(run, "checkpoint-10")
                trainer, first = run_trainer(run, new_model, 22, resume=True)
                self.assertEqual((first, is_finite(trainer.model)), (16, True))

    def test_lightning(self):
        run = self.folder()
        self.assertFalse(is_finite(run_lightning(run, 3, nan_at=12)))
        model = run_lightning(run, 5, resume=self.repair(run, "epoch=1-step=10.ckpt"))
        self.assertEqual((model.taken[0], len(model.taken), is_finite(model)), (16, 10, True))

    def test_accelerate_with_two_models(self):
        run = self.folder()
        self.assertEqual([*map(is_finite, run_accelerate(run, range(1, 16), nan_at=12))], [True, False])
        repaired = self.repair(run, "checkpoint_10")
        self.assertEqual([*map(is_finite, run_accelerate(run, range(17, 24), resume=repaired))], [True, True])

    def test_accelerate_finds_its_numbered_save_after_a_roll_back(self):
        project = self.folder()
        naming = accelerate.utils.ProjectConfiguration(str(project), automatic_checkpoint_naming=True)
        accelerator = accelerate.Accelerator(cpu=True, project_config=naming)
        model = accelerator.prepare(mlp())
        accelerator.save_state()
        spoiled = next(model.parameters()).data.fill_(float("nan"))
        accelerator.save_state()
        backdate(project)
        self.ask("resume-from", project / "checkpoints" / "checkpoint_0", "--yes")
        accelerator.load_state()
        self.assertTrue(spoiled.isfinite().all())

    def test_one_weight_among_many_of_its_shape_comes_with_its_own_moments(self):
        for new_model, file, endings in (
            (llama, "model.safetensors", ["1.self_attn.q_proj.weight", "2.input_layernorm.weight"]),
            (llama_with_lora, "adapter_model.safetensors", ["1.self_attn.v_proj.lora_A.weight"]),
        ):
            run = self.folder()
            trainer, _ = run_trainer(run, new_model, 10)
            names = {
                weight: name.replace(".default", "") for name, weight in trainer.model.named_parameters()
            }
            order = [names[weight] for group in trainer.optimizer.param_groups for weight in group["params"]]
            source, base = run / "checkpoint-5", run / "checkpoint-10"
            listed = self.ask("ls", base)["parts"][0]["variables"]
            for slot in listed:
                self.assertEqual(slot["slot_of"], order[int(slot["name"].split(".")[1])])
            for ending in endings:
                with self.subTest(ending):
                    (name,) = (
                        name for name in safetensors.torch.load_file(base / file) if name.endswith(ending)
                    )
                    out = self.written("restore", base, "--from", source, "--match", name, name="new")
                    new, old = (torch.load(save / "optimizer.pt")["state"] for save in (out, base))
                    changed = [
                        order[key] for key in new if not new[key]["exp_avg"].equal(old[key]["exp_avg"])
                    ]
                    self.assertCountEqual(changed, {name, name.replace("lora_A", "lora_B")})
