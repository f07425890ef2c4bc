#pragma once

#include "core/analysis/compare/comparison.h"
#include "core/model/run/run.h"

namespace ckptscope {

using OpenSave = std::function<Checkpoint(const Save&, JobContext&)>;

/// One save of a `SaveSequence`.
struct ComparedSave {
    const Save* save = nullptr;
    /// With its tables joined. Null if it does not open, and `failure` then says why.
    CheckpointPtr checkpoint;
    std::optional<Error> failure;
    /// The comparisons with the last save that opened, and with the next one, in the order of the variables.
    std::vector<ComparisonRow> since_previous;
    std::span<const ComparisonRow> until_next;
};

/// Opens saves in turn, and compares each with the one before it. It works on several at a time, so that most
/// are read only once.
class SaveSequence {
public:
    /// With `starts_small`, the first results come sooner, and a few more saves are read twice.
    SaveSequence(std::vector<const Save*> saves, OpenSave open,
                 std::function<bool(const Variable&)> is_wanted, const Cache& cache, bool starts_small);

    /// Null after the last save. Each advances the job by its bytes, plus one. The result is valid until the
    /// next call.
    const ComparedSave* next(JobContext& job);

private:
    void compare_more(JobContext& job);
    std::vector<Pairing> pairings_with_previous(const Checkpoint& checkpoint) const;

    std::vector<const Save*> saves_;
    OpenSave open_;
    std::function<bool(const Variable&)> is_wanted_;
    const Cache* cache_;
    std::size_t at_once_;
    std::size_t opened_ = 0;
    std::vector<ComparedSave> ready_;
    std::size_t taken_ = 0;
    CheckpointPtr previous_;
};

}  // namespace ckptscope
