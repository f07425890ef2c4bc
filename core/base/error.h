#pragma once

#include <cstdint>
#include <exception>
#include <optional>
#include <string>
#include <vector>

namespace ckptscope {

/// What is wrong and where.
struct Problem {
    std::string file;
    std::string variable;
    std::optional<std::uint64_t> offset;
    /// A clause without capital or full stop: "the file is missing".
    std::string cause;
    /// What to try, in whole sentences.
    std::string hint;
    /// The file has changed or gone since it was looked at, so nothing is known to be wrong with it.
    bool is_stale = false;
    /// The system does not let the file be read, so nothing is known to be wrong with its contents.
    bool is_unreadable = false;
};

/// The one exception type: something that stops a job. Programs and jobs catch it at their edge.
class Error : public std::exception {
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
        /// A guard that the user may overrule.
        NeedsForce,
        /// An object store does not give what was asked for, so nothing is known of the checkpoint.
        Unreachable,
    };

    Error(Kind kind, Problem problem);

    /// The file's path, the variable, the cause and the hint.
    const char* what() const noexcept override { return message_.c_str(); }
    Kind kind() const { return kind_; }
    const Problem& problem() const { return problem_; }

    /// Call this first wherever an error is absorbed, so that neither cancelling nor a network's failure is
    /// taken for damage.
    void rethrow_if_fatal() const;
    /// The same error, blamed on a variable that the thrower did not know.
    Error in_variable(std::string variable) const;

private:
    Kind kind_;
    Problem problem_;
    std::string message_;
};

Error damaged(std::string file, std::string cause, std::string hint = {});
Error bad_request(std::string cause, std::string hint = {});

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
    /// Damage, unless the error comes from the system or from a limit of ours.
    static Finding of(const Error& error);
    static Finding warning(Problem problem) { return {std::move(problem), Severity::Warning}; }
    static Finding unread(Problem problem) { return {std::move(problem), Severity::Unread}; }

    bool is_error() const { return severity == Severity::Error; }
    bool is_unread() const { return severity == Severity::Unread; }
    /// The file's name, the variable and the cause, as one sentence.
    std::string summary() const;
    /// The summary, then the hint.
    std::string message() const;
};

using Findings = std::vector<Finding>;

bool has_errors(const Findings& findings);
bool has_unread(const Findings& findings);
/// "2 errors and 1 warning"
std::string tally(const Findings& findings);

}  // namespace ckptscope
