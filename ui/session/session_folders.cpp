// How the session keeps its folders of runs.

#include <algorithm>

#include "core/base/path.h"
#include "ui/session/open_folder.h"
#include "ui/session/session.h"

namespace ckptscope::ui {

void Session::enter_folder(const std::string& path) {
    const auto known = std::ranges::find(folders_, path, &OpenFolder::path);
    OpenFolder* folder = known != folders_.end() ? known->get() : nullptr;
    if (folder != nullptr) {
        folder->reload();
    } else {
        folder = folders_.emplace_back(std::make_unique<OpenFolder>(*this, path)).get();
        Q_EMIT folders_changed();
    }
    show(*folder);
    Q_EMIT opened(path);
}

OpenFolder* Session::folder_of(const std::string& path) const {
    const auto found = std::ranges::find_if(folders_, [&path](const std::unique_ptr<OpenFolder>& folder) {
        return folder->find(path) != nullptr;
    });
    return found != folders_.end() ? found->get() : nullptr;
}

void Session::show(OpenFolder& folder) {
    opening_.drop();
    folder_ = &folder;
    present(nullptr, {}, nullptr, std::nullopt);
}

void Session::close(const OpenFolder& folder) {
    if (&folder == folder_) {
        folder_ = nullptr;
        present(nullptr, {}, nullptr, std::nullopt);
    }
    const auto found = std::ranges::find(folders_, &folder, &std::unique_ptr<OpenFolder>::get);
    // Views may hold its runs until they have heard of the change.
    const std::unique_ptr<OpenFolder> closed = std::move(*found);
    folders_.erase(found);
    Q_EMIT folders_changed();
    show_last();
}

void Session::show_last() {
    if (item_ != nullptr || folder_ != nullptr) {
        return;
    }
    if (!folders_.empty()) {
        show(*folders_.back());
    } else if (!items_.empty()) {
        show(*items_.back());
    }
}

void Session::follow_changes(const std::vector<PlanSummary>& plans) {
    for (const std::unique_ptr<OpenFolder>& folder : folders_) {
        for (const PlanSummary& plan : plans) {
            // An undo can bring back a run whose every save was gone.
            const bool is_back =
                plan.undoes && is_within(plan.folder, folder->path()) && folder->find(plan.folder) == nullptr;
            const PlanSummary& writing = plan.prerequisite ? *plan.prerequisite : plan;
            const bool has_new_file =
                writing.kind == PlanSummary::Kind::Unrecorded && is_within(writing.written, folder->path());
            is_back || has_new_file ? folder->reload() : folder->refresh(plan.folder);
        }
    }
    if (folder_ != nullptr) {
        return;  // The open runs are polled.
    }
    const PlanSummary& plan = plans.front();
    if (plans.size() > 1 || plan.kind == PlanSummary::Kind::Unrecorded) {
        reload();
        return;
    }
    std::string path = plan.written.empty() ? plan.folder : plan.written;
    if (plan.written.empty() && document_ && parent_path(document_->checkpoint.path) == plan.folder) {
        path = document_->checkpoint.path;
    }
    open_in_turn({{.path = path, .fallback = plan.folder, .may_be_gone = true}});
}

}  // namespace ckptscope::ui
