#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/base/text.h"
#include "core/io/file.h"

namespace ckptscope::tensorflow {

/// The `checkpoint` file of a run folder. It is neither complete nor always true: it can list saves that are
/// gone, omit those kept for good, and point into another folder.
struct StateFile {
    struct Listed {
        /// As written: a prefix or a V1 filespec, relative or absolute.
        std::string path;
        std::optional<Time> time;
    };

    /// The save to resume from.
    std::string latest;
    std::vector<Listed> listed;
    /// Why TensorFlow would not use the file, though we may have read it; a clause.
    std::optional<std::string> rejection;
};

StateFile read_state_file(const FilePtr& file);

/// The name of the save that a state file's path stands for, wherever and on whatever system it was written.
std::string save_name_in(std::string_view listed_path);

}  // namespace ckptscope::tensorflow
