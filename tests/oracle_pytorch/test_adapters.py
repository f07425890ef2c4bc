"""A merged adapter is what PEFT's merge_and_unload gives, or the merge is refused."""

import warnings

import peft
import torch
import transformers
from program import backdate
from safetensors.torch import load_file, save_file
from support import OracleTest, exactly
from torch import nn


def llama(**options):
    sizes = {"hidden_size": 16, "intermediate_size": 24, "num_hidden_layers": 2, "num_attention_heads": 2}
    return transformers.LlamaForCausalLM(transformers.LlamaConfig(vocab_size=40, **sizes, **options))


def gpt2(**options):
    config = transformers.GPT2Config(vocab_size=40, n_embd=16, n_layer=2, n_head=2, n_positions=8, **options)
    return transformers.GPT2LMHeadModel(config)


def adapted(model, config):
    """B starts at zero, and so would hide most mistakes."""
    model = peft.get_peft_model(model, config)
    with torch.no_grad():
        for parameter in model.parameters():
            parameter += torch.randn_like(parameter) * 0.1 * parameter.requires_grad
    return model


class Adapters(OracleTest):
    def setUp(self):
        super().setUp()
        self.enterContext(warnings.catch_warnings(action="ignore"))

    def base_and_adapter(self, model, config, **options):
        base, adapter = self.folder(), self.folder()
        model.save_pretrained(base, **options)
        adapted(model, config).save_pretrained(adapter)
        backdate(base)
        return base, adapter

    def assert_merges(self, model, config, *flags, **options):
        kind = type(model)
        base, adapter = self.base_and_adapter(model, config, **options)
        theirs = peft.PeftModel.from_pretrained(kind.from_pretrained(base), adapter).merge_and_unload()
        merged = self.written("save", base, "--adapter", adapter, *flags, name="merged")
        torch.testing.assert_close(kind.from_pretrained(merged).state_dict(), theirs.state_dict())
        by_adapter, by_merged = (self.ask("diff", base, each, status=1) for each in (adapter, merged))
        self.assertEqual(by_adapter["variables"], by_merged["variables"])

    def test_kinds_of_lora(self):
        kinds = {
            "plain": {},
            "all layers": {"target_modules": "all-linear", "r": 5, "lora_alpha": 11, "use_rslora": True},
            "patterns": {"rank_pattern": {"1.self_attn.q_proj": 2}, "alpha_pattern": {"^model.*v_proj": 3}},
            "embedding and head": {"target_modules": ["embed_tokens", "lm_head", "up_proj"]},
            "whole modules": {"modules_to_save": ["lm_head", "norm"], "bias": "all"},
            "bias": {"lora_bias": True},
            "dora": {"target_modules": ["embed_tokens", "o_proj", "down_proj"], "use_dora": True},
        }
        for title, options in kinds.items():
            with self.subTest(title):
                self.assert_merges(llama(attention_bias=True), peft.LoraConfig(**options))

    def test_a_sharded_base_in_bfloat16(self):
        config = peft.LoraConfig(target_modules="all-linear")
        self.assert_merges(llama(tie_word_embeddings=True).bfloat16(), config, max_shard_size="4KB")

    def test_square_weights_of_both_orientations(self):
        for options in (
            {"target_modules": ["attn.c_proj"]},
            {"target_modules": ["attn.c_proj", "lm_head"]},
            {"target_modules": ["c_attn", "c_proj"], "use_dora": True},
        ):
            with self.subTest(options):
                self.assert_merges(gpt2(tie_word_embeddings=False), peft.LoraConfig(**options))

    def test_a_base_that_was_saved_without_its_prefix(self):
        model = gpt2()
        bare = self.folder()
        model.transformer.save_pretrained(bare)
        _, adapter = self.base_and_adapter(model, peft.LoraConfig())
        start = transformers.GPT2LMHeadModel.from_pretrained(bare)
        theirs = peft.PeftModel.from_pretrained(start, adapter).merge_and_unload().transformer
        merged = self.written("save", bare, "--adapter", adapter, name="merged")
        torch.testing.assert_close(load_file(merged / "model.safetensors"), theirs.state_dict())

    def test_convolutions(self):
        model = nn.ModuleDict({"wide": nn.Conv2d(3, 6, 3), "thin": nn.Conv2d(6, 4, 1)})
        base, adapter = self.folder() / "net.safetensors", self.folder()
        save_file(model.state_dict(), base)
        model = adapted(model, peft.LoraConfig(r=2, target_modules=["wide", "thin"], use_dora=True))
        model.save_pretrained(adapter)
        merged = self.written("save", base, "--adapter", adapter, name="merged.safetensors")
        torch.testing.assert_close(load_file(merged), model.merge_and_unload().state_dict())

    def test_what_cannot_be_merged_rightly_is_refused_by_name(self):
        tied = {"tie_word_embeddings": True}
        for name, model, config in [
            ("IA3", llama(), peft.IA3Config()),
            ("pissa", llama(), peft.LoraConfig(init_lora_weights="pissa")),
            ("olora", llama(), peft.LoraConfig(init_lora_weights="olora")),
            ("trainable_token_indices", llama(), peft.LoraConfig(trainable_token_indices=[1, 2])),
            ("layer_replication", llama(), peft.LoraConfig(layer_replication=[(0, 2), (1, 2)])),
            ("tie_word_embeddings", llama(**tied), peft.LoraConfig(target_modules=["lm_head"])),
            ("tie_word_embeddings", llama(**tied), peft.LoraConfig(target_modules=["embed_tokens"])),
            ("tie_word_embeddings", llama(**tied), peft.LoraConfig(modules_to_save=["embed_tokens"])),
        ]:
            with self.subTest(name):
                base, adapter = self.base_and_adapter(model, config)
                self.assertIn(name, self.refusal("save", base, "--adapter", adapter, "--out", base / "new"))

    def test_a_tied_embedding_is_forced_as_peft_merges_it(self):
        config = peft.LoraConfig(target_modules=["embed_tokens"])
        self.assert_merges(llama(tie_word_embeddings=True), config, "--force")

    def test_a_and_b_are_restored_as_a_pair(self):
        base, source, other = (
            self.base_and_adapter(llama(), peft.LoraConfig(lora_alpha=alpha))[1] for alpha in (8, 8, 16)
        )
        choice = ["--match", "*layers.1.self_attn.q_proj.lora_A*"]
        own, old, new = (
            load_file(folder / "adapter_model.safetensors")
            for folder in (base, source, self.written("restore", base, "--from", source, *choice, name="new"))
        )
        own |= {name: old[name] for name in old if "layers.1.self_attn.q_proj" in name}
        self.assert_same(exactly(new), exactly(own))
        message = self.refusal("restore", base, "--from", other, *choice, "--out", base / "new")
        self.assertIn("LoRA scale is 1 in", message)
