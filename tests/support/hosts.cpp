#include "tests/support/hosts.h"

#include <sys/socket.h>

#include <mutex>
#include <thread>

#include "core/backend/remote/remote_backend.h"
#include "core/backend/serving.h"
#include "core/base/path.h"
#include "core/io/descriptor.h"

namespace ckptscope::test {
namespace {

class LoopbackLink final : public Link {
public:
    explicit LoopbackLink(std::array<int, 2> ends)
        : own_(std::make_shared<Descriptor>(ends[0])),
          other_(ends[1]),
          server_([this](const std::stop_token& stop) {
              serve(other_.get(), other_.get(), stop);
              ::shutdown(other_.get(), SHUT_RDWR);
          }) {}

    static std::unique_ptr<LoopbackLink> make() {
        std::array<int, 2> ends{};
        ::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data());
        return std::make_unique<LoopbackLink>(ends);
    }

    int socket() const override { return own_->get(); }
    std::string last_words() override { return {}; }
    const std::shared_ptr<Descriptor>& own() const { return own_; }

private:
    std::shared_ptr<Descriptor> own_;
    Descriptor other_;
    std::jthread server_;
};

}  // namespace

struct LoopbackHosts::State {
    std::mutex mutex;
    std::vector<std::weak_ptr<Descriptor>> sockets;
    bool is_down = false;
    bool is_installed = true;

    std::unique_ptr<Link> dial(const HostName& host, Installing installing, JobContext& /*job*/) {
        const std::scoped_lock lock(mutex);
        if (is_down) {
            throw Aborted(Error::Kind::Disconnected, {.file = host.root(), .cause = "ssh could not log in"});
        }
        is_installed = is_installed || installing == Installing::IfNeeded;
        if (!is_installed) {
            throw Aborted(Error::Kind::NotInstalled,
                          {.file = host.root(),
                           .cause = "ckptscope-cli is missing on this host, or does not run",
                           .hint = Hint(Remedy::Install, "copies this version")});
        }
        std::unique_ptr<LoopbackLink> link = LoopbackLink::make();
        sockets.push_back(link->own());
        return link;
    }
};

LoopbackHosts::LoopbackHosts()
    : state_(std::make_shared<State>()),
      backend_(remote_backend({.dial = std::bind_front(&State::dial, state_)})) {}

std::size_t LoopbackHosts::logins() const {
    const std::scoped_lock lock(state_->mutex);
    return state_->sockets.size();
}

void LoopbackHosts::cut() const {
    const std::scoped_lock lock(state_->mutex);
    for (const std::weak_ptr<Descriptor>& each : state_->sockets) {
        if (const std::shared_ptr<Descriptor> socket = each.lock()) {
            ::shutdown(socket->get(), SHUT_RDWR);
        }
    }
}

void LoopbackHosts::set_down(bool is_down) const {
    const std::scoped_lock lock(state_->mutex);
    state_->is_down = is_down;
}

void LoopbackHosts::uninstall() const {
    const std::scoped_lock lock(state_->mutex);
    state_->is_installed = false;
}

bool is_through_serve() {
    return std::getenv("CKPTSCOPE_TEST_THROUGH_SERVE") != nullptr;
}

BackendPtr usual_backend() {
    if (!is_through_serve()) {
        return Backend::with_hosts();
    }
    return remote_backend({.parse =
                               [](const std::string& path) {
                                   return is_remote(path) || path.empty()
                                              ? std::nullopt
                                              : std::optional(HostPath{.path = path});
                               },
                           .root_of = [](const HostName& /*host*/) { return std::string(); },
                           .dial = [](const HostName& /*host*/, Installing /*installing*/,
                                      JobContext& /*job*/) { return LoopbackLink::make(); }});
}

}  // namespace ckptscope::test
