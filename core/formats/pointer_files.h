// The small text files in a run's folder that name one save: `latest`, `last_checkpoint`, `best.txt`.
#pragma once

#include "core/io/storage.h"
#include "core/model/run/run.h"

namespace ckptscope {

struct PointerFile {
    std::string name;
    std::string text;
    /// The save that it names, which need not be there. Where it holds a step of no save, that step.
    std::string save;

    static std::vector<PointerFile> all_in(const Storage& storage, const Run& run);

    /// Whether training resumes from what it names, unlike from a best save.
    bool is_for_resuming() const;
    /// The folder that it leads to, if it holds an absolute path.
    std::optional<std::string> folder() const;
    /// Its text for another save of the run, in the form that it has now.
    std::string naming(const Run& run, const Save& other) const;
};

}  // namespace ckptscope
