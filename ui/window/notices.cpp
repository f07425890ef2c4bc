#include "ui/window/notices.h"

#include <algorithm>

#include "core/model/checkpoint/lora_names.h"
#include "core/model/checkpoint/summary.h"
#include "core/model/checkpoint/trainer_metrics.h"
#include "core/model/results/statistics.h"
#include "ui/hosts/host_notices.h"
#include "ui/session/changes.h"
#include "ui/session/open_graph.h"
#include "ui/session/scan_results.h"
#include "ui/style/names.h"
#include "ui/style/text.h"
#include "ui/widgets/download_notice.h"
#include "ui/window/fault_notice.h"
#include "ui/window/save_page.h"

namespace ckptscope::ui {
namespace {

using Notice = Banner::Notice;

Banner::Step view_step(const QString& title, SavePage& page, const QString& view) {
    return {title, [&page, view] { page.show_view(view); }};
}

void offer_to_open(Notice& notice, Session& session, const Save* save) {
    if (save != nullptr && save != session.save()) {
        notice.steps.push_back({qformat("Open %1", qstr(save->label).left(24)),
                                [&session, name = save->name] { session.show(*session.item(), name); }});
    }
}

Notice failure_notice(Session& session, const Error& error) {
    Notice notice{.headline = "This save did not open.",
                  .detail = message_text(Finding::error(error.problem()))};
    if (error.kind() == Error::Kind::NotFound && session.save() != nullptr &&
        session.save()->state != SaveState::Missing) {
        notice.steps.push_back({"Reload the run", [&session] { session.reload(); }});
    }
    offer_to_open(notice, session, session.nearest_sound_save());
    return notice;
}

/// Trainers rotate saves away all the time, so this is not a warning.
Notice save_gone_notice(Session& session) {
    Notice notice{.tone = Tone::Muted,
                  .headline = "This save is no longer in the run.",
                  .detail = "A trainer may have rotated it away. Data already read is still shown."};
    offer_to_open(notice, session, session.run()->representative());
    return notice;
}

Notice damage_notice(Session& session, const Finding& first, SavePage& page) {
    const Health& health = session.health();
    Notice notice{.headline = "This save is damaged.",
                  .detail = qstr(first.summary() + " " +
                                 extent_of_damage(session.document()->checkpoint, health.findings))};
    if (!health.damaged_variables.empty()) {
        notice.steps.push_back({"Show the range", [&session, &page] {
                                    const std::set<std::size_t>& hit = session.health().damaged_variables;
                                    if (!hit.contains(session.selected().value_or(0))) {
                                        session.select(*hit.begin());
                                    }
                                    page.show_view("shards");
                                }});
    } else {
        notice.steps.push_back(view_step("Details", page, "details"));
    }
    offer_to_open(notice, session, session.nearest_sound_save());
    return notice;
}

/// Some masks hold Inf on purpose, and only the run's other saves can show that it is not a fault.
bool is_a_fault(const Session& session, std::size_t index, const Statistics& figures) {
    if (figures.not_finite() == 0 || is_trainer_metric(session.document()->variable(index)) ||
        looks_like_a_mask(figures)) {
        return false;
    }
    const std::shared_ptr<const Drift> drift = session.scans().drift();
    const Drift::Track* track = drift ? drift->track(session.document()->model_name(index)) : nullptr;
    const std::optional<std::size_t> column = track != nullptr && session.save_or_increment() != nullptr
                                                  ? drift->column_of(session.save_or_increment()->name)
                                                  : std::nullopt;
    return !column || track->cells[*column].not_finite > 0;
}

/// For a save that is not in a run, or whose run has not been read that far.
std::optional<Notice> values_notice(Session& session, SavePage& page) {
    const DocumentPtr& document = session.document();
    std::vector<std::string> names;
    std::size_t first = 0;
    for (std::size_t index = 0; document && index < document->traits.size(); ++index) {
        if (const Outcome<Statistics>* outcome = session.scans().statistics(index);
            outcome != nullptr && is_a_fault(session, index, outcome->value)) {
            first = names.empty() ? index : first;
            names.push_back(document->variable(index).display_name());
        }
    }
    if (names.empty()) {
        return std::nullopt;
    }
    return Notice{.tone = Tone::NotFinite,
                  .headline = "This save holds NaN or Inf,",
                  .detail = qformat("in %1.", listed(names, 2)),
                  .steps = {{"Show the rows", [&session, &page, first] {
                                 session.select(first);
                                 page.show_view("variables");
                             }}}};
}

std::vector<Notice> graph_notices(const Session& session, SavePage& page) {
    const std::shared_ptr<const GraphReport>& report = session.graph().report();
    if (!report) {
        return {};
    }
    std::vector<Banner::Step> steps;
    if (session.document()) {
        steps.push_back(view_step("Show the graph", page, "graph"));
    }
    std::vector<Notice> notices;
    const Coverage& coverage = report->coverage;
    // If only a graph is open, its view shows them, but a lesser finding must not stand alone in the banner.
    if (const std::size_t lost = coverage.count(Coverage::Persistence::Lost);
        lost > 0 && (session.document() || !coverage.unsharded.empty())) {
        std::vector<std::string> names;
        std::ranges::transform(std::span(coverage.variables).first(lost), std::back_inserter(names),
                               &GraphVariable::name);
        notices.push_back({.headline = qformat("The graph never saves %1,", count_of(lost, "variable")),
                           .detail = qformat("so a restart loses %1.", listed(names, 2)),
                           .steps = steps});
    }
    if (!coverage.unsharded.empty()) {
        const Finding& gravest = *std::ranges::max_element(coverage.unsharded, {}, &Finding::severity);
        notices.push_back({.headline = capitalised(qstr(gravest.cause)) + ".",
                           .detail = hint_text(gravest.hint),
                           .steps = steps});
    }
    return notices;
}

std::optional<Notice> adapter_notice(Session& session) {
    const DocumentPtr& document = session.document();
    const auto is_of_lora = [](const Variable& variable) {
        return variable.role != Role::Weight || variable.part > 0 || LoraName::parse(variable.name);
    };
    const auto has_lora = [](const Variable& variable) { return LoraName::parse(variable.name).has_value(); };
    if (!document || !std::ranges::all_of(document->checkpoint.variables, is_of_lora) ||
        std::ranges::none_of(document->checkpoint.variables, has_lora)) {
        return std::nullopt;
    }
    return Notice{.tone = Tone::Muted,
                  .headline = "This is a LoRA adapter.",
                  .detail = "To see what it changes, open its base model and choose that as A in Compare.",
                  .steps = {{"Merge it…", [&session] {
                                 Q_EMIT session.changes().writing_wanted(
                                     session.changes().draft_of(session.document()->name()));
                             }}}};
}

Notice findings_notice(Session& session, const Findings& findings, SavePage& page) {
    Notice notice{.headline = qstr(findings.front().summary()),
                  .detail = hint_text(findings.front().hint),
                  .steps = {view_step(findings.size() == 1 ? "Details" : "All findings", page, "details")}};
    if (session.can_change() && session.run() != nullptr && session.run()->needs_repair &&
        session.run()->representative() != nullptr) {
        notice.steps.push_back({"Repair…", [&session, path = session.run()->folder] {
                                    Q_EMIT session.changes().resume_wanted(path);
                                }});
    }
    return notice;
}

}  // namespace

std::vector<Notice> notices_for(Session& session, SavePage& page) {
    std::vector<Notice> notices = lost_host_notices(session);
    const Findings& own = session.health().findings;
    if (session.run() != nullptr && session.run()->is_interrupted) {
        notices.push_back(
            {.headline = "A change to this run was interrupted.",
             .detail = "Nothing is lost. Recover finishes it if the framework already sees it, "
                       "or else rolls it back.",
             .steps = {{"Recover", [&session] { Q_EMIT session.changes().recovery_wanted(); }}}});
        if (session.is_read_only()) {
            notices.back().steps.clear();
        }
    }
    if (session.run() != nullptr && session.health().is_gone) {
        notices.push_back(save_gone_notice(session));
    } else if (session.save() != nullptr && session.save()->is_being_written) {
        notices.push_back({.tone = Tone::Muted,
                           .headline = "This save is being written.",
                           .detail = "It opens when it is complete."});
    } else if (session.run() != nullptr && session.run()->with_increments().empty()) {
        notices.push_back({.tone = Tone::Muted,
                           .headline = "This run has no save yet.",
                           .detail = "The first one opens when it is complete."});
    } else if (const std::optional<Error>& failure = session.failure()) {
        notices.push_back(failure_notice(session, *failure));
    } else if (session.health().is_stale) {
        notices.push_back({.headline = "This save has changed on disk since it was opened.",
                           .detail = "A trainer may be writing here.",
                           .steps = {{"Reload it", [&session] { session.reload(); }}}});
    } else if (const auto error = std::ranges::find_if(own, &Finding::is_error); error != own.end()) {
        notices.push_back(damage_notice(session, *error, page));
    }
    std::optional<Notice> fault = fault_notice(session, page);
    fault = fault ? std::move(fault) : values_notice(session, page);
    if (fault) {
        notices.push_back(*std::move(fault));
    }
    std::ranges::move(graph_notices(session, page), std::back_inserter(notices));
    if (session.scans().is_halted()) {
        notices.push_back({.headline = "Not all values have been read,",
                           .detail = "so a NaN may have been missed.",
                           .steps = {{"Go on reading", [&session] { session.scans().resume(); }}}});
    }
    if (std::optional<Notice> offers = download_notice(session)) {
        notices.push_back(*std::move(offers));
    }
    if (std::optional<Notice> adapter = adapter_notice(session)) {
        notices.push_back(*std::move(adapter));
    }
    Findings others = session.run() != nullptr ? session.run()->findings : Findings();
    std::ranges::remove_copy_if(own, std::back_inserter(others), &Finding::is_error);
    if (session.run() != nullptr && session.run()->is_interrupted) {
        std::erase_if(others, [](const Finding& finding) { return is_in_a_ledger(finding.file); });
    }
    if (!others.empty()) {
        notices.push_back(findings_notice(session, others, page));
    }
    std::ranges::stable_partition(notices, [](const Notice& notice) { return notice.tone != Tone::Muted; });
    return notices;
}

Notice notice_of(const Error& error) {
    return {.headline = as_sentence(error), .detail = hint_text(error.problem().hint)};
}

}  // namespace ckptscope::ui
