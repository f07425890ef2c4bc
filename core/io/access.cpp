#include "core/io/access.h"

#include <acl/libacl.h>
#include <linux/limits.h>
#include <sys/xattr.h>

#include <memory>

#include "core/io/posix.h"

namespace ckptscope {
namespace {

template <typename Pointer>
auto acl_owned(Pointer object) {
    return std::unique_ptr<std::remove_pointer_t<Pointer>, int (*)(void*)>(object, ::acl_free);
}

/// Empty where the file system has no ACLs.
Permissions::Acl read_acl(const std::string& path) {
    const auto stored = acl_owned(::acl_get_file(path.c_str(), ACL_TYPE_ACCESS));
    Permissions::Acl acl;
    acl_entry_t entry{};
    for (int next = ACL_FIRST_ENTRY; ::acl_get_entry(stored.get(), next, &entry) == 1;
         next = ACL_NEXT_ENTRY) {
        acl_tag_t tag{};
        acl_permset_t set{};
        ::acl_get_tag_type(entry, &tag);
        ::acl_get_permset(entry, &set);
        const auto id = acl_owned(static_cast<id_t*>(::acl_get_qualifier(entry)));
        const auto bit = [set](int which) {
            return ::acl_get_perm(set, static_cast<acl_perm_t>(which)) * which;
        };
        acl[{static_cast<std::uint16_t>(tag), id ? *id : Permissions::kNoId}] =
            static_cast<std::uint16_t>(bit(ACL_READ) | bit(ACL_WRITE) | bit(ACL_EXECUTE));
    }
    return acl;
}

/// False if it cannot be written.
bool write_acl(const Descriptor& target, const Permissions::Acl& acl) {
    acl_t stored = ::acl_init(0);
    for (const auto& [who, bits] : acl) {
        acl_entry_t entry{};
        acl_permset_t set{};
        ::acl_create_entry(&stored, &entry);
        ::acl_set_tag_type(entry, who.first);
        if (who.second != Permissions::kNoId) {
            ::acl_set_qualifier(entry, &who.second);
        }
        ::acl_get_permset(entry, &set);
        ::acl_add_perm(set, bits);
    }
    return ::acl_set_fd(target.get(), acl_owned(stored).get()) == 0;
}

/// libacl sets a default ACL only by path, and another user could replace the folder at that path.
void copy_default_acl(const std::string& like, const Descriptor& folder) {
    constexpr const char* kAttribute = "system.posix_acl_default";
    std::string stored(XATTR_SIZE_MAX, '\0');
    const ssize_t size = ::getxattr(like.c_str(), kAttribute, stored.data(), stored.size());
    size > 0 ? ::fsetxattr(folder.get(), kAttribute, stored.data(), static_cast<std::size_t>(size), 0)
             : ::fremovexattr(folder.get(), kAttribute);
}

bool has_mask(const Permissions& permissions) {
    return permissions.acl.contains({ACL_MASK, Permissions::kNoId});
}

/// If the file could not be given the wanted owner or group, gives them an ACL entry instead.
void add_acl_for_old_owner(Permissions& wanted, const Stat& made) {
    wanted.acl.try_emplace({ACL_MASK, Permissions::kNoId}, wanted.bits(ACL_GROUP_OBJ));
    if (made.st_uid != wanted.owner) {
        wanted.acl[{ACL_USER, wanted.owner}] = wanted.bits(ACL_USER_OBJ);
    }
    if (made.st_gid != wanted.group) {
        const std::uint16_t former = wanted.bits(ACL_GROUP_OBJ);
        wanted.acl[{ACL_GROUP, wanted.group}] |= former;
        wanted.bits(ACL_GROUP_OBJ) = former & wanted.bits(ACL_OTHER);
    }
}

/// Users who lose their ACL entry fall under "group" or "others", so those must not grant them more.
void drop_named_entries(Permissions& wanted) {
    const std::uint16_t mask = wanted.bits(ACL_MASK);
    std::uint16_t common = ACL_READ | ACL_WRITE | ACL_EXECUTE;
    for (const auto& [who, bits] : wanted.acl) {
        if (who.first == ACL_USER || who.first == ACL_GROUP) {
            common = common & bits & mask;
        }
    }
    wanted.bits(ACL_GROUP_OBJ) = wanted.bits(ACL_GROUP_OBJ) & mask & common;
    wanted.bits(ACL_OTHER) &= common;
    std::erase_if(wanted.acl, [](const auto& entry) {
        return entry.first.second != Permissions::kNoId || entry.first.first == ACL_MASK;
    });
}

}  // namespace

std::optional<Permissions> Permissions::of(const std::string& path) {
    Stat status{};
    if (::stat(path.c_str(), &status) != 0) {
        return std::nullopt;
    }
    Permissions found{.owner = status.st_uid,
                      .group = status.st_gid,
                      .is_folder = S_ISDIR(status.st_mode),
                      .special_bits = status.st_mode & static_cast<mode_t>(S_ISUID | S_ISGID | S_ISVTX),
                      .acl = read_acl(path)};
    found.set_mode(status.st_mode);
    return found;
}

std::uint32_t Permissions::mode() const {
    const auto shifted = [this](std::uint16_t tag, unsigned shift) {
        return std::uint32_t{acl.at({tag, kNoId})} << shift;
    };
    return shifted(ACL_USER_OBJ, 6) | shifted(has_mask(*this) ? ACL_MASK : ACL_GROUP_OBJ, 3) |
           shifted(ACL_OTHER, 0);
}

void Permissions::set_mode(std::uint32_t mode) {
    const auto three = [mode](unsigned shift) { return static_cast<std::uint16_t>((mode >> shift) & 7U); };
    bits(ACL_USER_OBJ) = three(6);
    bits(has_mask(*this) ? ACL_MASK : ACL_GROUP_OBJ) = three(3);
    bits(ACL_OTHER) = three(0);
}

std::optional<Permissions> permissions_like(const std::string& like, bool is_folder) {
    std::optional<Permissions> model = like.empty() ? std::nullopt : Permissions::of(like);
    if (!model) {
        return std::nullopt;
    }
    if (model->is_folder != is_folder) {
        for (auto& [who, bits] : model->acl) {
            const bool enters = is_folder && (bits & ACL_READ) != 0;
            bits = static_cast<std::uint16_t>((bits & (ACL_READ | ACL_WRITE)) | (enters ? ACL_EXECUTE : 0));
        }
    }
    model->is_folder = is_folder;
    if (is_folder) {
        // A folder that its owner may not write to can be neither filled nor moved.
        model->set_mode(model->mode() | S_IRWXU);
    } else {
        model->special_bits = 0;
    }
    return model;
}

void set_permissions(const Descriptor& target, Permissions wanted) {
    if (::fchown(target.get(), wanted.owner, wanted.group) != 0) {
        std::ignore = ::fchown(target.get(), static_cast<uid_t>(-1), wanted.group);
    }
    // Without an ACL, an owner shares files through the group, and is a member of it.
    if (Stat made{}; ::fstat(target.get(), &made) == 0 &&
                     (made.st_gid != wanted.group || (made.st_uid != wanted.owner && has_mask(wanted)))) {
        add_acl_for_old_owner(wanted, made);
    }
    if (has_mask(wanted) && !write_acl(target, wanted.acl)) {
        drop_named_entries(wanted);
    }
    if (!has_mask(wanted)) {
        write_acl(target, wanted.acl);  // This removes the entries that it may have inherited.
    }
    ::fchmod(target.get(), wanted.mode() | wanted.special_bits);
}

void copy_folder_permissions(const std::string& like, const Descriptor& folder) {
    if (std::optional<Permissions> wanted = permissions_like(like, true)) {
        set_permissions(folder, *std::move(wanted));
        copy_default_acl(like, folder);
    }
}

}  // namespace ckptscope
