#include "core/model/checkpoint/remote_bytes.h"

#include "core/base/path.h"

namespace ckptscope {

std::uint64_t remote_bytes(const Variable* variable) {
    if (variable == nullptr || variable->pieces.empty()) {
        return 0;
    }
    const std::vector<Extent> extents = variable->pieces.front().source->extents();
    return !extents.empty() && is_remote(extents.front().file->path()) ? variable->bytes() : 0;
}

std::uint64_t remote_bytes(const Checkpoint& checkpoint) {
    return is_remote(checkpoint.path) ? checkpoint.bytes() : 0;
}

std::uint64_t remote_bytes(const Run& run) {
    std::uint64_t bytes = 0;
    for (const Save& save : run.saves) {
        bytes += is_remote(save.path) && save.state == SaveState::Complete ? save.bytes : 0;
    }
    return bytes;
}

}  // namespace ckptscope
