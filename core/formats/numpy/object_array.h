#pragma once

#include "core/codec/pickle_numpy.h"
#include "core/codec/zip.h"
#include "core/model/edit/new_file.h"
#include "core/model/edit/resolved_edit.h"

namespace ckptscope::numpy {

/// What `numpy.save` makes of a dict or of a ragged list: an array of Python objects, stored as a pickle.
struct ObjectArray {
    struct Inner {
        /// Named by the keys and positions that lead to it.
        Variable variable;
        pickle::Array array;
    };

    /// With its npy header.
    Blob blob;
    /// The arrays in it.
    std::vector<Inner> arrays;
    /// The numbers and short texts in it.
    std::vector<Fact> facts;
    /// It also holds what is neither of those, and may be weights: a foreign object, or a list of numbers.
    bool has_other_data = false;

    /// Nothing unless `array` starts with one. `name` starts the names in it, and may be empty. Throws if
    /// the pickle is damaged.
    static std::optional<ObjectArray> read(const Blob& array, const std::string& name, JobContext& job);

    /// A copy in which each array has the values of its item. Throws, naming an array, if that takes more
    /// than overwriting its bytes. `items` has one for each of `arrays`, and null for one that is left out.
    NewFile edited(const ResolvedEdit& resolved, std::span<const ResolvedEdit::Item* const> items) const;
};

}  // namespace ckptscope::numpy
