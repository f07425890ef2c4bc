#pragma once

#include "core/keyed/rounds.h"
#include "core/model/tensor/row_set.h"

namespace ckptscope {

/// Which keys of some tables make up a new one.
struct KeySelection {
    /// If several layers have a key, the last one wins.
    std::vector<KeyMap> layers;
    /// Keep only the keys whose count in this table is at least `least_count`.
    std::optional<KeyMap> counted;
    std::uint64_t least_count = 0;
    /// Leave out the keys of this table.
    std::optional<KeyMap> unwanted;
    /// If this is set, the last layer gives only these keys, and the earlier layers only the others.
    std::shared_ptr<const RowSet> replaced;

    std::vector<const KeyMap*> maps() const;
};

/// Applies a `KeySelection`, one round at a time.
class Mixer {
public:
    struct Pick {
        RoundReader::Key key;
        std::size_t layer = 0;
    };

    /// Both must outlive the mixer.
    Mixer(const KeySelection& key_selection, ReadContext& context);

    /// The round's selected keys, ordered by bucket.
    std::span<const Pick> pick(const Round& round);
    /// One column for those keys, `width` elements each.
    void fetch(KeyColumn column, std::size_t width, Values& out);
    std::uint64_t repeats() const;
    /// How many of the `replaced` keys only an earlier layer had, in all rounds so far.
    std::uint64_t removed() const { return removed_; }

private:
    /// Keeps the picks for which `is_kept` holds, given the other table's key or null.
    void sift(std::span<const RoundReader::Key> other,
              const std::function<bool(const RoundReader::Key*)>& is_kept);

    const KeySelection* key_selection_;
    std::vector<RoundReader> layers_;
    std::optional<RoundReader> counted_;
    std::optional<RoundReader> unwanted_;
    std::vector<Pick> picks_;
    std::uint64_t removed_ = 0;
};

/// One part of the table that a `KeySelection` produces.
struct MixedPart {
    std::shared_ptr<const KeySelection> key_selection;
    std::vector<Round> rounds;
    /// The first row of each round, and then the number of rows.
    std::vector<std::uint64_t> starts = {0};
};

/// One column of the part. Its `check_encoding` checks the stored columns that it reads from.
SourcePtr mixed_source(std::shared_ptr<const MixedPart> part, KeyColumn column, std::size_t width);

}  // namespace ckptscope
