#pragma once

#include "core/base/error.h"

namespace ckptscope {

inline Error unsupported(std::string file, std::string cause, Hint hint = {}) {
    return {Error::Kind::Unsupported,
            {.file = std::move(file), .cause = std::move(cause), .hint = std::move(hint)}};
}

inline Error bad_request_for(std::string file, std::string cause, Hint hint = {}) {
    return {Error::Kind::BadRequest,
            {.file = std::move(file), .cause = std::move(cause), .hint = std::move(hint)}};
}

}  // namespace ckptscope
