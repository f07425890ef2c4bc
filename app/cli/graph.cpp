#include <fmt/format.h>

#include "app/cli/commands.h"
#include "app/cli/plan_report.h"
#include "app/cli/report.h"
#include "core/backend/backend.h"
#include "core/base/path.h"

namespace ckptscope::cli {
namespace {

using Persistence = Coverage::Persistence;

void print_savers(const Console& console, const Coverage& coverage) {
    Table table({"Saver", "Save op", "Device", "Shard", right("Values")});
    for (const Coverage::Saver& saver : coverage.savers) {
        if (coverage.info.has_savers) {
            console.line(fmt::format("Saver {}: {}", saver.name, Coverage::settings_text(saver)));
        }
        for (const std::size_t index : saver.ops) {
            const Coverage::SaveOp& op = coverage.ops[index];
            table.add({coverage.info.has_savers && coverage.savers.size() > 1 ? saver.name : "", op.name,
                       op.device, coverage.shard_text(op), grouped(op.entries.size())});
        }
    }
    table.print_section(console);
}

void print_variables(const Console& console, const Coverage& coverage) {
    Table table({"Variable", right("Shape"), "Device", "Saved by", "Saved as", "Not saved"});
    for (const Coverage::Variable& variable : coverage.variables) {
        table.add({variable.name, variable.shape_text(), variable.device, listed(coverage.ops_of(variable)),
                   listed(coverage.other_keys_of(variable)), variable.reason},
                  variable.persistence == Persistence::Lost ? Tone::Error : Tone::Plain);
    }
    table.print_section(console);
}

void print_cross_check(const Console& console, const CrossCheck& check) {
    console.line();
    console.line(check.verdict());
    Table table({"Name", "Difference"});
    for (const CrossCheck::Mismatch& mismatch : check.mismatches) {
        table.add({mismatch.key, mismatch.text()});
    }
    if (check.findings.empty() && !check.mismatches.empty()) {
        table.print(console);
    }
}

void print_report(const Console& console, const GraphReport& report) {
    const Coverage& coverage = report.coverage;
    console.heading(base_name(coverage.info.path), fmt::to_string(fmt::join(coverage.summary(), " · ")));
    console.line(coverage.verdict(), coverage.count(Persistence::Lost) > 0 ? Tone::Error : Tone::Plain);
    print_savers(console, coverage);
    print_variables(console, coverage);
    if (report.cross_check) {
        print_cross_check(console, *report.cross_check);
    }
    for (const std::string& note : coverage.notes) {
        console.line();
        console.line(note, Tone::Muted);
    }
    print_findings(console, report.findings());
}

void print_edits(const Console& console, const GraphChanges& rewrite) {
    Table table({"Graph", "Node", "Change", "Before", "After"});
    for (const GraphEdit& edit : rewrite.edits) {
        table.add({edit.scope, edit.node, std::string(name_of(edit.kind)), edges_text(edit.before, 4),
                   edges_text(edit.after, 4)});
    }
    table.print_section(console);
    console.line();
}

void write_variable(JsonWriter& json, const Coverage& coverage, const Coverage::Variable& variable) {
    json.field("name", variable.name);
    json.field("op", variable.op);
    json.field("dtype", name_of(variable.dtype));
    json.field("shape", variable.shape);
    json.field("device", unless_empty(variable.device));
    json.field("keyed", variable.is_keyed);
    json.field("fate", name_of(variable.persistence));
    json.field("reason", unless_empty(variable.reason));
    json.objects("saves", variable.entries, [&](std::size_t index) {
        const Coverage::Entry& entry = coverage.entries[index];
        json.field("saver", coverage.savers[coverage.ops[entry.op].saver].name);
        json.field("op", coverage.ops[entry.op].name);
        json.field("shard", coverage.ops[entry.op].shard);
        json.field("key", unless_empty(entry.key));
        json.field("slice", unless_empty(entry.slice));
    });
}

void write_saver(JsonWriter& json, const Coverage& coverage, const Coverage::Saver& saver) {
    const SaverSettings settings = saver.settings.value_or(SaverSettings());
    json.field("name", saver.name);
    json.field("version", unless_empty(saver.version));
    json.field("sharded", saver.is_sharded);
    json.field("max_to_keep", settings.max_to_keep);
    json.field("keep_checkpoint_every_n_hours", settings.keep_every_hours);
    json.objects("ops", saver.ops, [&](std::size_t index) {
        const Coverage::SaveOp& op = coverage.ops[index];
        json.field("name", op.name);
        json.field("op", op.op);
        json.field("scope", unless_empty(op.scope));
        json.field("device", unless_empty(op.device));
        json.field("shard", op.shard);
        json.field("values", op.entries.size());
    });
}

void write_cross_check(JsonWriter& json, const CrossCheck& check) {
    json.begin_object();
    json.field("name", check.checkpoint_name);
    json.field("path", check.checkpoint_path);
    json.field("agreeing", check.agreeing);
    json.objects("mismatches", check.mismatches, [&json](const CrossCheck::Mismatch& mismatch) {
        json.field("name", mismatch.key);
        json.field("kind", name_of(mismatch.kind));
        json.field("in_graph", unless_empty(mismatch.in_graph));
        json.field("stored", unless_empty(mismatch.stored));
    });
    json.end_object();
}

void write_pass(JsonWriter& json, const PlanReport& pass) {
    json.begin_object();
    json.field("written", pass.preview.plans[0].written);
    json.field("committed", pass.is_committed);
    json.objects("edits", pass.preview.graph->edits, [&json](const GraphEdit& edit) {
        json.field("graph", edit.scope);
        json.field("node", unless_empty(edit.node));
        json.field("kind", name_of(edit.kind));
        json.field("before", edit.before);
        json.field("after", edit.after);
    });
    json.end_object();
}

void write_report(const Console& console, const GraphReport& report, const std::optional<PlanReport>& pass) {
    const Coverage& coverage = report.coverage;
    std::vector<std::string_view> saved;
    std::vector<std::string_view> unsaved;
    for (const Coverage::Variable& variable : coverage.variables) {
        (variable.persistence == Persistence::Saved ? saved : unsaved).push_back(variable.name);
    }
    std::ranges::sort(saved);
    std::ranges::sort(unsaved);
    JsonWriter json = begin_json(console);
    json.field("format", coverage.info.id);
    json.field("path", coverage.info.path);
    json.field("nodes", coverage.node_count);
    json.field("saved", saved);
    json.field("unsaved", unsaved);
    json.field("sharded", coverage.is_sharded());
    json.objects("savers", coverage.savers,
                 std::bind_front(write_saver, std::ref(json), std::cref(coverage)));
    json.objects("variables", coverage.variables,
                 std::bind_front(write_variable, std::ref(json), std::cref(coverage)));
    json.key("checkpoint");
    report.cross_check ? write_cross_check(json, *report.cross_check) : json.null();
    json.key("save_pass");
    pass ? write_pass(json, *pass) : json.null();
    json.field("notes", coverage.notes);
    end_json(json, report.findings());
}

PlanReport apply_pass(const Invocation& call, const GraphOptions& options) {
    const Backend& backend = *call.backend;
    const Preview preview =
        backend.plan(backend.begin_planning(), request::ApplySavePass{call.path, *options.out}, *call.job);
    if (preview.refusal) {
        preview.refusal->raise();
    }
    if (!options.is_dry_run) {
        backend.commit(preview.id, *call.job);
    }
    return {.preview = preview, .is_committed = !options.is_dry_run};
}

}  // namespace

Exit graph(const Invocation& call, const GraphOptions& options) {
    const Console& console = *call.console;
    const CheckpointPtr checkpoint =
        options.checkpoint.empty() ? nullptr
                                   : call.backend->open(options.checkpoint, Opening::Replayed, *call.job);
    const GraphReport report = call.backend->inspect_graph(call.path, checkpoint, *call.job);
    const std::optional<PlanReport> pass =
        options.out ? std::optional(apply_pass(call, options)) : std::nullopt;
    if (call.json) {
        write_report(console, report, pass);
    } else {
        print_report(console, report);
    }
    if (pass && !call.json) {
        print_edits(console, *pass->preview.graph);
        pass->print(console);
        pass->print_outcome(console);
    }
    return report.findings().empty() ? Exit::Done : Exit::No;
}

}  // namespace ckptscope::cli
