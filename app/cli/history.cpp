#include <fmt/format.h>

#include "app/cli/commands.h"
#include "app/cli/report.h"
#include "core/model/run/loss_curve.h"

namespace ckptscope::cli {
namespace {

void write_history(const Console& console, const Run& run) {
    JsonWriter json = begin_json(console);
    json.field("path", run.folder);
    json.objects("checkpoints", run.saves, [&](const Save& save) {
        json.field("name", save.name);
        json.field("step", save.step);
        json.field("state", name_of(save.state));
        json.field("bytes", save.bytes);
        json.field("time", save.time ? std::optional(unix_seconds(*save.time)) : std::nullopt);
        json.field("pinned", save.is_pinned);
        json.field("damaged", save.damage.has_value());
        json.field("unreadable", save.unread.has_value());
        json.field("stored_step", save.stored_step);
        json.field("remark", unless_empty(save.remark));
        json.field("origin", unless_empty(save.origin));
        json.field("path", save.path);
    });
    json.objects("shelved", run.shelved, [&](const ShelvedSave& save) {
        json.field("name", save.name);
        json.field("step", save.step);
        json.field("shelf", save.shelf == ShelvedSave::Shelf::SetAside ? "set_aside" : "pinned_copy");
        json.field("bytes", save.bytes);
        json.field("path", save.path);
    });
    json.objects("increments", run.increments, [&](const Save& increment) {
        json.field("name", increment.name);
        json.field("step", increment.step);
        json.field("base", unless_empty(increment.base));
        json.field("state", name_of(increment.state));
        json.field("bytes", increment.bytes);
        json.field("path", increment.path);
        json.field("replayed_path", increment.replayed_path);
    });
    json.field("resume", run.resume);
    json.field("resume_increment", run.resume_increment);
    json.field("newest_complete",
               run.newest_complete() != nullptr ? unless_empty(run.newest_complete()->name) : std::nullopt);
    end_json(json, run.findings);
}

std::string_view state_text(const Save& save) {
    if (save.damage || save.unread) {
        return save.damage ? "damaged" : "unreadable";
    }
    return name_of(save.state);
}

void print_history(const Console& console, const Run& run) {
    console.heading(run.folder, fmt::format("{} · {} · {}", run.framework, count_of(run.saves.size(), "save"),
                                            byte_text(run.bytes())));
    Table table({"", "Save", right("Stored step"), "State", right("Size"), "Time", "Pin", "Remark"});
    for (const Save* each : run.with_increments()) {
        const Save& save = *each;
        const bool is_increment = run.find_increment(save.path) != nullptr;
        const Tone usual = is_increment ? Tone::Muted : Tone::Plain;
        table.add(
            {run.resume == save.name || run.resume_increment == save.name ? ">" : "",
             (is_increment ? "+ " : "") + save.name,
             save.stored_step &&
                     (save.stored_step != save.step || save.label != std::to_string(*save.stored_step))
                 ? grouped(*save.stored_step)
                 : "",
             std::string(state_text(save)), save.state == SaveState::Missing ? "" : byte_text(save.bytes),
             save.time ? time_text(*save.time) : "", save.is_pinned ? "pinned" : "",
             save.remark.empty() ? save.origin : save.remark},
            is_sound(save) ? usual : Tone::Warning);
    }
    for (const ShelvedSave& save : run.shelved) {
        table.add({"", save.name, "", std::string(name_of(save.shelf)), byte_text(save.bytes),
                   save.time ? time_text(*save.time) : "", "", "in " + std::string(folder_of(save.files[0]))},
                  Tone::Muted);
    }
    table.print(console);
    console.line();
    console.line(run.advice());
    print_findings(console, run.findings);
}

}  // namespace

Exit history(const Invocation& call) {
    Run run = call.backend->inspect_saves(call.backend->list_run(call.path, *call.job), *call.job);
    for (const Save& save : run.saves) {
        if (save.damage) {
            run.findings.push_back(*save.damage);
            run.findings.back().cause += ", so " + save.name + " is damaged";
        } else if (save.unread) {
            run.findings.push_back(*save.unread);
            run.findings.back().cause += ", so nothing is known about " + save.name;
        }
    }
    call.json ? write_history(*call.console, run) : print_history(*call.console, run);
    return Exit::Done;
}

}  // namespace ckptscope::cli
