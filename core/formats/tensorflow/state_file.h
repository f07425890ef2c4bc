#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/base/text.h"
#include "core/io/storage.h"

namespace ckptscope::tensorflow {

/// The `checkpoint` file of a run folder. It may be incomplete or wrong: it can list saves that are gone,
/// omit saves that are kept permanently, and point into another folder.
struct StateFile {
    struct Listed {
        /// As written: a prefix or a V1 filespec, relative or absolute.
        std::string path;
        /// Unix seconds. Only a CheckpointManager writes them.
        std::optional<double> stamp;
    };

    /// The save to resume from.
    std::string latest;
    std::vector<Listed> listed;
    std::optional<double> last_preserved;
    /// Why TensorFlow would not use the file, though we may have read it, as a phrase for a message.
    std::optional<std::string> rejection;
};

StateFile read_state_file(const FilePtr& file);
std::string state_file_text(const StateFile& state);

/// The name of the save that a state file's path refers to, wherever and on whatever system it was written.
std::string save_name_in(std::string_view listed_path);

/// The check that `latest_checkpoint` makes: an index alone, or any one V1 shard, is enough.
bool tensorflow_finds(const Storage& storage, const std::string& folder, const std::string& listed_path);

/// The folder that a listed path points into, unless that is the run's own.
std::optional<std::string> other_folder(const Storage& storage, const std::string& run_folder,
                                        const std::string& listed_path);

/// A folder outside the run that holds a listed save, as the original of a copied run does.
std::optional<std::string> folder_outside(const Storage& storage, const std::string& run_folder,
                                          const StateFile& state);

}  // namespace ckptscope::tensorflow
