#include "ui/changes/save_picker.h"

#include "ui/style/names.h"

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

SavePicker::SavePicker(Session& session, const KnownRun& known, Purpose purpose,
                       const std::vector<std::string>& ticked, const QString& name, PlanDialog* dialog)
    : run_(*known.run),
      run_title_(known.title),
      purpose_(purpose),
      ticked_(ticked.begin(), ticked.end()),
      table_(new RowsTable(session, name, picker_columns(purpose))) {
    constexpr std::size_t kMostWithoutSearch = 12;
    list_lines(known.diagnosis.get());
    mark_the_best(known);
    QWidget* search_row = strip({search_}, 6, 6);
    stack({search_row, table_, rule()}, table_, this);
    search_row->setVisible(lines_.size() > kMostWithoutSearch);
    table_->setMinimumHeight(px(104));
    table_->setSizePolicy(QSizePolicy::Expanding, QSizePolicy::Ignored);
    if (purpose == Purpose::Prune) {
        table_->wrap_sentences();
    }
    table_->allow_multiple_selection();
    show_matching();
    table_->select_row(
        std::ranges::find_if(lines_, [this](const Line& line) { return ticked_.contains(line.save->path); }) -
        lines_.begin());
    connect(search_, &QLineEdit::textChanged, this, &SavePicker::show_matching);
    connect(dialog, &PlanDialog::previewed, this, &SavePicker::take_verdicts);
    connect(table_, &TableView::ticks_wanted, dialog, [this, dialog](const QModelIndexList& rows, bool on) {
        for (const QModelIndex& row : rows) {
            const std::string& path = shown_.at(static_cast<std::size_t>(row.row()))->save->path;
            if (on) {
                ticked_.insert(path);
            } else {
                ticked_.erase(path);
            }
        }
        dialog->replan();
    });
}

void SavePicker::list_lines(const Diagnosis* diagnosis) {
    std::ranges::transform(run_.with_increments(), std::back_inserter(lines_), [diagnosis](const Save* save) {
        return Line{save, SaveStatus::of(*save, diagnosis)};
    });
    for (const ShelvedSave& save : run_.shelved) {
        // No save may be ticked without a line.
        const bool is_listed = save.shelf == ShelvedSave::Shelf::SetAside || ticked_.contains(save.path);
        if (is_listed && purpose_ != Purpose::Prune) {
            lines_.push_back({&save, {.word = qstr(name_of(save.shelf)), .icon = Icon::Ring}});
        }
    }
}

QString SavePicker::name_ticked() const {
    return KnownRun{.title = run_title_, .run = &run_}.name_saves(
        std::vector(ticked_.begin(), ticked_.end()));
}

void SavePicker::mark_the_best(const KnownRun& known) {
    std::optional<RunMetric> metric = known.summary ? known.summary->metric : std::nullopt;
    if (known.item != nullptr && known.item->log) {
        metric = RunMetric::of(run_, *known.item->log);
    }
    for (auto& [save, status] : lines_) {
        if (status.word.isEmpty() &&
            (save->is_best || (metric && metric->values.size() > 1 && metric->best_save == save->name))) {
            status = {.word = "best", .tone = Tone::Plain};
        }
    }
}

void SavePicker::show_matching() {
    shown_.clear();
    table_->set_empty_note(no_match_note(search_->text().toStdString(), "save"));
    for (const Line& line : lines_) {
        if ((qstr(line.save->name) + " " + line.status.word)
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
        return Verdict{
            .stays = false,
            .reason = save.name == run_.resume ? "ticked; training resumes from it now" : "ticked"};
    }
    if (planned != verdicts_.end() && (purpose_ == Purpose::Prune || save.is_increment())) {
        return planned->second;
    }
    if (purpose_ == Purpose::Prune) {
        return verdicts_.empty() ? std::nullopt : std::optional(Verdict());
    }
    return Verdict{.reason = save.name == run_.resume ? "training resumes from it" : save.keep_reason};
}

std::vector<Cell> SavePicker::cells_of(const Line& line) const {
    std::vector<Cell> cells = {
        {.text = qstr(line.save->name),
         .tick =
             purpose_ != Purpose::Prune ? std::optional(ticked_.contains(line.save->path)) : std::nullopt},
        {.text = line.status.word,
         .tone = line.status.tone,
         .icon = line.status.icon,
         .exact = line.status.reason},
        Cell::of_bytes(line.save->bytes)};
    if (purpose_ == Purpose::Archive) {
        return cells;
    }
    cells.insert(cells.begin() + 1, 2, Cell());
    if (const std::optional<Verdict> verdict = verdict_on(*line.save)) {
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
