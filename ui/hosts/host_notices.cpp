#include "ui/hosts/host_notices.h"

#include "core/base/host_path.h"
#include "core/base/path.h"
#include "ui/session/host_connections.h"
#include "ui/session/open_folder.h"
#include "ui/session/session.h"
#include "ui/style/text.h"

namespace ckptscope::ui {
namespace {

bool has_something_open_on(const Session& session, const std::string& host) {
    return std::ranges::any_of(session.items(),
                               [&host](const auto& item) { return host_root_of(item->path) == host; }) ||
           std::ranges::any_of(session.folders(),
                               [&host](const auto& folder) { return host_root_of(folder->path()) == host; });
}

}  // namespace

std::vector<Banner::Notice> lost_host_notices(Session& session) {
    HostConnections& hosts = session.hosts();
    std::vector<Banner::Notice> notices;
    for (const std::string& host : hosts.lost()) {
        const bool has_commit = hosts.has_interrupted_commit(host);
        if (!has_commit && !has_something_open_on(session, host)) {
            continue;
        }
        Banner::Notice& notice = notices.emplace_back(Banner::Notice{
            .headline = qformat("The connection to %1 was lost.", host_title_of(host)),
            .detail = has_commit ? "A change was under way there. Reconnect to see how it ended."
                                 : "What is shown may be out of date. Your drafts are kept."});
        if (hosts.is_connecting()) {
            notice.detail = "Connecting again…";
        } else {
            notice.steps.push_back({"Reconnect", [&hosts, host] { hosts.connect_to(host, Installing::No); }});
        }
    }
    return notices;
}

std::optional<Banner::Step> host_remedy(Session& session, const Error& error,
                                        const std::function<void()>& then,
                                        const std::function<void(const Error&)>& failed) {
    const std::string host(host_root_of(error.problem().file));
    const bool installs = error.problem().hint.offers(Remedy::Install);
    if (host.empty() || (!installs && error.kind() != Error::Kind::Disconnected)) {
        return std::nullopt;
    }
    const char* again = session.hosts().is_lost(host) ? "Reconnect" : "Try again";
    return Banner::Step{installs ? "Install" : again, [&session, host, installs, then, failed] {
                            session.hosts().connect_to(host, installs ? Installing::IfNeeded : Installing::No,
                                                       then, failed);
                        }};
}

}  // namespace ckptscope::ui
