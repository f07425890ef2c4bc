#include "core/backend/remote/connection.h"

#include <fmt/format.h>

#include "core/backend/protocol/answering.h"
#include "core/backend/protocol/version.h"

namespace ckptscope {

Connection::Connection(const HostAccess& access, HostName host, std::unique_ptr<Link> link,
                       const protocol::RemoteFiles& own_files, const protocol::Hello& lost)
    : access_(&access),
      host_(std::move(host)),
      link_(std::move(link)),
      granted_(own_files),
      peer_(link_->socket(), link_->socket(),
            {.version = std::string(protocol::version()), .machine = lost.machine, .process = lost.process},
            {.answer = std::bind_front(&Connection::answer, this),
             .release = [](std::uint64_t /*number*/) {},
             .abandon = [](std::uint64_t /*call*/) {}}) {}

void Connection::open(JobContext& job) {
    peer_.start();
    try {
        server_ = peer_.await_hello(job);
    } catch (const Aborted& failure) {
        raise_with_host(failure);
    }
    if (server_.version != protocol::version()) {
        throw Aborted(Error::Kind::NotInstalled,
                      {.file = host_.root(),
                       .cause = fmt::format("its ckptscope-cli is {}, and this build, {}, cannot talk to it",
                                            server_.version.substr(0, 80), protocol::version())});
    }
}

protocol::Reply Connection::answer(const protocol::Request& request, const Sink& send_part, JobContext& job) {
    ClientTranslator translator(*access_, host_, {}, ClientTranslator::OtherPaths::Refused);
    return protocol::answer({.files = &granted_}, request, translator, send_part, job);
}

void Connection::raise_with_host(const Aborted& failure) {
    Problem problem = failure.problem();
    if (failure.kind() == Error::Kind::Cancelled || !problem.file.empty()) {
        failure.raise();
    }
    problem.file = access_->root_of(host_);
    if (failure.kind() == Error::Kind::Disconnected) {
        const std::string why = problem.cause.empty() ? link_->last_words() : problem.cause;
        problem.cause = why.empty() ? "the connection was lost" : "the connection was lost: " + why;
    }
    throw Aborted(failure.kind(), std::move(problem));
}

}  // namespace ckptscope
