"""safetensors and NumPy judge their formats, and every format is converted to every other."""

import itertools
import json

import numpy as np
import safetensors.torch
import torch
from models import noise, of_all_dtypes, train, views
from safetensors import safe_open
from support import OracleTest, exactly, raw
from test_distributed import load_flat

NAMES = {
    "torch": "new.pt",
    "safetensors": "new.safetensors",
    "torch-dcp": "new",
    "npz": "new.npz",
    "tf-v2": "new",
    "tf-v1": "new",
    "mindspore": "new.ckpt",
    "paddle-pickle": "new.pdparams",
    "paddle-tar": "new.tar",
}


def load_safetensors(path):
    with safe_open(path, "pt") as file:
        return {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118


def load_npz(path):
    with np.load(path) as archive:
        return {name: torch.from_numpy(array) for name, array in archive.items()}


LOADERS = {
    "torch": lambda path: torch.load(path, weights_only=True, mmap=True),
    "safetensors": load_safetensors,
    "torch-dcp": load_flat,
    "npz": load_npz,
}


class Safetensors(OracleTest):
    def holding(self, tensors, **metadata):
        path = self.folder() / "weights.safetensors"
        safetensors.torch.save_file(tensors, path, metadata or None)
        return path

    def test_every_dtype_is_read_and_restored_under_the_same_metadata(self):
        old, new = (of_all_dtypes(without=["complex128"]) for _ in range(2))
        new["scales"] = noise(torch.float8_e8m0fnu, 4)
        base = self.holding(new, format="pt", note='"é"\n')
        self.assert_same(self.seen(base), exactly(new))
        restore = ["restore", base, "--from", self.holding(old), "--match", "*16"]
        path = self.written(*restore, name="new.safetensors")
        loaded = load_safetensors(path)
        self.assert_same(exactly(loaded), exactly(new | {name: old[name] for name in old if "16" in name}))
        self.assertEqual(raw(loaded["scales"]), raw(new["scales"]))
        with safe_open(path, "pt") as file:
            self.assertEqual(file.metadata(), {"format": "pt", "note": '"é"\n'})

    def test_a_cut_download_names_what_it_hits(self):
        tensors = {name: torch.randn(100) for name in "abc"}
        path = self.holding(tensors)
        path.write_bytes(path.read_bytes()[:-500])
        self.assertEqual(self.damaged(path), {"b", "c"})
        mended = self.written(
            "restore", path, "--from", self.holding(tensors), "--match", "*", name="m.safetensors"
        )
        self.assert_same(exactly(load_safetensors(mended)), exactly(tensors))

    def test_shards_have_an_index(self):
        tensors = of_all_dtypes(without=["complex128"])
        folder = self.written("save", self.holding(tensors), "--shards", 3, name="model")
        index = json.loads((folder / "model.safetensors.index.json").read_text())
        self.assertEqual(len(set(index["weight_map"].values())), 3)
        self.assertEqual(index["metadata"]["total_size"], sum(tensor.nbytes for tensor in tensors.values()))
        loaded = {name: load_safetensors(folder / shard)[name] for name, shard in index["weight_map"].items()}
        self.assert_same(exactly(loaded), exactly(tensors))


class NumPy(OracleTest):
    def test_arrays_of_any_order_and_kind(self):
        numbers = np.random.default_rng(0).normal(size=(3, 4, 5))
        arrays = {"a/big": numbers.astype(">f4"), "columns": np.asfortranarray(numbers), "one": np.int16(3)}
        others = {"words": np.array(["é", "two"]), "records": np.zeros(2, "i4,f8")}
        expected = {
            name: torch.tensor(array.astype(array.dtype.newbyteorder("<"))) for name, array in arrays.items()
        }
        for save in (np.savez, np.savez_compressed):
            path = self.folder() / "arrays.npz"
            save(path, **arrays, **others)
            seen = self.seen(path)
            self.assert_same({name: seen[name] for name in arrays}, exactly(expected))
            with np.load(self.written("save", path, name="new.npz")) as loaded:
                self.assertEqual(sorted(loaded), sorted(arrays | others))
                for name, array in (arrays | others).items():
                    np.testing.assert_array_equal(loaded[name], array)

    def test_a_lone_array(self):
        path = self.folder() / "lone.npy"
        np.save(path, np.arange(6).reshape(2, 3).T)
        np.testing.assert_array_equal(np.load(self.written("save", path, name="new.npy")), np.load(path))


class Converting(OracleTest):
    def convert(self, path, to):
        return self.written("save", path, "--format", to, name=NAMES[to])

    def test_from_every_format_to_each_of_pytorchs(self):
        tensors = {"layer.w": torch.randn(5, 3).T, "layer.b": torch.randn(1, 5)}
        first = self.saved(tensors)
        sources = {name: self.convert(first, name) for name in NAMES}
        for (source, path), (target, load) in itertools.product(sources.items(), LOADERS.items()):
            with self.subTest(f"{source} to {target}"):
                self.assert_same(exactly(load(self.convert(path, target))), exactly(tensors))

    def test_all_dtypes_and_views_that_a_format_has(self):
        lacking = {"safetensors": ["complex128"], "npz": ["bfloat16", "float8_e4m3fn", "float8_e5m2"]}
        for target, load in LOADERS.items():
            with self.subTest(target):
                tensors = of_all_dtypes(without=lacking.get(target, [])) | views()
                path = self.convert(self.saved(tensors), target)
                self.assert_same(exactly(load(path)), exactly(tensors))
                self.assert_same(exactly(LOADERS["torch"](self.convert(path, "torch"))), exactly(tensors))
            for name in lacking.get(target, []):
                path = self.saved({"odd": noise(getattr(torch, name), 2)})
                said = self.refusal("save", path, "--format", target, "--out", self.folder() / NAMES[target])
                self.assertRegex(said, f"odd.*cannot hold {name}")

    def test_the_plan_says_what_stays_behind(self):
        training = self.saved({"w": torch.ones(2, 2), "epoch": train(1)[0]["epoch"]})
        described = self.folder() / "described.safetensors"
        safetensors.torch.save_file({"w": torch.ones(2, 2)}, described, {"format": "pt", "licence": "MIT"})
        for target, name in NAMES.items():
            for path, own, lost in [(training, "torch", "epoch"), (described, "safetensors", "licence")]:
                with self.subTest(f"{own} to {target}"):
                    said = self.change("save", path, "--format", target, "--out", self.folder() / name)
                    self.assertEqual(lost in said, target != own, said)
                    self.assertEqual("names and layouts as they are" in said, target != own, said)

    def test_integers_are_not_converted_without_their_scale(self):
        path = self.saved({"packed": torch.quantize_per_tensor(torch.ones(2), 0.1, 0, torch.qint8)})
        said = self.refusal("save", path, "--format", "tf-v2", "--out", self.folder() / "new")
        self.assertRegex(said, "packed.*without their scale")

    def test_a_partitioned_variable_becomes_chunks_or_one_tensor(self):
        tensors = {"table": torch.randn(10, 3)}
        split = self.written(
            "save",
            self.saved(tensors),
            "--format",
            "tf-v2",
            "--partition",
            "table=3",
            "--ids",
            "div",
            name="new",
        )
        for target, load in LOADERS.items():
            self.assert_same(exactly(load(self.convert(split, target))), exactly(tensors))
