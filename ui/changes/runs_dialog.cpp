#include "ui/changes/runs_dialog.h"

#include <QFile>
#include <QKeyEvent>

#include <algorithm>
#include <map>

#include "core/backend/command_text.h"
#include "ui/session/changes.h"
#include "ui/session/host_connections.h"
#include "ui/style/names.h"
#include "ui/style/text.h"
#include "ui/widgets/veil.h"

namespace ckptscope::ui {

namespace {

/// The bytes that a plan removes, brings back or writes.
std::uint64_t bytes_moved_by(const PlanSummary& plan) {
    using Action = Step::Action;
    return std::max({plan.bytes_of(Action::Trash), plan.bytes_freed, plan.bytes_of(Action::Return),
                     plan.bytes_packed.value_or(0)});
}

std::vector<std::vector<Cell>> verdict_rows(const PlanSummary& plan) {
    std::vector<std::vector<Cell>> rows;
    rows.reserve(plan.verdicts.size());
    for (const Verdict& verdict : plan.verdicts) {
        rows.push_back({{.text = qstr(verdict.save)},
                        verdict.stays
                            ? Cell{.text = "Stays", .tone = Tone::Muted, .icon = Icon::Check}
                            : Cell{.text = "Goes", .tone = Tone::Warning, .strong = true, .icon = Icon::Ring},
                        {.text = capitalised(qstr(verdict.reason)), .tone = Tone::Muted}});
    }
    return rows;
}

}  // namespace

const PlanSummary* RunsDialog::Line::plan() const {
    const bool has_one = planned && !planned->preview.refusal && !planned->preview.plans.front().is_empty;
    return has_one ? &planned->preview.plans.front() : nullptr;
}

RunsDialog::RunsDialog(Session& session, const Words& words, std::vector<RunToChange> runs, QWidget* parent)
    : QDialog(parent),
      session_(&session),
      words_(words),
      table_(new RowsTable(session, "Plans",
                           {{.title = "Run"},
                            {.title = "What happens", .width = 290, .kind = Column::Kind::Sentence},
                            {.title = "Size", .width = 96, .kind = Column::Kind::Quantity}})),
      verdicts_(new RowsTable(session, "Verdicts",
                              {{.title = "Save", .width = 170},
                               {.title = "Verdict", .width = 80},
                               {.title = "Why", .kind = Column::Kind::Sentence}})) {
    setAttribute(Qt::WA_DeleteOnClose);
    setWindowTitle(words.title);
    setAccessibleName(words.title);
    fill_with(this, QPalette::Base);
    for (RunToChange& run : runs) {
        const bool is_ticked = run.caution.isEmpty();
        lines_.push_back(
            {.run = std::move(run), .is_ticked = is_ticked, .planning = session.backend()->begin_planning()});
    }
    table_->allow_multiple_selection();
    table_->set_rows(lines_.size(), [this](std::size_t row) { return cells_of(lines_.at(row)); });
    table_->select_row(0);
    verdicts_->wrap_sentences();
    ticker_.setInterval(std::chrono::milliseconds(150));
    connect(&ticker_, &QTimer::timeout, this, [this] {
        const JobSlot& job = committing_.is_busy() ? committing_ : planning_;
        progress_bar_->setVisible(job.is_busy());
        set_progress(*progress_bar_, job.fraction());
    });
    connect(table_, &RowsTable::row_chosen, this, &RunsDialog::show_details);
    connect(table_, &TableView::ticks_wanted, this, [this](const QModelIndexList& rows, bool on) {
        if (!committing_.is_busy()) {
            for (const QModelIndex& row : rows) {
                Line& line = lines_.at(static_cast<std::size_t>(row.row()));
                line.is_screened = line.is_screened || !line.run.caution.isEmpty();
                line.is_ticked = on;
            }
            plan_ticked();
        }
    });
    connect(again_, &QPushButton::clicked, this, &RunsDialog::replan);
    connect(copy_, &QPushButton::clicked, this, &RunsDialog::copy_commands);
    connect(go_, &QPushButton::clicked, this, &RunsDialog::commit);
    connect(this, &QDialog::finished, this, [this] { planning_.drop(); });
}

void RunsDialog::present(QWidget* choices, std::function<RequestFor()> make_requests, Describer describer) {
    make_requests_ = std::move(make_requests);
    describer_ = std::move(describer);
    choices_ = choices != nullptr ? stack({choices, rule()}, nullptr) : new QWidget;
    QPushButton* cancel = side_button("Cancel");
    connect(cancel, &QPushButton::clicked, this, &RunsDialog::reject);
    QWidget* footer = strip({total_, progress_bar_, copy_, cancel, go_}, 12, 12);
    qobject_cast<QBoxLayout*>(footer->layout())->setStretchFactor(total_, 1);
    fill_with(footer, QPalette::Window);
    progress_bar_->hide();
    QWidget* details = stack(
        {strip({chosen_}, 6, 6), verdicts_, strip({refusal_}, 0, 0), strip({again_, kStretch}, 6, 0), card_},
        verdicts_);
    qobject_cast<QBoxLayout*>(details->layout())->addStretch();
    details->layout()->setContentsMargins(0, 0, 0, px(10));
    QSplitter* body = split_panes("plans", Qt::Horizontal, table_, details, 640, 520);
    stack({strip({new Label({.type = Type::Title}, words_.title)}, 14, 2),
           strip({named("Subtitle", paragraph(words_.summary))}, 0, 10), rule(), choices_, body, rule(),
           footer},
          body, this);
    resize(QSize(px(1160), px(760)).boundedTo(parentWidget()->window()->size() - QSize(px(40), px(24))));
    dim_window_behind(*this);
    table_->setFocus();
    ticker_.start();
    open();
    replan();
}

std::vector<Cell> RunsDialog::cells_of(const Line& line) const {
    std::vector<Cell> cells = {
        {.text = line.run.title, .exact = qstr(line.run.found.path)}, {.tone = Tone::Muted}, {}};
    Cell& outcome = cells[1];
    if (line.is_done) {
        outcome = {.text = "Done", .icon = Icon::Check};
        return cells;
    }
    cells[0].tick = line.is_ticked;
    if (!line.is_ticked) {
        outcome.text = line.run.caution.isEmpty() ? "Left out" : "Left out: " + line.run.caution;
    } else if (!line.planned) {
        outcome.text = planning_.is_busy() ? "Preparing the plan…" : "No plan";
    } else if (const std::optional<Error>& refusal = line.planned->preview.refusal) {
        outcome = {.text = capitalised(qstr(refusal->problem().cause)),
                   .tone = Tone::Warning,
                   .icon = Icon::Warning};
    } else if (const PlanSummary* plan = line.plan()) {
        outcome = {.text = qstr(plan->title),
                   .note = qstr(plan->warnings.empty() ? "" : count_of(plan->warnings.size(), "warning"))};
        cells[2] = Cell::of_bytes(bytes_moved_by(*plan));
    } else {
        outcome.text = "Nothing to change";
    }
    return cells;
}

void RunsDialog::replan() {
    planning_.drop();
    std::ranges::for_each(lines_, [](Line& line) { line.planned.reset(); });
    try {
        request_for_ = make_requests_();
        plan_ticked();
    } catch (const Error& refusal) {
        request_for_ = nullptr;
        refresh();
        total_->setText(as_sentence(refusal));
    }
}

RunsDialog::Planned RunsDialog::plan_line(const Line& line, const Screening& screening,
                                          const RequestFor& request_for, const Backend& backend,
                                          JobContext& job) {
    Planned planned;
    try {
        planned.caution = screening && !line.is_screened ? screening(line.run, backend, job) : QString();
        if (planned.caution.isEmpty()) {
            planned.preview = backend.plan(line.planning,
                                           planned.request.emplace(request_for(line.run, backend, job)), job);
        }
    } catch (const Error& refusal) {
        planned.preview.refusal = refusal;
    }
    return planned;
}

void RunsDialog::plan_ticked() {
    std::map<std::size_t, Line> waiting;
    for (std::size_t index = 0; request_for_ && index < lines_.size(); ++index) {
        if (const Line& line = lines_[index]; line.is_ticked && !line.is_done && !line.planned) {
            waiting.emplace(index, line);
        }
    }
    planning_.drop();
    if (!waiting.empty()) {
        planning_.start_streaming<Planned>(
            "Planning",
            [backend = session_->backend(), screening = screening_, request_for = request_for_, waiting](
                JobContext& job, const auto& send) {
                job.expect(waiting.size());
                for (const auto& [index, line] : waiting) {
                    JobContext part(job, 1);
                    Planned planned = plan_line(line, screening, request_for, *backend, part);
                    planned.line = index;
                    send(std::move(planned));
                }
            },
            [this, last = waiting.rbegin()->first](Planned planned) {
                if (planned.line == last) {
                    planning_.drop();
                }
                take_plan(std::move(planned));
            },
            [this](const Error& error) {
                refresh();
                if (error.kind() != Error::Kind::Cancelled) {
                    total_->setText(as_sentence(error));
                }
            });
    }
    refresh();
}

void RunsDialog::take_plan(Planned planned) {
    Line& line = lines_.at(planned.line);
    line.is_screened = line.is_screened || planned.request;
    if (planned.caution.isEmpty()) {
        line.planned = std::move(planned);
    } else {
        line.run.caution = planned.caution;
        line.is_ticked = false;
    }
    refresh();
}

void RunsDialog::refresh() {
    std::vector<const PlanSummary*> plans;
    std::size_t unplanned = 0;
    std::size_t refused = 0;
    for (const Line& line : lines_) {
        if (line.is_ready()) {
            plans.push_back(line.plan());
        } else if (line.is_ticked && !line.is_done) {
            unplanned += line.planned ? 0U : 1U;
            refused += line.planned && line.planned->preview.refusal ? 1U : 0U;
        }
    }
    QString total = plans.empty() ? "There is nothing to change." : describer_(plans);
    total += refused > 0 ? qformat(refused == 1 ? " %1 is left as it is: see why above."
                                                : " %1 are left as they are: see why above.",
                                   count_of(refused, "run"))
                         : QString();
    total = unplanned > 0 ? qformat("Preparing the plans: %1 to go…", count_of(unplanned, "run")) : total;
    const bool is_working = committing_.is_busy();
    total_->setText(is_working ? "Working…" : total);
    go_->setEnabled(!is_working && unplanned == 0 && !plans.empty());
    go_->setDefault(std::ranges::none_of(plans, &PlanSummary::is_permanent));
    copy_->setEnabled(go_->isEnabled());
    choices_->setEnabled(!is_working);
    table_->viewport()->update();
    show_details();
}

void RunsDialog::show_details() {
    const Line& line = lines_.at(static_cast<std::size_t>(std::max(0, table_->currentIndex().row())));
    const Preview* preview = line.is_ticked && line.planned ? &line.planned->preview : nullptr;
    const PlanSummary* plan = preview != nullptr && !preview->refusal ? &preview->plans.front() : nullptr;
    const QString why =
        preview != nullptr && preview->refusal ? as_sentence(*preview->refusal) : cells_of(line)[1].text;
    chosen_->set_text(line.run.title);
    refusal_->setText(wrappable(line.is_ticked ? why : why + ". Tick it to see its plan."));
    refusal_->parentWidget()->setVisible(plan == nullptr);
    again_->parentWidget()->setVisible(preview != nullptr && preview->refusal &&
                                       preview->refusal->kind() != Error::Kind::BadRequest &&
                                       !committing_.is_busy());
    verdicts_->setVisible(plan != nullptr && !plan->verdicts.empty());
    // Other runs' plans arrive while the user reads this one.
    if (const HandlePtr id = plan != nullptr ? preview->id : nullptr; std::exchange(shown_, id) == id && id) {
        return;
    }
    plan != nullptr ? card_->show_plan(*plan, plan->verdicts.empty()
                                                  ? describe_plan(*plan)
                                                  : describe_deletion(*plan, line.run.found.bytes,
                                                                      qstr(plan->resumed_after.value_or(""))))
                    : card_->clear();
    verdicts_->set_rows(plan != nullptr ? verdict_rows(*plan) : std::vector<std::vector<Cell>>());
}

void RunsDialog::copy_commands() {
    std::string commands;
    for (const Line& line : lines_) {
        if (line.is_ready()) {
            commands += command_for(line.planned.value().request.value(), *session_->backend()) + "\n";
        }
    }
    copy_to_clipboard(QFile::decodeName(commands.c_str()));
}

void RunsDialog::commit() {
    std::vector<std::pair<std::size_t, HandlePtr>> ready;
    for (std::size_t index = 0; index < lines_.size(); ++index) {
        if (lines_[index].is_ready()) {
            ready.emplace_back(index, lines_[index].planned.value().preview.id);
        }
    }
    committing_.start_streaming<Committed>(
        words_.title,
        [backend = session_->backend(), ready](JobContext& job, const auto& send) {
            job.expect(ready.size());
            for (const auto& [index, id] : ready) {
                job.throw_if_cancelled();
                JobContext part(job, 1);
                try {
                    backend->commit(id, part);
                    send({.line = index});
                } catch (const Error& failure) {
                    send({.line = index, .failure = failure});
                }
            }
        },
        [this, last = ready.back().first](Committed committed) {
            Line& line = lines_.at(committed.line);
            line.is_done = !committed.failure;
            if (line.is_done) {
                done_.push_back(*line.plan());
            } else {
                line.planned.value().preview.refusal = std::move(committed.failure);
                table_->select_row(committed.line);
                has_failed_ = true;
            }
            committed.line == last ? finish_commit() : refresh();
        },
        [this, ready](const Error& error) {
            session_->report(error);
            const auto current = std::ranges::find_if(
                ready, [this](const auto& each) { return lines_.at(each.first).is_ready(); });
            // After a lost connection the dialog closes, and the window's notice leads on.
            has_failed_ = current == ready.end() ||
                          !session_->hosts().note_interruption(*lines_.at(current->first).plan(), error);
            finish_commit();
        });
    refresh();
}

void RunsDialog::finish_commit() {
    committing_.drop();
    const bool stays_open = std::exchange(has_failed_, false);
    stays_open ? refresh() : accept();
    if (!done_.empty()) {
        Q_EMIT session_->changes().committed(std::exchange(done_, {}));
    }
    if (stays_open) {
        session_->reload();  // A failure may have left a run changed.
    }
}

void RunsDialog::keyPressEvent(QKeyEvent* event) {
    // On Enter, Qt would press the default button and commit, even from a text field or from Cancel.
    if (event->key() != Qt::Key_Return && event->key() != Qt::Key_Enter) {
        QDialog::keyPressEvent(event);
    } else if (auto* button = qobject_cast<QPushButton*>(focusWidget())) {
        button->click();
    }
}

void RunsDialog::reject() {
    committing_.is_busy() ? committing_.cancel() : QDialog::reject();
}

}  // namespace ckptscope::ui
