#include "core/backend/remote/client_translator.h"

#include "core/backend/remote/connection.h"
#include "core/base/path.h"
#include "core/io/local_storage.h"

namespace ckptscope {
namespace {

Aborted opened_earlier(const std::string& root) {
    return {
        Error::Kind::Disconnected,
        {.file = root, .cause = "this was opened before the connection was lost", .hint = "Open it again."}};
}

}  // namespace

Kept::~Kept() {
    if (const std::shared_ptr<Connection> alive = connection.lock()) {
        alive->release(number);
    }
}

std::shared_ptr<Connection> Kept::required_connection() const {
    std::shared_ptr<Connection> alive = connection.lock();
    return alive ? std::move(alive) : throw opened_earlier(root);
}

bool has_joined_tables(const Checkpoint& checkpoint) {
    return !checkpoint.tables.empty() &&
           std::ranges::any_of(checkpoint.variables,
                               [](const Variable& variable) { return variable.table != nullptr; });
}

std::string ClientTranslator::path_to_send(const std::string& path, protocol::Text kind) {
    if (kind == protocol::Text::ShownPath) {
        if (path.starts_with(root_ + "/")) {
            return path.substr(root_.size());
        }
        return path.starts_with('/') ? std::string(kClientRoot) + path : path;
    }
    if (const std::optional<HostPath> parsed = access_->parse(path)) {
        return parsed->host == *host_ ? parsed->path : parsed->text();
    }
    return is_remote(path) ? path : std::string(kClientRoot) + absolute_path(path);
}

std::string ClientTranslator::path_received(std::string path, protocol::Text kind) {
    if (path.starts_with('/')) {
        return root_ + path;
    }
    const bool may_be_elsewhere = kind == protocol::Text::ShownPath ||
                                  (other_paths_ == OtherPaths::Expected && is_remote(path)) || root_.empty();
    // Otherwise a host could pass off a file of this machine as one of its own.
    return may_be_elsewhere ? on_the_client(path) : join_path(root_, path);
}

std::uint64_t ClientTranslator::number_of(const Kept& kept) const {
    if (kept.required_connection() != connection_.lock()) {
        throw opened_earlier(kept.root);
    }
    return kept.number;
}

protocol::CheckpointReference ClientTranslator::checkpoint_to_send(const CheckpointPtr& checkpoint) {
    const std::pair key(number_of(*dynamic_cast<const HostOrigin&>(*checkpoint->origin).kept),
                        has_joined_tables(*checkpoint));
    checkpoints_.emplace(key, checkpoint);
    return {.number = key.first, .joins_tables = key.second};
}

CheckpointPtr ClientTranslator::checkpoint_received(const protocol::CheckpointReference& reference) {
    CheckpointPtr& known = checkpoints_[{reference.number, reference.joins_tables}];
    if (reference.index) {
        protocol::require(!known && !reference.index->origin, "checkpoint");
        reference.index->origin =
            std::make_shared<HostOrigin>(std::make_unique<Kept>(connection_, root_, reference.number));
        known = reference.index;
    }
    protocol::require(known != nullptr, "checkpoint");
    return known;
}

std::uint64_t ClientTranslator::handle_to_send(const HandlePtr& handle) {
    return number_of(*dynamic_cast<const HostHandle&>(*handle).kept);
}

HandlePtr ClientTranslator::handle_received(std::uint64_t number) {
    return std::make_shared<HostHandle>(std::make_unique<Kept>(connection_, root_, number));
}

}  // namespace ckptscope
