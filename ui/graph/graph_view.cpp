#include "ui/graph/graph_view.h"

#include "core/base/path.h"
#include "ui/session/changes.h"
#include "ui/session/name_search.h"
#include "ui/session/open_graph.h"
#include "ui/style/names.h"
#include "ui/style/text.h"
#include "ui/widgets/selection_bar.h"

namespace ckptscope::ui {
namespace {

using Persistence = Coverage::Persistence;
using Mismatch = CrossCheck::Mismatch;

Cell persistence_cell(const Coverage& coverage, const Coverage::Variable& variable,
                      const Mismatch* mismatch) {
    if (variable.persistence == Persistence::Lost) {
        return {.text = qformat("Lost: %1", variable.reason), .tone = Tone::Warning, .icon = Icon::Warning};
    }
    if (mismatch != nullptr) {
        return {.text = capitalised(qstr(mismatch->text())), .tone = Tone::Warning, .icon = Icon::Warning};
    }
    if (variable.persistence == Persistence::Exempt) {
        return {.text = variable.reason.empty() ? "Not saved by this graph"
                                                : qformat("Not saved: %1", variable.reason),
                .tone = Tone::Muted};
    }
    const std::vector<std::string> keys = coverage.other_keys_of(variable);
    const QString saved = variable.entries.empty() ? "Marked as saved" : "Saved";
    const QString text = keys.empty() ? saved : qformat("Saved as %1", listed(keys));
    const std::vector<std::string> ops = coverage.ops_of(variable);
    return {.text = text, .exact = ops.empty() ? text : qformat("%1, by %2", text, listed(ops, ops.size()))};
}

/// The number of a keyed table's rows is not known, and so is null in an export.
Cell graph_shape_cell(const Coverage::Variable& variable) {
    if (!variable.shape) {
        return {};
    }
    QStringList lengths(variable.is_keyed ? 1 : 0);
    for (const std::uint64_t length : *variable.shape) {
        lengths << QString::number(length);
    }
    Exported shape = Exported::of_list(lengths);
    shape.text.replace("[,", "[keys,");
    return {.text = qstr(variable.shape_text()), .exported = shape};
}

FactList::Lines facts_of(const GraphReport& report) {
    constexpr std::size_t kMostSavers = 20;
    const Coverage& coverage = report.coverage;
    FactList::Lines lines;
    for (const Coverage::Saver& saver :
         std::span(coverage.savers).first(std::min(coverage.savers.size(), kMostSavers))) {
        if (coverage.info.has_savers) {
            lines.push_back({"Saver", qstr(saver.name + ": " + Coverage::settings_text(saver))});
        }
    }
    if (report.cross_check) {
        lines.push_back({"Checkpoint", qstr(report.cross_check->verdict()),
                         report.cross_check->findings.empty() ? Tone::Plain : Tone::Warning});
    }
    for (const std::string& note : coverage.notes) {
        lines.push_back({"Note", qstr(note)});
    }
    const QStringList summary =
        QStringList(qstr(base_name(coverage.info.path))) + qstr_list(coverage.summary());
    lines.push_back({"Graph", summary.join(" · ")});
    return lines;
}

}  // namespace

GraphView::GraphView(Session& session)
    : session_(&session),
      variables_(new RowsTable(
          session, "Variables of the graph",
          {{.title = "Variable"},
           {.title = "Shape", .width = 104, .kind = Column::Kind::Figure, .least_table_width = 700},
           {.title = "Device", .width = 132, .least_table_width = 560},
           {.title = "At a save", .kind = Column::Kind::Sentence}})),
      wiring_(new GraphDiagram(session, *variables_)),
      findings_(new RowsTable(session, "Findings of the graph",
                              {{.title = "Findings", .kind = Column::Kind::Sentence}})) {
    pass_->setToolTip("Preview what GraphEngine's SavePass changes, and write the result to a new file");
    findings_->wrap_sentences();
    wiring_->set_export_parts(
        {.subject = [&session] { return qstr(base_name(session.graph().path())); }, .row_names = variables_});
    QWidget* wired = split_panes("wiring", Qt::Horizontal, variables_, wiring_, 830, 385);
    auto* bar = new SelectionBar(session, [this] { return highlighted(); }, *variables_);
    QWidget* panes =
        split_panes("graph", Qt::Vertical, stack({wired, bar}, wired),
                    split_panes("graph-facts", Qt::Horizontal, facts_, findings_, 470, 745), 480, 170);
    stack({strip({verdict_, kStretch, pass_}), rule(), panes}, panes, this);

    connect(pass_, &QPushButton::clicked, this,
            [this] { Q_EMIT session_->changes().save_pass_wanted(session_->graph().path()); });
    connect(variables_, &RowsTable::row_chosen, this, [this](std::size_t row) {
        const Coverage& coverage = report_->coverage;
        const Coverage::Variable& variable = coverage.variables[listed_.at(row)];
        session_->select_named(coverage.key_of(variable));
    });
    connect(findings_, &RowsTable::row_chosen, this, &GraphView::choose_finding);
    connect(&session.graph(), &OpenGraph::changed, this, &GraphView::refresh);
    connect(&session, &Session::selection_changed, this, &GraphView::follow_selection);
}

void GraphView::set_search(const QString& text) {
    search_ = text.toStdString();
    list_variables();
}

void GraphView::focus_list() {
    variables_->focus_a_row();
}

std::vector<std::string_view> GraphView::highlighted() const {
    std::vector<std::string_view> names;
    for (const std::size_t row : variables_->selected_row_numbers()) {
        const Coverage& coverage = report_->coverage;
        names.emplace_back(coverage.key_of(coverage.variables[listed_.at(row)]));
    }
    return names;
}

void GraphView::refresh() {
    const OpenGraph& graph = session_->graph();
    report_ = graph.report();
    listed_findings_ = std::make_shared<const Findings>(report_ ? report_->findings() : Findings());
    pass_->setVisible(report_ && report_->coverage.info.has_save_pass);
    facts_->set_lines(report_ ? facts_of(*report_) : FactList::Lines());
    findings_->set_empty_note(report_ ? "No problem was found." : QString());
    findings_->set_rows(listed_findings_->size(), [findings = listed_findings_](std::size_t row) {
        Finding finding = (*findings)[row];
        finding.file.clear();
        const QString text =
            finding.variable.empty() ? capitalised(message_text(finding)) : message_text(finding);
        return std::vector<Cell>{{.text = text,
                                  .tone = finding.is_error() ? Tone::Warning : Tone::Plain,
                                  .icon = finding.is_error() ? Icon::Warning : Icon::Ring,
                                  .exact = text}};
    });
    if (report_) {
        const bool loses = report_->coverage.count(Persistence::Lost) > 0;
        verdict_->set_state(qstr(report_->coverage.verdict()), loses ? Icon::Warning : Icon::None,
                            loses ? Tone::Warning : Tone::Plain);
    } else if (graph.failure()) {
        verdict_->set_state("The graph was not read.", Icon::Warning, Tone::Warning);
        variables_->set_empty_note(message_text(Finding::error(graph.failure()->problem())));
    } else {
        verdict_->set_state("Reading the graph…", Icon::None, Tone::Muted);
        variables_->set_empty_note({});
    }
    list_variables();
}

void GraphView::list_variables() {
    listed_.clear();
    const NameSearch search(search_);
    for (std::size_t index = 0; report_ && index < report_->coverage.variables.size(); ++index) {
        if (search.finds(report_->coverage.variables[index].name)) {
            listed_.push_back(index);
        }
    }
    std::map<std::size_t, const Mismatch*> mismatches;
    if (report_ && report_->cross_check) {
        for (const Mismatch& mismatch : report_->cross_check->mismatches) {
            for (const std::size_t variable : mismatch.variables) {
                mismatches.emplace(variable, &mismatch);
            }
        }
    }
    variables_->set_rows(listed_.size(), [report = report_, listed = listed_, mismatches](std::size_t row) {
        const Coverage::Variable& variable = report->coverage.variables[listed[row]];
        const auto mismatch = mismatches.find(listed[row]);
        return std::vector<Cell>{{.text = qstr(variable.name), .exact = qstr(variable.name)},
                                 graph_shape_cell(variable),
                                 {.text = qstr(variable.device).replace("/device:", "/"),
                                  .tone = Tone::Muted,
                                  .exact = qstr(variable.device)},
                                 persistence_cell(report->coverage, variable,
                                                  mismatch == mismatches.end() ? nullptr : mismatch->second)};
    });
    if (report_) {
        variables_->set_empty_note(report_->coverage.variables.empty() ? "This graph has no variables."
                                                                       : no_match_note(search_));
    }
    wiring_->show_report(report_, listed_);
    follow_selection();
}

void GraphView::follow_selection() {
    const std::optional<std::size_t> selected = session_->selected();
    if (!report_ || !selected || !session_->is_selection_chosen()) {
        return;
    }
    const Coverage& coverage = report_->coverage;
    const auto is_selected = [&](std::size_t variable) {
        return coverage.key_of(coverage.variables[variable]) == session_->document()->model_name(*selected);
    };
    // The parts of a variable share one key.
    const auto current = static_cast<std::size_t>(variables_->currentIndex().row());
    const auto first = std::ranges::find_if(listed_, is_selected);
    if (first != listed_.end() && (current >= listed_.size() || !is_selected(listed_[current]))) {
        variables_->select_row(first - listed_.begin());
    }
}

void GraphView::choose_finding(std::size_t row) {
    const std::string& name = listed_findings_->at(row).variable;
    const Coverage& coverage = report_->coverage;
    const auto found = std::ranges::find_if(listed_, [&](std::size_t index) {
        return coverage.variables[index].name == name || coverage.key_of(coverage.variables[index]) == name;
    });
    if (found != listed_.end()) {
        variables_->select_row(found - listed_.begin());
    }
}

}  // namespace ckptscope::ui
