#include "core/base/error.h"

#include <algorithm>
#include <new>
#include <string_view>

#include "core/base/path.h"
#include "core/base/text.h"

namespace ckptscope {
namespace {

std::string sentence(std::string_view file, const Problem& problem) {
    std::string text;
    if (!file.empty()) {
        text.append(file).append(": ");
    }
    if (!problem.variable.empty() && problem.variable != base_name(file)) {
        text.append(problem.variable).append(": ");
    }
    return text.append(problem.cause).append(".");
}

std::string with_hint(const std::string& text, const Problem& problem) {
    return problem.hint.empty() ? text : text + " " + problem.hint.text();
}

}  // namespace

Failure::Failure(Kind kind, Problem problem)
    : kind_(kind),
      problem_(std::move(problem)),
      message_(with_hint(sentence(problem_.file, problem_), problem_)) {}

void Failure::raise() const {
    if (kind_ == Kind::Cancelled || kind_ == Kind::Unreachable || kind_ == Kind::Disconnected ||
        kind_ == Kind::NotInstalled) {
        throw Aborted(kind_, problem_);
    }
    throw Error(kind_, problem_);
}

Error Error::in_variable(std::string variable) const {
    Problem blamed = problem();
    blamed.variable = std::move(variable);
    return {kind(), std::move(blamed)};
}

Error as_error(const std::exception& exception, std::string file) {
    if (const auto* failure = dynamic_cast<const Failure*>(&exception)) {
        return {failure->kind(), failure->problem()};
    }
    const bool lacks_memory = dynamic_cast<const std::bad_alloc*>(&exception) != nullptr;
    return {Error::Kind::Unsupported,
            {.file = std::move(file),
             .cause = lacks_memory ? "there is not enough memory for this job"
                                   : std::string("internal error in ckptscope: ") + exception.what()}};
}

Error damaged(std::string file, std::string cause, Hint hint) {
    return {Error::Kind::Damaged,
            {.file = std::move(file), .cause = std::move(cause), .hint = std::move(hint)}};
}

Error needs_force(std::string file, std::string cause, Hint hint) {
    return {Error::Kind::NeedsForce,
            {.file = std::move(file), .cause = std::move(cause), .hint = std::move(hint)}};
}

Error unsupported(std::string file, std::string cause, Hint hint) {
    return {Error::Kind::Unsupported,
            {.file = std::move(file), .cause = std::move(cause), .hint = std::move(hint)}};
}

Error bad_request_for(std::string file, std::string cause, Hint hint) {
    return {Error::Kind::BadRequest,
            {.file = std::move(file), .cause = std::move(cause), .hint = std::move(hint)}};
}

void add_error(Findings& findings, std::string file, std::string cause, Hint hint) {
    findings.push_back(
        Finding::error({.file = std::move(file), .cause = std::move(cause), .hint = std::move(hint)}));
}

void add_warning(Findings& findings, std::string file, std::string cause, Hint hint) {
    findings.push_back(
        Finding::warning({.file = std::move(file), .cause = std::move(cause), .hint = std::move(hint)}));
}

Problem add_variable_error(Findings& findings, std::string file, std::string variable, std::string cause) {
    return findings.emplace_back(Finding::error(
        {.file = std::move(file), .variable = std::move(variable), .cause = std::move(cause)}));
}

Error bad_request(std::string cause, Hint hint) {
    return {Error::Kind::BadRequest, {.cause = std::move(cause), .hint = std::move(hint)}};
}

Finding Finding::of(const Error& error) {
    using enum Error::Kind;
    const bool is_damage =
        error.kind() == Damaged || error.kind() == Unrecognised || error.kind() == NotFound;
    return is_damage ? Finding::error(error.problem()) : unread(error.problem());
}

std::string Finding::summary() const {
    return sentence(base_name(file), *this);
}

std::string Finding::message() const {
    return with_hint(summary(), *this);
}

bool has_errors(const Findings& findings) {
    return std::ranges::any_of(findings, &Finding::is_error);
}

bool has_unread(const Findings& findings) {
    return std::ranges::any_of(findings, &Finding::is_unread);
}

std::string tally(const Findings& findings) {
    const auto errors = static_cast<std::size_t>(std::ranges::count_if(findings, &Finding::is_error));
    std::string warnings = count_of(findings.size() - errors, "warning");
    if (errors == 0) {
        return warnings;
    }
    return count_of(errors, "error") + (errors == findings.size() ? "" : " and " + warnings);
}

}  // namespace ckptscope
