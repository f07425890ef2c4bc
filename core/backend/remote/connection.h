#pragma once

#include "core/backend/protocol/calling.h"
#include "core/backend/remote/client_translator.h"

namespace ckptscope {

/// A client's connection to the server on one host. Thread-safe.
class Connection : public std::enable_shared_from_this<Connection> {
public:
    /// `access` and `own_files` must outlive it. `lost` is the hello of the server that it replaces, if any.
    Connection(const HostAccess& access, HostName host, std::unique_ptr<Link> link,
               const protocol::RemoteFiles& own_files, const protocol::Hello& lost);

    /// Waits for the server's hello, and throws if it is of another version.
    void open(JobContext& job);

    /// The arguments are the method's, with `PathArgument` for a path, and without the job.
    template <auto Method>
    protocol::ResultOf<Method> call(JobContext& job, const auto&... arguments) {
        using enum ClientTranslator::OtherPaths;
        ClientTranslator translator(*access_, host_, weak_from_this(),
                                    protocol::kIsMethod<Method, &Backend::plan> ? Expected : Refused);
        try {
            return protocol::call<Method>(peer_, translator, job, arguments...);
        } catch (const Aborted& failure) {
            raise_with_host(failure);
        }
    }

    /// The host may read these files while the grant lives.
    void allow(const std::shared_ptr<const Grant>& grant) { granted_.add(grant); }
    void release(std::uint64_t number) { peer_.release(number); }
    bool is_lost() const { return peer_.is_closed(); }
    /// Calls that are under way fail.
    void close() { peer_.close(); }
    const protocol::Hello& server() const { return server_; }

private:
    protocol::Reply answer(const protocol::Request& request, const Sink& send_part, JobContext& job);
    [[noreturn]] void raise_with_host(const Aborted& failure);

    const HostAccess* access_;
    HostName host_;
    std::unique_ptr<Link> link_;
    GrantedFiles granted_;
    protocol::Hello server_;
    // Declared last, so that its threads stop first.
    protocol::Peer peer_;
};

}  // namespace ckptscope
