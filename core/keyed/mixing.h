#pragma once

#include "core/keyed/rounds.h"

namespace ckptscope {

/// Which keys of some tables make up a new one.
struct KeySelection {
    /// Of equal keys, that of a later layer counts.
    std::vector<KeyMap> layers;
    /// Only the keys that this has with at least `least_count`.
    std::optional<KeyMap> counted;
    std::uint64_t least_count = 0;
    /// None of these.
    std::optional<KeyMap> unwanted;

    std::vector<const KeyMap*> maps() const;
};

/// Follows a recipe, one round at a time.
class Mixer {
public:
    struct Pick {
        RoundReader::Key key;
        std::size_t layer = 0;
    };

    /// Both must outlive the mixer.
    Mixer(const KeySelection& recipe, ReadContext& context);

    /// By bucket.
    std::span<const Pick> pick(const Round& round);
    /// One column for those keys, `width` elements each.
    void fetch(KeyColumn column, std::size_t width, Values& out);
    std::uint64_t repeats() const;

private:
    /// Keeps the picks for which `is_kept` holds, given the other table's key or null.
    void sift(std::span<const RoundReader::Key> other,
              const std::function<bool(const RoundReader::Key*)>& is_kept);

    const KeySelection* recipe_;
    std::vector<RoundReader> layers_;
    std::optional<RoundReader> counted_;
    std::optional<RoundReader> unwanted_;
    std::vector<Pick> picks_;
};

/// One part of a recipe's table.
struct MixedPart {
    std::shared_ptr<const KeySelection> recipe;
    std::vector<Round> rounds;
    /// The first row of each round, and then the number of rows.
    std::vector<std::uint64_t> starts = {0};
};

/// One of its columns. The stored columns that it reads from are checked with its encoding.
SourcePtr mixed_source(std::shared_ptr<const MixedPart> part, KeyColumn column, std::size_t width);

}  // namespace ckptscope
