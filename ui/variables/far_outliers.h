#pragma once

#include <map>

#include "ui/session/session.h"

namespace ckptscope::ui {

/// The open save's variables that have a row or a column with a far larger norm than the rest. The search
/// reads all matrices again, so it waits until the statistics are complete.
class FarOutliers : public QObject {
    Q_OBJECT

public:
    FarOutliers(Session& session, QObject* parent);

    /// Null if the variable has none, or the search has not finished.
    const FarOutlier* of(std::size_t variable) const;
    /// Example: "row 412 is 23× the median". Empty if `of` is null.
    QString text(std::size_t variable) const;
    bool is_complete() const { return is_complete_; }
    /// In an object store, the download is offered only while the results are wanted.
    void set_wanted(bool is_wanted);

Q_SIGNALS:
    void changed();

private:
    void start_when_ready();

    Session* session_;
    std::map<std::size_t, FarOutlier> found_;
    /// All variables before this one have their statistics.
    std::size_t measured_ = 0;
    bool has_started_ = false;
    bool is_complete_ = false;
    bool is_wanted_ = false;
    JobSlot searching_{session_->jobs()};
};

/// Examples: "2.4×", "23×", "1e+12×"
QString times_text(double factor);

}  // namespace ckptscope::ui
