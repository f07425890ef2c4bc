#pragma once

#include <map>
#include <vector>

#include "core/model/checkpoint/variable.h"
#include "core/model/source/deferred_checks.h"

namespace ckptscope {

/// Checksums without repeats, since the pieces in one block share theirs.
class DistinctChecksums {
public:
    /// Returns its index in `all`.
    std::size_t add(const Checksum& checksum);
    const std::vector<Checksum>& all() const { return all_; }

private:
    std::vector<Checksum> all_;
    std::map<std::tuple<const File*, std::uint64_t, std::uint64_t, std::uint32_t>, std::size_t> places_;
};

/// The checksums that fail, by index. They are summed on all cores.
std::map<std::size_t, Problem> check_sums(const std::vector<Checksum>& checksums, const DeferredChecks& known,
                                          JobContext& job);

struct CheckFailures {
    /// Keyed by the index in the `sources` argument of `check_sources`.
    std::map<std::size_t, Problem> sources;
    std::vector<Problem> others;
};

/// Checks the checksum and the encoding of each source, which must be present, and any other checksums, on
/// all cores. Ranges whose sums are `known` are not read again, and a checksum that sources share is summed
/// once.
CheckFailures check_sources(const std::vector<const Source*>& sources, const std::vector<Checksum>& others,
                            const DeferredChecks& known, JobContext& job);

/// Checks all of these variables, on all cores, and throws the first failure. Null ones are skipped.
void require_sound(std::initializer_list<const Variable*> variables, JobContext& job);

}  // namespace ckptscope
