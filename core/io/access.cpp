#include "core/io/access.h"

#include <linux/limits.h>
#include <linux/posix_acl.h>
#include <linux/posix_acl_xattr.h>
#include <sys/xattr.h>

#include <cstring>
#include <map>
#include <utility>

#include "core/base/bytes.h"
#include "core/io/posix.h"

namespace ckptscope {
namespace {

constexpr const char* kAccessAcl = "system.posix_acl_access";
constexpr const char* kDefaultAcl = "system.posix_acl_default";
constexpr auto kNobody = static_cast<std::uint32_t>(ACL_UNDEFINED_ID);

/// Permissions by tag and id, which is the order that the kernel wants.
using Acl = std::map<std::pair<std::uint16_t, std::uint32_t>, std::uint16_t>;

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

void write_acl(const Descriptor& target, const char* attribute, const Acl& acl) {
    const posix_acl_xattr_header header{.a_version = POSIX_ACL_XATTR_VERSION};
    std::string stored(chars_of(std::as_bytes(std::span(&header, 1))));
    for (const auto& [who, permissions] : acl) {
        const posix_acl_xattr_entry entry{.e_tag = who.first, .e_perm = permissions, .e_id = who.second};
        stored += chars_of(std::as_bytes(std::span(&entry, 1)));
    }
    acl.empty() ? ::fremovexattr(target.get(), attribute)
                : ::fsetxattr(target.get(), attribute, stored.data(), stored.size(), 0);
}

/// For a folder that is modelled on a file.
void let_readers_enter(Acl& acl, mode_t& mode) {
    mode |= (mode & (S_IRUSR | S_IRGRP | S_IROTH)) >> 2U;
    for (auto& [who, permissions] : acl) {
        permissions |= (permissions & ACL_READ) != 0 ? ACL_EXECUTE : 0;
    }
}

/// The mask stays as it is, and so does the mode.
void name_the_displaced(Acl& acl, const Stat& model, const Stat& made) {
    const auto bits = [&model](unsigned shift) {
        return static_cast<std::uint16_t>((model.st_mode >> shift) & S_IRWXO);
    };
    acl.insert({{{ACL_USER_OBJ, kNobody}, bits(6)},
                {{ACL_GROUP_OBJ, kNobody}, bits(3)},
                {{ACL_MASK, kNobody}, bits(3)},
                {{ACL_OTHER, kNobody}, bits(0)}});
    if (made.st_uid != model.st_uid) {
        acl[{ACL_USER, model.st_uid}] = bits(6);
    }
    if (made.st_gid != model.st_gid) {
        acl[{ACL_GROUP, model.st_gid}] |= std::exchange(acl[{ACL_GROUP_OBJ, kNobody}], bits(0));
    }
}

}  // namespace

void copy_access(const std::string& like, const Descriptor& target, bool is_folder) {
    Stat model{};
    if (like.empty() || ::stat(like.c_str(), &model) != 0) {
        return;
    }
    if (::fchown(target.get(), model.st_uid, model.st_gid) != 0) {
        std::ignore = ::fchown(target.get(), static_cast<uid_t>(-1), model.st_gid);
    }
    Acl acl = read_acl(like, kAccessAcl);
    if (is_folder && !S_ISDIR(model.st_mode)) {
        let_readers_enter(acl, model.st_mode);
    }
    // Without an ACL, an owner who shares files does so through the group, and is in it.
    if (Stat made{}; ::fstat(target.get(), &made) == 0 &&
                     (made.st_gid != model.st_gid || (made.st_uid != model.st_uid && !acl.empty()))) {
        name_the_displaced(acl, model, made);
    }
    write_acl(target, kAccessAcl, acl);
    if (is_folder) {
        write_acl(target, kDefaultAcl, read_acl(like, kDefaultAcl));
        // A folder that its owner may not write to can be neither filled nor moved.
        ::fchmod(target.get(), (model.st_mode & static_cast<mode_t>(ALLPERMS)) | S_IRWXU);
    } else {
        ::fchmod(target.get(),
                 model.st_mode & static_cast<mode_t>(S_ISDIR(model.st_mode) ? DEFFILEMODE : ACCESSPERMS));
    }
}

}  // namespace ckptscope
