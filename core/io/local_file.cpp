#include "core/io/local_file.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/resource.h>

#include <cerrno>
#include <ctime>
#include <mutex>

#include "core/base/parallel.h"
#include "core/io/descriptor.h"
#include "core/io/local_storage.h"

namespace ckptscope {
namespace {

/// Includes ctime, since a program can reset mtime.
std::string identity_from(const Stat& status) {
    // With whole-second timestamps, a file can change again within the same second unnoticed.
    if (status.st_ctim.tv_nsec == 0 && std::time(nullptr) - status.st_ctim.tv_sec < 3) {
        return {};
    }
    return fmt::format("{} {} {}.{} {}.{}", status.st_ino, status.st_size, status.st_mtim.tv_sec,
                       status.st_mtim.tv_nsec, status.st_ctim.tv_sec, status.st_ctim.tv_nsec);
}

/// A descriptor for reading, which counts towards the process's limit.
class SharedDescriptor {
public:
    // Non-blocking, in case a pipe has taken the file's place.
    explicit SharedDescriptor(const std::string& path)
        : descriptor_(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
        if (!descriptor_.is_open()) {
            throw errno == ENOENT ? changed_meanwhile(path) : system_error(path, errno);
        }
        ++count();
    }
    SharedDescriptor(const SharedDescriptor&) = delete;
    SharedDescriptor& operator=(const SharedDescriptor&) = delete;
    ~SharedDescriptor() { --count(); }

    int get() const { return descriptor_.get(); }

    /// Whether one more may stay open. What is left is for each worker's latest files, and for the rest of
    /// the program.
    static bool are_plentiful() {
        constexpr rlim_t kMost = 16'384;
        rlimit limit{};
        return ::getrlimit(RLIMIT_NOFILE, &limit) == 0 &&
               count() + (3 * worker_count()) < std::min(limit.rlim_cur / 2, kMost);
    }

private:
    static std::atomic<std::size_t>& count() {
        static std::atomic<std::size_t> open = 0;
        return open;
    }

    Descriptor descriptor_;
};

class LocalReader final : public FileReader {
public:
    LocalReader(std::string path, std::shared_ptr<const SharedDescriptor> descriptor, std::uint64_t size,
                Time modified)
        : path_(std::move(path)), descriptor_(std::move(descriptor)) {
        Stat status{};
        if (::fstat(descriptor_->get(), &status) != 0) {
            throw system_error(path_, errno);
        }
        const auto size_now = static_cast<std::uint64_t>(status.st_size);
        if (size_now < size || (size_now == size && modification_time(status) != modified)) {
            throw changed_meanwhile(path_);
        }
        has_grown_ = size_now > size;
    }

    bool has_grown() const { return has_grown_; }

    void read(std::uint64_t offset, MutableBytes out) override {
        while (!out.empty()) {
            const ssize_t count =
                ::pread(descriptor_->get(), out.data(), out.size(), static_cast<off_t>(offset));
            if (count == 0) {
                throw changed_meanwhile(path_);
            }
            if (count > 0) {
                offset += static_cast<std::uint64_t>(count);
                out = out.subspan(static_cast<std::size_t>(count));
            } else if (errno != EINTR) {
                throw system_error(path_, errno);
            }
        }
    }

private:
    std::string path_;
    std::shared_ptr<const SharedDescriptor> descriptor_;
    bool has_grown_ = false;
};

class LocalFile final : public File {
public:
    LocalFile(std::string path, const Stat& status)
        : File(std::move(path), static_cast<std::uint64_t>(status.st_size)),
          modified_(modification_time(status)),
          identity_(identity_from(status)) {}

    std::string identity() const override { return identity_; }
    bool is_on_disk() const override { return true; }

    std::unique_ptr<FileReader> open(const JobLink& job) const override {
        const std::scoped_lock lock(mutex_);
        std::shared_ptr<const SharedDescriptor> descriptor = descriptor_.lock();
        if (!descriptor) {
            descriptor_ = descriptor = std::make_shared<const SharedDescriptor>(path());
            if (SharedDescriptor::are_plentiful()) {
                job.keep(descriptor);
            }
        }
        auto reader = std::make_unique<LocalReader>(path(), std::move(descriptor), size(), modified_);
        // A live log grows but keeps its earlier bytes. A file that was rewritten and is now longer does not.
        if (!sample_) {
            sample_ = sample_of(*reader);
        } else if (reader->has_grown() && sample_of(*reader) != sample_) {
            throw changed_meanwhile(path());
        }
        return reader;
    }

    std::shared_ptr<const void> keep_open() const override {
        try {
            return open({});
        } catch (const Error&) {
            return nullptr;  // The first read reports it.
        }
    }

private:
    /// A hash of the first and the last bytes.
    std::size_t sample_of(FileReader& reader) const {
        constexpr std::uint64_t kEndBytes = 256;
        std::string ends(std::min(size(), 2 * kEndBytes), '\0');
        const MutableBytes bytes = std::as_writable_bytes(std::span(ends));
        const std::size_t tail = bytes.size() / 2;
        reader.read(0, bytes.first(bytes.size() - tail));
        reader.read(size() - tail, bytes.last(tail));
        return std::hash<std::string>()(ends);
    }

    Time modified_;
    std::string identity_;
    mutable std::mutex mutex_;
    mutable std::weak_ptr<const SharedDescriptor> descriptor_;
    mutable std::optional<std::size_t> sample_;
};

}  // namespace

FilePtr local_file(std::string path, const Stat& status) {
    return std::make_shared<LocalFile>(std::move(path), status);
}

Error changed_meanwhile(const std::string& path) {
    return {Error::Kind::InputOutput,
            {.file = path,
             .cause = "the file was changed or removed after the checkpoint was opened",
             .hint = "A trainer may be writing here; open the checkpoint again.",
             .is_stale = true}};
}

Error system_error(const std::string& path, int error_number) {
    return {error_number == ENOENT ? Error::Kind::NotFound : Error::Kind::InputOutput,
            {.file = path,
             .cause = system_cause(error_number),
             .is_unreadable = error_number != ENOENT,
             .error_number = error_number}};
}

}  // namespace ckptscope
