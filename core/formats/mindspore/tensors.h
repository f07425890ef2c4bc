#pragma once

#include <unordered_map>

#include "core/formats/mindspore/entries.h"
#include "core/model/checkpoint/checkpoint.h"

// Converts between MindSpore's tensors and the model's variables.
namespace ckptscope::mindspore {

/// Empty for a dtype that MindSpore does not store.
std::string_view type_name_of(DType dtype);

/// Fixed-width elements, stored in several byte ranges. A range may end in the middle of an element.
SourcePtr runs_source(const std::vector<Extent>& runs);

/// One file's variables, each in one piece.
struct FileContents {
    Entries entries;
    /// One for each tensor.
    std::vector<Variable> variables;
    /// Problems with the file, other than bytes missing from its variables.
    Findings findings;

    /// Throws for a file that is encrypted, a strategy, empty or unreadable.
    static FileContents read(const FilePtr& file, JobContext& job);

    bool is_cut() const;
    /// The CRC trailer, unless MindSpore is known to compute it wrongly for such a file.
    std::optional<Checksum> file_checksum() const;
};

/// What the writer needs to copy entries as they are.
struct StoredEntries final : Origin {
    struct Stored {
        std::size_t order = 0;
        /// Empty unless one file holds all of it.
        std::vector<Extent> bodies;
    };

    std::unordered_map<std::string, Stored> by_tag;
    bool has_trailer = false;
    bool is_joined = false;
};

/// Groups the optimizer's slots, and finds the step counter.
void assign_roles(Checkpoint& checkpoint);

}  // namespace ckptscope::mindspore
