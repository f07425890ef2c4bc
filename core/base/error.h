#pragma once

#include <cstdint>
#include <exception>
#include <optional>
#include <string>
#include <vector>

#include "core/base/hint.h"

namespace ckptscope {

/// What is wrong and where.
struct Problem {
    std::string file;
    std::string variable;
    std::optional<std::uint64_t> offset;
    /// A phrase without a capital or a full stop, such as "the file is missing".
    std::string cause;
    Hint hint;
    /// The file has changed or gone since it was opened, so it is not known to be damaged.
    bool is_stale = false;
    /// The system does not let the file be read, so nothing is known to be wrong with its contents.
    bool is_unreadable = false;
    /// The `errno` of the system call that failed, if one did.
    int error_number = 0;

    bool operator==(const Problem&) const = default;
};

/// What stops a job. It is thrown as an `Error` or an `Aborted`. Only a job's top level catches `Failure`.
class Failure : public std::exception {
public:
    enum class Kind : std::uint8_t {
        NotFound,
        InputOutput,
        Unrecognised,
        Damaged,
        Unsupported,
        BadRequest,
        Cancelled,
        /// The disk or the quota is full.
        NoSpace,
        /// The system does not permit it.
        Forbidden,
        /// Another program has changed the run, or is changing it.
        Conflict,
        /// A safety check failed, and `--force` can override it.
        NeedsForce,
        /// A request to an object store failed, so nothing is known about the checkpoint.
        Unreachable,
        /// A request needs a running trainer, and none listens.
        NoTrainer,
        /// The connection to a host could not be made, or was lost.
        Disconnected,
        /// A host has no `ckptscope-cli` of this version.
        NotInstalled,
    };

    Failure(Kind kind, Problem problem);

    /// The file's path, the variable, the cause and the hint.
    const char* what() const noexcept override { return message_.c_str(); }
    Kind kind() const { return kind_; }
    const Problem& problem() const { return problem_; }
    /// Throws it as an `Error` or as an `Aborted`, whichever its kind belongs to.
    [[noreturn]] void raise() const;

private:
    Kind kind_;
    Problem problem_;
    std::string message_;
};

/// A failure that concerns a file or a request. A caller may catch it, note it as a finding, and go on.
class Error : public Failure {
public:
    using Failure::Failure;

    /// The same error, with the name of a variable that the thrower did not know.
    Error in_variable(std::string variable) const;
};

/// The job was cancelled, or the network failed. It is not an `Error`, so no handler mistakes it for damage.
class Aborted : public Failure {
public:
    using Failure::Failure;
};

/// Converts any exception to an `Error`. One that is not a `Failure` is attributed to `file`.
Error as_error(const std::exception& exception, std::string file = {});

Error damaged(std::string file, std::string cause, Hint hint = {});
Error unsupported(std::string file, std::string cause, Hint hint = {});
Error needs_force(std::string file, std::string cause, Hint hint);
Error bad_request_for(std::string file, std::string cause, Hint hint = {});
Error bad_request(std::string cause, Hint hint = {});

/// Damage or a risk that does not stop the job.
struct Finding : Problem {
    enum class Severity : std::uint8_t {
        Warning,
        /// Something could not be read. It is not known to be damaged, and must not be called sound.
        Unread,
        Error,
    };
    Severity severity = Severity::Error;

    static Finding error(Problem problem) {
        const Severity severity = problem.is_unreadable ? Severity::Unread : Severity::Error;
        return {std::move(problem), severity};
    }
    /// Converts an error. It counts as damage, unless it comes from the system or from one of our limits.
    static Finding of(const Error& error);
    static Finding warning(Problem problem) { return {std::move(problem), Severity::Warning}; }
    static Finding unread(Problem problem) { return {std::move(problem), Severity::Unread}; }

    bool operator==(const Finding&) const = default;
    bool is_error() const { return severity == Severity::Error; }
    bool is_unread() const { return severity == Severity::Unread; }
    /// The file's name, the variable and the cause, as one sentence.
    std::string summary() const;
    /// The summary, then the hint.
    std::string message() const;
};

using Findings = std::vector<Finding>;

void add_error(Findings& findings, std::string file, std::string cause, Hint hint = {});
void add_warning(Findings& findings, std::string file, std::string cause, Hint hint = {});
/// Returns the error's problem, for a `lost_source`.
Problem add_variable_error(Findings& findings, std::string file, std::string variable, std::string cause);
bool has_errors(const Findings& findings);
bool has_unread(const Findings& findings);
/// Example: "2 errors and 1 warning"
std::string tally(const Findings& findings);

}  // namespace ckptscope
