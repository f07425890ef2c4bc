"""transformers loads a quantized model, and what ckptscope makes of it."""

import json

import torch
from program import backdate
from safetensors.torch import load_file, save_file
from support import OracleTest, exactly
from transformers import AutoModelForCausalLM, LlamaConfig, LlamaForCausalLM


def loaded(folder):
    model, report = AutoModelForCausalLM.from_pretrained(folder, output_loading_info=True)
    assert not any(report.values()), report
    return model


class Quantized(OracleTest):
    def fp8_model(self):
        """With a scale for each block of 16 by 32."""
        folder = self.folder()
        config = LlamaConfig(
            vocab_size=32, hidden_size=64, intermediate_size=96, num_hidden_layers=1, num_attention_heads=2
        )
        LlamaForCausalLM(config).to(torch.bfloat16).save_pretrained(folder)
        tensors = load_file(folder / "model.safetensors")
        for name in [name for name in tensors if "_proj." in name]:
            blocks = tensors[name].float().unflatten(1, (-1, 32)).unflatten(0, (-1, 16))
            scales = blocks.abs().amax((1, 3), keepdim=True) / 448
            tensors[name] = (blocks / scales).reshape(tensors[name].shape).to(torch.float8_e4m3fn)
            tensors[name + "_scale_inv"] = scales[:, 0, :, 0].contiguous()
        save_file(tensors, folder / "model.safetensors", {"format": "pt"})
        quantization = {"quant_method": "fp8", "activation_scheme": "dynamic", "weight_block_size": [16, 32]}
        (folder / "config.json").write_text(
            json.dumps(
                json.loads((folder / "config.json").read_text()) | {"quantization_config": quantization}
            )
        )
        backdate(folder)
        return folder

    def test_a_cast_gives_the_model_that_transformers_dequantizes(self):
        base = self.fp8_model()
        model = loaded(self.written("save", base, "--cast", "bfloat16", name="plain"))
        self.assertFalse(hasattr(model.config, "quantization_config"))
        self.assert_same(exactly(model), exactly(loaded(base).to(torch.bfloat16)))

    def test_a_restored_weight_brings_its_scales_into_any_shard(self):
        base, source = self.fp8_model(), self.fp8_model()
        name = "model.layers.0.mlp.up_proj.weight"
        result = self.written("restore", base, "--from", source, "--match", name, name="mixed")
        result = self.written("save", result, "--shards", "3", name="sharded")
        self.assert_same(
            exactly(loaded(result)), exactly(loaded(base)) | {name: exactly(loaded(source))[name]}
        )

    def test_a_torch_file_is_dequantized_too(self):
        base = self.fp8_model()
        expected = self.seen(self.written("save", base, "--cast", "float32", name="plain"))
        pickled = self.written("save", base, "--format", "torch", name="pickled")
        self.assert_same(
            exactly(loaded(self.written("save", pickled, "--cast", "float32", name="plain"))), expected
        )
