#include "core/io/read_limit.h"

#include <fcntl.h>
#include <sys/acl.h>

#include <filesystem>
#include <functional>

#include "core/base/error.h"
#include "core/base/path.h"
#include "core/io/access.h"
#include "core/io/posix.h"
#include "core/io/storage.h"

namespace ckptscope {
namespace {

Readers readers_of(const Permissions& permissions) {
    const unsigned needed = permissions.is_folder ? ACL_EXECUTE : ACL_READ;
    const bool passes_mask = ((permissions.mode() >> 3U) & needed) != 0;
    Readers readers{.users = {permissions.owner}};
    for (const auto& [who, bits] : permissions.acl) {
        const auto [tag, id] = who;
        const bool may = (bits & needed) != 0;
        if (tag == ACL_OTHER) {
            readers.others = may;
        } else if (tag == ACL_USER && id != permissions.owner) {
            (may && passes_mask ? readers.users : readers.denied_users).insert(id);
        } else if (tag == ACL_GROUP || tag == ACL_GROUP_OBJ) {
            (may && passes_mask ? readers.groups : readers.denied_groups)
                .insert(tag == ACL_GROUP ? id : permissions.group);
        }
    }
    return readers;
}

bool is_anybody(const Readers& readers) {
    return readers.others && readers.denied_users.empty() && readers.denied_groups.empty();
}

// Whether `limit` admits everyone who could read `file` as this user, as this group, or as others.

bool admits_user(const Readers& limit, std::uint32_t user) {
    return user == 0 || user == ::geteuid() || limit.users.contains(user) ||
           (limit.others && limit.denied_groups.empty() && !limit.denied_users.contains(user));
}

bool admits_group(const Readers& limit, const Readers& file, std::uint32_t group) {
    return std::ranges::includes(file.denied_users, limit.denied_users) &&
           (limit.groups.contains(group) || (limit.others && limit.denied_groups.empty()));
}

bool admits_others(const Readers& limit, const Readers& file) {
    return limit.others && std::ranges::includes(file.denied_users, limit.denied_users) &&
           std::ranges::includes(file.denied_groups, limit.denied_groups);
}

bool admits_all(const Readers& limit, const Readers& file) {
    return (!file.others || admits_others(limit, file)) &&
           std::ranges::all_of(file.users, [&](std::uint32_t user) { return admits_user(limit, user); }) &&
           std::ranges::all_of(file.groups,
                               [&](std::uint32_t group) { return admits_group(limit, file, group); });
}

/// The nearest existing file or folder on the path, with links resolved, and then its parent folders. For a
/// member of an archive, that is the archive.
std::vector<std::string> real_path_upwards(std::string path) {
    std::error_code missing;
    std::string real = std::filesystem::canonical(path, missing);
    while (missing && path != parent_path(path)) {
        path = parent_path(path);
        real = std::filesystem::canonical(path, missing);
    }
    std::vector<std::string> paths = {real};
    while (paths.back() != parent_path(paths.back())) {
        paths.push_back(parent_path(paths.back()));
    }
    return paths;
}

int open_exclusively(const std::string& path, mode_t mode) {
    return ::open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
}

/// The permissions that the umask, or the folder's group and default ACL, give a new file here. The probe
/// file is removed while empty, since anyone who has opened a file can still read it after a chmod.
std::optional<Permissions> default_permissions(const std::string& path) {
    const Descriptor probe(open_exclusively(path, DEFFILEMODE));
    if (!probe.is_open()) {
        return std::nullopt;
    }
    std::optional<Permissions> found = Permissions::of(path);
    ::unlink(path.c_str());
    return found;
}

}  // namespace

ReadLimit::ReadLimit(const std::vector<std::string>& sources, const std::string& folder) {
    if (sources.empty()) {
        return;
    }
    const std::vector<std::string> above = real_path_upwards(folder);
    std::map<std::string, Readers> destination;
    for (const std::string& path : above) {
        if (const std::optional<Permissions> found = Permissions::of(path)) {
            destination[path] = folders_.emplace_back(readers_of(*found));
        }
    }
    if (std::ranges::any_of(sources, is_remote)) {
        limits_.emplace_back();
    }
    std::set<std::string> seen(above.begin(), above.end());
    for (const std::string& source : sources) {
        for (const std::string& path :
             is_remote(source) ? std::vector<std::string>() : real_path_upwards(source)) {
            const std::optional<Permissions> found =
                seen.insert(path).second ? Permissions::of(path) : std::nullopt;
            if (!found) {
                break;
            }
            const Readers readers = readers_of(*found);
            // A file that goes from one private folder to another keeps its mode.
            const bool is_matched =
                found->is_folder && std::ranges::any_of(destination, [&](const auto& other) {
                    return !is_within(path, other.first) && admits_all(readers, other.second);
                });
            if (!is_anybody(readers) && !is_matched && std::ranges::count(limits_, readers) == 0) {
                limits_.push_back(readers);
            }
        }
    }
}

void ReadLimit::add(const ReadLimit& other) {
    for (const Readers& readers : other.limits_) {
        if (std::ranges::count(limits_, readers) == 0) {
            limits_.push_back(readers);
        }
    }
}

void ReadLimit::narrow(Permissions& permissions, bool may_regroup) const {
    const Readers file = readers_of(permissions);
    const auto all_admit = [this](const auto& admits) { return std::ranges::all_of(limits_, admits); };
    const auto is_admitted = [&](std::uint32_t group) {
        return all_admit([&](const Readers& limit) { return admits_group(limit, file, group); });
    };
    // An owner who shares files through a group is in that group.
    if (!all_admit([&](const Readers& limit) {
            return admits_user(limit, permissions.owner) || admits_group(limit, file, permissions.group);
        })) {
        permissions.owner = ::geteuid();
    }
    for (const Readers& limit : limits_) {
        const auto shared = std::ranges::find_if(limit.groups, is_admitted);
        if ((may_regroup || file.others) && !is_admitted(permissions.group) && shared != limit.groups.end()) {
            permissions.group = *shared;
        }
    }
    for (auto& entry : permissions.acl) {
        const std::uint16_t tag = entry.first.first;
        const std::uint32_t id = entry.first.second;
        if ((tag == ACL_USER && !all_admit([id](const Readers& limit) { return admits_user(limit, id); })) ||
            (tag == ACL_GROUP && !is_admitted(id)) ||
            (tag == ACL_GROUP_OBJ && !is_admitted(permissions.group)) ||
            (tag == ACL_OTHER &&
             !all_admit([&](const Readers& limit) { return admits_others(limit, file); }))) {
            entry.second = 0;
        }
    }
    if (const Readers left = readers_of(permissions);
        left != file && left.groups.empty() && left.users.size() == 1) {
        permissions.set_mode(permissions.mode() & ~std::uint32_t{S_IRWXG});  // These bits show an ACL's mask.
    }
}

bool ReadLimit::allows(const Permissions& permissions) const {
    Readers file = readers_of(permissions);
    file.users.clear();  // `narrow` has chosen them, or the file system gives all files one owner.
    return std::ranges::all_of(limits_, [&](const Readers& limit) {
        return admits_all(limit, file) || std::ranges::any_of(folders_, std::bind_front(admits_all, limit));
    });
}

std::vector<std::string> without_public(const Storage& storage, std::vector<std::string> sources) {
    // A prefix is no file, and its shards are listed too.
    std::erase_if(sources, [&storage](const std::string& path) {
        return is_on_a_host(path) && storage.status(path).value_or(Entry{.is_public = true}).is_public;
    });
    return sources;
}

int create_file(const std::string& path, const FileAccess& access) {
    std::optional<Permissions> wanted = permissions_like(access.like, false);
    const bool has_model = wanted.has_value();
    if (!has_model && (access.mode || !access.limit.is_open())) {
        wanted = default_permissions(path);
        if (!wanted) {
            return -1;
        }
    }
    const int number = open_exclusively(path, wanted ? S_IRUSR | S_IWUSR : DEFFILEMODE);
    if (number < 0 || !wanted) {
        return number;
    }
    const Descriptor file(number);
    wanted->set_mode(access.mode.value_or(wanted->mode()));
    access.limit.narrow(*wanted, !has_model);
    set_permissions(file, *wanted);
    if (const std::optional<Permissions> made = Permissions::of(path); made && !access.limit.allows(*made)) {
        ::unlink(path.c_str());
        throw Error(Error::Kind::Forbidden,
                    {.file = path,
                     .cause = "this file system cannot keep the file as private as its source",
                     .hint = "Write it to another disk, or let the same users read the source first."});
    }
    return ::fcntl(file.get(), F_DUPFD_CLOEXEC, 0);
}

}  // namespace ckptscope
