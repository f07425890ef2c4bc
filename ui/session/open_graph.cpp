#include "ui/session/open_graph.h"

#include "core/backend/backend.h"
#include "core/base/path.h"
#include "ui/session/session.h"
#include "ui/style/text.h"

namespace ckptscope::ui {

OpenGraph::OpenGraph(Session& session) : session_(&session), job_(session.jobs()) {
    connect(&session, &Session::document_changed, this, &OpenGraph::follow_session);
}

void OpenGraph::follow_session() {
    const OpenItem* item = session_->item();
    const DocumentPtr document = session_->document();
    if (!document && session_->save() == nullptr) {
        read(item != nullptr && item->is_graph ? item->path : "");
        return;
    }
    // Keep the path while loading, so that the Graph tab does not flicker when the save changes.
    report_.reset();
    failure_.reset();
    job_.start(
        "Looking for a graph",
        session_->backend_call(&Backend::find_graph, document ? "" : session_->save()->path,
                               document ? document->handle : nullptr),
        [this](std::string path) { read(std::move(path)); }, [this](const Error& /*error*/) { read({}); });
    Q_EMIT changed();
}

void OpenGraph::read(std::string path) {
    path_ = std::move(path);
    report_.reset();
    failure_.reset();
    job_.drop();
    if (!path_.empty()) {
        job_.start(
            {qformat("Reading %1", base_name(path_)), Download::index("Graph")},
            [backend = session_->backend(), graph = path_, document = session_->document()](JobContext& job) {
                return std::make_shared<const GraphReport>(
                    backend->inspect_graph(graph, document ? document->handle : nullptr, job));
            },
            [this](std::shared_ptr<const GraphReport> report) {
                report_ = std::move(report);
                Q_EMIT changed();
            },
            [this](const Error& error) {
                failure_ = error;
                Q_EMIT changed();
            });
    }
    Q_EMIT changed();
}

}  // namespace ckptscope::ui
