#pragma once

#include "core/analysis/scan/result_cache.h"
#include "core/model/results/comparison.h"
#include "core/model/results/sums.h"

namespace ckptscope {

/// The differences between the variables of two checkpoints, as far as the cache has them.
class CachedDifferences {
public:
    CachedDifferences(const Cache& cache, const Checkpoint& a, const Checkpoint& b,
                      const Tolerance& tolerance);

    std::optional<Difference> find(const Pairing& pairing) const;
    void add(const Pairing& pairing, const Difference& difference);

private:
    ResultCache results_;
};

}  // namespace ckptscope
