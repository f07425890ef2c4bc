#pragma once

#include <functional>

#include "tests/support/scratch.h"

// Saves of some MiB in every format, so that their values outweigh their indexes.
namespace ckptscope::test {

struct LargeSave {
    std::string name;
    /// Writes a save, whose values depend on `step`, somewhere in the folder. Returns its path.
    std::function<std::string(const Scratch& folder, int step)> write;
    /// A variable of a few values.
    std::string small = "b";

    friend void PrintTo(const LargeSave& save, std::ostream* out) { *out << save.name; }
};

std::vector<LargeSave> large_saves();

}  // namespace ckptscope::test
