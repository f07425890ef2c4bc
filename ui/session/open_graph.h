#pragma once

#include <QObject>

#include "core/model/graph/cross_check.h"
#include "ui/jobs/jobs.h"

namespace ckptscope::ui {

class Session;

/// The graph that was opened directly, or that belongs to the open save. It is read automatically, so that a
/// banner can warn about its Saver.
class OpenGraph : public QObject {
    Q_OBJECT

public:
    explicit OpenGraph(Session& session);

    /// Empty if there is no graph.
    const std::string& path() const { return path_; }
    /// Null until it has been read.
    const std::shared_ptr<const GraphReport>& report() const { return report_; }
    const std::optional<Error>& failure() const { return failure_; }

Q_SIGNALS:
    void changed();

private:
    void follow_session();
    void read(std::string path);

    Session* session_;
    std::string path_;
    std::shared_ptr<const GraphReport> report_;
    std::optional<Error> failure_;
    JobSlot job_;
};

}  // namespace ckptscope::ui
