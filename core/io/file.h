#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "core/base/bytes.h"
#include "core/base/error.h"
#include "core/base/job_context.h"

namespace ckptscope {

/// An open file. Not thread-safe.
class FileReader {
public:
    virtual ~FileReader() = default;
    /// Fills `out` from `offset`, or throws. The caller has checked the range against `File::size`.
    virtual void read(std::uint64_t offset, MutableBytes out) = 0;
};

/// A file as it was when first examined: on a disk, inside another file or in memory. It holds no descriptor,
/// so a checkpoint can have any number of them. Thread-safe.
class File {
public:
    File(std::string path, std::uint64_t size) : path_(std::move(path)), size_(size) {}
    virtual ~File() = default;

    const std::string& path() const { return path_; }
    std::string_view name() const;
    std::uint64_t size() const { return size_; }

    /// Why the file cannot be read, if it is missing, forbidden or only a placeholder.
    virtual const Problem* fault() const { return nullptr; }
    /// Changes whenever the file's contents may have changed. Empty if that cannot be guaranteed.
    virtual std::string identity() const { return {}; }
    /// Whether its bytes are those of the local file at its path, and not unpacked or downloaded.
    virtual bool is_on_disk() const { return false; }
    /// Whether its bytes cross a network to reach the backend that has opened it.
    virtual bool is_downloaded() const;
    /// Throws if the file has changed since it was examined. Downloads are charged to `job`, or without one
    /// to the job that examined the file.
    virtual std::unique_ptr<FileReader> open(const JobLink& job) const = 0;
    /// While the result lives, all readers share one descriptor. Each open is a round trip on a network disk.
    [[nodiscard]] virtual std::shared_ptr<const void> keep_open() const { return nullptr; }
    /// Starts downloading a range, which stays in memory as long as the result does. Null for a local file.
    virtual std::shared_ptr<const void> prefetch(std::uint64_t /*offset*/, std::uint64_t /*length*/,
                                                 const JobLink& /*job*/) const {
        return nullptr;
    }

private:
    std::string path_;
    std::uint64_t size_;
};

using FilePtr = std::shared_ptr<const File>;

/// A range of a file's bytes. In a damaged checkpoint it may reach past the file's end.
struct Extent {
    FilePtr file;
    std::uint64_t offset = 0;
    std::uint64_t length = 0;

    static Extent whole(const FilePtr& file) { return {.file = file, .length = file->size()}; }

    bool operator==(const Extent&) const = default;

    std::uint64_t end() const { return offset + length; }
    /// How many of the bytes the file holds.
    std::uint64_t present() const;
    bool is_present() const { return present() == length; }
    /// The `size` bytes that start `skip` bytes into this extent.
    Extent part(std::uint64_t skip, std::uint64_t size) const {
        return {.file = file, .offset = offset + skip, .length = size};
    }
};

/// Represents an unreadable file, so that its variables are still listed, with the reason.
FilePtr unavailable_file(Problem why);
FilePtr memory_file(std::string path, std::string bytes);

/// Up to `most` bytes from the start.
std::string read_head(const FilePtr& file, std::uint64_t most, const JobLink& job = {});
/// All of `extent`. Refuses one that is absent or larger than `limit` before allocating.
std::string read_bytes(const Extent& extent, std::uint64_t limit, const JobLink& job = {});
/// Throws, with the reason, unless the file holds all of `extent`.
void require_present(const Extent& extent);

}  // namespace ckptscope
