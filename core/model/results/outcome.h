#pragma once

#include <optional>

#include "core/base/error.h"

namespace ckptscope {

/// A result, or why there is none. A failure in one variable never stops a job.
template <typename T>
struct Outcome {
    T value{};
    std::optional<Problem> failure;
    /// The system could not deliver the bytes, which may be intact.
    bool is_io_error = false;
};

/// For a job on a single variable, which fails if that variable does.
template <typename T>
T value_of(Outcome<T> outcome) {
    if (outcome.failure) {
        throw Error(outcome.is_io_error ? Error::Kind::InputOutput : Error::Kind::Damaged,
                    *std::move(outcome.failure));
    }
    return std::move(outcome.value);
}

}  // namespace ckptscope
