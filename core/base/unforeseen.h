#pragma once

#include <new>

#include "core/base/error.h"

namespace ckptscope {

/// What the edge of a program or a job makes of an exception that is no `Error`.
inline Error unforeseen(const std::exception& fault, std::string file = {}) {
    const bool lacks_memory = dynamic_cast<const std::bad_alloc*>(&fault) != nullptr;
    return {Error::Kind::Unsupported,
            {.file = std::move(file),
             .cause = lacks_memory ? "there is not enough memory for this job"
                                   : std::string("ckptscope has met a fault of its own: ") + fault.what()}};
}

}  // namespace ckptscope
