#pragma once

#include <optional>

#include "core/base/error.h"

namespace ckptscope {

/// A result, or why there is none. One variable's trouble never stops a job.
template <typename T>
struct Outcome {
    T value{};
    std::optional<Problem> failure;
    /// The system did not give the bytes, which may well be sound.
    bool is_out_of_reach = false;
};

/// For a job that is about one variable only, and so does fail with it.
template <typename T>
T value_of(Outcome<T> outcome) {
    if (outcome.failure) {
        throw Error(outcome.is_out_of_reach ? Error::Kind::InputOutput : Error::Kind::Damaged,
                    *std::move(outcome.failure));
    }
    return std::move(outcome.value);
}

}  // namespace ckptscope
