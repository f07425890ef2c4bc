#pragma once

#include "core/codec/zip.h"
#include "core/model/new_file.h"

// One array in the npy format, which may be a file or a member of a zip.
namespace ckptscope::numpy {

/// An unnamed variable. Its values may reach past a file's end. Throws if the header is of no use.
Variable read_array(const Blob& array);

/// The variable as an array, of an exact size. Strings of another format are read, to find the longest.
NewFile array_of(const Variable& variable, Progress& progress);

}  // namespace ckptscope::numpy
