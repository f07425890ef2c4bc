#pragma once

#include <functional>

#include "ui/session/session.h"

namespace ckptscope::ui {

/// Finds out, in the background, whether a save's NaN and Inf lie in so few rows that only those need
/// restoring.
class RowRepair {
public:
    struct Offer {
        Restoration restoration;
        /// The number of rows or keys that its plan replaces.
        std::uint64_t rows = 0;
    };

    /// `on_found` is called when `offer_for` has a new answer.
    RowRepair(Session& session, std::function<void()> on_found)
        : session_(&session), on_found_(std::move(on_found)), counting_(session.jobs()) {}

    /// For two saves of the session's run. Empty until the rows are counted, and if the damage is larger.
    std::optional<Offer> offer_for(const Save& base, const Save& clean);

private:
    struct Question {
        std::string base;
        std::optional<Time> base_time;
        std::string clean;
        std::optional<Time> clean_time;
        std::set<std::string> variables;

        bool operator==(const Question&) const = default;
    };

    Session* session_;
    std::function<void()> on_found_;
    Question asked_;
    std::optional<Offer> offer_;
    JobSlot counting_;
};

}  // namespace ckptscope::ui
