#include <fmt/format.h>

#include "app/cli/report.h"
#include "core/backend/command_text.h"
#include "core/export/html_report.h"

namespace ckptscope::cli {
namespace {

void write_check(const Console& console, const RunCheck& check, const Findings& findings) {
    const Diagnosis& diagnosis = check.diagnosis;
    JsonWriter json = begin_json(console);
    json.field("path", check.run.folder);
    json.field("ok", diagnosis.verdict() == Diagnosis::Verdict::Healthy);
    json.field("verdict", name_of(diagnosis.verdict()));
    json.field("resume", check.run.resume);
    json.field("last_good", unless_empty(diagnosis.last_good));
    json.field("last_resumable", unless_empty(diagnosis.last_resumable));
    json.objects("problems", diagnosis.faults, [&json](const Fault& fault) {
        json.field("kind", name_of(fault.kind));
        json.field("first_save", unless_empty(fault.first_save));
        json.field("last_good", unless_empty(fault.last_good));
        json.field("variables", fault.variables);
        json.field("resolved", fault.is_resolved());
        json.field("resolved_by", unless_empty(fault.resolved_by));
        json.field("message", fault.message);
    });
    end_json(json, findings);
}

void print_check(const Invocation& call, const RunCheck& check, const Findings& findings) {
    const Console& console = *call.console;
    const std::string scope = check.is_one_save && check.diagnosis.save_count > 1
                                  ? "judged with " + count_of(check.diagnosis.save_count - 1, "earlier save")
                                  : count_of(check.diagnosis.save_count, "save");
    console.heading(
        check.is_one_save ? check.run.saves.back().path : check.run.folder,
        fmt::format("{} · {} · {}", check.run.framework, scope, name_of(check.diagnosis.verdict())));
    print_diagnosis(console, check.diagnosis);
    if (const Fault* fault = check.diagnosis.main_fault();
        fault != nullptr && !fault->variables.empty() && fault->kind != Fault::Kind::OptimizerReset) {
        std::vector<std::string> names = fault->variables;
        for (std::string& name : names) {
            if (const Drift::Track* track = check.drift.track(name)) {
                name = track->readable_name();
            }
        }
        console.line(fmt::format("Worst first: {}.", listed(names, 5)), Tone::Muted);
    }
    for (const Save& save : check.run.saves) {
        if (!save.origin.empty()) {
            console.line(fmt::format("ckptscope wrote {}: {}.", save.name, save.origin), Tone::Muted);
        }
    }
    if (check.run.resume) {
        console.line(fmt::format("Training resumes from {}.", *check.run.resume));
    }
    const Save* good = check.run.find(check.diagnosis.last_resumable);
    if (const Fault* fault = check.diagnosis.main_fault();
        fault != nullptr && !fault->is_resolved() && good != nullptr && check.run.resume != good->name &&
        call.backend->location_of(good->path).can_be_changed()) {
        console.line(fmt::format("To roll back: ckptscope-cli resume-from {}", shell_word(good->path)));
    }
    print_findings(console, findings);
}

}  // namespace

Exit check(const Invocation& call, const std::string& html) {
    if (html == "-") {
        throw bad_request("--html needs the name of a file, such as report.html");
    }
    const RunCheck found = call.backend->check(call.path, *call.job);
    Findings findings = found.diagnosis.unread;
    std::ranges::copy(found.run.findings, std::back_inserter(findings));
    for (const Save& save : found.run.saves) {
        if (save.state == SaveState::Incomplete && found.diagnosis.fault_in(save.name) == nullptr) {
            add_warning(findings, save.path,
                        "this save is incomplete, and was not judged" +
                            (save.remark.empty() ? "" : ": " + save.remark));
        }
    }
    if (!html.empty()) {
        write_export(
            html, ".html", [&found](const Sink& sink) { write_html_report(found, sink); }, found.sources);
    }
    call.json ? write_check(*call.console, found, findings) : print_check(call, found, findings);
    if (found.diagnosis.verdict() == Diagnosis::Verdict::Unknown) {
        throw Error(Error::Kind::Unsupported, found.diagnosis.unread.at(0));
    }
    return found.diagnosis.verdict() == Diagnosis::Verdict::Healthy ? Exit::Done : Exit::No;
}

}  // namespace ckptscope::cli
