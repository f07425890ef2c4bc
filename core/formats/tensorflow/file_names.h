#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "core/io/storage.h"

// What a file's name says about the save that it belongs to. Names are matched whole, never as text
// prefixes: `model.ckpt-100` does not own `model.ckpt-1000.index`.
namespace ckptscope::tensorflow {

inline constexpr std::string_view kFramework = "TensorFlow";
inline constexpr std::string_view kV1Id = "tf-v1";
inline constexpr std::string_view kSavedModelPrefix = "/variables/variables";
inline constexpr std::string_view kStateFileName = "checkpoint";

struct SaveFileName {
    enum class Kind : std::uint8_t {
        /// `P.index`
        Index,
        /// `P.data-00000-of-00002`
        Data,
        /// `P-00000-of-00002`
        V1Shard,
        /// `P-?????-of-00002`, which names a sharded V1 save
        V1Filespec,
        /// `P.meta`
        Graph,
        /// `P_temp` or `P_temp_<hex>`, where a sharded save is put together
        TempFolder,
        /// `P` itself: an unsharded V1 file, a prefix, or something else entirely
        Bare,
    };

    Kind kind = Kind::Bare;
    /// P
    std::string prefix;
    std::uint64_t shard = 0;
    std::uint64_t shard_count = 0;
    /// The name ends in `.tempstate<digits>`: the file was still being written.
    bool unfinished = false;

    /// A path gives a prefix that is a path too.
    static SaveFileName parse(std::string_view name);
};

std::string index_path(std::string_view prefix);
std::string data_path(std::string_view prefix, std::uint64_t shard, std::uint64_t count);
std::string v1_shard_path(std::string_view prefix, std::uint64_t shard, std::uint64_t count);
std::string v1_filespec(std::string_view prefix, std::uint64_t count);

/// The names of the entries in the prefix's folder that belong to the prefix.
std::vector<SaveFileName> files_of_prefix(const Storage& storage, const std::string& prefix);

}  // namespace ckptscope::tensorflow
