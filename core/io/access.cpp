#include "core/io/access.h"

#include <linux/limits.h>
#include <linux/posix_acl.h>
#include <linux/posix_acl_xattr.h>
#include <sys/xattr.h>

#include <cstring>

#include "core/base/bytes.h"
#include "core/io/posix.h"

namespace ckptscope {
namespace {

constexpr const char* kAccessAcl = "system.posix_acl_access";
constexpr const char* kDefaultAcl = "system.posix_acl_default";

using Acl = Permissions::Acl;

Acl read_acl(const std::string& path, const char* attribute) {
    std::string stored(XATTR_SIZE_MAX, '\0');
    stored.resize(static_cast<std::size_t>(
        std::max<ssize_t>(::getxattr(path.c_str(), attribute, stored.data(), stored.size()), 0)));
    Acl acl;
    posix_acl_xattr_entry entry{};
    for (std::size_t at = sizeof(posix_acl_xattr_header); at + sizeof entry <= stored.size();
         at += sizeof entry) {
        std::memcpy(&entry, &stored[at], sizeof entry);
        acl[{entry.e_tag, entry.e_id}] = entry.e_perm;
    }
    return acl;
}

/// An empty one is removed. False if it cannot be written.
bool write_acl(const Descriptor& target, const char* attribute, const Acl& acl) {
    const posix_acl_xattr_header header{.a_version = POSIX_ACL_XATTR_VERSION};
    std::string stored(chars_of(std::as_bytes(std::span(&header, 1))));
    for (const auto& [who, permissions] : acl) {
        const posix_acl_xattr_entry entry{.e_tag = who.first, .e_perm = permissions, .e_id = who.second};
        stored += chars_of(std::as_bytes(std::span(&entry, 1)));
    }
    return (acl.empty() ? ::fremovexattr(target.get(), attribute)
                        : ::fsetxattr(target.get(), attribute, stored.data(), stored.size(), 0)) == 0;
}

bool has_mask(const Permissions& permissions) {
    return permissions.acl.contains({ACL_MASK, Permissions::kNoId});
}

/// Gives an ACL entry to the owner and the group that the file could not be given to.
void name_the_displaced(Permissions& wanted, const Stat& made) {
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

/// Whoever loses their ACL entry counts as the group or as others, which so may get no more than they had.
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
                      .acl = read_acl(path, kAccessAcl)};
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
    // Without an ACL, an owner who shares files does so through the group, and is in it.
    if (Stat made{}; ::fstat(target.get(), &made) == 0 &&
                     (made.st_gid != wanted.group || (made.st_uid != wanted.owner && has_mask(wanted)))) {
        name_the_displaced(wanted, made);
    }
    if (has_mask(wanted) && !write_acl(target, kAccessAcl, wanted.acl)) {
        drop_named_entries(wanted);
    }
    if (!has_mask(wanted)) {
        write_acl(target, kAccessAcl, {});  // It may have inherited one.
    }
    ::fchmod(target.get(), wanted.mode() | wanted.special_bits);
}

void copy_folder_permissions(const std::string& like, const Descriptor& folder) {
    if (std::optional<Permissions> wanted = permissions_like(like, true)) {
        set_permissions(folder, *std::move(wanted));
        write_acl(folder, kDefaultAcl, read_acl(like, kDefaultAcl));
    }
}

}  // namespace ckptscope
