#include "core/model/results/matrix.h"

#include "core/base/text.h"

namespace ckptscope {

std::string UntouchedRows::text() const {
    const std::string rows = count_of(count, "row");
    switch (sign) {
        case Sign::NoGradient: return rows + " never had a gradient";
        case Sign::Unchanged: return rows + " stayed the same or only decayed";
        default: return rows + (count == 1 ? " is all zero" : " are all zero");
    }
}

}  // namespace ckptscope
