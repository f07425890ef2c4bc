#include "core/model/checkpoint/read_cost.h"

#include "core/base/path.h"

namespace ckptscope {

ReadCost ReadCost::at(std::string_view path, std::uint64_t bytes) {
    return is_in_a_store(path) ? ReadCost{.remote = bytes} : ReadCost{.local = bytes};
}

ReadCost ReadCost::of_pair(std::string_view a, std::uint64_t bytes_of_a, std::string_view b,
                           std::uint64_t bytes_of_b) {
    const auto of_side = [is_apart = host_root_of(a) != host_root_of(b)](std::string_view path,
                                                                         std::uint64_t bytes) {
        return is_apart && is_on_a_host(path) ? ReadCost{.remote = bytes} : at(path, bytes);
    };
    return of_side(a, bytes_of_a) + of_side(b, bytes_of_b);
}

ReadCost read_cost(const Variable* variable) {
    if (variable == nullptr || variable->pieces.empty()) {
        return {};
    }
    const std::vector<Extent> extents = variable->pieces.front().source->extents();
    return !extents.empty() && extents.front().file->is_downloaded() ? ReadCost{.remote = variable->bytes()}
                                                                     : ReadCost{.local = variable->bytes()};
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
