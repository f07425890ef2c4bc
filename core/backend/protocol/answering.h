#pragma once

#include "core/backend/protocol/peer.h"
#include "core/backend/protocol/translator.h"

namespace ckptscope {
class Backend;
}

namespace ckptscope::protocol {

class RemoteFiles;

/// What one end offers. A client has no `backend`.
struct Services {
    const RemoteFiles* files = nullptr;
    const Backend* backend = nullptr;
};

/// Calls the method that a request names. Whatever goes wrong becomes the reply.
Reply answer(const Services& services, const Request& request, Translator& translator, const Sink& send_part,
             JobContext& job);

/// The reply that tells of an exception.
Reply failure_reply(const std::exception& failure, Translator& translator);

}  // namespace ckptscope::protocol
