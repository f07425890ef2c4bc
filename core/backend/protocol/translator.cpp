#include "core/backend/protocol/translator.h"

#include <fmt/format.h>

namespace ckptscope::protocol {

CheckpointReference Translator::checkpoint_to_send(const CheckpointPtr& checkpoint) {
    require(checkpoint == nullptr, "checkpoint");
    return {};
}

CheckpointPtr Translator::checkpoint_received(const CheckpointReference& reference) {
    require(reference.number == 0, "checkpoint");
    return nullptr;
}

std::uint64_t Translator::handle_to_send(const HandlePtr& handle) {
    require(handle == nullptr, "handle");
    return 0;
}

HandlePtr Translator::handle_received(std::uint64_t number) {
    require(number == 0, "handle");
    return nullptr;
}

void require(bool is_valid, std::string_view what) {
    if (!is_valid) {
        // Not an `Error`, which a caller might take for damage to a checkpoint.
        throw Aborted(Error::Kind::Unreachable,
                      {.cause = fmt::format("the other machine sent a message with an invalid {}", what)});
    }
}

}  // namespace ckptscope::protocol
