#include "core/analysis/history/save_sequence.h"

#include <ranges>

#include "core/model/checkpoint/joined_tables.h"

namespace ckptscope {
namespace {

constexpr std::size_t kMostSavesAtOnce = 16;
/// Bounds the memory of the open indexes, and of the tallies: a scan has one for each segment and save.
constexpr std::uint64_t kMostPiecesAtOnce = 50'000;

std::uint64_t piece_count_of(const Checkpoint& checkpoint) {
    std::uint64_t count = 0;
    for (const Variable& variable : checkpoint.variables) {
        count += variable.slice_count();
    }
    return count;
}

}  // namespace

SaveSequence::SaveSequence(std::vector<const Save*> saves, OpenSave open,
                           std::function<bool(const Variable&)> is_wanted, const Cache& cache,
                           bool starts_small)
    : saves_(std::move(saves)),
      open_(std::move(open)),
      is_wanted_(std::move(is_wanted)),
      cache_(&cache),
      at_once_(starts_small ? 2 : kMostSavesAtOnce) {}

const ComparedSave* SaveSequence::next(JobContext& job) {
    if (taken_ == ready_.size()) {
        compare_more(job);
    }
    return taken_ < ready_.size() ? &ready_[taken_++] : nullptr;
}

void SaveSequence::compare_more(JobContext& job) {
    ready_.clear();
    taken_ = 0;
    const CheckpointPtr first = previous_;
    std::vector<const Checkpoint*> sequence;
    if (first) {
        sequence.push_back(first.get());
    }
    std::vector<std::vector<Pairing>> pairings;
    std::uint64_t pieces = 0;
    std::uint64_t bytes = 0;
    while (opened_ < saves_.size() && ready_.size() < at_once_ &&
           (pieces < kMostPiecesAtOnce || pairings.empty())) {
        job.throw_if_cancelled();
        ComparedSave& own = ready_.emplace_back(ComparedSave{.save = saves_[opened_++]});
        bytes += own.save->bytes + 1;
        try {
            own.checkpoint = std::make_shared<const Checkpoint>(join_tables(open_(*own.save, job.quiet())));
        } catch (const Error& error) {
            own.failure = error;
            continue;
        }
        pieces += piece_count_of(*own.checkpoint);
        if (previous_) {
            pairings.push_back(pairings_with_previous(*own.checkpoint));
        }
        sequence.push_back((previous_ = own.checkpoint).get());
    }
    at_once_ = std::min(2 * at_once_, kMostSavesAtOnce);
    JobContext part(job, bytes);
    std::vector<std::vector<ComparisonRow>> rows =
        compare_in_sequence(sequence, std::move(pairings), {}, *cache_, part);
    std::span<const ComparisonRow> following;
    for (ComparedSave& own : ready_ | std::views::reverse) {
        if (own.checkpoint) {
            own.until_next = following;
        }
        if (own.checkpoint && !rows.empty()) {
            following = own.since_previous = std::move(rows.back());
            rows.pop_back();
        }
    }
}

std::vector<Pairing> SaveSequence::pairings_with_previous(const Checkpoint& checkpoint) const {
    std::vector<Pairing> pairings;
    for (std::size_t index = 0; index < checkpoint.variables.size(); ++index) {
        const Variable& variable = checkpoint.variables[index];
        if (const std::optional<std::size_t> earlier = previous_->index_of(variable.name);
            earlier && (!is_wanted_ || is_wanted_(variable))) {
            pairings.push_back({.a = earlier, .b = index});
        }
    }
    return pairings;
}

}  // namespace ckptscope
