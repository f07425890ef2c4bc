#include "ui/variables/far_outliers.h"

#include <cmath>

#include "core/model/checkpoint/read_cost.h"
#include "ui/session/scan_results.h"
#include "ui/style/text.h"
#include "ui/widgets/row_labels.h"

namespace ckptscope::ui {

FarOutliers::FarOutliers(Session& session, QObject* parent) : QObject(parent), session_(&session) {
    connect(&session, &Session::document_changed, this, [this] {
        searching_.drop();
        found_.clear();
        measured_ = 0;
        has_started_ = is_complete_ = false;
        start_when_ready();
    });
    connect(&session.scans(), &ScanResults::statistics_changed, this, &FarOutliers::start_when_ready);
}

const FarOutlier* FarOutliers::of(std::size_t variable) const {
    const auto found = found_.find(variable);
    return found != found_.end() ? &found->second : nullptr;
}

QString FarOutliers::text(std::size_t variable) const {
    const FarOutlier* outlier = of(variable);
    if (outlier == nullptr) {
        return {};
    }
    const QString line =
        outlier->is_a_column
            ? "column " + RowLabels::number(outlier->index)
            : RowLabels::of(*session_, &session_->document()->variable(variable)).title(outlier->index);
    return qformat("%1 is %2 the median", line, times_text(outlier->times_the_median));
}

void FarOutliers::set_wanted(bool is_wanted) {
    is_wanted_ = is_wanted;
    // Asking again restarts a search that was cancelled.
    has_started_ = is_wanted ? is_complete_ || searching_.is_busy() : has_started_;
    start_when_ready();
}

void FarOutliers::start_when_ready() {
    const DocumentPtr& document = session_->document();
    if (!document || has_started_) {
        return;
    }
    while (session_->scans().statistics(measured_) != nullptr) {
        ++measured_;
    }
    if (measured_ < document->traits.size() ||
        (!is_wanted_ && session_->location_of(document->checkpoint.path).is_remote)) {
        return;
    }
    has_started_ = true;
    searching_.start(
        {"Looking for outlier rows", Download::scan("Outlier rows", read_cost(document->checkpoint))},
        session_->backend_call(&Backend::far_outliers, document->handle),
        [this](const std::vector<FarOutlier>& outliers) {
            for (const FarOutlier& outlier : outliers) {
                found_.emplace(outlier.variable, outlier);
            }
            is_complete_ = true;
            Q_EMIT changed();
        },
        session_->reporter());
}

QString times_text(double factor) {
    const bool is_whole = factor >= 10 && factor < 1e5;
    return (is_whole ? qstr(static_cast<std::uint64_t>(std::llround(factor)))
                     : QString::number(factor, 'g', 2)) +
           "×";
}

}  // namespace ckptscope::ui
