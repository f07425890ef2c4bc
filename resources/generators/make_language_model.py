#!/usr/bin/env python3
# mypy: allow-subclassing-any, disable-error-code="import-not-found"
"""Train the bundled language-model sample anew. Needs PyTorch, Transformers and Accelerate.

A tiny Llama learns simulated English. Two thirds in, the learning rate of three layers jumps and then keeps
climbing. Their weights show it at the next save, the loss only later, and nothing becomes NaN.
"""

import argparse
import contextlib
import itertools
import random
import shutil
from pathlib import Path
from typing import Any

import tokenizers
import torch
import transformers
from sample_files import SAMPLES, check_size, record_times

NAME = "language-model"
STEPS, SAVE_EVERY, LENGTH = 1000, 100, 24
FAULT_STEP, FAULT_LAYERS = 660, (5, 6, 7)
FIRST_FACTOR, DOUBLES_EVERY, LAST_FACTOR = 20, 50, 1000

# Who or what each verb takes as its object.
OBJECTS = {
    "reads writes finds keeps": "letter book story report poem note",
    "bakes eats sells shares": "bread cake pie apple soup cheese",
    "paints builds repairs opens": "door window gate boat bridge house",
    "feeds follows watches calls": "horse dog cat bird sheep goat",
}
PEOPLE = "farmer teacher sailor baker doctor child painter miller student neighbour"
ADJECTIVES = "old young quiet busy tired clever kind"
PLACES = "in the garden,by the river,at the market,near the station,on the hill,in the kitchen"
TIMES = "In the morning,At night,On Sunday,After lunch,Every winter"


def sentence(rng: random.Random) -> str:
    def pick(choices: str, separator: str = " ") -> str:
        words = choices.split(separator)
        return rng.choices(words, [1 / rank for rank in range(1, len(words) + 1)])[0]

    verbs, things = rng.choice(list(OBJECTS.items()))
    opening = f"{pick(TIMES, ',')}, the" if rng.random() < 0.3 else "The"
    person = f"{pick(ADJECTIVES)} {pick(PEOPLE)}" if rng.random() < 0.5 else pick(PEOPLE)
    action = f"{person} {pick(verbs)} the {pick(things)}"
    if rng.random() < 0.4:
        action = f"{person}s {pick(verbs).removesuffix('s')} the {pick(things)}"
        action = action.replace("childs", "children").replace("watche ", "watch ")
    place = f" {pick(PLACES, ',')}" if rng.random() < 0.5 else ""
    return f"{opening} {action}{place}."


def train_tokenizer(texts: list[str]) -> Any:
    tokenizer = tokenizers.Tokenizer(tokenizers.models.BPE(unk_token="<unk>"))
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.Sequence(
        [tokenizers.pre_tokenizers.Metaspace(), tokenizers.pre_tokenizers.Punctuation()]
    )
    tokenizer.decoder = tokenizers.decoders.Metaspace()
    special = {"unk_token": "<unk>", "bos_token": "<s>", "eos_token": "</s>", "pad_token": "<pad>"}
    trainer = tokenizers.trainers.BpeTrainer(
        vocab_size=256, special_tokens=list(special.values()), show_progress=False
    )
    tokenizer.train_from_iterator(texts, trainer)
    return transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer, **special)


class RaisedRate(transformers.TrainerCallback):
    """Raises the rate of the second parameter group. The log shows only the first group's."""

    def on_pre_optimizer_step(self, args: Any, state: Any, control: Any, **rest: Any) -> None:
        since = state.global_step + 1 - FAULT_STEP
        if since >= 0:
            sound, faulty, _ = rest["optimizer"].param_groups
            faulty["lr"] = sound["lr"] * min(FIRST_FACTOR * 2 ** (since / DOUBLES_EVERY), LAST_FACTOR)


def train(sample: Path) -> None:
    transformers.set_seed(7)
    rng = random.Random(7)
    texts = [" ".join(sentence(rng) for _ in range(3)) for _ in range(12000)]
    tokenizer = train_tokenizer(texts)
    tokens = [token for ids in tokenizer([f"<s>{text}</s>" for text in texts]).input_ids for token in ids]
    rows = [{"input_ids": row, "labels": row} for row in torch.tensor(tokens).split(LENGTH)[:-1]]
    config = transformers.LlamaConfig(
        vocab_size=len(tokenizer),
        hidden_size=16,
        intermediate_size=24,
        num_hidden_layers=12,
        num_attention_heads=2,
        num_key_value_heads=1,
        max_position_embeddings=LENGTH,
        initializer_range=0.05,
        pad_token_id=tokenizer.pad_token_id,
    )
    model = transformers.LlamaForCausalLM(config)
    weights = list(model.parameters())
    hit = {p for layer in FAULT_LAYERS for p in model.model.layers[layer].parameters()}
    # Before, in and after the faulty layers, so that the optimizer's state keeps the model's order.
    groups = [{"params": list(group)} for _, group in itertools.groupby(weights, hit.__contains__)]
    # AdamW's two moments for each weight would not fit in the samples' size.
    optimizer = transformers.Adafactor(groups, lr=2e-3, scale_parameter=False, relative_step=False)
    arguments = transformers.TrainingArguments(
        output_dir=sample.name,
        max_steps=STEPS,
        per_device_train_batch_size=16,
        per_device_eval_batch_size=128,
        optim="adafactor",
        learning_rate=2e-3,
        lr_scheduler_type="cosine_with_min_lr",
        lr_scheduler_kwargs={"min_lr_rate": 0.3},
        warmup_steps=50,
        logging_steps=20,
        eval_strategy="steps",
        eval_steps=SAVE_EVERY,
        save_steps=SAVE_EVERY,
        use_cpu=True,
        disable_tqdm=True,
        report_to="none",
    )
    trainer = transformers.Trainer(
        model,
        arguments,
        train_dataset=rows[256:],
        eval_dataset=rows[:256],
        data_collator=transformers.default_data_collator,
        processing_class=tokenizer,
        optimizers=(optimizer, None),
        callbacks=[RaisedRate()],
    )
    # The checkpoints record output_dir, so it is relative.
    with contextlib.chdir(sample.parent):
        trainer.train()
    if not all(p.isfinite().all() for p in model.parameters()):
        raise SystemExit("the sample must diverge without NaN")


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    torch.set_num_threads(1)
    sample = SAMPLES / NAME
    shutil.rmtree(sample, ignore_errors=True)
    train(sample)
    record_times(sample)
    check_size()


if __name__ == "__main__":
    main()
