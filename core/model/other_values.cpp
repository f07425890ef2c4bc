#include "core/model/other_values.h"

#include <fmt/format.h>

#include "core/base/text.h"

namespace ckptscope {

bool note_what_stays_behind(const Checkpoint& base, Remarks& remarks) {
    std::vector<std::string> names;
    for (const Fact& fact : base.facts) {
        for (const Fact& value : fact.children) {
            // `format` only says which library wrote the file.
            if (fact.name == kOtherValues || (fact.name == kMetadata && value.name != "format")) {
                names.push_back(value.name);
            }
        }
    }
    if (!names.empty()) {
        remarks.warnings.push_back(
            fmt::format("Only the variables are written, without their nesting and the other values in {}.",
                        listed(names)));
    }
    return !names.empty();
}

}  // namespace ckptscope
