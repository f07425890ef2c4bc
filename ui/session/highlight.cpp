#include "ui/session/highlight.h"

#include <QScopedValueRollback>
#include <QTimer>

namespace ckptscope::ui {

Highlight::Paths Highlight::Paths::of(const std::string& run, const Save* save) {
    Paths paths;
    paths.add(run, save);
    return paths;
}

bool Highlight::Paths::has(const std::string& run, const Save* save) const {
    if (save == nullptr) {
        return runs.contains(run);
    }
    const auto found = saves.find(run);
    return found != saves.end() && found->second.contains(save->path);
}

void Highlight::Paths::add(const std::string& run, const Save* save) {
    save != nullptr ? saves[run].insert(save->path) : runs.insert(run);
}

void Highlight::Paths::remove(const std::string& run, const Save* save) {
    save != nullptr ? saves[run].erase(save->path) : runs.erase(run);
    std::erase_if(saves, [](const auto& of_run) { return of_run.second.empty(); });
}

std::size_t Highlight::Paths::size() const {
    std::size_t count = runs.size();
    for (const auto& [run, of_run] : saves) {
        count += of_run.size();
    }
    return count;
}

Highlight::Highlight(Session& session) : session_(&session) {
    connect(&session, &Session::document_changed, this, &Highlight::follow_document);
    connect(&session, &Session::folders_changed, this, [this] {
        for (const std::unique_ptr<OpenFolder>& folder : session_->folders()) {
            connect(folder.get(), &OpenFolder::selection_changed, this, &Highlight::follow_folder,
                    Qt::UniqueConnection);
        }
    });
}

Highlight::Paths Highlight::shown() const {
    if (const OpenItem* item = session_->item()) {
        return Paths::of(item->path, session_->save_or_increment());
    }
    return session_->folder() != nullptr ? Paths{.runs = session_->folder()->selection()} : Paths();
}

void Highlight::set(Paths paths) {
    paths_ = std::move(paths);
    if (OpenFolder* folder = session_->folder()) {
        const QScopedValueRollback setting(is_setting_, true);
        std::set<std::string> own = paths_.runs;
        std::erase_if(own, [folder](const std::string& run) { return folder->find(run) == nullptr; });
        folder->select(std::move(own));
    }
    Q_EMIT changed();
}

void Highlight::clear() {
    set(session_->item() != nullptr ? shown() : Paths());
}

void Highlight::show(const KnownRun& known, const Save* save, std::function<void()> then) {
    awaited_ = Paths::of(known.path, save);
    then_ = std::move(then);
    if (save == nullptr) {
        session_->open_run(known.path);
    } else if (known.item != nullptr) {
        session_->show(*known.item, save->name);
    } else {
        session_->open_run(save->is_increment() ? save->replayed_path : save->path);
    }
}

void Highlight::follow_document() {
    Paths now = shown();
    std::function<void()> then = std::exchange(then_, {});
    // While a save was opening, the user may have gone on selecting.
    if (std::exchange(awaited_, std::nullopt) == now) {
        if (then) {
            QTimer::singleShot(0, this, std::move(then));
        }
        return;
    }
    const OpenItem* item = session_->item();
    if (item == nullptr || paths_.size() < 2 || !paths_.has(item->path, session_->save_or_increment())) {
        paths_ = std::move(now);
        Q_EMIT changed();
    }
}

void Highlight::follow_folder() {
    if (!is_setting_ && sender() == session_->folder()) {
        paths_ = shown();
        Q_EMIT changed();
    }
}

}  // namespace ckptscope::ui
