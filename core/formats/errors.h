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

inline void add_error(Findings& findings, std::string file, std::string cause, Hint hint = {}) {
    findings.push_back(
        Finding::error({.file = std::move(file), .cause = std::move(cause), .hint = std::move(hint)}));
}

inline void add_warning(Findings& findings, std::string file, std::string cause, Hint hint = {}) {
    findings.push_back(
        Finding::warning({.file = std::move(file), .cause = std::move(cause), .hint = std::move(hint)}));
}

/// An error that concerns one variable. Returns its problem, for a `lost_source`.
inline Problem add_variable_error(Findings& findings, std::string file, std::string variable,
                                  std::string cause) {
    return findings.emplace_back(Finding::error(
        {.file = std::move(file), .variable = std::move(variable), .cause = std::move(cause)}));
}

}  // namespace ckptscope
