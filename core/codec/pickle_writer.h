#pragma once

#include "core/base/bytes.h"
#include "core/codec/pickle.h"

namespace ckptscope::pickle {

/// Hands over the bytes that a pickle does not hold.
struct Supplier {
    std::function<void(const Extent&, const Sink&)> stored;
    /// It may be asked twice for the same number.
    std::function<void(std::size_t number, const Sink&)> deferred;
};

/// Writes all that the root leads to, in the pickle's own protocol. What was shared stays shared, and items
/// that are `kAbsent` are left out.
void write(const Pickle& pickle, const Supplier& supplier, const Sink& sink);

}  // namespace ckptscope::pickle
