"""Python's own pickle and tarfile, with NumPy, write what ckptscope reads and load what it writes."""

import argparse
import collections
import io
import pickle
import struct
import tarfile
from pathlib import Path

import numpy as np
import tensorflow as tf
from support import OracleTest

NAMES = "StructuredToParameterName@@"
SPLITS = "UnpackBigParamInfor@@"
PROTOCOLS = (2, 3, 4, 5)
TYPES = ("b1", "i1", "i2", "i4", "i8", "u1", "u4", "u8", "f2", "f4", "f8", "c8", "c16")


def noise(shape, dtype="f4", seed=0):
    return (np.random.default_rng(seed).random(shape) * 100).astype(dtype)


def plain(value):
    """A form that compares arrays bit for bit, and containers by type and order."""
    if isinstance(value, np.ndarray):
        return value.dtype.name, value.shape, value.astype(value.dtype.newbyteorder("<")).tobytes()
    if isinstance(value, dict):
        return type(value), [(key, plain(item)) for key, item in value.items()]
    if isinstance(value, list | tuple):
        return type(value), [plain(item) for item in value]
    return type(value), value


def training_state(seed):
    return {
        "model": collections.OrderedDict(
            w=("linear_0.w_0", noise((300, 200), seed=seed)), b=("linear_0.b_0", noise(3, seed=seed))
        ),
        "averages": [noise(2, seed=seed), noise(4, seed=seed)],
        "LR_Scheduler": {"last_epoch": 7, "last_lr": 1e-3, "best": np.float32(0.5)},
        "arguments": argparse.Namespace(name="\u5b9e\u9a8c" * 100, tags={1, 2}, seed=-(2**80), raw=b"\xff"),
        "labels": np.array(["cat", "dog"]),
        3: (None, True, 2**40, frozenset("a"), bytearray(b"ab")),
    }


