#pragma once

#include "core/backend/remote/hosts.h"

namespace ckptscope {

/// Plans each change on the machine whose files it changes. That machine streams what it needs from others.
class RemotePlanning final : public Handle {
public:
    explicit RemotePlanning(const Backend& local) : here_(local.begin_planning()) {}

    Preview plan(const Hosts& hosts, const Backend& local, ChangeRequest request, JobContext& job);

private:
    HandlePtr handle_on(const std::shared_ptr<Connection>& connection, JobContext& job);

    HandlePtr here_;
    std::mutex mutex_;
    std::map<std::weak_ptr<Connection>, HandlePtr, std::owner_less<>> on_hosts_;
};

}  // namespace ckptscope
