#pragma once

#include <functional>
#include <memory>

#include "core/backend/backend.h"
#include "core/base/host_path.h"

namespace ckptscope {

/// A stream to a `ckptscope-cli serve` that has just started.
class Link {
public:
    virtual ~Link() = default;

    virtual int socket() const = 0;
    /// Once the stream has ended, what is known of the cause. It may be empty.
    virtual std::string last_words() = 0;
};

/// How the paths on hosts are recognised, and how hosts are reached.
struct HostAccess {
    std::function<std::optional<HostPath>(const std::string&)> parse = HostPath::parse;
    /// What goes before a host's own absolute paths.
    std::function<std::string(const HostName&)> root_of = &HostName::root;
    std::function<std::unique_ptr<Link>(const HostName&, Installing, JobContext&)> dial;
};

}  // namespace ckptscope
