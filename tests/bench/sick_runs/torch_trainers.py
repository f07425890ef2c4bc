# mypy: allow-subclassing-any, disable-error-code="import-not-found"
"""Runs written by the Hugging Face Trainer and by Lightning."""

import shutil
import tempfile
from pathlib import Path
from typing import Any

import lightning
import peft
import torch
import torch_loops
import torch_models
import transformers
from labels import Outcome, require
from plans import Plan
from torch import Tensor
from torch.optim.lr_scheduler import LambdaLR
from torch_events import FORWARD, UPDATE, UPDATED, Injector


def route(gate: Any, inputs: tuple[Tensor], output: tuple[Tensor, ...]) -> tuple[Tensor, ...]:
    """Chooses Mixtral's experts with a bias that a fault can change, and counts their tokens."""
    logits = inputs[0].flatten(0, -2) @ gate.weight.T + gate.preference
    best, chosen = (logits + 0.3 * torch.randn_like(logits)).topk(2)
    gate.tokens += chosen.flatten().bincount(minlength=len(gate.tokens))
    return output[0], best.softmax(-1), chosen


def language_model(plan: Plan, vocabulary: int) -> Any:
    width, depth = plan.rng.choice([16, 32, 48]), 2 if plan.model == "mixtral" else plan.rng.randint(2, 4)
    sizes = {
        "vocab_size": vocabulary,
        "hidden_size": width,
        "intermediate_size": 2 * width,
        "num_hidden_layers": depth,
        "num_attention_heads": 2,
        "max_position_embeddings": 32,
    }
    stack = "model.layers"
    if plan.model == "bert":
        model, stack = transformers.BertForMaskedLM(transformers.BertConfig(**sizes)), "bert.encoder.layer"
    elif plan.model == "mixtral":
        config = transformers.MixtralConfig(**sizes, num_key_value_heads=2, num_local_experts=4)
        model = transformers.MixtralForCausalLM(config)
        for layer in model.model.layers:
            layer.mlp.gate.preference, layer.mlp.gate.tokens = torch.linspace(0.2, -0.2, 4), torch.zeros(4)
            layer.mlp.gate.register_forward_hook(route)
    else:
        # A frozen head must be wide enough in scale for adapters to lower the loss through it.
        spread = 0.15 if plan.has("peft") else 0.02
        model = transformers.LlamaForCausalLM(transformers.LlamaConfig(**sizes, initializer_range=spread))
    if plan.has("peft"):
        model = peft.get_peft_model(model, peft.LoraConfig(r=4, target_modules="all-linear"))
    model.layers = [f"{stack}.{i}" for i in range(depth)]
    return model.bfloat16() if plan.has("bfloat16") else model


class TrainerHooks(transformers.TrainerCallback):
    def __init__(self, injector: Injector, stop_at: int) -> None:
        self.injector, self.stop_at = injector, stop_at

    def on_step_begin(self, args: Any, state: Any, control: Any, **rest: Any) -> None:
        self.injector.optimizer = rest["optimizer"]
        self.injector.reach(state.global_step + 1, FORWARD)

    def on_pre_optimizer_step(self, args: Any, state: Any, control: Any, **rest: Any) -> None:
        self.injector.reach(state.global_step + 1, UPDATE)

    def on_optimizer_step(self, args: Any, state: Any, control: Any, **rest: Any) -> None:
        self.injector.reach(state.global_step + 1, UPDATED)

    def on_step_end(self, args: Any, state: Any, control: Any, **rest: Any) -> None:
        control.should_save = state.global_step in self.injector.plan.saves
        control.should_training_stop = state.global_step == self.stop_at


