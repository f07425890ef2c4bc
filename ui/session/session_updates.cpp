// How the session applies changes that other programs make to its runs.

#include <algorithm>
#include <ranges>

#include "core/base/path.h"
#include "ui/session/open_folder.h"
#include "ui/session/session.h"

namespace ckptscope::ui {
namespace {

bool has_same_complete_saves(const Run& before, const Run& after) {
    const auto complete =
        std::views::filter([](const Save& save) { return save.state == SaveState::Complete; });
    return std::ranges::equal(before.saves | complete, after.saves | complete, is_unchanged);
}

}  // namespace

void Session::take_update(const HandlePtr& watch, RunUpdate update) {
    const auto found = std::ranges::find(items_, watch, &OpenItem::watch);
    if (found == items_.end()) {
        return;  // The run was reloaded in the meantime.
    }
    OpenItem& item = **found;
    if (std::exchange(item.listener, update.listener) != update.listener) {
        Q_EMIT listener_changed();
    }
    if (update.run) {
        take_run(item, *std::move(update.run));
    }
    if (update.log) {
        item.log = std::move(update.log);
        Q_EMIT log_changed();
    }
}

void Session::take_run(OpenItem& item, Run run) {
    const std::optional<Save> open =
        save_or_increment() != nullptr ? std::optional(*save_or_increment()) : std::nullopt;
    const Run before = std::exchange(item.run, std::nullopt).value_or(Run());
    // Keep known damage: some is found only by reading values, which a poll does not do.
    for (Save& save : run.saves) {
        if (const Save* known = before.find(save.name);
            known != nullptr && !save.damage && is_unchanged(*known, save)) {
            save.damage = known->damage;
        }
    }
    const bool has_moved_on = !has_same_complete_saves(before, run);
    item.run = std::move(run);
    Q_EMIT items_changed();
    if (has_moved_on) {
        Q_EMIT saves_changed(item);
    }
    if (&item == item_ && !is_opening()) {
        follow_open_save(open);
    }
}

void Session::follow_open_save(const std::optional<Save>& before) {
    const Save* now = save_or_increment();
    if (before && now != nullptr && is_unchanged(*before, *now)) {
        return;
    }
    const bool is_whole = now != nullptr && now->state == SaveState::Complete;
    if (is_whole && (!document_ || (before && before->state != SaveState::Complete))) {
        show(*item_, now->name);  // The save is now complete.
    } else if (!document_) {
        if (const Save* first = now == nullptr ? run()->representative() : nullptr) {
            show(*item_, first->name);
        }
    } else if (before || now != nullptr) {
        verifying_.drop();
        health_.is_stale = true;
        health_.is_gone = now == nullptr || now->state == SaveState::Missing;
        Q_EMIT health_changed();
    }
}

void Session::reopen_on(const std::string& host) {
    for (const std::unique_ptr<OpenItem>& item : items_) {
        if (host_root_of(item->path) == host && item.get() != item_) {
            item->is_only_listed = true;
            item->watch = nullptr;
        }
    }
    for (const std::unique_ptr<OpenFolder>& folder : folders_) {
        if (host_root_of(folder->path()) == host) {
            folder->reload();
        }
    }
    // A comparison may have one side there, so whatever is shown is read again.
    if (item_ != nullptr && !is_opening()) {
        reload();
    } else if (item_ != nullptr && host_root_of(item_->path) == host) {
        item_->is_only_listed = true;
    }
}

const OpenItem* Session::live_item_of(std::string_view path) const {
    const auto found = std::ranges::find_if(items_, [path](const std::unique_ptr<OpenItem>& item) {
        return item->listener && item->listener->can_restore && is_within(path, item->path);
    });
    return found != items_.end() ? found->get() : nullptr;
}

}  // namespace ckptscope::ui
