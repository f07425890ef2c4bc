#pragma once

#include <functional>
#include <vector>

#include "core/codec/checksum.h"

namespace ckptscope {

/// Bytes that may be stored deflated, and may have a checksum.
struct Blob {
    /// Where to read the contents. For a deflated blob, this is in a separate file that decompresses it.
    Extent bytes;
    /// The stored bytes, if they are deflated.
    std::optional<Extent> packed;
    std::optional<Checksum> checksum;
};

struct ZipMember {
    std::string name;
    Blob data;
    /// Its names in the local header and the directory differ. Python's `zipfile` fails on that; torch does
    /// not check.
    bool is_misnamed = false;
};

bool starts_as_zip(std::string_view head);
/// Whether the zip has its end-of-central-directory record.
bool has_zip_end(const Extent& archive);
/// The first member's name. Empty if the file is not a zip, or is too short to hold the name.
std::string first_zip_name(const FilePtr& archive);

/// The files of a zip, in directory order. The zip may be inside a larger file. A stored CRC of 0 means no
/// CRC. An unreadable member gets an unavailable file. Throws if the directory is lost.
std::vector<ZipMember> list_zip(const Extent& archive, const JobContext& job);

/// Recovers the members of a zip without a directory from their local headers. The last may reach past the
/// archive's end. If a header has no size, `size_of` is called with everything after the header.
std::vector<ZipMember> list_zip_remains(
    const Extent& archive,
    const std::function<std::uint64_t(const std::string& name, const Extent& rest)>& size_of);

/// Produces the headers and directory of a zip that is written front to back. Members are uncompressed, and
/// aligned for memory mapping. No length depends on a CRC.
class ZipFraming {
public:
    static constexpr std::uint64_t kAlignment = 64;

    /// Where the data of the next member would start, without further padding.
    std::uint64_t start_of(const std::string& name, std::uint64_t size) const;
    std::string before_member(const std::string& name, std::uint64_t size, std::uint64_t padding = 0);
    std::string after_member(std::uint32_t crc);
    std::string ending() const;

private:
    std::string name_;
    std::uint64_t size_ = 0;
    std::uint64_t start_ = 0;
    std::uint64_t position_ = 0;
    std::uint64_t count_ = 0;
    std::string directory_;
};

}  // namespace ckptscope
