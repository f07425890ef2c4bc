#pragma once

#include <functional>
#include <vector>

#include "core/codec/checksum.h"

namespace ckptscope {

/// Bytes that may be stored deflated, and may have a checksum.
struct Blob {
    /// Where they are read. For deflated ones, that is a file of their own.
    Extent bytes;
    /// The stored bytes, if they are deflated.
    std::optional<Extent> packed;
    std::optional<Checksum> checksum;
};

struct ZipMember {
    std::string name;
    Blob data;
    /// Its local header has another name than the directory. Python's `zipfile` fails on that, and torch does
    /// not look.
    bool is_misnamed = false;
};

bool starts_as_zip(std::string_view head);
/// Whether the record that ends a zip is there.
bool has_zip_end(const Extent& archive);
/// Empty unless it starts as a zip that is long enough to tell.
std::string first_zip_name(const FilePtr& archive);

/// The files of a zip that may lie within a larger file, in the directory's order. A stored CRC of 0 is none.
/// A member that cannot be read lies in an unavailable file. Throws if the directory is lost.
std::vector<ZipMember> list_zip(const Extent& archive, const JobContext& job);

/// The members of a zip without a directory, as far as their local headers lead. The last may reach past the
/// archive's end. Where a header has no size, `size_of` is asked, given all that follows the header.
std::vector<ZipMember> list_zip_remains(
    const Extent& archive,
    const std::function<std::uint64_t(const std::string& name, const Extent& rest)>& size_of);

/// Gives what goes around the members of a zip that is written front to back. They are stored, and aligned so
/// that they can be mapped. No length depends on a CRC.
class ZipFraming {
public:
    std::string before_member(const std::string& name, std::uint64_t size);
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
