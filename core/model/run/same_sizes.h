#pragma once

#include "core/io/storage.h"
#include "core/model/run/run.h"

namespace ckptscope {

/// In an object store each file's header costs a request. So in a long run there, one save is opened for all
/// whose files have the same names and sizes: those can be neither cut short nor missing a file.
///
/// For each save, the index of the newest one of that kind. It is the save's own index in a local or a short
/// run, and for the newest saves and the one that training resumes from.
std::vector<std::size_t> newest_of_same_sizes(const Storage& storage, const Run& run);

}  // namespace ckptscope
