#pragma once

#include <map>
#include <numeric>
#include <string>
#include <vector>

#include "core/base/bytes.h"
#include "core/formats/tensorflow/checkpoint.pb.h"
#include "core/model/tensor/box.h"
#include "tests/support/scratch.h"

// Files that no framework at hand would write: huge, odd, hostile, or Paddle's.
namespace ckptscope::test {

template <typename T>
std::string packed(const std::vector<T>& values) {
    return std::string(chars_of(std::as_bytes(std::span(values))));
}

/// 0, 1, 2 and so on.
template <typename T = float>
std::vector<T> counting(std::size_t count) {
    std::vector<T> values(count);
    std::iota(values.begin(), values.end(), T{0});
    return values;
}

struct TableOptions {
    std::size_t block_bytes = std::size_t{256} * 1024;
    bool snappy = false;
};

/// A sorted table, as LevelDB itself writes it.
std::string build_table(const std::map<std::string, std::string>& entries, const TableOptions& options = {});

/// A TensorFlow V2 checkpoint, whose entries may be bent before it is written.
struct Bundle {
    explicit Bundle(std::size_t shard_count = 1);

    /// Float32, unless the entry is then changed.
    tensorflow::wire::BundleEntry& add(const std::string& name, const Shape& shape, const std::string& bytes,
                                       std::size_t shard = 0);
    /// A scalar.
    void add_string(const std::string& name, const std::string& text);
    /// Returns the prefix.
    std::string write(const Scratch& folder, const std::string& name, const TableOptions& options = {}) const;

    tensorflow::wire::BundleHeader header;
    std::map<std::string, tensorflow::wire::BundleEntry> entries;
    std::vector<std::string> shards;
};

/// A Paddle parameter file.
template <typename T>
std::string parameter_file(const std::vector<T>& values) {
    return packed<std::uint32_t>({0, sizeof(T)}) + packed<std::uint64_t>({values.size()}) + packed(values);
}

/// A complete pass that holds `w`, which counts to 6.
void write_pass(const Scratch& run, const std::string& name);

}  // namespace ckptscope::test
