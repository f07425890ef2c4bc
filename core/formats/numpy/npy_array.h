#pragma once

#include "core/codec/zip.h"
#include "core/model/edit/new_file.h"

// One array in the npy format, which may be a file or a member of a zip.
namespace ckptscope::numpy {

/// An unnamed variable. Throws if the header is of no use. The values of an array that is no member of a
/// zip may reach past the file's end, or stop before it.
Variable read_array(const Blob& array, bool is_a_file);

/// The variable as an array, of an exact size. Strings of another format are read, to find the longest.
NewFile array_of(const Variable& variable, JobContext& job);

}  // namespace ckptscope::numpy
