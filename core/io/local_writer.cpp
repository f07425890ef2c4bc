#include "core/io/local_writer.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <linux/fs.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/statvfs.h>

#include <cstdio>
#include <filesystem>
#include <fstream>
#include <utility>

#include "core/base/path.h"
#include "core/io/access.h"
#include "core/io/descriptor.h"
#include "core/io/local_storage.h"
#include "core/io/posix.h"

namespace ckptscope {
namespace {

namespace fs = std::filesystem;

Error::Kind kind_of_failure(int error_number) {
    switch (error_number) {
        case ENOSPC:
        case EDQUOT: return Error::Kind::NoSpace;
        case EACCES:
        case EPERM:
        case EROFS:
        case EXDEV:
        case EBUSY: return Error::Kind::Forbidden;
        case EEXIST:
        case ENOTEMPTY: return Error::Kind::Conflict;
        default: return Error::Kind::InputOutput;
    }
}

/// Throws from `errno` unless a call has succeeded.
void require(bool succeeded, const std::string& path, std::string_view participle) {
    if (!succeeded) {
        const int number = errno;
        throw Error(
            kind_of_failure(number),
            {.file = path, .cause = fmt::format("cannot be {}: {}", participle, system_cause(number))});
    }
}

/// Network and FUSE file systems lack some calls, and report that with various error codes.
bool is_unsupported(int error_number) {
    return error_number == EINVAL || error_number == ENOSYS || error_number == EOPNOTSUPP;
}

void write_all(const Descriptor& file, std::string_view bytes, const std::string& path) {
    while (!bytes.empty()) {
        const ssize_t count = ::write(file.get(), bytes.data(), bytes.size());
        require(count >= 0 || errno == EINTR, path, "written");
        bytes.remove_prefix(static_cast<std::size_t>(std::max<ssize_t>(count, 0)));
    }
}

class LocalFileWriter final : public FileWriter {
public:
    LocalFileWriter(std::string path, const FileAccess& access)
        : path_(std::move(path)), file_(create_file(path_, access)) {
        require(file_.is_open(), path_, "created");
    }

    void append(std::string_view bytes) override {
        constexpr std::size_t kBufferBytes = std::size_t{256} * 1024;
        if (buffer_.size() + bytes.size() < kBufferBytes) {
            buffer_ += bytes;
            return;
        }
        write_all(file_, std::exchange(buffer_, {}), path_);
        write_all(file_, bytes, path_);
        // Start writeback now, so that the disk works in parallel and the final sync is short.
        ::sync_file_range(file_.get(), 0, 0, SYNC_FILE_RANGE_WRITE);
    }

