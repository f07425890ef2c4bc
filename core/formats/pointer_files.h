// The small text files in a run's folder that name one save: `latest`, `last_checkpoint`, `best.txt`.
#pragma once

#include "core/io/storage.h"
#include "core/model/run/run.h"

namespace ckptscope {

struct PointerFile {
    std::string name;
    std::string text;
    /// The save that it names, which may not exist. If it holds a step that matches no save, that step.
    std::string save;

    static std::vector<PointerFile> all_in(const Storage& storage, const Run& run);

    /// True for a pointer that training resumes from, false for one that names the best or a converted save.
    bool is_for_resuming() const;
    /// The folder that it points into, if it holds an absolute path.
    std::optional<std::string> folder() const;
    /// The text that would make it point to `other`, in the same style as its current text.
    std::string naming(const Run& run, const Save& other) const;
};

}  // namespace ckptscope
