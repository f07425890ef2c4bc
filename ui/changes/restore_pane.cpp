#include "ui/changes/restore_pane.h"

#include "core/base/path.h"
#include "core/model/checkpoint/selection.h"
#include "ui/session/changes.h"
#include "ui/session/session.h"
#include "ui/style/text.h"
#include "ui/widgets/path_dialog.h"

namespace ckptscope::ui {
namespace {

Cell verdict_cell(const Match& match) {
    const QString text = qstr(match.verdict());
    if (match.is_refused()) {
        return {.text = capitalised(qstr(match.remark)),
                .tone = Tone::Warning,
                .strong = true,
                .icon = Icon::Warning,
                .exact = text};
    }
    if (match.not_finite_in_source > 0 || (match.fit == Match::Fit::Kept && match.not_finite_before > 0)) {
        return {.text = text, .tone = Tone::NotFinite, .icon = Icon::NotFinite};
    }
    return {.text = text,
            .tone = match.reads_source() ? Tone::Plain : Tone::Muted,
            .icon = match.reads_source() ? Icon::Check : Icon::Ring};
}

std::vector<Cell> row_of(const OpenDraft& draft, const Match& match) {
    const Variable& target = draft.base->variables[match.target];
    const Checkpoint& source = *draft.restorations[match.restoration].source;
    Cell name{.text = qstr(target.display_name()), .exact = qstr(target.name), .tick = true};
    if (!match.slot.empty()) {
        name = {.text = "       └ " + qstr(match.slot), .note = "slot", .exact = qstr(target.name)};
    }
    const bool has_source = match.source && match.fit != Match::Fit::Zeroed;
    return {
        name,
        {.text = has_source ? qstr(source.variables[*match.source].display_name()) : "–",
         .note = has_source && source.path != draft.restorations.back().source->path ? qstr(source.name) : "",
         .tone = Tone::Muted},
        {.text = qstr(shape_text(target.shape)), .tone = Tone::Muted},
        Cell::of_bytes(target.bytes()),
        verdict_cell(match)};
}

}  // namespace

RestorePane::RestorePane(Session& session, Draft& draft)
    : session_(&session),
      draft_(&draft),
      table_(new RowsTable(session, "What is restored",
                           {{.title = "Target"},
                            {.title = "Source", .width = 210},
                            {.title = "Shape", .width = 112, .kind = Column::Kind::Figure},
                            {.title = "Size", .width = 92, .kind = Column::Kind::Quantity},
                            {.title = "Verdict", .kind = Column::Kind::Sentence}})) {
    auto* slot_mode = new Segments({"Restore too", "Keep as is", "Set to zero"});
    slot_mode->set_current(static_cast<int>(last().slots));
    QCheckBox* overlap =
        check_box("Copy the overlap", "Where shapes differ, copy the common part and keep the other values");
    overlap->setChecked(last().overlap);
    table_->set_empty_note("Add the variables to restore, by name or with a pattern such as user/*.");
    table_->setMinimumHeight(px(84));
    table_->wrap_sentences();
    stack({strip({heading("What is restored"), caption("from"), source_, kStretch, overlap,
                  caption("   Optimizer slots"), slot_mode},
                 4, 4),
           strip({pattern_, rename_, note_, apply_, clear_, kStretch}, 2, 6), table_},
          table_, this);
    list_sources();
    show_renames();

    const auto edit_all = [this](const std::function<void(Restoration&)>& edit) {
        std::ranges::for_each(draft_->restorations, edit);
        Q_EMIT changed();
    };
    connect(slot_mode, &Segments::chosen, this, [edit_all](int index) {
        edit_all([index](Restoration& each) { each.slots = static_cast<Slots>(index); });
    });
    connect(overlap, &QCheckBox::toggled, this,
            [edit_all](bool on) { edit_all([on](Restoration& each) { each.overlap = on; }); });
    connect(source_, &QComboBox::activated, this, &RestorePane::choose_source);
    connect(pattern_, &QLineEdit::returnPressed, this, &RestorePane::add_variables);
    connect(rename_, &QLineEdit::returnPressed, this, &RestorePane::add_rename);
    connect(table_, &TableView::tick_toggled, this, &RestorePane::drop_row);
    connect(apply_, &QPushButton::clicked, this, [this] {
        last().renames.push_back(suggestions_.at(0));
        Q_EMIT changed();
    });
    connect(clear_, &QPushButton::clicked, this, [this] {
        last().renames.clear();
        Q_EMIT changed();
    });
}

void RestorePane::list_sources() {
    sources_.clear();
    source_->clear();
    const auto add = [this](const std::string& path, const std::string& name, const QString& title) {
        if (path != draft_->base.path) {
            sources_.push_back({path, name});
            source_->addItem(title);
        }
    };
    for (const std::unique_ptr<OpenItem>& item : session_->items()) {
        if (item->is_graph) {
            continue;
        }
        const QString prefix = item.get() != session_->item() ? qstr(item->title) + " / " : QString();
        if (!item->run) {
            add(item->path, std::string(base_name(item->title)), qstr(item->title));
            continue;
        }
        for (const Save* save : item->run->with_increments()) {
            if (save->state == SaveState::Complete) {
                add(save->path, save->name, prefix + qstr(save->name));
            }
        }
        for (const ShelvedSave& save : item->run->shelved) {
            add(save.path, save.name, prefix + qstr(save.name) + " (" + qstr(name_of(save.shelf)) + ")");
        }
    }
    if (!last().source.path.empty() &&
        std::ranges::count(sources_, last().source.path, &CheckpointName::path) == 0) {
        sources_.push_back(last().source);
        source_->addItem(qstr(last().source.name));
    }
    const auto chosen = std::ranges::find(sources_, last().source.path, &CheckpointName::path);
    source_->addItem("Another checkpoint…");
    source_->setPlaceholderText("Choose a source");
    source_->setCurrentIndex(chosen != sources_.end() ? static_cast<int>(chosen - sources_.begin()) : -1);
}

void RestorePane::choose_source(int index) {
    const auto take = [this](CheckpointName source) {
        last().source = std::move(source);
        list_sources();
        Q_EMIT changed();
    };
    if (static_cast<std::size_t>(index) < sources_.size()) {
        take(sources_[static_cast<std::size_t>(index)]);
        return;
    }
    list_sources();
    choose_path(this, "Choose any file of the source",
                QFile::decodeName(parent_path(draft_->base.path).c_str()), QFileDialog::ExistingFile,
                [take](const QString& file) {
                    const std::string path = path_from(file);
                    take({path, std::string(base_name(path))});
                });
}

void RestorePane::complain(QLineEdit* field, const Error& error) {
    field->selectAll();
    note_->set_state(capitalised(qstr(error.problem().cause)) + ".", Icon::Warning, Tone::Warning);
}

void RestorePane::add_variables() {
    if (!opened_.base || pattern_->text().isEmpty()) {
        return;
    }
    try {
        for (const std::size_t index : select_targets(*opened_.base, {pattern_->text().toStdString()}, {})) {
            last().targets.insert(opened_.base->variables[index].name);
        }
        pattern_->clear();
        Q_EMIT changed();
    } catch (const Error& error) {
        complain(pattern_, error);
    }
}

void RestorePane::add_rename() {
    try {
        last().renames.push_back(Rename::parse_prefix(rename_->text().toStdString()));
        rename_->clear();
        Q_EMIT changed();
    } catch (const Error& error) {
        complain(rename_, error);
    }
}

void RestorePane::drop_row(const QModelIndex& index) {
    for (auto row = static_cast<std::size_t>(index.row()); row < matches_.size(); ++row) {
        if (std::cmp_greater(row, index.row()) && matches_[row].slot.empty()) {
            break;
        }
        for (Restoration& restoration : draft_->restorations) {
            restoration.targets.erase(opened_.base->variables[matches_[row].target].name);
        }
    }
    Q_EMIT changed();
}

void RestorePane::show_matches(const OpenDraft& opened, std::vector<Match> matches,
                               std::vector<Rename> suggestions) {
    opened_ = opened;
    matches_ = std::move(matches);
    suggestions_ = std::move(suggestions);
    table_->set_title(0, qformat("Target in %1", draft_->base.name));
    table_->set_rows(matches_.size(),
                     [opened, matches = matches_](std::size_t row) { return row_of(opened, matches[row]); });
    if (const auto refused = std::ranges::find_if(matches_, &Match::is_refused); refused != matches_.end()) {
        table_->select_row(refused - matches_.begin());
    }
    show_renames();
}

void RestorePane::show_renames() {
    note_->set_state(suggestions_.empty() ? rules_text(last().renames)
                                          : qformat("%1 would find sources.", rules_text({suggestions_[0]})),
                     Icon::None, Tone::Muted);
    apply_->setVisible(!suggestions_.empty());
    clear_->setVisible(!last().renames.empty());
}

}  // namespace ckptscope::ui
