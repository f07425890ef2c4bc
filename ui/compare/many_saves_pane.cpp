#include "ui/compare/many_saves_pane.h"

#include <QMenu>
#include <QScrollBar>

#include <algorithm>

#include "ui/style/names.h"
#include "ui/style/text.h"

namespace ckptscope::ui {

ManySavesPane::ManySavesPane(Session& session, const PairChooser& pair)
    : session_(&session),
      pair_(&pair),
      baseline_row_(
          strip({new Label({.tone = Tone::Muted, .strong = true}, "Baseline A"), baseline_box_}, QMargins())),
      candidates_(new RowsTable(session, "Saves to compare", {{.title = "Saves to compare"}})),
      table_side_(stack({strip({rows_, note_, kStretch})}, nullptr)) {
    baseline_box_->setSizePolicy(QSizePolicy::Expanding, QSizePolicy::Fixed);
    replace_table({});
    set_content(this, split_panes("many-saves", Qt::Horizontal, candidates_, table_side_, 230, 950));

    connect(baseline_box_, &SaveChooser::chosen, this, [this](const CheckpointName& save) {
        const bool is_listed =
            std::ranges::count(pair_->candidates(), save.path, &PairChooser::Candidate::path) > 0;
        outside_baseline_ = is_listed ? CheckpointName() : save;
        baseline_ = save.path;
        forget_results();
    });
    connect(rows_, &Segments::chosen, this, [this](int index) {
        options_.rows = static_cast<SaveColumn::Rows>(index);
        show_results();
    });
    candidates_->allow_multiple_selection();
    connect(candidates_, &TableView::ticks_wanted, this, &ManySavesPane::set_ticked);
    connect(candidates_, &TableView::filling_menu, this, [this](QMenu* menu) {
        menu->addAction("&Tick all, or none", this, [this] {
            const std::size_t before = ticked_.size();
            for (const PairChooser::Candidate& each : pair_->candidates()) {
                ticked_.insert(each.path);
            }
            if (ticked_.size() == before) {
                ticked_.clear();
            }
            refresh();
        });
    });
    connect(&pair, &PairChooser::a_changed, this, &ManySavesPane::refresh);
    // A save may have been rewritten under the same path.
    connect(&session, &Session::saves_changed, this, &ManySavesPane::forget_results);
    connect(&session, &Session::document_changed, this, &ManySavesPane::forget_results);
}

void ManySavesPane::choose(std::string baseline, const std::vector<std::string>& paths) {
    baseline_ = std::move(baseline);
    ticked_ = {paths.begin(), paths.end()};
    forget_results();
}

void ManySavesPane::set_figure(ChangeFigure figure) {
    options_.figure = figure;
    show_results();
}

void ManySavesPane::set_search(const std::string& text) {
    options_.search = text;
    show_results();
}

std::vector<std::string> ManySavesPane::sources() const {
    std::set<std::string> paths;
    for (const auto& [path, column] : results_) {
        paths.insert(column->sources.begin(), column->sources.end());
    }
    return {paths.begin(), paths.end()};
}

void ManySavesPane::showEvent(QShowEvent* /*event*/) {
    if (std::ranges::count(pair_->candidates(), baseline_, &PairChooser::Candidate::path) == 0 &&
        ticked_.empty()) {
        baseline_ = pair_->likely_baseline();
    }
    refresh();
}

void ManySavesPane::hideEvent(QHideEvent* /*event*/) {
    comparing_.drop();
    asked_.clear();
}

void ManySavesPane::forget_results() {
    comparing_.drop();
    asked_.clear();
    results_.clear();
    refresh();
    Q_EMIT sources_changed();
}

void ManySavesPane::focus_list() {
    table_->focus_a_row();
}

void ManySavesPane::set_ticked(const QModelIndexList& rows, bool on) {
    for (const QModelIndex& row : rows) {
        if (const std::string& path = pair_->candidates().at(static_cast<std::size_t>(row.row())).path; on) {
            ticked_.insert(path);
        } else {
            ticked_.erase(path);
        }
    }
    refresh();
}

void ManySavesPane::refresh() {
    if (!isVisible()) {
        return;
    }
    list_candidates();
    shown_.clear();
    QStringList titles;
    for (const PairChooser::Candidate& each : pair_->candidates()) {
        if (ticked_.contains(each.path) && each.path != baseline_ && !baseline_box_->current().path.empty()) {
            shown_.push_back(each);
        }
    }
    const bool is_one_run = std::ranges::all_of(
        shown_, [this](const PairChooser::Candidate& each) { return each.item == shown_.front().item; });
    std::ranges::transform(
        shown_, std::back_inserter(titles),
        is_one_run ? &PairChooser::Candidate::short_title : &PairChooser::Candidate::title);
    if (titles != titles_) {
        replace_table(titles);
    }
    compare_missing();
    show_results();
}

void ManySavesPane::list_candidates() {
    std::vector<std::vector<Cell>> lines;
    CheckpointName baseline = baseline_ == outside_baseline_.path ? outside_baseline_ : CheckpointName();
    for (const PairChooser::Candidate& each : pair_->candidates()) {
        const bool is_baseline = each.path == baseline_;
        baseline = is_baseline ? each.checkpoint() : baseline;
        lines.push_back({{.text = each.title,
                          .note = is_baseline ? "baseline" : "",
                          .tone = is_baseline ? Tone::Muted : Tone::Plain,
                          .tick = is_baseline ? std::nullopt : std::optional(ticked_.contains(each.path))}});
    }
    baseline_box_->set_current(baseline);
    // Ticking a save must not move the list under the pointer.
    const int current = candidates_->currentIndex().row();
    const int scrolled = candidates_->verticalScrollBar()->value();
    candidates_->set_rows(std::move(lines));
    candidates_->select_row(current);
    candidates_->doItemsLayout();
    candidates_->verticalScrollBar()->setValue(scrolled);
}

void ManySavesPane::replace_table(const QStringList& titles) {
    if (table_ != nullptr) {
        table_->hide();
        table_->deleteLater();
    }
    titles_ = titles;
    table_ = new SavesMatrix(*session_, titles);
    table_side_->layout()->addWidget(table_);
    table_->setVisible(true);
    connect(table_, &SavesMatrix::cell_chosen, this, [this](std::size_t column, const std::string& variable) {
        const PairChooser::Candidate save = shown_.at(column);
        const auto result = results_.find(save.path);
        Q_EMIT pair_chosen(baseline_, save,
                           result != results_.end() ? result->second->checkpoint_path : std::string(),
                           variable);
    });
}

void ManySavesPane::compare_missing() {
    std::vector<std::string> missing;
    ReadCost cost;
    for (const PairChooser::Candidate& each : shown_) {
        if (!results_.contains(each.path)) {
            missing.push_back(each.path);
            // The baseline is read again for each save, and is about as large.
            cost = cost + ReadCost::of_pair(baseline_, each.bytes, each.path, each.bytes);
        }
    }
    if (missing == asked_) {
        return;
    }
    comparing_.drop();
    failure_.reset();
    asked_ = missing;
    if (missing.empty()) {
        return;
    }
    const Download download = Download::scan("Comparison of the saves", cost);
    waiting_note_ = download.note("Comparing…");
    comparing_.start_streaming<SaveColumn>(
        {qformat("Comparing %1", count_of(missing.size(), "save")), download},
        [backend = session_->backend(), baseline = baseline_, missing](JobContext& job, const auto& send) {
            constexpr std::uint64_t kShare = 1000;
            const CheckpointPtr opened = backend->open(baseline, Opening::Replayed, job.quiet());
            job.expect(kShare * missing.size());
            for (const std::string& path : missing) {
                JobContext part(job, kShare);
                send(SaveColumn::compare(*backend, opened, path, part));
            }
        },
        [this](SaveColumn column) {
            const std::string path = column.path;
            std::erase(asked_, path);
            results_[path] = std::make_shared<const SaveColumn>(std::move(column));
            Q_EMIT sources_changed();
            show_results();
        },
        [this](const Error& error) {
            failure_ = error;
            show_results();
        });
}

void ManySavesPane::show_results() {
    SavesMatrix::Saves saves;
    std::optional<Error> failure = failure_;
    for (const PairChooser::Candidate& each : shown_) {
        const auto found = results_.find(each.path);
        saves.push_back(found != results_.end() ? found->second : nullptr);
        if (!failure && saves.back()) {
            failure = saves.back()->failure;
        }
    }
    const bool has_merged =
        std::ranges::any_of(saves, [](const auto& save) { return save && save->is_merged; });
    table_->show_saves(std::move(saves), options_);
    if (failure) {
        note_->set_state(as_sentence(*failure), Icon::Warning, Tone::Warning);
        table_->set_empty_note(as_sentence(*failure));
        return;
    }
    if (table_->is_emptied_by_search()) {
        note_->set_state(no_match_note(options_.search, "weight"), Icon::None, Tone::Plain);
        return;
    }
    note_->set_state((has_merged ? "Adapters are shown merged into their base. " : "") +
                         definition_of(options_.figure) + ". Click a cell to open that pair.",
                     Icon::None, Tone::Muted);
    if (baseline_box_->current().path.empty()) {
        table_->set_empty_note("Choose a baseline among the open saves.");
    } else {
        table_->set_empty_note(shown_.empty() ? "Tick the saves to compare with the baseline."
                                              : waiting_note_);
    }
}

}  // namespace ckptscope::ui
