#pragma once

#include "core/base/bytes.h"
#include "core/codec/pickle.h"

namespace ckptscope::pickle {

/// Supplies the bytes that a pickle does not hold in memory.
struct Supplier {
    std::function<void(const Extent&, const Sink&)> stored;
    /// It may be asked twice for the same number.
    std::function<void(std::size_t number, const Sink&)> deferred;
};

/// Writes everything reachable from the root, in the pickle's own protocol. Shared values stay shared, and
/// items that are `kAbsent` are left out.
void write(const Pickle& pickle, const Supplier& supplier, const Sink& sink);

}  // namespace ckptscope::pickle
