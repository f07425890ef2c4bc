#include "core/model/checkpoint/read_cost.h"

#include "core/base/path.h"

namespace ckptscope {

ReadCost ReadCost::at(std::string_view path, std::uint64_t bytes) {
    return is_remote(path) ? ReadCost{.remote = bytes} : ReadCost{.local = bytes};
}

ReadCost read_cost(const Variable* variable) {
    if (variable == nullptr || variable->pieces.empty()) {
        return {};
    }
    const std::vector<Extent> extents = variable->pieces.front().source->extents();
    return ReadCost::at(extents.empty() ? "" : extents.front().file->path(), variable->bytes());
}

ReadCost read_cost(const Checkpoint& checkpoint) {
    return ReadCost::at(checkpoint.path, checkpoint.bytes());
}

ReadCost read_cost(const Run& run) {
    ReadCost cost;
    for (const Save& save : run.saves) {
        cost = cost + ReadCost::at(save.path, save.state == SaveState::Complete ? save.bytes : 0);
    }
    return cost;
}

}  // namespace ckptscope
