#include "ui/session/changes.h"

#include "ui/session/highlight.h"
#include "ui/session/scan_results.h"
#include "ui/session/session.h"
#include "ui/style/text.h"

namespace ckptscope::ui {
namespace {

/// The default restore source: the last good save if it is earlier, otherwise the nearest sound save.
const Save* likely_source(const Session& session) {
    if (session.save() == nullptr) {
        return session.increment() != nullptr ? session.run()->find(session.increment()->base) : nullptr;
    }
    const std::shared_ptr<const Diagnosis> diagnosis = session.scans().diagnosis();
    const Fault* fault = diagnosis ? diagnosis->fault_in(session.save()->name) : nullptr;
    const Save* save = fault != nullptr ? session.run()->find(fault->last_good) : nullptr;
    return save != nullptr && save < session.save() ? save : session.nearest_sound_save();
}

}  // namespace

Changes::Changes(Session& session)
    : session_(&session), highlight_(new Highlight(session)), reading_trash_(session.jobs()) {
    highlight_->setParent(this);
    connect(this, &Changes::committed, highlight_, [this] {
        if (!highlight_->paths().saves.empty()) {
            highlight_->clear();
        }
    });
    connect(this, &Changes::committed, &session, &Session::follow_changes);
    connect(&session, &Session::opened, this, &Changes::read_trash);
    connect(&session, &Session::document_changed, this, [this] {
        if (session_->item() == nullptr || session_->item()->path != trash_item_) {
            trash_.reset();
            read_trash();
        }
        Q_EMIT draft_changed();
    });
}

const Changes::History* Changes::history() const {
    const auto found =
        session_->document() ? histories_.find(session_->document()->checkpoint.path) : histories_.end();
    return found != histories_.end() ? &found->second : nullptr;
}

Draft Changes::draft_of(const CheckpointName& base) const {
    const auto found = histories_.find(base.path);
    return found != histories_.end() ? found->second.drafts[found->second.present] : Draft{.base = base};
}

const Draft* Changes::draft() const {
    const Draft* draft = history() != nullptr ? &history()->drafts[history()->present] : nullptr;
    return draft != nullptr && count_edits(*draft) > 0 ? draft : nullptr;
}

void Changes::keep(Draft draft) {
    History& history =
        histories_.try_emplace(draft.base.path, History{.drafts = {{.base = draft.base}}}).first->second;
    history.item = session_->item() != nullptr ? session_->item()->path : "";
    history.drafts.resize(++history.present);
    history.drafts.push_back(std::move(draft));
    Q_EMIT draft_changed();
}

void Changes::edit(const std::function<void(Draft&)>& change) {
    if (const DocumentPtr& document = session_->document()) {
        Draft draft = draft_of(document->name());
        change(draft);
        keep(std::move(draft));
    }
}

void Changes::forget(const std::string& path) {
    histories_.erase(path);
    Q_EMIT draft_changed();
}

std::vector<Draft> Changes::drafts_in(const std::string& item) const {
    std::vector<Draft> drafts;
    for (const auto& [path, history] : histories_) {
        const Draft& draft = history.drafts[history.present];
        if ((item.empty() || history.item == item) && count_edits(draft) > 0) {
            drafts.push_back(draft);
        }
    }
    return drafts;
}

bool Changes::can_step(int distance) const {
    return history() != nullptr &&
           history()->present + static_cast<std::size_t>(distance) < history()->drafts.size();
}

void Changes::step(int distance) {
    if (can_step(distance)) {
        histories_.at(session_->document()->checkpoint.path).present += static_cast<std::size_t>(distance);
        Q_EMIT draft_changed();
    }
}

void Changes::ask_to_restore(const CheckpointName& base, Restoration restoration) {
    Draft draft = draft_of(base);
    // A repair must reach the slots, whatever was chosen for other variables.
    if (!draft.restorations.empty() && restoration.rows.kind != RowChoice::Kind::NotFinite) {
        restoration.slots = draft.restorations.back().slots;
        restoration.overlap = draft.restorations.back().overlap;
    }
    draft.restorations.push_back(std::move(restoration));
    Q_EMIT writing_wanted(draft);
}

void Changes::ask_to_restore(std::set<std::string> targets) {
    if (const DocumentPtr& document = session_->document()) {
        const Save* source = likely_source(*session_);
        ask_to_restore(
            document->name(),
            {.source = source != nullptr ? CheckpointName{source->path, source->name} : CheckpointName(),
             .targets = std::move(targets)});
    }
}

void Changes::read_trash() {
    reading_trash_.drop();
    trash_item_ = session_->item() != nullptr ? session_->item()->path : "";
    if (!trash_item_.empty()) {
        reading_trash_.start(
            "Reading the trash", session_->backend_call(&Backend::trash, trash_item_),
            [this](Trash trash) {
                trash_ = std::move(trash);
                Q_EMIT trash_changed();
            },
            [](const Error& /*error*/) {});  // The run's findings say why.
    }
    Q_EMIT trash_changed();
}

QString rules_text(const std::vector<Rename>& rules) {
    std::vector<std::string> texts;
    std::ranges::transform(rules, std::back_inserter(texts),
                           [](const Rename& rule) { return "“" + rule.from() + "” → “" + rule.to() + "”"; });
    return qstr(listed(texts, 2));
}

std::size_t count_edits(const Draft& draft) {
    std::set<std::string_view> restored;
    for (const Restoration& restoration : draft.restorations) {
        restored.insert(restoration.targets.begin(), restoration.targets.end());
    }
    return restored.size() + draft.dropped.size() + draft.partitions.size() + draft.renames.size() +
           static_cast<std::size_t>(std::ranges::count(
               std::array{draft.strips_optimizer, draft.drops_filtered, draft.least_count.has_value(),
                          draft.shards.has_value(), !draft.format.empty(), draft.cast.has_value(),
                          !draft.averaged.empty(), draft.adapter.has_value()},
               true));
}

QStringList edits_to(const Draft& draft, const Variable& variable) {
    if (draft.dropped.contains(variable.name)) {
        return {"left out"};
    }
    QStringList edits;
    for (const Restoration& restoration : draft.restorations) {
        if (restoration.targets.contains(variable.name)) {
            edits = {qformat("from %1", restoration.source.name)};
        }
    }
    if (const std::string name = renamed(draft.renames, variable); name != variable.name) {
        edits << "→ " + qstr(name);
    }
    if (const auto parts = draft.partitions.find(variable.name); parts != draft.partitions.end()) {
        edits << "→ " + qstr(count_of(parts->second, "part"));
    }
    return edits;
}

}  // namespace ckptscope::ui
