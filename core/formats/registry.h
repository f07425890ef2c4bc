#pragma once

#include <memory>
#include <vector>

#include "core/formats/format.h"
#include "core/formats/run_layout.h"

namespace ckptscope {

/// The formats and run layouts, each in the order in which they are tried.
struct Registry {
    std::vector<std::shared_ptr<const Format>> formats;
    std::vector<std::shared_ptr<const RunLayout>> layouts;

    static Registry built_in();
};

}  // namespace ckptscope
