"""Constants, NumPy arrays, scales and shared storages, as the real libraries write and load them."""

import numpy as np
import torch
from support import OracleTest, raw
from torch import nn


class UnusualContents(OracleTest):
    def test_every_float8_code_has_torchs_value(self):
        for name in ("float8_e4m3fnuz", "float8_e5m2fnuz"):
            codes = torch.arange(256, dtype=torch.uint8).view(getattr(torch, name))
            wide = torch.load(self.written("save", self.saved({"w": codes}), "--cast", "float32"))["w"]
            torch.testing.assert_close(wide, codes.float(), rtol=0, atol=0, equal_nan=True)

    def test_a_frozen_module_takes_the_constants_of_another(self):
        paths = [self.folder() / "frozen.pt" for _ in range(2)]
        models = [nn.Sequential(nn.Linear(3, 8), nn.ReLU(), nn.Linear(8, 1)).eval() for _ in paths]
        for model, path in zip(models, paths, strict=True):
            torch.jit.freeze(torch.jit.script(model)).save(path)
        self.assertEqual(len(self.changed(*paths)), 4)
        batch = torch.randn(2, 3)
        copied = torch.jit.load(self.written("save", paths[0]))
        torch.testing.assert_close(copied(batch), models[0](batch))
        restored = torch.jit.load(self.written("restore", paths[0], "--from", paths[1], "--match", "*"))
        torch.testing.assert_close(restored(batch), models[1](batch))

    def test_numpy_arrays_are_restored_in_every_protocol(self):
        for protocol in (2, 4, 5):
            with self.subTest(protocol):
                arrays = [np.random.rand(30, 40).T for _ in range(2)]
                base, source = (
                    self.saved({"w": torch.ones(2), "a": array, "again": array}, pickle_protocol=protocol)
                    for array in arrays
                )
                self.assertEqual(self.changed(base, source), {"a", "again"})
                path = self.written("restore", base, "--from", source, "--match", "a")
                loaded = torch.load(path, weights_only=False)
                np.testing.assert_array_equal(loaded["a"], arrays[1])
                self.assertIs(loaded["a"], loaded["again"])

    def test_a_pickled_dict_is_restored(self):
        nets = [{"conv": [np.random.rand(2, 3), np.random.rand(3)], "epoch": n} for n in range(2)]
        for name, prefix in (("net.npy", ""), ("net.npz", "net.")):
            paths = [self.folder() / name for _ in nets]
            for path, net in zip(paths, nets, strict=True):
                np.savez_compressed(path, net=net) if prefix else np.save(path, net)
            path = self.written(
                "restore", paths[0], "--from", paths[1], "--match", f"{prefix}conv.1", name=name
            )
            loaded = np.load(path, allow_pickle=True)
            net = (loaded["net"] if prefix else loaded).item()
            np.testing.assert_equal(net, {"conv": [nets[0]["conv"][0], nets[1]["conv"][1]], "epoch": 0})

    def test_scales_by_channel_count(self):
        def saved(scale):
            scales = torch.tensor([0.5, scale])
            real = scales[:, None] * torch.ones(2, 3)
            zeros = torch.zeros(2, dtype=torch.int64)
            return self.saved({"q": torch.quantize_per_channel(real, scales, zeros, 0, torch.qint8)})

        self.assertEqual(self.changed(saved(0.25), saved(0.125)), {"q"})
        self.call(0, "diff", saved(0.25), saved(0.25))

    def test_the_packed_weights_of_a_quantized_model_count(self):
        models = [
            torch.ao.quantization.quantize_dynamic(nn.Sequential(nn.LSTM(4, 4)), {nn.LSTM}) for _ in range(2)
        ]
        for form in (lambda model: model, nn.Module.state_dict):
            paths = [self.saved(form(model)) for model in models]
            self.assertEqual(
                [shape for dtype, shape, _ in self.seen(paths[0]).values() if dtype == "qint8"], [(16, 4)] * 2
            )
            self.assertLessEqual(set(self.seen(paths[0])), self.changed(*paths))
            self.call(0, "diff", paths[0], self.written("save", paths[0]))

    def test_a_column_that_is_left_out_leaves_its_storage(self):
        table = torch.rand(50, 4) + 1
        path = self.written(
            "save", self.saved({"kept": table[:, :3], "user": table[:, 3]}), "--exclude", "user"
        )
        self.assert_loads_as(path, {"kept": table[:, :3]})
        self.assertEqual([value for value in table[:, 3] if raw(value) in path.read_bytes()], [])
