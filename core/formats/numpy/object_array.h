#pragma once

#include "core/codec/pickle_numpy.h"
#include "core/codec/zip.h"
#include "core/model/edit/new_file.h"
#include "core/model/edit/resolved_edit.h"

namespace ckptscope::numpy {

/// What `numpy.save` makes of a dict or of a ragged list: an array of Python objects, stored as a pickle.
struct ObjectArray {
    struct Inner {
        /// Named after the keys and positions that lead to it.
        Variable variable;
        pickle::Array array;
    };

    /// With its npy header.
    Blob blob;
    /// The arrays in it.
    std::vector<Inner> arrays;
    /// The numbers and short strings in it.
    std::vector<Fact> facts;
    /// It also holds other data that may be weights: an object of an unknown class, or a list of numbers.
    bool has_other_data = false;

    /// Nullopt unless `array` starts with an object array. `name` is the prefix of the names in it, and may
    /// be empty. Throws if the pickle is damaged.
    static std::optional<ObjectArray> read(const Blob& array, const std::string& name, JobContext& job);

    /// A copy in which each array has the values of its item. Throws, naming the array, if overwriting its
    /// bytes is not enough. `items` matches `arrays` one to one, with null for an array that is left out.
    NewFile edited(const ResolvedEdit& resolved, std::span<const ResolvedEdit::Item* const> items) const;
};

}  // namespace ckptscope::numpy
