#!/usr/bin/env python3
"""Train tiny healthy and sick PyTorch runs, to measure `ckptscope-cli check` on.

Each run gets a diagnosis.json that names the injected fault. A run whose fault had no effect, or that did not
learn, is dropped. Needs PyTorch, Transformers, Accelerate, PEFT and Lightning.
"""

from pathlib import Path

import labels
import torch
import torch_loops
import torch_trainers
from plans import Plan

HEALTHY = [
    Plan("gpt-warmup-from-zero", "gpt", "", "adamw", "cosine", options="from-zero zero-init"),
    Plan("gpt-warm-restarts", "gpt", schedule="restarts", options="ema"),
    Plan("gpt-pruned", "gpt", options="pruned save-bfloat16"),
    Plan("gpt-bfloat16", "gpt", "", "adamw", "cosine", options="bfloat16"),
    Plan("gpt-layer-rates", "gpt", "", "adamw", options="layer-rates high-rate save-bfloat16"),
    Plan("gpt-strong-decay", "gpt", "", "adamw", "warmup", 2.0),
    Plan("gpt-high-rate", "gpt", "", "adamw", "warmup", options="high-rate from-zero"),
    Plan("gpt-blip", "gpt", "blip", "adamw"),
    Plan("gpt-unfreezing", "gpt", "unfreezing", "adamw", "constant", options="gradually"),
    Plan("gpt-adafactor", "gpt", "", "adafactor", options="uneven"),
    Plan("conv-step-drops", "conv", "", "momentum", "drops", 5e-4, "no-step"),
    Plan("conv-one-cycle", "conv", "", "momentum", "one-cycle", 5e-4, "from-zero ema"),
    Plan("conv-late-backbone", "conv", "unfreezing", "adam", "constant", options="bare"),
    Plan("conv-frozen-stem", "conv", options="frozen-start save-float16 no-optimizer"),
    Plan("mlp-converged", "mlp", "", "momentum", "constant", options="overfit long"),
    Plan("mlp-overfit", "mlp", "", "adam", "cosine", options="overfit long bare"),
    Plan("mlp-warm-restarts", "mlp", "", "sgd", "restarts", options="uneven"),
    Plan("lstm-rmsprop", "lstm", "", "rmsprop", options="uneven"),
    Plan("lstm-resume", "lstm", "resume", "adam", options="no-step"),
    Plan("recommender-adagrad", "recommender", "resume", "adagrad", "constant"),
    Plan("recommender-rare-rows", "recommender", "", "adamw", decay=0.1, options="pruned"),
    Plan("moe-stacked-uneven", "moe-stacked", "uneven-routing", "adamw"),
    Plan("moe-separate-uneven", "moe-separate", "uneven-routing", options="no-optimizer"),
    Plan("lora-from-zero", "lora", "", "adamw", "warmup", options="from-zero"),
    Plan("gan", "gan", "", "adam", "constant", options="long"),
    Plan("trainer-llama-resume", "llama", "resume", "adamw", "cosine", options="trainer"),
    Plan("trainer-llama-bfloat16", "llama", "", "adamw", "cosine", options="trainer bfloat16"),
    Plan("trainer-llama-peft", "llama", "", "adamw", "linear", options="trainer peft"),
    Plan("trainer-llama-adafactor", "llama", "", "adafactor", "warmup", options="trainer pruned"),
    Plan("trainer-mixtral-uneven", "mixtral", "uneven-routing", "adamw", "cosine", options="trainer"),
    Plan("trainer-bert", "bert", "", "adamw", "linear", options="trainer"),
    Plan("lightning-conv-one-cycle", "conv", "", "adamw", "one-cycle", options="lightning"),
    Plan("lightning-mlp-unfreezing", "mlp", "unfreezing", "adam", options="lightning gradually"),
    Plan("lightning-lstm", "lstm", "", "adam", "drops", options="lightning"),
]
SICK = [
    Plan("gpt-hot-layers", "gpt", "hot-layers", options="ema"),
    Plan("gpt-hot-all", "gpt", "hot-all", "adamw", "cosine", options="save-bfloat16"),
    Plan("conv-hot-all", "conv", "hot-all", "momentum", "constant", 5e-4, "bare no-step"),
    Plan("lstm-hot-layers", "lstm", "hot-layers", options="uneven"),
    Plan("lora-hot-layers", "lora", "hot-layers", "adamw"),
    Plan("mlp-poisoned", "mlp", "poisoned", "momentum", "constant"),
    Plan("mlp-poisoned-sgd", "mlp", "poisoned", "sgd", "cosine", options="no-optimizer"),
    Plan("gpt-reinitialised", "gpt", "reinitialised", options="no-optimizer"),
    Plan("conv-scaled", "conv", "scaled", options="save-float16"),
    Plan("conv-growth", "conv", "growth"),
    Plan("recommender-growth", "recommender", "growth", "adagrad", "constant"),
    Plan("gpt-frozen", "gpt", "frozen", options="bare save-bfloat16"),
    Plan("gpt-detached-decay", "gpt", "detached", "adamw", decay=0.1, options="zero-gradients"),
    Plan("gpt-detached-embedding", "gpt", "detached", "adam", options="embedding ema"),
    Plan("conv-frozen-decay", "conv", "frozen", "momentum", "cosine", 5e-4, "zero-gradients"),
    Plan("mlp-dropped", "mlp", "dropped", "adamw", options="uneven"),
    Plan("recommender-frozen", "recommender", "frozen", "adagrad", "constant"),
    Plan("moe-stacked-dead-decay", "moe-stacked", "dead-experts", "adamw", decay=0.1),
    Plan("moe-stacked-dead", "moe-stacked", "dead-experts", "adam", options="no-optimizer"),
    Plan("moe-separate-dead", "moe-separate", "dead-experts", "adamw"),
    Plan("gpt-lost-optimizer", "gpt", "lost-optimizer", "adamw"),
    Plan("mlp-lost-optimizer-early", "mlp", "lost-optimizer", "adam", options="early"),
    Plan("conv-lost-optimizer", "conv", "lost-optimizer", "rmsprop", options="no-step"),
    Plan("recommender-lost-optimizer", "recommender", "lost-optimizer", "adagrad", "constant"),
    Plan("gpt-nan-slot", "gpt", "nan-slot", "adamw"),
    Plan("recommender-nan-rows", "recommender", "nan-rows", "adagrad", "constant"),
    Plan("conv-half-overflow", "conv", "half-overflow", "adam", options="save-float16 no-optimizer"),
    Plan("mlp-overflow", "mlp", "overflow", "momentum"),
    Plan("trainer-llama-hot-layers", "llama", "hot-layers", "adamw", "cosine", options="trainer"),
    Plan("trainer-bert-hot-all", "bert", "hot-all", "adamw", "linear", options="trainer no-optimizer"),
    Plan("trainer-bert-frozen", "bert", "frozen", "adamw", "linear", options="trainer"),
    Plan("trainer-mixtral-dead", "mixtral", "dead-experts", "adamw", "warmup", options="trainer"),
    Plan("trainer-llama-lost-optimizer", "llama", "lost-optimizer", "adamw", "linear", options="trainer"),
    Plan("trainer-llama-nan-slot", "llama", "nan-slot", "adamw", "cosine", options="trainer"),
    Plan("lightning-conv-hot-layers", "conv", "hot-layers", "adam", options="lightning"),
    Plan("lightning-lstm-frozen", "lstm", "frozen", "adamw", options="lightning"),
    Plan("lightning-mlp-lost-optimizer", "mlp", "lost-optimizer", "adam", options="lightning"),
]


def train(plan: Plan, run: Path) -> labels.Outcome:
    torch.manual_seed(plan.rng.randrange(2**31))
    if plan.has("trainer"):
        return torch_trainers.train_transformers(plan, run)
    if plan.has("lightning"):
        return torch_trainers.train_lightning(plan, run)
    return (torch_loops.train_gan if plan.model == "gan" else torch_loops.train)(plan, run)


if __name__ == "__main__":
    torch.set_num_threads(1)
    labels.main(__doc__, HEALTHY + SICK, train)
