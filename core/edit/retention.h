#pragma once

#include <map>

#include "core/model/plan.h"
#include "core/model/run.h"

namespace ckptscope {

/// A save stays if any rule keeps it.
struct Retention {
    struct Best {
        std::uint64_t count = 1;
        /// The tag of a logged scalar.
        std::string metric;
        bool is_highest = false;
    };

    /// Among the newest.
    std::optional<std::uint64_t> last;
    /// Its step is divisible by this.
    std::optional<std::uint64_t> every;
    /// At most this much older than the newest.
    std::optional<double> hours;
    std::optional<Best> best;
};

/// Its name up to the first number: "gen" of "gen-100".
std::string_view stem_of(const Save& save);

/// A folder may hold several series of saves, such as a generator's and a discriminator's, which go by their
/// stems. What is of none, as `best` is, counts with the last.
std::vector<std::vector<Save>> by_series(const std::vector<Save>& saves);

/// A verdict with its reasons for each save that is on the disk, in the run's order. `spared` gives the saves
/// that stay whatever the rules say, with the reasons. Throws on rules that are empty or make no sense.
std::vector<Verdict> apply_retention(const Run& run, const Retention& rules,
                                     const std::vector<Series>& logged,
                                     const std::multimap<std::string, std::string>& spared);

/// Says so if a save is older than one that comes before it, as after a second run into one folder.
std::optional<std::string> disorder_in(const Run& run);

}  // namespace ckptscope