def train_transformers(plan: Plan, run: Path) -> Outcome:
    vocabulary = plan.rng.randint(40, 120)
    model = language_model(plan, vocabulary)
    text = torch_models.markov_text(vocabulary, 4000)
    inputs = targets = text
    if plan.model == "bert":
        masked = torch.rand(text.shape) < 0.3
        inputs, targets = text.masked_fill(masked, vocabulary - 1), text.masked_fill(~masked, -100)
    origin = f"transformers {transformers.__version__} Trainer, pytorch {torch.__version__}"
    outcome = Outcome(origin, {step: f"checkpoint-{step}" for step in plan.saves}, [])
    injector = Injector(plan, model, outcome)
    model.register_forward_hook(lambda _, __, output: outcome.losses.append(output.loss.item()))
    arguments = transformers.TrainingArguments(
        output_dir=str(run),
        max_steps=plan.steps,
        learning_rate=plan.rng.uniform(1e-3, 1.8e-3) * (1 if plan.has("bfloat16") else 2),
        weight_decay=plan.decay,
        optim={"adamw": "adamw_torch", "adafactor": "adafactor"}[plan.optimizer],
        lr_scheduler_type={"warmup": "constant_with_warmup"}.get(plan.schedule, plan.schedule),
        warmup_steps=plan.warmup,
        save_strategy="no",
        save_only_model=plan.has("no-optimizer"),
        logging_steps=5,
        use_cpu=True,
        disable_tqdm=True,
        report_to="none",
        remove_unused_columns=False,
        seed=plan.rng.randrange(2**31),
    )
    rows = [{"input_ids": x, "labels": y} for x, y in zip(inputs, targets, strict=True)]

    def fit(stop_at: int, resume: str | None = None) -> Any:
        hooks = TrainerHooks(injector, stop_at)
        trainer = transformers.Trainer(model, arguments, train_dataset=rows, callbacks=[hooks])
        trainer.remove_callback(transformers.PrinterCallback)
        trainer.train(resume_from_checkpoint=resume)
        return trainer

    if plan.event in ("resume", "lost-optimizer"):
        fit(plan.save_before)
        lost = ["optimizer.pt"] if outcome.kind else []
        with tempfile.TemporaryDirectory() as scratch:
            source = run / outcome.names[plan.save_before]
            shutil.copytree(source, scratch, ignore=shutil.ignore_patterns(*lost), dirs_exist_ok=True)
            trainer = fit(plan.steps, scratch)
        counts = {int(slots["step"]) for slots in trainer.optimizer.state.values()}
        require(counts == {plan.steps - plan.save_before * len(lost)}, f"the step counts are {counts}")
    else:
        fit(plan.steps)
    injector.finish()
    outcome.culprits += [f"optimizer.pt:{slot}" for slot in injector.hit_slots]
    return outcome


class LightningTask(lightning.LightningModule):
    def __init__(self, injector: Injector) -> None:
        super().__init__()
        self.net, self.injector = injector.model, injector

    def configure_optimizers(self) -> dict[str, Any]:
        optimizer = self.injector.optimizer = torch_loops.make_optimizer(self.injector.plan, self.net)
        scheduler = LambdaLR(optimizer, lambda done: self.injector.plan.rate(done))
        return {"optimizer": optimizer, "lr_scheduler": {"scheduler": scheduler, "interval": "step"}}

    def training_step(self, batch: Any) -> Tensor:
        self.injector.reach(self.global_step + 1, FORWARD)
        loss = self.net.loss()
        self.injector.outcome.losses.append(loss.item())
        self.log("train_loss", loss)
        return loss

    def on_before_optimizer_step(self, optimizer: Any) -> None:
        self.injector.reach(self.global_step + 1, UPDATE)

    def optimizer_step(self, *arguments: Any, **named: Any) -> None:
        super().optimizer_step(*arguments, **named)
        self.injector.reach(len(self.injector.outcome.losses), UPDATED)


def train_lightning(plan: Plan, run: Path) -> Outcome:
    names = {step: f"epoch={epoch}-step={step}.ckpt" for epoch, step in enumerate(plan.saves)}
    outcome = Outcome(f"lightning {lightning.__version__}, pytorch {torch.__version__}", names, [])
    injector = Injector(plan, torch_models.build(plan), outcome)
    trainer = lightning.Trainer(
        accelerator="cpu",
        max_epochs=len(plan.saves),
        logger=False,
        enable_progress_bar=False,
        enable_model_summary=False,
        callbacks=[lightning.pytorch.callbacks.ModelCheckpoint(run, save_top_k=-1)],
    )
    trainer.fit(LightningTask(injector), torch.utils.data.DataLoader(range(plan.saves[0])))
    injector.finish()
    outcome.culprits = [f"state_dict.net.{name}" for name in outcome.culprits]
    return outcome
