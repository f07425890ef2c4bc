#include "core/formats/trailing_bytes.h"

#include "core/formats/view_source.h"
#include "core/model/source/plain_source.h"

namespace ckptscope {

Variable trailing_bytes(const Extent& tail) {
    Variable variable = variable_over(std::make_shared<PlainSource>(tail), DType::Opaque, {tail.length});
    variable.role = Role::Bookkeeping;
    return variable;
}

}  // namespace ckptscope
