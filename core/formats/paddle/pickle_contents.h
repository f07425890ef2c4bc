#pragma once

#include <map>
#include <unordered_set>

#include "core/codec/pickle_edits.h"
#include "core/model/checkpoint/checkpoint.h"

namespace ckptscope::paddle {

/// Maps a state dict's keys to the program's own names for the parameters.
inline constexpr std::string_view kNameTableKey = "StructuredToParameterName@@";
/// Maps the key of a parameter that was split to its shape and the keys of its parts.
inline constexpr std::string_view kSplitTableKey = "UnpackBigParamInfor@@";
inline constexpr std::string_view kSplitShapeKey = "OriginShape";
inline constexpr std::string_view kSplitPartsKey = "slices";
/// NumPy has no bfloat16, so Paddle saves it under this code.
inline constexpr std::string_view kBFloat16Code = "u2";

using pickle::Route;

/// Where a variable is in the pickle.
struct PickleLocation {
    /// The items of dicts or lists that hold it: one, unless it is split.
    std::vector<Route> holders;
    /// The route to the array itself, through any tuple that names it. Unused for a split variable.
    Route array;
    /// The routes to its entries in the two tables, if it has any.
    std::optional<Route> name_entry;
    std::optional<Route> split_entry;
    std::vector<std::uint64_t> part_counts;
    /// The part of its name before its own key. Nullopt if it is named after a position.
    std::optional<std::string> scope;
};

/// The arrays of a pickle, named by the keys and positions that lead to them.
struct PickleContents {
    pickle::Pickle pickle;
    std::vector<Variable> variables;
    /// Keyed by the variable's name.
    std::map<std::string, PickleLocation> places;
    /// Values that more than one route leads to, so that an edit must copy them first.
    std::unordered_set<pickle::Id> shared;
    /// The first few numbers and strings, such as the epoch.
    std::vector<Fact> facts;
    Findings findings;

    static PickleContents read(const FilePtr& file, JobContext& job);
};

}  // namespace ckptscope::paddle
