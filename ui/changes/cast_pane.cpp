#include "ui/changes/cast_pane.h"

#include <QHeaderView>

#include <algorithm>

#include "core/model/checkpoint/read_cost.h"
#include "core/model/edit/cast_preview.h"
#include "ui/style/names.h"
#include "ui/style/text.h"

namespace ckptscope::ui {
namespace {

Cell cast_share_cell(double share, bool is_serious) {
    constexpr double kSmallestShown = 1e-5;
    if (share == 0) {
        return Cell::of_count(0);
    }
    return {.text = share < kSmallestShown ? "<0.001%" : qstr(percent_text(share)),
            .tone = is_serious ? Tone::Warning : Tone::Plain,
            .exact = Cell::of_figure(share).exact};
}

std::vector<Cell> cast_loss_row(const Variable& variable, const Outcome<CastLoss>& outcome) {
    constexpr double kSeriousShare = 0.1;
    const Cell name{.text = qstr(variable.display_name()), .exact = qstr(variable.name)};
    if (outcome.failure) {
        return {name,
                {.text = "unread",
                 .tone = Tone::Warning,
                 .exact = qstr(Finding::error(*outcome.failure).summary())}};
    }
    const CastLoss& loss = outcome.value;
    Cell overflows = Cell::of_count(loss.overflows);
    if (loss.overflows > 0) {
        overflows = {.text = qstr(rounded_count(loss.overflows)),
                     .tone = Tone::Warning,
                     .strong = true,
                     .exact = overflows.exact};
    }
    return {name, overflows, cast_share_cell(loss.flushed_share(), loss.flushed_share() > kSeriousShare),
            cast_share_cell(loss.relative_l2, loss.relative_l2 > kSeriousShare)};
}

}  // namespace

CastPane::CastPane(Session& session)
    : session_(&session),
      table_(new RowsTable(session, "What the cast loses",
                           {{.title = "Variable"},
                            {.title = "Overflows", .width = 78, .kind = Column::Kind::Figure},
                            {.title = "Flushed to 0", .width = 88, .kind = Column::Kind::Figure},
                            {.title = "Error", .width = 76, .kind = Column::Kind::Figure}})) {
    table_->setMinimumHeight(px(108));
    table_->header()->setToolTip(
        plain_tooltip("Flushed to 0: the share of the nonzero values that become zero.\n"
                      "Error: the L2 norm of the rounding error, divided by that of the values."));
    stack({strip({summary_, kStretch, download_}, 6, 6), caveat_, table_, rule()}, table_, this);
    connect(download_, &QPushButton::clicked, this, &CastPane::measure);
    hide();
}

void CastPane::show_draft(const OpenDraft& draft) {
    setVisible(draft.base && draft.cast);
    if (!draft.base || !draft.cast) {
        measuring_.drop();
        base_.reset();
        return;
    }
    caveat_->setVisible(!draft.restorations.empty() || !draft.averaged.empty());
    std::vector<std::size_t> variables = variables_to_cast(draft);
    if (base_ && base_->path == draft.base->path && target_ == *draft.cast && variables_ == variables) {
        return;
    }
    base_ = draft.base;
    target_ = *draft.cast;
    variables_ = std::move(variables);
    measuring_.drop();
    table_->set_rows({});
    summary_->set_state(qformat("Cast to %1", name_of(target_)), Icon::None, Tone::Plain);
    ReadCost cost;
    for (const std::size_t index : variables_) {
        cost = cost + read_cost(&base_->variables[index]);
    }
    if (cost.remote <= Download::kSmallDownload && !Download::takes_minutes(cost)) {
        measure();
        return;
    }
    // The window's own offer to download would lie behind this dialog.
    download_->setText(qformat(cost.remote > 0 ? "Download %1 and measure" : "Read %1 and measure",
                               byte_text(cost.local + cost.remote)));
    download_->show();
    table_->set_empty_note(Download::scan({}, cost).note({}));
}

void CastPane::measure() {
    download_->hide();
    table_->set_empty_note("Measuring…");
    measuring_.start(
        "Measuring the cast", session_->backend_call(&Backend::cast_losses, base_, variables_, target_),
        [this](std::vector<VariableCastLoss> losses) { list(std::move(losses)); },
        [this](const Error& error) { table_->set_empty_note(failure_note(error)); });
}

void CastPane::list(std::vector<VariableCastLoss> losses) {
    // Many tiny values can be flushed with hardly any error, so the larger of the two shares counts.
    std::ranges::stable_sort(losses, std::greater(), [](const VariableCastLoss& each) {
        const CastLoss& loss = each.second.value;
        return std::tuple(loss.overflows, each.second.failure.has_value(),
                          std::max(loss.relative_l2, loss.flushed_share()));
    });
    const auto overflowing = static_cast<std::uint64_t>(std::ranges::count_if(
        losses, [](const VariableCastLoss& each) { return each.second.value.overflows > 0; }));
    if (overflowing > 0) {
        summary_->set_state(qformat("%1 of %2 would overflow in %3", overflowing,
                                    count_of(losses.size(), "variable"), name_of(target_)),
                            Icon::Warning, Tone::Warning);
    } else {
        summary_->set_text(
            qformat("%1 cast to %2, worst first", count_of(losses.size(), "variable"), name_of(target_)));
    }
    table_->set_empty_note("The cast changes no variable.");
    const std::size_t count = losses.size();
    table_->set_rows(count, [base = base_, losses = std::move(losses)](std::size_t row) {
        return cast_loss_row(base->variables[losses[row].first], losses[row].second);
    });
}

}  // namespace ckptscope::ui
