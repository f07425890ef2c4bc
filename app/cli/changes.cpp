#include "app/cli/commands.h"
#include "app/cli/matrix_report.h"
#include "app/cli/plan_report.h"
#include "app/cli/report.h"
#include "core/base/path.h"
#include "core/model/edit/cast_preview.h"

namespace ckptscope::cli {

namespace {

/// The paths to recover before planning, because a plan is based on the folder's current state.
std::vector<std::string> paths_changed_by(const ChangeRequest& request, const std::string& path) {
    if (const auto* write = std::get_if<request::Write>(&request)) {
        const Destination& destination = write->destination;
        return {destination.kind == Destination::Kind::InPlace || destination.path.empty()
                    ? path
                    : destination.path};
    }
    if (const auto* remove = std::get_if<request::Remove>(&request)) {
        return remove->saves;
    }
    if (const auto* unpack = std::get_if<request::Unpack>(&request)) {
        return unpack->out.empty() ? std::vector<std::string>() : std::vector{unpack->out};
    }
    return std::holds_alternative<request::Pack>(request) ? std::vector<std::string>() : std::vector{path};
}

std::vector<std::string> recover_all(const Invocation& call, const std::vector<std::string>& paths) {
    std::vector<std::string> sentences;
    for (const std::string& path : paths) {
        for (const std::string& sentence : call.backend->recover(path, *call.job)) {
            sentences.push_back(sentence);
            if (!call.json) {
                call.console->line(sentence, Tone::Warning);
            }
        }
    }
    return sentences;
}

void require_consent(const Invocation& call, const PlanReport& report) {
    const Console& console = *call.console;
    if (!console.ask) {
        throw Error(Error::Kind::BadRequest,
                    {.file = report.preview.plans[0].folder,
                     .cause = "this removes or replaces saves, so confirmation is needed",
                     .hint = "Nothing was changed. --yes goes ahead."});
    }
    if (call.json) {
        report.print({.out = console.err});
    }
    if (!console.ask("Go ahead?")) {
        throw Aborted(Error::Kind::Cancelled, {.cause = "nothing was changed"});
    }
}

/// Connects again, and throws unless the host has finished the whole change.
void require_finished(const Invocation& call, const Preview& preview, const Aborted& loss, JobContext& job) {
    call.console->tell(loss.problem().cause + ". Connecting again to see how the change ended");
    std::string sentences;
    bool is_finished = true;
    try {
        call.backend->connect(preview.plans[0].folder, Installing::No, job);
        for (const PlanSummary& plan : preview.plans) {
            const CommitOutcome outcome = call.backend->outcome_of(plan, job);
            is_finished = is_finished && outcome.state == CommitOutcome::State::Made;
            sentences += (sentences.empty() ? "" : " ") + outcome.text(plan);
        }
    } catch (const Aborted&) {
        throw Aborted(loss.kind(), {.file = loss.problem().file,
                                    .cause = loss.problem().cause,
                                    .hint = "The host finishes the change or rolls it back by itself." +
                                            Hint(Remedy::ShowTrash, "lists the changes that were made")});
    }
    if (!is_finished) {
        throw Aborted(loss.kind(),
                      {.file = loss.problem().file, .cause = loss.problem().cause, .hint = sentences});
    }
}

void commit(const Invocation& call, const Preview& preview) {
    const Console& console = *call.console;
    if (const std::uint64_t bytes = preview.plans[0].bytes_streamed; call.json && bytes > 0) {
        console.tell("streaming about " + byte_text(bytes));
    }
    JobContext& job = console.begin_work ? console.begin_work() : *call.job;
    try {
        call.backend->commit(preview.id, job);
    } catch (const Aborted& failure) {
        if (failure.kind() != Error::Kind::Disconnected || !is_on_a_host(preview.plans[0].folder)) {
            throw;
        }
        require_finished(call, preview, failure, job);
    }
}

void print_trash(const Console& console, const Trash& trash) {
    console.heading(trash.folder, byte_text(trash.bytes()) + " in the trash");
    if (trash.changes.empty()) {
        console.line("Nothing has been changed here.");
        return;
    }
    Table table({"", right("Change"), "Time", "What", right("Trash"), right("Set aside"), "In the trash"});
    const auto unless_zero = [](std::uint64_t bytes) { return bytes > 0 ? byte_text(bytes) : ""; };
    for (const PastChange& change : trash.changes) {
        table.add(
            {&change == trash.last_change() ? ">" : "", std::to_string(change.number),
             change.time ? time_text(*change.time) : "", change.title + (change.is_undone ? " (undone)" : ""),
             unless_zero(change.trash_bytes), unless_zero(change.aside_bytes), listed(change.trashed, 12)},
            change.is_undone ? Tone::Muted : Tone::Plain);
    }
    table.print(console);
    console.line();
    const bool is_permanent = trash.last_change() != nullptr && trash.last_change()->is_permanent;
    console.line(fmt::format("{}, and --empty frees the trash's space.",
                             is_permanent ? "The change marked > deleted permanently and cannot be undone"
                                          : "`undo` takes back the change marked >"));
}

void write_trash(const Console& console, const Trash& trash) {
    JsonWriter json = begin_json(console);
    json.field("path", trash.folder);
    json.field("bytes", trash.bytes());
    json.field("last_change",
               trash.last_change() != nullptr ? std::optional(trash.last_change()->number) : std::nullopt);
    json.objects("changes", trash.changes, [&json](const PastChange& change) {
        json.field("change", change.number);
        json.field("title", change.title);
        json.field("time", change.time ? std::optional(unix_seconds(*change.time)) : std::nullopt);
        json.field("undone", change.is_undone);
        json.field("checkpoints", change.trashed);
        json.field("bytes", change.trash_bytes);
        json.field("bytes_set_aside", change.aside_bytes);
    });
    json.end_object();
}

}  // namespace

Exit change(const Invocation& call, Consent consent, const ChangeRequest& request) {
    const Console& console = *call.console;
    PlanReport report;
    if (!consent.is_dry_run) {
        report.recovered = recover_all(call, paths_changed_by(request, call.path));
    }
    const Preview& preview = report.preview =
        call.backend->plan(call.backend->begin_planning(), request, *call.job);
    if (!call.json) {
        report.print(console);
    }
    // This shows why a cast is refused, too.
    if (const OpenDraft& draft = preview.draft;
        !call.json && consent.is_dry_run && draft.base && draft.cast) {
        print_cast_losses(
            console, *draft.base,
            call.backend->cast_losses(draft.base, variables_to_cast(draft), *draft.cast, call.job->quiet()),
            *draft.cast);
        console.line();
    }
    if (preview.refusal) {
        preview.refusal->raise();
    }
    if (!consent.is_dry_run) {
        if (!consent.is_given && std::ranges::any_of(preview.plans, &PlanSummary::takes_saves_away)) {
            require_consent(call, report);
        }
        commit(call, preview);
        report.is_committed = true;
    }
    call.json ? report.write(console) : report.print_outcome(console);
    return report.has_losses() ? Exit::No : Exit::Done;
}

Exit list_trash(const Invocation& call) {
    const Trash listed = call.backend->trash(call.path, *call.job);
    call.json ? write_trash(*call.console, listed) : print_trash(*call.console, listed);
    return Exit::Done;
}

Exit recover(const Invocation& call) {
    const PlanReport report{.recovered = recover_all(call, {call.path}), .is_committed = true};
    if (report.recovered.empty()) {
        std::ignore = call.backend->trash(call.path, *call.job);  // Throws if the path is wrong.
    }
    if (call.json) {
        report.write(*call.console);
    } else if (report.recovered.empty()) {
        call.console->line("No change was interrupted here.");
    }
    return Exit::Done;
}

}  // namespace ckptscope::cli
