#pragma once

#include <memory>
#include <utility>
#include <vector>

#include "core/io/file.h"

namespace ckptscope {

/// Sees the bytes that are read through an `OpenFiles`.
class ReadObserver {
public:
    virtual ~ReadObserver() = default;
    virtual void on_read(const File& file, std::uint64_t offset, Bytes bytes) = 0;
};

/// Keeps the few most recently read files open, so that any number of shards can be read under a small
/// descriptor limit. Not thread-safe. It lives for one job, so an idle program holds no file open and never
/// stops a deleted checkpoint's space from being freed.
class OpenFiles {
public:
    OpenFiles() = default;
    explicit OpenFiles(JobLink job, ReadObserver* observer = nullptr)
        : job_(std::move(job)), observer_(observer) {}

    /// Fills `out`, or throws with the reason why the file does not hold those bytes.
    void read(const FilePtr& file, std::uint64_t offset, MutableBytes out);

private:
    FileReader& reader_of(const FilePtr& file);

    JobLink job_;
    ReadObserver* observer_ = nullptr;
    /// The most recently used comes first.
    std::vector<std::pair<FilePtr, std::unique_ptr<FileReader>>> readers_;
};

}  // namespace ckptscope
