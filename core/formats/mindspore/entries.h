#pragma once

#include "core/codec/checksum.h"

// A `.ckpt` file is a sequence of entries with no index. It may exceed 2 GiB, so it is never parsed whole.
namespace ckptscope::mindspore {

inline constexpr std::string_view kTrailerMark = "crc_num";
inline constexpr std::uint64_t kTrailerBytes = 17;

enum class FileKind : std::uint8_t { Other, Checkpoint, Strategy, Encrypted };

/// Decides by the first bytes, or by the name if those are not enough.
FileKind kind_of_file(const FilePtr& file);

/// The consecutive entries of one tag.
struct Tensor {
    std::string tag;
    std::string type;
    /// The whole tensor's dims, as stored: a scalar's are [0].
    std::vector<std::int64_t> dims;
    /// The parts of its content. In a truncated file, the last one reaches past the end.
    std::vector<Extent> runs;
    /// The bytes of each entry after its tag.
    std::vector<Extent> bodies;
    /// True for a hash table. Then `runs` equals `bodies`, and `dims` covers all its values.
    bool is_map = false;
    /// Why its entries do not form one tensor. Empty if they do.
    std::string flaw;

    std::uint64_t bytes() const;
};

struct Entries {
    FilePtr file;
    /// Listed in the file's order, with each tag once.
    std::vector<Tensor> tensors;
    /// The CRC trailer.
    std::optional<Checksum> trailer;
    /// Why the walk stopped early, or that the file ends inside a tensor.
    std::optional<Problem> cut;
    std::vector<std::string> repeated_tags;

    static Entries read(const FilePtr& file, JobContext& job);
};

}  // namespace ckptscope::mindspore
