#pragma once

#include "core/codec/zip.h"
#include "core/model/edit/new_file.h"

// One array in the npy format, which may be a file or a member of a zip.
namespace ckptscope::numpy {

/// An unnamed variable. Throws if the header is unusable. For an array that is not in a zip, the values may
/// reach past the file's end, or stop before it.
Variable read_array(const Blob& array, bool is_a_file);

/// The variable as an npy array, of exact size. Strings from another format are read to find the longest.
NewFile array_of(const Variable& variable, JobContext& job);

}  // namespace ckptscope::numpy
