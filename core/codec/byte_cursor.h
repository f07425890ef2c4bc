#pragma once

#include <string>
#include <string_view>

#include "core/io/open_files.h"

namespace ckptscope {

/// Reads an extent from front to back through a small buffer. What is skipped is not read, and nothing can
/// be read or allocated past the extent's end: trying throws `Error::Kind::Damaged`.
class ByteCursor {
public:
    /// `files` must outlive the cursor.
    ByteCursor(OpenFiles& files, Extent extent);

    /// The offset in the file.
    std::uint64_t position() const { return position_; }
    std::uint64_t remaining() const { return extent_.end() - position_; }
    bool at_end() const { return remaining() == 0; }

    /// Moves to an offset in the file, in either direction.
    void seek(std::uint64_t position);
    /// Skips `length` bytes and returns their extent.
    Extent skip(std::uint64_t length);
    void read(MutableBytes out);
    std::string read_string(std::uint64_t length);
    std::uint64_t read_varint();

    template <typename T>
    T read_fixed() {
        T value{};
        read(std::as_writable_bytes(std::span(&value, 1)));
        return value;
    }

    /// An error at the current position.
    Error damage(std::string_view cause) const;

private:
    void require(std::uint64_t length) const;
    /// The buffered bytes from the present position on; at least one.
    Bytes buffered();

    OpenFiles* files_;
    Extent extent_;
    std::uint64_t position_;
    std::uint64_t buffer_start_ = 0;
    std::string buffer_;
};

}  // namespace ckptscope
