#include "core/io/local_storage.h"

#include <dirent.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <system_error>

#include "core/base/path.h"
#include "core/io/local_file.h"
#include "core/io/local_writer.h"
#include "core/io/posix.h"

namespace ckptscope {
namespace {

Entry entry_from(std::string_view name, const Stat& status) {
    Entry entry{.name = std::string(name), .modified = modification_time(status)};
    if (S_ISREG(status.st_mode)) {
        entry.kind = Entry::Kind::File;
        entry.size = static_cast<std::uint64_t>(status.st_size);
    } else if (S_ISDIR(status.st_mode)) {
        entry.kind = Entry::Kind::Folder;
    }
    return entry;
}

/// Calls `take(descriptor of the folder, entry)` for each entry but `.` and `..`, while it returns true.
void read_folder(const std::string& folder, const std::function<bool(int, const dirent&)>& take) {
    const std::unique_ptr<DIR, int (*)(DIR*)> stream(::opendir(folder.c_str()), ::closedir);
    if (!stream) {
        throw system_error(folder, errno);
    }
    while (true) {
        errno = 0;
        const dirent* found = ::readdir(stream.get());
        if (found == nullptr) {
            break;
        }
        if (const std::string_view name = found->d_name;
            name != "." && name != ".." && !take(::dirfd(stream.get()), *found)) {
            return;
        }
    }
    if (errno != 0) {
        throw system_error(folder, errno);
    }
}

Entry entry_in(int folder, const char* name) {
    Stat status{};
    return ::fstatat(folder, name, &status, 0) == 0 ? entry_from(name, status) : Entry{.name = name};
}

}  // namespace

std::optional<Entry> LocalStorage::status(const std::string& path) const {
    Stat status{};
    if (::stat(path.c_str(), &status) == 0) {
        return entry_from(base_name(path), status);
    }
    if (errno == ENOENT || errno == ENOTDIR || errno == ENAMETOOLONG || errno == ELOOP) {
        return std::nullopt;
    }
    throw system_error(path, errno);
}

std::shared_ptr<const Listing> LocalStorage::list(const std::string& folder) const {
    Listing entries;
    read_folder(folder, [&entries](int descriptor, const dirent& found) {
        entries.emplace_back(entry_in(descriptor, found.d_name)).is_link = found.d_type == DT_LNK;
        return true;
    });
    std::ranges::sort(entries, {}, &Entry::name);
    return std::make_shared<const Listing>(std::move(entries));
}

void LocalStorage::visit(const std::string& folder, const EntryVisitor& visitor) const {
    read_folder(folder, [&visitor](int descriptor, const dirent& found) {
        if (found.d_type == DT_REG || found.d_type == DT_DIR) {
            return visitor(found.d_name, found.d_type == DT_DIR ? Entry::Kind::Folder : Entry::Kind::File,
                           false);
        }
        Stat own{};  // Some network file systems give no type.
        const bool is_link =
            ::fstatat(descriptor, found.d_name, &own, AT_SYMLINK_NOFOLLOW) == 0 && S_ISLNK(own.st_mode);
        return visitor(found.d_name, entry_in(descriptor, found.d_name).kind, is_link);
    });
}

FilePtr LocalStorage::file(const std::string& path) const {
    Stat status{};
    if (::stat(path.c_str(), &status) != 0 || ::faccessat(AT_FDCWD, path.c_str(), R_OK, AT_EACCESS) != 0) {
        if (errno != ENOENT) {
            return unavailable_file({.file = path,
                                     .cause = system_cause(errno),
                                     .is_unreadable = errno != ENOTDIR && errno != ELOOP});
        }
        const bool is_link = ::lstat(path.c_str(), &status) == 0;
        return unavailable_file(
            {.file = path,
             .cause = is_link ? "this is a link whose target is missing" : "the file is missing",
             .error_number = ENOENT});
    }
    if (!S_ISREG(status.st_mode)) {
        return unavailable_file({.file = path, .cause = "this is not a regular file"});
    }
    return local_file(path, status);
}

std::string LocalStorage::canonical(const std::string& folder) const {
    std::error_code error;
    const std::filesystem::path resolved = std::filesystem::canonical(folder, error);
    return error ? folder : resolved.string();
}

const StorageWriter* LocalStorage::writer() const {
    static const LocalWriter stateless;
    return &stateless;
}

std::string absolute_path(const std::string& path) {
    if (path.empty()) {
        throw Error(Error::Kind::NotFound, {.cause = "the path is empty"});
    }
    if (is_remote(path)) {
        return path.substr(0, std::max(path.find_last_not_of('/') + 1, path.find('/') + 2));
    }
    // Only the scheme is repeated, since the rest may hold a password or a signature.
    if (const std::size_t colon = path.find("://"); colon < path.find('/') && colon > 0) {
        throw Error(
            Error::Kind::Unsupported,
            {.cause = fmt::format("{}:// locations cannot be opened", path.substr(0, colon)),
             .hint = "To open an S3-compatible store, set AWS_ENDPOINT_URL and use s3://bucket/path."});
    }
    // The shell does not expand the tilde in `--out=~/model`.
    const char* const home = is_within(path, "~") ? std::getenv("HOME") : nullptr;
    std::error_code error;
    const std::string given =
        std::filesystem::absolute(home != nullptr ? home + path.substr(1) : path, error).string();
    if (error) {
        throw system_error(path, error.value());
    }
    std::string result = "/";
    for (const std::string_view part : split(given, '/')) {
        if (part == "..") {
            result = parent_path(LocalStorage().canonical(result));  // Like the kernel, resolve links first.
        } else if (!part.empty() && part != ".") {
            result = join_path(result, part);
        }
    }
    return result;
}

void require_local(const std::string& path) {
    if (is_on_a_host(path)) {
        throw bad_request_for(path, "this is on another machine, and can only be read from here",
                              "Nothing was changed. Write on one machine, and copy the result.");
    }
    if (is_in_a_store(path)) {
        throw Error(
            Error::Kind::Forbidden,
            {.file = path,
             .cause = "this is in an object store, which is read-only here",
             .hint = "Nothing was changed. A remote save can be written to a disk, or restored from."});
    }
}

std::string system_cause(int error_number) {
    const std::string message = std::generic_category().message(error_number);
    return lower_case(message.substr(0, 1)) + message.substr(1);
}

}  // namespace ckptscope