class Pickles(OracleTest):
    def dumped(self, value, protocol=4):
        path = self.folder() / "model.pdparams"
        path.write_bytes(pickle.dumps(value, protocol))
        return path

    def loaded(self, *arguments):
        return pickle.loads(Path(self.written(*arguments)).read_bytes())

    def array(self, path, name, *options):
        target = self.folder() / "array.npy"
        self.call(0, "dump", path, name, "--npy", target, *options)
        return np.load(target)

    def test_every_kind_of_array_is_read_and_written_in_every_protocol(self):
        def arrays(seed):
            return {code: noise((2, 3), code, seed) for code in TYPES} | {
                "scalar": np.array(seed, "i8"),
                "empty": np.zeros((0, 3), "f4"),
                "transposed": noise((1100, 1000), seed=seed).T,
                "column_major": np.asfortranarray(noise((3, 4, 5), "f8", seed)),
            }

        for protocol in PROTOCOLS:
            with self.subTest(protocol=protocol):
                base, source = self.dumped(arrays(0), protocol), self.dumped(arrays(1), protocol)
                restored = self.loaded("restore", base, "--from", source, "--match", "*")
                self.assertTrue(plain(restored) == plain(arrays(1)))
                part = self.array(source, "transposed", "--slice", "940:990,7:9")
                np.testing.assert_array_equal(part, arrays(1)["transposed"][940:990, 7:9])

    def test_big_endian_arrays_are_read(self):
        np.testing.assert_array_equal(self.array(self.dumped({"a": noise(5, ">f8")}), "a"), noise(5, "f8"))

    def test_restoring_keeps_everything_else(self):
        for protocol in PROTOCOLS:
            with self.subTest(protocol=protocol):
                base = self.dumped(training_state(0), protocol)
                source = self.dumped(training_state(1))
                expected = training_state(0)
                expected["model"]["w"] = training_state(1)["model"]["w"]
                restored = self.loaded("restore", base, "--from", source, "--match", "model.w")
                self.assertTrue(plain(restored) == plain(expected))

    def test_dropping_and_renaming_keep_the_structure(self):
        expected = training_state(0)
        expected["averages"][0] = None
        expected["model"] = collections.OrderedDict(weight=expected["model"]["w"])
        expected["bias"] = training_state(0)["model"]["b"]
        edits = ["--exclude", "averages.0", "--rename", "model.w=model.weight", "--rename", "model.b=bias"]
        self.assertTrue(plain(self.loaded("save", self.dumped(training_state(0)), *edits)) == plain(expected))

    def test_the_table_of_names_has_exactly_the_keys_that_are_written(self):
        base = self.dumped({"a": noise(1), "b": noise(2), NAMES: {"a": "p_0", "b": "p_1"}})
        saved = self.loaded("save", base, "--match", "b", "--rename", "b=c")
        self.assertEqual(plain(saved), plain({"c": noise(2), NAMES: {"c": "p_1"}}))

    def test_what_two_routes_share_changes_on_one_only(self):
        shared = {"w": noise(2), "b": noise(3)}
        state = {"best": shared, "last": shared}
        state["itself"] = state
        source = self.dumped({"last.w": noise(2, seed=1)})
        restored = self.loaded("restore", self.dumped(state), "--from", source, "--match", "last.w")
        self.assertEqual(plain(restored["best"]), plain(shared))
        self.assertEqual(plain(restored["last"]), plain(shared | {"w": noise(2, seed=1)}))
        self.assertIs(restored["last"]["b"], restored["best"]["b"])
        self.assertIs(restored["itself"], restored)

    def test_a_split_parameter_stays_split(self):
        def split(name, flat):
            keys = [f"{name}@@.0", f"{name}@@.1"]
            table = {name: {"OriginShape": (5, 2), "slices": keys}}
            return {SPLITS: table, keys[0]: flat[:7], keys[1]: flat[7:]}

        base = self.dumped(split("w", noise(10)), 2)
        np.testing.assert_array_equal(self.array(base, "w"), noise((5, 2)))
        source = self.dumped({"w": noise((5, 2), seed=1)})
        restored = self.loaded("restore", base, "--from", source, "--match", "w")
        self.assertEqual(plain(restored), plain(split("w", noise(10, seed=1))))
        self.assertEqual(plain(self.loaded("save", base, "--rename", "w=v")), plain(split("v", noise(10))))

    def test_another_format_becomes_a_state_dict(self):
        prefix = str(self.folder() / "model")
        tensors = [tf.constant(noise((2, 3))), tf.constant([1.0], tf.bfloat16)]
        tf.raw_ops.SaveV2(prefix=prefix, tensor_names=["a", "h"], shape_and_slices=["", ""], tensors=tensors)
        expected = {NAMES: {"a": "a", "h": "h"}, "a": noise((2, 3)), "h": np.array([0x3F80], "u2")}
        self.assertEqual(plain(self.loaded("save", prefix, "--format", "paddle-pickle")), plain(expected))


class Tars(OracleTest):
    def members(self, path):
        with tarfile.open(path) as archive:
            return {member.name: archive.extractfile(member).read() for member in archive}

    def test_tars_of_every_dialect_are_read_and_written(self):
        name = "w" * 90
        values = struct.pack("<iIQ", 0, 4, 2**20) + noise(2**20).tobytes()

        def pair(name):
            config = b"\x0a" + bytes([len(name)]) + name.encode() + b"\x10\x80\x80\x40"
            return {name: values, name + ".protobuf": config}

        for dialect in (tarfile.USTAR_FORMAT, tarfile.GNU_FORMAT, tarfile.PAX_FORMAT):
            for mode, suffix in (("w", ".tar.gz"), ("w:gz", ".tar")):
                with self.subTest(dialect=dialect, mode=mode):
                    base, new = self.folder() / "base", self.folder() / ("new" + suffix)
                    with tarfile.open(base, mode, format=dialect) as archive:
                        for member, data in pair(name).items():
                            header = tarfile.TarInfo("./a_folder_of_some_length/" + member)
                            header.size = len(data)
                            archive.addfile(header, io.BytesIO(data))
                    self.change("save", base, "--rename", "w=" + "v" * 30, "--out", new)
                    self.assertEqual(new.read_bytes()[:2] == b"\x1f\x8b", suffix == ".tar.gz")
                    self.assertTrue(self.members(new) == pair("v" * 30 + name[1:]))
