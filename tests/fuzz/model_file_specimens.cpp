#include <fmt/format.h>
#include <zstd.h>

#include <filesystem>

#include "core/codec/crc32c.h"
#include "core/codec/wire.h"
#include "tests/fuzz/specimen.h"
#include "tests/support/builders.h"
#include "tests/support/quantized_files.h"

namespace ckptscope::test {
namespace {

auto quantized_weights(QuantizedSample sample, bool varies_config = false) {
    return [sample = std::move(sample), varies_config](const Scratch& folder) {
        folder.write("model.safetensors", safetensors_with(sample.tensors));
        folder.write("config.json", fmt::format("{{\n\"quantization_config\": {}\n}}\n", sample.config));
        return whole_file(folder, varies_config ? "config.json" : "model.safetensors");
    };
}

void copy_fixture(const Scratch& folder, const char* name) {
    std::filesystem::copy(fixture(name), folder.root(), std::filesystem::copy_options::recursive);
}

auto from_fixture(const char* original, const char* name) {
    return [=](const Scratch& folder) {
        copy_fixture(folder, original);
        return whole_file(folder, name);
    };
}

Varied keras_log(const Scratch& folder) {
    folder.write("epoch_1.keras", read_file(fixture("keras_files/model.keras")));
    return wrapped(folder, "log.csv", "epoch,loss,val_loss\n0,0.5,NA\n1,nan,0.25\n");
}

Varied keras_backup(const Scratch& folder) {
    folder.write("latest.weights.h5", read_file(fixture("keras_files/model.weights.h5")));
    return wrapped(folder, "training_metadata.json", "{\"epoch\": 3,\n\"batch\": 0}\n");
}

/// An uncompressed manifest or node, with the right length and CRC.
std::string ocdbt_envelope(const std::string& magic, const std::string& body) {
    const std::string bytes = magic + packed<std::uint64_t>({body.size() + 18}) + std::string(2, '\0') + body;
    return bytes + packed<std::uint32_t>({crc32c(bytes_of(bytes))});
}

/// The body of the root's only node, or of a manifest that points to it.
auto from_ocdbt(bool varies_manifest) {
    return [=](const Scratch& folder) {
        copy_fixture(folder, "orbax/run/5/default");
        const std::string stored = read_file(std::filesystem::directory_iterator(folder / "d")->path());
        std::string node(1U << 16U, '\0');
        node.resize(ZSTD_decompress(node.data(), node.size(), &stored[14], stored.size() - 18));
        const auto manifest_for = [](const std::string& body) {
            std::string manifest = std::string(20, '\0') + std::string("\0\1\3\0d/n\1\1\0\0\0", 12);
            append_varint(manifest, body.size() + 18);
            return manifest;
        };
        const auto place = [&folder](const std::string& body, const std::string& manifest) {
            folder.write("d/n", ocdbt_envelope("\x0C\xDB\x20\xDE", body));
            folder.write("manifest.ocdbt", ocdbt_envelope("\x0C\xDB\x3A\x2A", manifest));
        };
        return Varied{.seed = varies_manifest ? manifest_for(node) : node,
                      .place = [=](const std::string& bytes) {
                          varies_manifest ? place(node, bytes) : place(bytes, manifest_for(bytes));
                      }};
    };
}

}  // namespace

Specimens model_file_specimens() {
    const std::string words = packed<std::uint64_t>({1}) + "t" + packed<std::uint32_t>({9, 8}) +
                              packed<std::uint64_t>({1, 2}) + "ab";
    const std::string gguf =
        gg::file({gg::text("general.architecture", "llama"), gg::count("general.alignment", 32), words},
                 {gg::q8("w", 2), gg::floats("b", {2}, {1, 2}), {"k", 12, {256}, std::string(144, '\x21')}});
    return {
        {"gguf.file", file("m.gguf", gguf), "m.gguf"},
        {"quantized.fp8", quantized_weights(fp8_sample()), ""},
        {"quantized.int4", quantized_weights(int4_sample()), ""},
        {"quantized.mxfp4", quantized_weights(mxfp4_sample()), ""},
        {"quantized.nf4", quantized_weights(nf4_sample()), ""},
        {"quantized.gptq", quantized_weights(gptq_sample(3, false, {32, 32})), ""},
        {"quantized.awq", quantized_weights(awq_sample({8, 4})), ""},
        {"quantized.config", quantized_weights(int4_sample(), true), "", use_checkpoint, true},
        {"hdf5.weights", from_fixture("keras_files", "model.weights.h5"), "model.weights.h5"},
        {"hdf5.legacy", from_fixture("keras_files", "legacy.h5"), "legacy.h5"},
        {"keras.zip", from_fixture("keras_files", "model.keras"), "model.keras"},
        {"keras.index", from_fixture("keras_files", "shards.weights.json"), "shards.weights.json",
         use_checkpoint, true},
        {"keras.log", keras_log, "", use_run, true},
        {"keras.backup", keras_backup, "", use_run, true},
        {"ocdbt.manifest", from_ocdbt(true), ""},
        {"ocdbt.node", from_ocdbt(false), ""},
        {"zarr.description", from_fixture("orbax/zarr3", "params.w/zarr.json"), ""},
        {"zarr.shard", from_fixture("orbax/zarr3", "params.w/c/0/1"), ""},
        {"orbax.tree", from_fixture("orbax/run", "5/default/_METADATA"), ""},
        {"orbax.step", from_fixture("orbax/run", "5/_CHECKPOINT_METADATA"), "", use_run},
        {"orbax.sharding", from_fixture("orbax/run", "5/default/_sharding"), ""},
        {"msgpack.file", from_fixture("orbax", "state.msgpack"), "state.msgpack"},
    };
}

}  // namespace ckptscope::test
