#include "core/backend/remote/hosts.h"

#include "core/backend/remote/streamed_storage.h"
#include "core/base/path.h"
#include "core/io/local_storage.h"
#include "core/remote/object_store.h"

namespace ckptscope {

using protocol::PathArgument;

Hosts::Hosts(HostAccess access)
    : access_(std::move(access)),
      workspace_(streaming_workspace(std::make_shared<remote::ObjectStore>(std::make_shared<LocalStorage>()),
                                     *this, is_on_a_host, Cache::of_user())),
      own_files_(workspace_) {}

Hosts::~Hosts() {
    // Threads that relay or read ahead may still look for a connection. From now on they find none.
    std::unique_lock lock(mutex_);
    is_closing_ = true;
    std::map<HostName, Host> all = std::exchange(hosts_, {});
    lock.unlock();
    for (auto& [name, host] : all) {
        if (host.connection) {
            host.connection->close();
        }
    }
}

std::optional<HostName> Hosts::host_of(const std::string& path) const {
    const std::optional<HostPath> parsed = access_.parse(path);
    return parsed ? std::optional(parsed->host) : std::nullopt;
}

std::string Hosts::streamed_path(const std::string& path) const {
    const std::optional<HostPath> parsed = access_.parse(path);
    return parsed && !root_of(parsed->host).empty() ? parsed->text() : path;
}

std::shared_ptr<Connection> Hosts::known(const HostName& host) const {
    const std::scoped_lock lock(mutex_);
    if (is_closing_) {
        throw Aborted(Error::Kind::Cancelled, {.cause = "cancelled"});
    }
    const auto found = hosts_.find(host);
    return found != hosts_.end() ? found->second.connection : nullptr;
}

std::shared_ptr<Connection> Hosts::at(const std::string& path, JobContext& job) const {
    const std::optional<HostName> host = host_of(path);
    if (host && !known(*host)) {
        connect(*host, Installing::No, job);
    }
    return host ? known(*host) : nullptr;
}

void Hosts::connect(const HostName& host, Installing installing, JobContext& job) const {
    std::unique_lock lock(mutex_);
    Host& own = hosts_[host];
    if (own.is_dialling) {
        dialled_.wait(lock, job.stop_token(), [&own] { return !own.is_dialling; });
        job.throw_if_cancelled();
        if (own.failure) {
            own.failure->raise();
        }
    }
    if (own.connection && !own.connection->is_lost()) {
        return;
    }
    const std::shared_ptr<Connection> lost = own.connection;
    own.is_dialling = true;
    lock.unlock();

    std::shared_ptr<Connection> connection;
    std::optional<Aborted> failure;
    try {
        connection = std::make_shared<Connection>(access_, host, access_.dial(host, installing, job),
                                                  own_files_, lost ? lost->server() : protocol::Hello());
        connection->open(job);
    } catch (const std::exception& exception) {
        const Error error = as_error(exception, host.root());
        const bool is_about_the_host =
            error.kind() == Error::Kind::Cancelled || error.kind() == Error::Kind::NotInstalled;
        failure.emplace(is_about_the_host ? error.kind() : Error::Kind::Disconnected, error.problem());
    }
    lock.lock();
    own.is_dialling = false;
    own.connection = failure ? lost : connection;
    own.failure = failure && failure->kind() != Error::Kind::Cancelled ? failure : std::nullopt;
    dialled_.notify_all();
    lock.unlock();
    if (failure) {
        failure->raise();
    }
}

std::vector<std::string> Hosts::lost() const {
    std::vector<std::string> roots;
    const std::scoped_lock lock(mutex_);
    for (const auto& [name, host] : hosts_) {
        if (host.connection && host.connection->is_lost()) {
            roots.push_back(root_of(name));
        }
    }
    return roots;
}

void Hosts::refresh() const {
    // Without a host, this would only make an object store list its folders again.
    if (const std::scoped_lock lock(mutex_); hosts_.empty()) {
        return;
    }
    workspace_.storage().refresh();
}

std::shared_ptr<Connection> Hosts::required(const std::string& path, JobContext& job) const {
    std::shared_ptr<Connection> connection = at(path, job);
    return connection ? std::move(connection) : throw bad_request_for(path, "this is on no host");
}

std::optional<protocol::RemoteEntry> Hosts::status(const std::string& path, JobContext& job) const {
    return required(path, job)->call<&RemoteFiles::status>(job, PathArgument{&path});
}

std::vector<protocol::RemoteEntry> Hosts::list(const std::string& folder, JobContext& job) const {
    return required(folder, job)->call<&RemoteFiles::list>(job, PathArgument{&folder});
}

std::string Hosts::read(const std::string& path, const protocol::RemoteEntry& seen, std::uint64_t offset,
                        std::uint64_t length, JobContext& job) const {
    return required(path, job)->call<&RemoteFiles::read>(job, PathArgument{&path}, seen, offset, length);
}

NamedStatistics Hosts::measure(const std::string& checkpoint, const std::vector<std::string>& variables,
                               JobContext& job) const {
    return required(checkpoint, job)->call<&RemoteFiles::measure>(job, PathArgument{&checkpoint}, variables);
}

}  // namespace ckptscope
