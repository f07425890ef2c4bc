"""The gguf package writes the files, decodes their blocks, and reads what ckptscope writes."""

import gguf
import numpy as np
from program import ProgramTest, backdate

Type = gguf.GGMLQuantizationType
RANDOM = np.random.default_rng(0)
BLOCK_TYPES = [
    kind for kind in Type if gguf.GGML_QUANT_SIZES[kind][0] > 1 and kind not in (Type.Q8_1, Type.Q8_K)
]


def write(path, tensors, architecture="llama", **options):
    writer = gguf.GGUFWriter(path, architecture, **options)
    writer.add_file_type(7)
    writer.add_token_list(["a", "größe", ""])
    writer.add_head_count(2)
    for name, (kind, data) in tensors.items():
        writer.add_tensor(name, data, raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    backdate(path.parent)
    return sorted(path.parent.glob("*.gguf"))[0]


def model():
    """Three matrices in blocks, and a norm."""
    kinds = {"blk.0.attn_q.weight": Type.Q8_0, "blk.0.ffn_up.weight": Type.Q4_0, "output.weight": Type.Q5_1}
    tensors = {
        name: (kind, gguf.quantize(RANDOM.normal(size=(6, 96)).astype("float32"), kind))
        for name, kind in kinds.items()
    }
    return tensors | {"output_norm.weight": (Type.F32, RANDOM.normal(size=5).astype("float32"))}


def comparable(tensors):
    return {name: (kind, data.tobytes()) for name, (kind, data) in tensors.items()}


def read(path):
    """The tensors of all the files in its folder, and the first file's metadata."""
    readers = [gguf.GGUFReader(each) for each in sorted(path.parent.glob("*.gguf"))]
    tensors = {each.name: (each.tensor_type, each.data) for reader in readers for each in reader.tensors}
    return comparable(tensors), {
        key: field.contents() for key, field in readers[0].fields.items() if not key.startswith("GGUF.")
    }


class Gguf(ProgramTest):
    def test_random_blocks_of_every_type_decode_to_the_same_bits(self):
        tensors = {
            kind.name: (kind, RANDOM.integers(0, 256, (64, 16 * gguf.GGML_QUANT_SIZES[kind][1]), "uint8"))
            for kind in BLOCK_TYPES
        }
        seen = self.seen(write(self.folder() / "types.gguf", tensors))
        for name, (kind, blocks) in tensors.items():
            with self.subTest(name), np.errstate(invalid="ignore"):
                expected, actual = (
                    gguf.dequantize(blocks, kind),
                    np.frombuffer(seen[name][2], "float32").reshape(seen[name][1]),
                )
                np.testing.assert_array_equal(actual, expected)
                np.testing.assert_array_equal(
                    np.signbit(actual) | np.isnan(actual), np.signbit(expected) | np.isnan(expected)
                )

    def test_a_restore_copies_the_blocks_and_keeps_the_metadata(self):
        old, new = model(), model()
        source = write(self.folder() / "old.gguf", old)
        for options in ({}, {"split_max_tensors": 2}):
            base = write(self.folder() / "new.gguf", new, **options)
            metadata = read(base)[1]
            self.change("restore", base, "--from", source, "--match", "output.weight", "--in-place")
            self.assertEqual(
                read(base), (comparable(new | {"output.weight": old["output.weight"]}), metadata)
            )

    def test_splitting_and_merging_keep_every_byte(self):
        tensors = model()
        base = write(self.folder() / "m.gguf", tensors)
        first = self.written("save", base, "--shards", "2", name="s.gguf").with_name("s-00001-of-00002.gguf")
        self.assertEqual(
            read(first),
            (
                comparable(tensors),
                read(base)[1] | {"split.no": 0, "split.count": 2, "split.tensors.count": 4},
            ),
        )
        self.assertEqual(self.written("save", first, name="m.gguf").read_bytes(), base.read_bytes())

    def test_a_cast_dequantizes_the_matrices_and_leaves_the_norms(self):
        tensors = model()
        cast, metadata = read(
            self.written(
                "save", write(self.folder() / "m.gguf", tensors), "--cast", "float16", name="f16.gguf"
            )
        )
        halves = {
            name: (Type.F16, gguf.dequantize(data, kind).astype("float16"))
            for name, (kind, data) in tensors.items()
            if kind != Type.F32
        }
        self.assertEqual(cast, comparable(tensors | halves))
        self.assertEqual(metadata["general.file_type"], gguf.LlamaFileType.MOSTLY_F16)