    bool clone(const std::string& source) override {
        if (is_remote(source)) {
            return false;
        }
        const Descriptor original(::open(source.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
        return original.is_open() && ::ioctl(file_.get(), FICLONE, original.get()) == 0;
    }

    bool clone_range(const std::string& source, std::uint64_t offset, std::uint64_t length) override {
        write_all(file_, std::exchange(buffer_, {}), path_);
        const Descriptor original(::open(source.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
        const off_t end = ::lseek(file_.get(), 0, SEEK_CUR);
        file_clone_range range{.src_fd = original.get(),
                               .src_offset = offset,
                               .src_length = length,
                               .dest_offset = static_cast<std::uint64_t>(end)};
        const bool is_done =
            original.is_open() && end >= 0 && ::ioctl(file_.get(), FICLONERANGE, &range) == 0;
        require(!is_done || ::lseek(file_.get(), static_cast<off_t>(length), SEEK_CUR) >= 0, path_,
                "written");
        return is_done;
    }

    void sync() override {
        write_all(file_, std::exchange(buffer_, {}), path_);
        require(::fsync(file_.get()) == 0, path_, "written");
    }

private:
    std::string path_;
    Descriptor file_;
    std::string buffer_;
};

struct LocalLock final : Lock {
    explicit LocalLock(const std::string& path)
        : folder(::open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)) {}

    Descriptor folder;
};

/// Lists what it can of a folder in /proc, whose entries may vanish or belong to another user.
std::vector<fs::path> entries_of(const fs::path& folder) {
    std::vector<fs::path> entries;
    std::error_code error;
    for (fs::directory_iterator entry(folder, error); !error && entry != fs::directory_iterator();
         entry.increment(error)) {
        entries.push_back(entry->path());
    }
    return entries;
}

}  // namespace

std::optional<Node> LocalWriter::node(const std::string& path) const {
    Stat status{};
    if (::lstat(path.c_str(), &status) != 0) {
        require(errno == ENOENT || errno == ENOTDIR, path, "looked at");
        return std::nullopt;
    }
    std::error_code gone;
    return Node{.is_folder = S_ISDIR(status.st_mode),
                .is_link = S_ISLNK(status.st_mode),
                .size = S_ISDIR(status.st_mode) ? 0 : static_cast<std::uint64_t>(status.st_size),
                .modified = modification_time(status),
                .serial = status.st_ino,
                .has_other_links = !S_ISDIR(status.st_mode) && status.st_nlink > 1,
                .mode = status.st_mode & static_cast<mode_t>(ALLPERMS),
                .target = S_ISLNK(status.st_mode) ? fs::read_symlink(path, gone).string() : ""};
}

bool LocalWriter::is_mount_point(const std::string& folder) const {
    struct statx status{};
    require(::statx(AT_FDCWD, folder.c_str(), 0, 0, &status) == 0, folder, "looked at");
    // A kernel that cannot tell leaves the mask clear.
    return ((status.stx_attributes | ~status.stx_attributes_mask) & STATX_ATTR_MOUNT_ROOT) != 0;
}

Space LocalWriter::space(const std::string& folder) const {
    struct statvfs disk{};
    require(::statvfs(folder.c_str(), &disk) == 0, folder, "measured");
    return {.free = disk.f_bavail * disk.f_frsize, .total = disk.f_blocks * disk.f_frsize};
}

void LocalWriter::require_writable(const std::string& folder) const {
    require(::faccessat(AT_FDCWD, folder.c_str(), W_OK | X_OK, AT_EACCESS) == 0, folder, "changed");
}

std::vector<BusyFile> LocalWriter::busy_files(const std::string& folder) const {
    const std::string canonical = LocalStorage().canonical(folder);
    std::vector<BusyFile> files;
    for (const fs::path& process : entries_of("/proc")) {
        const std::optional<pid_t> id = parse_number<pid_t>(process.filename().native());
        if (!id || id == ::getpid()) {
            continue;
        }
        for (const fs::path& link : entries_of(process / "fd")) {
            std::error_code error;
            const std::string target = fs::read_symlink(link, error);
            // The link's own mode is the one that the file was opened with.
            if (Stat status{}; is_within(target, canonical) && ::lstat(link.c_str(), &status) == 0 &&
                               (status.st_mode & S_IWUSR) != 0) {
                std::string name;
                std::getline(std::ifstream(process / "comm"), name);
                files.push_back({.path = folder + target.substr(canonical.size()),
                                 .program = fmt::format("{} (process {})", name, *id)});
            }
        }
    }
    return files;
}

std::unique_ptr<Lock> LocalWriter::lock(const std::string& folder) const {
    auto lock = std::make_unique<LocalLock>(folder);
    require(lock->folder.is_open(), folder, "opened");
    // On a file system without locks, the claim in the ledger keeps two programs apart.
    if (::flock(lock->folder.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
        return nullptr;
    }
    return lock;
}

std::unique_ptr<FileWriter> LocalWriter::create(const std::string& path, const FileAccess& access) const {
    return std::make_unique<LocalFileWriter>(path, access);
}

void LocalWriter::make_folder(const std::string& path, const std::string& like) const {
    require(::mkdir(path.c_str(), ACCESSPERMS) == 0, path, "created");
    copy_folder_permissions(
        like, Descriptor(::open(path.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)));
}

void LocalWriter::make_link(const std::string& path, const std::string& target) const {
    require(::symlink(target.c_str(), path.c_str()) == 0, path, "created");
}

bool LocalWriter::make_hard_link(const std::string& existing, const std::string& path) const {
    const bool done = ::linkat(AT_FDCWD, existing.c_str(), AT_FDCWD, path.c_str(), 0) == 0;
    require(done || errno == EPERM || errno == EMLINK || errno == EIO || is_unsupported(errno), path,
            "created");
    return done;
}

void LocalWriter::set_attributes(const std::string& path, const Node& model) const {
    const auto seconds = std::chrono::floor<std::chrono::seconds>(model.modified);
    const std::array<timespec, 2> times = {
        {{.tv_nsec = UTIME_OMIT},
         {.tv_sec = seconds.time_since_epoch().count(), .tv_nsec = (model.modified - seconds).count()}}};
    // Some file systems store neither, and the contents matter more.
    const auto is_done = [](int result) { return result == 0 || errno == EPERM || is_unsupported(errno); };
    require(is_done(::utimensat(AT_FDCWD, path.c_str(), times.data(), AT_SYMLINK_NOFOLLOW)), path, "dated");
    require(model.is_link || is_done(::chmod(path.c_str(), model.mode)), path, "given its mode");
}

void LocalWriter::rename(const std::string& from, const std::string& to) const {
    if (::renameat2(AT_FDCWD, from.c_str(), AT_FDCWD, to.c_str(), RENAME_NOREPLACE) == 0) {
        return;
    }
    require(is_unsupported(errno), from, "moved to " + to);
    if (node(to)) {
        throw Error(Error::Kind::Conflict, {.file = to, .cause = "this name is taken"});
    }
    replace(from, to);
}

void LocalWriter::replace(const std::string& from, const std::string& to) const {
    require(std::rename(from.c_str(), to.c_str()) == 0, to, "written");
}

bool LocalWriter::exchange(const std::string& a, const std::string& b) const {
    const bool done = ::renameat2(AT_FDCWD, a.c_str(), AT_FDCWD, b.c_str(), RENAME_EXCHANGE) == 0;
    require(done || is_unsupported(errno), b, "replaced");
    return done;
}

void LocalWriter::overwrite(const std::string& path, std::string_view text) const {
    const Descriptor file(::open(path.c_str(), O_WRONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
    Stat status{};
    require(file.is_open() && ::fstat(file.get(), &status) == 0, path, "written");
    if (status.st_nlink > 1) {
        throw Error(Error::Kind::NoSpace,
                    {.file = path, .cause = "there is no room for a new one, and this one is a hard link"});
    }
    // Padded, so that the text is valid after a single write, even if the truncation never happens.
    std::string padded(text);
    padded.resize(std::max(text.size(), static_cast<std::size_t>(status.st_size)), '\n');
    write_all(file, padded, path);
    require(::fsync(file.get()) == 0 && ::ftruncate(file.get(), static_cast<off_t>(text.size())) == 0, path,
            "written");
}

void LocalWriter::remove(const std::string& path) const {
    require(std::remove(path.c_str()) == 0, path, "removed");
}

void LocalWriter::sync_folder(const std::string& folder) const {
    const Descriptor opened(::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    require(opened.is_open() && (::fsync(opened.get()) == 0 || is_unsupported(errno)), folder, "synced");
}

}  // namespace ckptscope
