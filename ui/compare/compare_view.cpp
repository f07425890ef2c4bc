#include "ui/compare/compare_view.h"

#include <QRegularExpressionValidator>

#include <algorithm>

#include "core/base/path.h"
#include "core/model/checkpoint/read_cost.h"
#include "core/model/checkpoint/source_paths.h"
#include "ui/session/changes.h"
#include "ui/session/open_vocabulary.h"
#include "ui/style/names.h"
#include "ui/style/text.h"

namespace ckptscope::ui {
namespace {

std::vector<Rename> rules_of(const std::vector<RenameSuggestion>& suggestions) {
    std::vector<Rename> rules;
    std::ranges::transform(suggestions, std::back_inserter(rules), &RenameSuggestion::rule);
    return rules;
}

/// Of the weights that both have, since an export may leave some out.
bool has_the_same_weights(const Comparison& comparison) {
    bool has_any = false;
    for (const ComparisonRow& row : comparison.rows) {
        if (row.pairing.a && row.pairing.b && comparison.variable_of(row).role == Role::Weight) {
            if (row.status != Status::Same) {
                return false;
            }
            has_any = true;
        }
    }
    return has_any;
}

}  // namespace

CompareView::CompareView(Session& session)
    : session_(&session),
      absolute_(make_tolerance("Absolute tolerance", "atol")),
      relative_(make_tolerance("Relative tolerance", "rtol")),
      rename_row_(make_rename_row()),
      list_(new DifferenceList(session, strip({absolute_, relative_}, QMargins()))) {
    lay_out();
    title_pictures();
    const auto choose_index = [this](std::size_t row) { choose(comparison_->rows.at(row)); };
    connect(grid_, &LayerGrid::row_chosen, this, choose_index);
    connect(pair_, &PairPane::row_chosen, this, choose_index);
    connect(list_, &DifferenceList::row_chosen, this, [this](const ComparisonRow* row) { choose(*row); });
    connect(list_, &DifferenceList::relisted, this, &CompareView::follow_selection);
    connect(list_, &DifferenceList::ticks_changed, this, &CompareView::show_restore);
    connect(list_left_out_, &QPushButton::clicked, this, [this, choose_index] {
        set_mode(Mode::Variables);
        choose_index(layers_->left_out.front());
    });
    connect(modes_, &Segments::chosen, this, [this] {
        chosen_mode_ = mode() == Mode::ManySaves ? chosen_mode_ : mode();
        show_mode();
        mode() == Mode::ManySaves ? stop_comparing() : ask();
        follow_choice();
    });
    connect(figure_, &QComboBox::currentIndexChanged, this, [this](int index) {
        grid_->set_figure(static_cast<ChangeFigure>(index));
        many_->set_figure(static_cast<ChangeFigure>(index));
        follow_choice();
    });
    connect(many_, &ManySavesPane::pair_chosen, this,
            [this](const std::string& baseline, const PairChooser::Candidate& save,
                   const std::string& checkpoint, const std::string& variable) {
                saves_->choose_b(save.checkpoint());
                wanted_ = variable.empty() ? std::nullopt : std::optional(std::pair(checkpoint, variable));
                leave_many_saves();
                saves_->choose_a(baseline);
            });
    connect(many_, &ManySavesPane::sources_changed, this, &CompareView::note_sources);
    connect(&session.vocabulary(), &OpenVocabulary::changed, this, &CompareView::note_sources);
    connect(saves_, &PairChooser::a_changed, this, &CompareView::ask);
    connect(restore_, &QPushButton::clicked, this, [this] { restore(to_restore()); });
    connect(&list_->table(), &TableView::selected_rows_changed, this, &CompareView::show_restore);
    bar_->restore_with("A", [this] { restore(list_->selected_restorables()); });
    connect(&session, &Session::selection_changed, this, &CompareView::follow_choice);
}

void CompareView::lay_out() {
    overviews_->addWidget(stack({grid_, left_out_row_}, grid_));
    overviews_->addWidget(list_);
    QWidget* panes =
        split_panes("compare-panes", Qt::Horizontal, stack({overviews_, bar_}, overviews_), pair_, 630, 550);
    pages_->addWidget(stack({merge_row_, rename_row_, rule(), panes}, panes));
    pages_->addWidget(stack({rule(), many_}, many_));
    choosers_->addWidget(saves_);
    choosers_->addWidget(many_->baseline_chooser());
    choosers_->setSizePolicy(QSizePolicy::Maximum, QSizePolicy::Fixed);
    QWidget* controls = strip({choosers_, modes_, figure_row_, tolerance_note_, kStretch, restore_}, 0, 0);
    controls->setFixedHeight(px(44));
    stack({controls, pages_}, pages_, this);
    set_mode(Mode::Variables);
}

void CompareView::title_pictures() {
    const auto saves = [this] {
        return comparison_
                   ? saves_->title() + (has_merged_adapter(*comparison_) ? ", with the adapter merged" : "")
                   : QString();
    };
    grid_->set_export_parts({.subject = saves});
    for (Plot* plot : pair_->findChildren<Plot*>()) {
        plot->set_export_parts({.subject = [this, saves] {
            return shown_row_ != nullptr
                       ? qformat("%1  ·  %2", saves(), comparison_->variable_of(*shown_row_).display_name())
                       : saves();
        }});
    }
}

QLineEdit* CompareView::make_tolerance(const QString& name, const QString& placeholder) const {
    auto* field = new TextField(name, placeholder, 62);
    field->setToolTip("Values within atol + rtol × |a| of each other count as the same");
    field->setValidator(new QRegularExpressionValidator(
        QRegularExpression(R"(((\d{1,20}\.?\d*|\.\d+)([eE][-+]?\d\d?)?)?)"), field));
    connect(field, &QLineEdit::editingFinished, this, &CompareView::ask);
    return field;
}

QWidget* CompareView::make_rename_row() {
    connect(apply_, &QPushButton::clicked, this, [this] {
        std::ranges::copy(rules_of(comparison_->suggestions), std::back_inserter(renames_));
        ask();
    });
    connect(clear_, &QPushButton::clicked, this, [this] {
        renames_.clear();
        ask();
    });
    return strip({rename_note_, apply_, clear_, kStretch}, 0, 6);
}

void CompareView::choose_pair(std::string path, std::string b, std::string variable) {
    wanted_ = {b, std::move(variable)};
    leave_many_saves();
    saves_->choose_a(std::move(path), std::move(b));
}

void CompareView::compare_many(std::string baseline_path, const std::vector<std::string>& paths) {
    many_->choose(std::move(baseline_path), paths);
    set_mode(Mode::ManySaves);
    stop_comparing();
}

void CompareView::set_search(const QString& text) {
    is_searching_ = !text.isEmpty();
    grid_->set_search(text.toStdString());
    list_->set_search(text.toStdString());
    many_->set_search(text.toStdString());
    follow_selection();
}

void CompareView::set_mode(Mode mode) {
    const QSignalBlocker quiet(modes_);
    modes_->set_current(static_cast<int>(mode));
    show_mode();
}

void CompareView::show_mode() {
    const bool is_many = mode() == Mode::ManySaves;
    choosers_->setCurrentIndex(is_many ? 1 : 0);
    const double absolute = absolute_->text().toDouble();
    const double relative = relative_->text().toDouble();
    tolerance_note_->set_text(qformat("atol %1, rtol %2", rounded_text(absolute), rounded_text(relative)));
    tolerance_note_->setVisible(mode() == Mode::ByLayer && absolute + relative > 0);
    figure_row_->setVisible(mode() != Mode::Variables);
    if (!is_many) {
        overviews_->setCurrentIndex(modes_->current());
    }
    pages_->setCurrentIndex(is_many ? 1 : 0);
    show_restore();
}

void CompareView::leave_many_saves() {
    if (mode() == Mode::ManySaves) {
        set_mode(static_cast<Mode>(overviews_->currentIndex()));
    }
}

void CompareView::showEvent(QShowEvent* /*event*/) {
    ask();
    follow_choice();
}

void CompareView::hideEvent(QHideEvent* /*event*/) {
    stop_comparing();
}

void CompareView::stop_comparing() {
    if (!comparison_) {
        comparing_.drop();
        asked_.reset();
    }
}

void CompareView::ask() {
    ComparisonInputs inputs{.a = saves_->path_of_a(),
                            .b = session_->document(),
                            .absolute = absolute_->text().toDouble(),
                            .relative = relative_->text().toDouble()};
    if (const auto folders =
            std::pair(parent_path(inputs.a), inputs.b ? parent_path(inputs.b->checkpoint.path) : "");
        inputs.b && std::exchange(renamed_folders_, folders) != folders) {
        renames_.clear();
    }
    std::ranges::transform(renames_, std::back_inserter(inputs.renames), &Rename::text);
    if (inputs == asked_) {
        return;
    }
    comparing_.drop();
    asked_.reset();
    if (inputs.a.empty() || !inputs.b) {
        take(nullptr, inputs.b ? "There is only one save. Open another checkpoint to compare it with."
                               : "B did not open.");
        return;
    }
    // A is not open yet, so assume that it is as large as B.
    const Checkpoint& b = inputs.b->checkpoint;
    const Download download =
        Download::scan("Comparison", ReadCost::of_pair(inputs.a, b.bytes(), b.path, b.bytes())).or_by_slurm();
    take(nullptr, download.note("Comparing…"));
    if (!isVisible() || mode() == Mode::ManySaves) {
        return;
    }
    asked_ = inputs;
    comparing_.start(
        {"Comparing", download},
        [backend = session_->backend(), inputs, renames = renames_](JobContext& job) {
            return std::make_shared<const LayerTable>(std::make_shared<const Comparison>(
                backend->compare({.a = backend->open(inputs.a, Opening::Replayed, job.quiet()),
                                  .b = inputs.b->handle,
                                  .renames = renames,
                                  .tolerance = {.absolute = inputs.absolute, .relative = inputs.relative}},
                                 job)));
        },
        [this, is_exact = inputs.absolute + inputs.relative == 0](std::shared_ptr<const LayerTable> result) {
            if (!is_exact || !has_the_same_weights(*result->comparison) || !saves_->pass_over_twin()) {
                take(std::move(result), {});
            }
        },
        [this](const Error& error) { take(nullptr, as_sentence(error.problem(), error.what())); });
}

void CompareView::take(std::shared_ptr<const LayerTable> layers, const QString& absence) {
    layers_ = std::move(layers);
    comparison_ = layers_ ? layers_->comparison : nullptr;
    shown_row_ = nullptr;
    pair_->show_pair(comparison_, nullptr);
    pair_->offer_rows({});
    grid_->show_table(layers_, absence);
    list_->show_comparison(comparison_, absence);
    left_out_row_->setVisible(layers_ && !layers_->left_out.empty());
    const std::optional<char> computed = comparison_ ? computed_side(*comparison_) : std::nullopt;
    merge_row_->setVisible(computed.has_value());
    merge_note_->set_state(QString(computed && has_merged_adapter(*comparison_)
                                       ? "%1 is a LoRA adapter, and is shown merged into %2."
                                       : "%1 is converted, and is shown with its rows in the order of %2.")
                               .arg(computed == 'A' ? "A" : "B", computed == 'A' ? "B" : "A"),
                           Icon::Ring, Tone::Plain);
    note_sources();
    offer_renames();
    show_restore();
    if (!layers_) {
        return;
    }
    left_out_->set_state("Variables not in the grid: " + layers_->left_out_text, Icon::Ring, Tone::Plain);
    set_mode(chosen_mode_.value_or(layers_->is_useful() ? Mode::ByLayer : Mode::Variables));
    const ComparisonRow* row = nullptr;
    if (wanted_ && (wanted_->first == comparison_->b->name || wanted_->first == comparison_->b->path)) {
        row = row_named(std::exchange(wanted_, std::nullopt)->second);
    }
    if (row == nullptr) {
        follow_choice();
        return;
    }
    if (!grid_->select(index_of(row))) {
        set_mode(Mode::Variables);
    }
    choose(*row);
}

void CompareView::note_sources() {
    std::vector<std::string> paths = many_->sources();
    if (comparison_) {
        std::ranges::move(source_paths(*comparison_->a), std::back_inserter(paths));
        // An exported table may hold tokens.
        for (const Variable& variable : comparison_->b->variables) {
            if (const VocabularyPtr vocabulary = session_->vocabulary().of(variable)) {
                paths.push_back(vocabulary->path);
            }
        }
    }
    session_->set_compared_sources(std::move(paths));
}

void CompareView::offer_renames() {
    const bool has_suggestions = comparison_ && !comparison_->suggestions.empty();
    if (has_suggestions) {
        std::size_t pairs = 0;
        for (const RenameSuggestion& suggestion : comparison_->suggestions) {
            pairs += suggestion.pairs;
        }
        rename_note_->set_text(qformat("Renaming %1 would pair %2.",
                                       rules_text(rules_of(comparison_->suggestions)),
                                       count_of(pairs, "variable")));
    } else {
        rename_note_->set_text(qformat("Renamed in A: %1.", rules_text(renames_)));
    }
    apply_->setVisible(has_suggestions);
    clear_->setVisible(!renames_.empty());
    rename_row_->setVisible(has_suggestions || !renames_.empty());
}

}  // namespace ckptscope::ui
