#include <new>
#include <stdexcept>
#include <utility>

#include "core/base/error.h"
#include "core/base/text.h"
#include "library/handles.h"

namespace ckptscope::v1 {
namespace {

Error::Kind public_kind(core::Error::Kind kind) {
    using enum core::Error::Kind;
    switch (kind) {
        case NotFound: return Error::Kind::NotFound;
        case InputOutput:
        case Forbidden:
        case Unreachable: return Error::Kind::InputOutput;
        case Unrecognised: return Error::Kind::Unrecognised;
        case Damaged: return Error::Kind::Damaged;
        case Unsupported: return Error::Kind::Unsupported;
        case BadRequest: return Error::Kind::BadRequest;
        case Cancelled: return Error::Kind::Cancelled;
        default: return Error::Kind::Other;
    }
}

std::pair<Error::Kind, Problem> current_problem() {
    try {
        throw;
    } catch (const core::Failure& error) {
        const Problem& problem = error.problem();
        return {problem.is_stale ? Error::Kind::InputOutput : public_kind(error.kind()), problem};
    } catch (const std::length_error&) {
        return {Error::Kind::Other, as_error(std::bad_alloc()).problem()};
    } catch (const std::exception& fault) {
        return {Error::Kind::Other, as_error(fault).problem()};
    }
}

}  // namespace

Error::Error(Kind kind, const std::string& message) : std::runtime_error(message), kind_(kind) {}

Error::Kind Error::kind() const noexcept {
    return kind_;
}

Cancellation::Cancellation() : data_(std::make_shared<const Data>()) {}

void Cancellation::cancel() const {
    std::stop_source(data_->source).request_stop();
}

void rethrow_as_public(const std::string& file, const std::string& variable) {
    auto [kind, problem] = current_problem();
    if (problem.file.empty()) {
        problem.file = file;
    }
    if (problem.variable.empty()) {
        problem.variable = variable;
    }
    throw Error(kind, printable(core::Error({}, std::move(problem)).what()));
}

struct Finding::Data {
    bool is_error = false;
    std::string message;
};

bool Finding::is_error() const {
    return data_->is_error;
}

const std::string& Finding::message() const {
    return data_->message;
}

std::vector<Finding> public_findings(const core::Findings& findings) {
    std::vector<Finding> handles;
    handles.reserve(findings.size());
    for (const core::Finding& finding : findings) {
        handles.push_back(
            handle_to<Finding>({.is_error = finding.is_error(), .message = printable(finding.message())}));
    }
    return handles;
}

}  // namespace ckptscope::v1
