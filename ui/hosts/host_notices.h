#pragma once

#include "core/base/error.h"
#include "ui/widgets/banner.h"

namespace ckptscope::ui {

class Session;

/// One for each host whose connection is lost, with Reconnect.
std::vector<Banner::Notice> lost_host_notices(Session& session);

/// The button that helps if `error` is about reaching a host. `then` is called once the host is connected,
/// and `failed`, unless empty, if it is not.
std::optional<Banner::Step> host_remedy(Session& session, const Error& error,
                                        const std::function<void()>& then,
                                        const std::function<void(const Error&)>& failed = {});

}  // namespace ckptscope::ui
