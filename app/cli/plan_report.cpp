#include "app/cli/plan_report.h"

#include <fmt/format.h>

#include "app/cli/report.h"

namespace ckptscope::cli {
namespace {

using Action = Step::Action;

const Variable* source_of(const OpenDraft& draft, const Match& match) {
    return match.source && match.fit != Match::Fit::Zeroed
               ? &draft.restorations[match.restoration].source->variables[*match.source]
               : nullptr;
}

void print_matches(const Console& console, const OpenDraft& draft, const std::vector<Match>& matches) {
    const bool has_one_source = draft.restorations.size() == 1;
    Table table({"Target in " + draft.base->name,
                 has_one_source ? "Source in " + draft.restorations[0].source->name : "Source",
                 right("Shape"), right("Size"), "Verdict"});
    // A search of all variables for NaN would list the whole model.
    for (bool is_untouched = false; const Match& match : matches) {
        is_untouched = match.slot.empty() ? match.fit == Match::Fit::Kept : is_untouched;
        if (is_untouched) {
            continue;
        }
        const Variable& target = draft.base->variables[match.target];
        const Variable* source = source_of(draft, match);
        const std::string save =
            has_one_source ? "" : draft.restorations[match.restoration].source->name + ": ";
        table.add({(match.slot.empty() ? "" : "  ") + target.display_name(),
                   source != nullptr ? save + source->display_name() : "-", shape_text(target.shape),
                   byte_text(target.bytes()), match.verdict()},
                  match.is_refused() ? Tone::Error : Tone::Plain);
    }
    table.print(console);
    console.line();
}

void print_plan(const Console& console, const PlanSummary& plan) {
    console.heading(plan.title, "in " + printable(plan.folder));
    if (!plan.verdicts.empty()) {
        Table table({"Save", "", right("Size"), "Why"});
        for (const Verdict& verdict : plan.verdicts) {
            table.add(
                {verdict.save, verdict.stays ? "stays" : "goes", byte_text(verdict.bytes), verdict.reason},
                verdict.stays ? Tone::Plain : Tone::Warning);
        }
        table.print(console);
        console.line();
    }
    if (!plan.steps.empty()) {
        Table table({"Action", "Name", right("Size"), ""});
        for (const StepLine& line : plan.lines) {
            table.add({std::string(line.verb), line.name, byte_text(line.bytes), line.remark});
        }
        table.print(console);
        console.line();
    }
    std::ranges::for_each(plan.notes, [&console](const std::string& note) { console.line(note); });
    if (const std::string space = plan.space_text; !space.empty()) {
        console.line(space);
    }
    for (const std::string& warning : plan.warnings) {
        console.out(fmt::format("{} {}\n", console.toned("warning:", Tone::Warning), printable(warning)));
    }
    print_findings(console, plan.losses, true);
}

void write_plan(JsonWriter& json, const PlanSummary& plan) {
    json.field("title", plan.title);
    json.field("path", plan.folder);
    json.field("change", plan.kind == PlanSummary::Kind::Recorded && !plan.is_empty
                             ? std::optional(plan.number)
                             : std::nullopt);
    json.field("written", unless_empty(plan.written));
    json.field("resume", plan.resumed_after);
    json.objects("steps", plan.steps, [&json](const PlanSummary::Entry& step) {
        json.field("action", name_of(step.action));
        json.field("name", step.name);
        json.field("save", unless_empty(step.save));
        json.field("bytes", step.bytes);
    });
    json.objects("checkpoints", plan.verdicts, [&json](const Verdict& verdict) {
        json.field("name", verdict.save);
        json.field("stays", verdict.stays);
        json.field("reason", verdict.reason);
    });
    json.field("bytes_needed", plan.bytes_needed);
    json.field("bytes_packed", plan.bytes_packed);
    json.field("bytes_streamed", plan.bytes_streamed);
    json.field("bytes_free", plan.space.free);
    json.field("bytes_freed", plan.bytes_freed);
    json.field("bytes_trashed", plan.bytes_of(Action::Trash));
    json.field("notes", plan.notes);
    json.field("warnings", plan.warnings);
}

}  // namespace

std::vector<const PlanSummary*> PlanReport::with_prerequisites() const {
    std::vector<const PlanSummary*> all;
    for (const PlanSummary& plan : preview.plans) {
        if (plan.prerequisite) {
            all.push_back(plan.prerequisite.get());
        }
        all.push_back(&plan);
    }
    return all;
}

bool PlanReport::has_losses() const {
    return std::ranges::any_of(preview.plans, [](const PlanSummary& plan) { return !plan.losses.empty(); });
}

void PlanReport::print(const Console& console) const {
    if (std::ranges::count(preview.matches, Match::Fit::Kept, &Match::fit) < std::ssize(preview.matches)) {
        print_matches(console, preview.draft, preview.matches);
    }
    for (const PlanSummary* plan : with_prerequisites()) {
        print_plan(console, *plan);
        console.line();
    }
}

void PlanReport::print_outcome(const Console& console) const {
    const auto can_be_undone = [](const PlanSummary& plan) {
        return plan.kind == PlanSummary::Kind::Recorded && !plan.is_permanent && !plan.undoes;
    };
    if (std::ranges::all_of(preview.plans, &PlanSummary::is_empty)) {
        console.line("There is nothing to change.");
    } else if (!is_committed) {
        console.line("This was a dry run: nothing was changed.");
    } else if (has_losses()) {
        console.line("Done, except for the data that is lost from the archive.", Tone::Warning);
    } else {
        console.line(std::ranges::all_of(preview.plans, can_be_undone) ? "Done. `undo` takes it back."
                                                                       : "Done.");
    }
}

void PlanReport::write(const Console& console) const {
    JsonWriter json = begin_json(console);
    json.field("committed", is_committed);
    json.field("recovered", recovered);
    json.objects("variables", preview.matches, [&](const Match& match) {
        const Variable* source = source_of(preview.draft, match);
        json.field("name", preview.draft.base->variables[match.target].name);
        json.field("source", source != nullptr ? unless_empty(source->name) : std::nullopt);
        json.field("slot", unless_empty(match.slot));
        json.field("verdict", name_of(match.fit));
        json.field("nonfinite_before", match.not_finite_before);
        json.field("nonfinite_in_source", match.not_finite_in_source);
        json.field("from", preview.draft.restorations[match.restoration].source->path);
        json.field("rows", match.result ? std::optional(match.rows) : std::nullopt);
        if (match.words) {
            json.field("words_kept", match.words->kept);
            json.field("words_new", match.words->added);
            json.field("words_dropped", match.words->dropped);
        }
    });
    json.objects("plans", with_prerequisites(),
                 [&json](const PlanSummary* plan) { write_plan(json, *plan); });
    Findings findings;
    for (const PlanSummary* plan : with_prerequisites()) {
        std::ranges::copy(plan->losses, std::back_inserter(findings));
        for (const std::string& warning : plan->warnings) {
            findings.push_back(Finding::warning({.cause = warning.substr(0, warning.size() - 1)}));
        }
    }
    end_json(json, findings);
}

}  // namespace ckptscope::cli
