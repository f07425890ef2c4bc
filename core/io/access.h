#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>

#include "core/io/descriptor.h"

namespace ckptscope {

/// The owner, group, mode and ACL of a file or folder.
struct Permissions {
    /// Permission bits by POSIX ACL tag and id.
    using Acl = std::map<std::pair<std::uint16_t, std::uint32_t>, std::uint16_t>;
    static constexpr std::uint32_t kNoId = ~std::uint32_t{0};

    std::uint32_t owner = 0;
    std::uint32_t group = 0;
    bool is_folder = false;
    /// Set-id and sticky bits.
    std::uint32_t special_bits = 0;
    /// It always has entries for the owner, the group and others.
    Acl acl;

    /// Follows links. Nullopt if the path cannot be examined.
    static std::optional<Permissions> of(const std::string& path);

    std::uint16_t& bits(std::uint16_t tag) { return acl[{tag, kNoId}]; }
    /// The nine bits that `ls` shows.
    std::uint32_t mode() const;
    /// As `chmod` does.
    void set_mode(std::uint32_t mode);

    bool operator==(const Permissions&) const = default;
};

/// The permissions for a new file or folder, modelled on `like`. Nullopt if `like` is empty or missing.
std::optional<Permissions> permissions_like(const std::string& like, bool is_folder);

/// If the owner or group cannot be set, they keep their access through the ACL. Without ACLs they lose that
/// access, and nobody else gains it. Some file systems have no permissions at all.
void set_permissions(const Descriptor& target, Permissions wanted);

/// Gives a new folder the permissions and the default ACL of `like`, unless that is empty.
void copy_folder_permissions(const std::string& like, const Descriptor& folder);

}  // namespace ckptscope
