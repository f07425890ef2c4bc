#include "ui/changes/save_picker.h"

#include "ui/session/scan_results.h"
#include "ui/session/session.h"

namespace ckptscope::ui {

namespace {

std::vector<Column> picker_columns(SavePicker::Purpose purpose) {
    std::vector<Column> columns = {{.title = "Save"},
                                   {.title = "State", .width = 124},
                                   {.title = "Size", .width = 96, .kind = Column::Kind::Quantity}};
    if (purpose != SavePicker::Purpose::Archive) {
        columns.insert(columns.begin() + 1,
                       {{.title = "Verdict", .width = 84}, {.title = "Why", .kind = Column::Kind::Sentence}});
    }
    return columns;
}

}  // namespace

SavePicker::SavePicker(Session& session, Purpose purpose, const std::string& path, const QString& name,
                       PlanDialog* dialog)
    : session_(&session),
      purpose_(purpose),
      ticked_{path},
      table_(new RowsTable(session, name, picker_columns(purpose))) {
    constexpr std::size_t kMostWithoutSearch = 12;
    list_lines();
    QWidget* search_row = strip({search_}, 6, 6);
    stack({search_row, table_, rule()}, table_, this);
    search_row->setVisible(lines_.size() > kMostWithoutSearch);
    table_->set_empty_note("No save matches.");
    table_->setMinimumHeight(px(104));
    table_->setSizePolicy(QSizePolicy::Expanding, QSizePolicy::Ignored);
    if (purpose == Purpose::Prune) {
        table_->wrap_sentences();
    }
    show_matching();
    table_->select_row(std::ranges::find(lines_, path, [](const Line& line) { return line.save.path; }) -
                       lines_.begin());
    connect(search_, &QLineEdit::textChanged, this, &SavePicker::show_matching);
    connect(dialog, &PlanDialog::previewed, this, &SavePicker::take_verdicts);
    connect(table_, &TableView::tick_toggled, dialog, [this, dialog](const QModelIndex& index) {
        if (const std::string& toggled = shown_.at(static_cast<std::size_t>(index.row()))->save.path;
            ticked_.erase(toggled) == 0) {
            ticked_.insert(toggled);
        }
        dialog->replan();
    });
}

void SavePicker::list_lines() {
    const Run* run = session_->run();
    if (run == nullptr) {
        return;
    }
    resumed_ = run->resume;
    const std::shared_ptr<const Diagnosis> diagnosis = session_->scans().diagnosis();
    std::ranges::transform(run->with_increments(), std::back_inserter(lines_), [&](const Save* save) {
        return Line{*save, SaveStatus::of(*save, diagnosis.get())};
    });
    for (const ShelvedSave& save : run->shelved) {
        if (save.shelf == ShelvedSave::Shelf::SetAside && purpose_ != Purpose::Prune) {
            lines_.push_back({Save(save), {.word = qstr(name_of(save.shelf)), .icon = Icon::Ring}});
        }
    }
}

void SavePicker::show_matching() {
    shown_.clear();
    for (const Line& line : lines_) {
        if ((qstr(line.save.name) + " " + line.status.word)
                .contains(search_->text().trimmed(), Qt::CaseInsensitive)) {
            shown_.push_back(&line);
        }
    }
    table_->set_rows(shown_.size(),
                     [this, shown = shown_](std::size_t row) { return cells_of(*shown[row]); });
}

void SavePicker::take_verdicts(const Preview& preview) {
    verdicts_.clear();
    for (const PlanSummary& plan : preview.plans) {
        for (const Verdict& verdict : plan.verdicts) {
            verdicts_[verdict.save] = verdict;
        }
        for (const PlanSummary::Entry& step : plan.steps) {
            if (step.action >= Step::Action::Trash) {
                verdicts_.try_emplace(step.save, Verdict{.stays = false, .reason = "its full save goes"});
            }
        }
    }
    table_->doItemsLayout();
}

std::optional<Verdict> SavePicker::verdict_on(const Save& save) const {
    const auto planned = verdicts_.find(save.name);
    if (purpose_ == Purpose::Delete && ticked_.contains(save.path)) {
        return Verdict{.stays = false,
                       .reason = save.name == resumed_ ? "ticked; training resumes from it now" : "ticked"};
    }
    if (planned != verdicts_.end() && (purpose_ == Purpose::Prune || save.is_increment())) {
        return planned->second;
    }
    if (purpose_ == Purpose::Prune) {
        return verdicts_.empty() ? std::nullopt : std::optional(Verdict());
    }
    return Verdict{.reason = save.name == resumed_ ? "training resumes from it" : save.keep_reason};
}

std::vector<Cell> SavePicker::cells_of(const Line& line) const {
    std::vector<Cell> cells = {
        {.text = qstr(line.save.name),
         .tick = purpose_ != Purpose::Prune ? std::optional(ticked_.contains(line.save.path)) : std::nullopt},
        {.text = line.status.word,
         .tone = line.status.tone,
         .icon = line.status.icon,
         .exact = line.status.reason},
        Cell::of_bytes(line.save.bytes)};
    if (purpose_ == Purpose::Archive) {
        return cells;
    }
    cells.insert(cells.begin() + 1, 2, Cell());
    if (const std::optional<Verdict> verdict = verdict_on(line.save)) {
        cells[1] = verdict->stays
                       ? Cell{.text = "Stays", .tone = Tone::Muted, .icon = Icon::Check}
                       : Cell{.text = "Goes", .tone = Tone::Warning, .strong = true, .icon = Icon::Ring};
        cells[2] = {.text = capitalised(qstr(verdict->reason)), .tone = Tone::Muted};
    }
    return cells;
}

std::vector<std::string> SavePicker::require_ticked() const {
    if (ticked_.empty()) {
        throw bad_request("no save is ticked");
    }
    return {ticked_.begin(), ticked_.end()};
}

}  // namespace ckptscope::ui
