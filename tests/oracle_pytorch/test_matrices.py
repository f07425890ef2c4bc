"""Totals, spectra, norms, neighbours and cast errors agree with NumPy."""

import numpy as np
import torch
from support import OracleTest


def matrices():
    low_rank = torch.randn(600, 8) @ torch.randn(8, 700)
    return {
        "flat": torch.randn(700, 600),
        "low_rank": low_rank,
        "low_rank_and_noise": low_rank + 0.01 * torch.randn(600, 700),
        "orthogonal": torch.linalg.qr(torch.randn(600, 600))[0].contiguous(),
        "power_law": torch.randn(650, 650) / torch.arange(1, 651),
        "tall": torch.randn(20_000, 12).bfloat16(),
        "wide": torch.randn(12, 20_000).half(),
        "convolution": torch.randn(24, 8, 3, 3),
    }


def as_matrix(tensor):
    return tensor.double().numpy().reshape(len(tensor), -1)


class Matrices(OracleTest):
    def assert_spectrum(self, found, matrix, count):
        values = np.linalg.svd(matrix, compute_uv=False)
        np.testing.assert_allclose(
            found["singular_values"], values[:count], rtol=0.01, atol=1e-6 * values[0], err_msg=found["name"]
        )
        rank = int(np.searchsorted(np.cumsum(values**2), 0.9 * np.sum(values**2))) + 1
        self.assertEqual(found["effective_rank"], rank if rank <= count else None, found["name"])

    def test_spectra_of_weights(self):
        tensors = matrices()
        path = self.saved(tensors)
        for count in (1, 32):
            variables = self.ask("stats", path, "--spectrum", count)["variables"]
            self.assertEqual(len(variables), len(tensors))
            for found in variables:
                self.assert_spectrum(found, as_matrix(tensors[found["name"]]), count)

    def test_spectrum_of_a_low_rank_update(self):
        a = torch.randn(500, 900)
        b = a + 0.01 * torch.randn(500, 4) @ torch.randn(4, 900)
        answer = self.ask("diff", self.saved({"w": a}), self.saved({"w": b}), "--spectrum", 8, status=1)
        self.assert_spectrum(answer["variables"][0], as_matrix(b) - as_matrix(a), 8)

    def test_totals(self):
        layer = torch.nn.TransformerEncoderLayer(16, 2, 32)
        model = torch.nn.TransformerEncoder(layer, 3, enable_nested_tensor=False)
        a = {name: torch.randn_like(value) for name, value in model.state_dict().items()}
        b = {name: value + 0.1 * torch.randn_like(value) for name, value in a.items()}
        for by, count in (("layer", 3), ("module", 7)):
            groups = self.ask("diff", self.saved(a), self.saved(b), "--by", by, status=1)["groups"]
            self.assertEqual(len(groups), count)
            self.assertCountEqual([name for group in groups for name in group["variables"]], a)
            for group in groups:
                old, new = (
                    np.concatenate([as_matrix(side[name]).ravel() for name in group["variables"]])
                    for side in (a, b)
                )
                self.assertAlmostEqual(
                    group["relative_l2"], np.linalg.norm(new - old) / np.linalg.norm(old), 9
                )

    def test_norms_and_neighbours(self):
        for shape in ((3000, 40), (40, 30_000)):
            table = torch.randn(shape)
            table[17] *= 9
            table[:, 5] *= 20
            answer = self.ask("rows", self.saved({"w": table}), "w", "--near", 3)
            values = as_matrix(table)
            for key, axis, index in (("outlier_rows", 1, 17), ("outlier_columns", 0, 5)):
                self.assertEqual(answer[key][0]["index"], index)
                self.assertAlmostEqual(answer[key][0]["l2"], np.linalg.norm(values, axis=axis)[index], 8)
            cosines = values @ values[3] / np.linalg.norm(values, axis=1) / np.linalg.norm(values[3])
            self.assertEqual([row["index"] for row in answer["near"]], list(np.argsort(-cosines)[1:11]))

    def test_rows_that_adam_never_reached(self):
        table = torch.nn.Embedding(50, 4)
        optimizer = torch.optim.AdamW(table.parameters())
        table(torch.arange(45)).square().sum().backward()
        optimizer.step()
        path = self.saved({"model": table.state_dict(), "optimizer": optimizer.state_dict()})
        untouched = self.ask("rows", path, "model.weight")["untouched_rows"]
        self.assertEqual([row["index"] for row in untouched], list(range(45, 50)))

    def test_cast_errors(self):
        values = torch.randn(50_000) * 10 ** torch.empty(50_000).uniform_(-10, 6)
        found = self.ask("stats", self.saved({"w": values}), "--cast", "float16")["variables"][0]
        cast = values.half().double()
        fits = cast.isfinite()
        self.assertEqual(found["cast_overflows"], int((~fits).sum()))
        self.assertAlmostEqual(found["cast_flushed_share"], float((cast == 0).double().mean()))
        error = (cast - values)[fits].norm() / values[fits].double().norm()
        self.assertAlmostEqual(found["cast_relative_l2"], float(error))
