#pragma once

#include "core/backend/protocol/translator.h"
#include "core/backend/remote/grant.h"
#include "core/backend/remote/link.h"

namespace ckptscope {

class Connection;

/// Something that a server keeps for this client. The server frees it when this goes.
struct Kept {
    Kept(std::weak_ptr<Connection> over, std::string host_root, std::uint64_t own_number)
        : connection(std::move(over)), root(std::move(host_root)), number(own_number) {}
    Kept(const Kept&) = delete;
    Kept& operator=(const Kept&) = delete;
    ~Kept();

    /// Throws if that has been replaced by another.
    std::shared_ptr<Connection> required_connection() const;

    std::weak_ptr<Connection> connection;
    std::string root;
    std::uint64_t number;
};

/// The `origin` of a checkpoint that a host has opened.
struct HostOrigin final : Origin {
    explicit HostOrigin(std::unique_ptr<Kept> own) : kept(std::move(own)) {}

    /// Null for a checkpoint that was opened here.
    static const HostOrigin* of(const Checkpoint& checkpoint) {
        return dynamic_cast<const HostOrigin*>(checkpoint.origin.get());
    }

    std::unique_ptr<Kept> kept;
    mutable std::mutex mutex;
    /// The same checkpoint, opened here over the network. Null until that is needed.
    mutable CheckpointPtr streamed;
};

struct HostHandle final : Handle {
    explicit HostHandle(std::unique_ptr<Kept> own) : kept(std::move(own)) {}

    std::unique_ptr<Kept> kept;
    /// For a plan, the files that its commit reads from this side.
    std::shared_ptr<const Grant> grant;
};

/// A client's side of one call.
class ClientTranslator final : public protocol::Translator {
public:
    /// Only the reply to a plan may name paths that are not on the host, since only a plan is told of any.
    enum class OtherPaths : std::uint8_t { Refused, Expected };

    ClientTranslator(const HostAccess& access, const HostName& host, std::weak_ptr<Connection> connection,
                     OtherPaths other_paths)
        : access_(&access),
          host_(&host),
          root_(access.root_of(host)),
          connection_(std::move(connection)),
          other_paths_(other_paths) {}

    std::string path_to_send(const std::string& path, protocol::Text kind) override;
    std::string path_received(std::string path, protocol::Text kind) override;
    protocol::CheckpointReference checkpoint_to_send(const CheckpointPtr& checkpoint) override;
    CheckpointPtr checkpoint_received(const protocol::CheckpointReference& reference) override;
    std::uint64_t handle_to_send(const HandlePtr& handle) override;
    HandlePtr handle_received(std::uint64_t number) override;

private:
    std::uint64_t number_of(const Kept& kept) const;

    const HostAccess* access_;
    const HostName* host_;
    std::string root_;
    std::weak_ptr<Connection> connection_;
    OtherPaths other_paths_;
    /// Those that have crossed in this call, by their numbers and whether their tables are joined.
    std::map<std::pair<std::uint64_t, bool>, CheckpointPtr> checkpoints_;
};

/// Whether `join_tables` has made it.
bool has_joined_tables(const Checkpoint& checkpoint);

}  // namespace ckptscope
