#include <fmt/format.h>

#include "app/cli/commands.h"
#include "app/cli/report.h"
#include "core/model/checkpoint/joined_tables.h"

namespace ckptscope::cli {
namespace {

struct Answer {
    TablePtr table;
    std::optional<KeyRecord> record;
};

std::string_view state_of(const Answer& answer) {
    if (!answer.record) {
        return "absent";
    }
    return answer.record->is_admitted ? "admitted" : "filtered";
}

void write_answer(JsonWriter& json, const Answer& answer) {
    const KeyRecord record = answer.record.value_or(KeyRecord());
    json.field("table", answer.table->name.text());
    json.field("state", state_of(answer));
    json.field("partition",
               answer.record ? std::optional(answer.table->parts[record.part].number) : std::nullopt);
    json.field("version", record.version);
    json.field("freq", record.count);
    std::optional<std::vector<double>> values;
    for (std::size_t index = 0; record.values && index < record.values->size(); ++index) {
        (values ? *values : values.emplace()).push_back(record.values->number(index));
    }
    json.field("values", values);
}

void print_answers(const Console& console, const std::vector<Answer>& answers) {
    const auto text_of = [](std::optional<std::int64_t> number) {
        return number ? std::to_string(*number) : "";
    };
    Table table({"Table", "State", right("Part"), right("Seen"), right("Updated at"), "Values"});
    for (const Answer& answer : answers) {
        const KeyRecord record = answer.record.value_or(KeyRecord());
        std::vector<std::string> values;
        for (std::size_t index = 0; record.values && index < record.values->size(); ++index) {
            values.push_back(record.values->text(index));
        }
        table.add({answer.table->name.text(), std::string(state_of(answer)),
                   answer.record ? std::to_string(answer.table->parts[record.part].number) : "",
                   text_of(record.count), text_of(record.version), fmt::to_string(fmt::join(values, " "))},
                  answer.record ? Tone::Plain : Tone::Muted);
    }
    table.print(console);
    if (std::ranges::any_of(
            answers, [](const Answer& answer) { return !answer.record && answer.table->has_side_files(); })) {
        console.line("The key may be among the rows on SSD, which cannot be read.", Tone::Muted);
    }
}

}  // namespace

Exit look_up_key(const Invocation& call, const CheckpointPtr& checkpoint, std::vector<TablePtr> tables,
                 const EmbeddingsOptions& options) {
    if (!options.name.empty() && !options.raw) {
        std::ranges::copy(slots_of(*checkpoint, *tables[0]), std::back_inserter(tables));
    }
    std::vector<Answer> answers;
    answers.reserve(tables.size());
    for (const TablePtr& table : tables) {
        answers.push_back(
            {.table = table, .record = call.backend->look_up({checkpoint, table}, *options.key, *call.job)});
    }
    if (options.raw) {
        const std::optional<KeyRecord>& record = answers[0].record;
        if (!record || !record->values) {
            return Exit::No;
        }
        call.console->out(
            std::string(chars_of(bytes_of(*options.key))).append(chars_of(record->values->bytes())));
    } else if (call.json) {
        JsonWriter json = begin_json(*call.console, *checkpoint);
        json.field("key", std::to_string(*options.key));
        json.objects("rows", answers, std::bind_front(write_answer, std::ref(json)));
        end_json(json, checkpoint->findings);
    } else {
        tables.empty() ? call.console->line("This checkpoint has no keyed table.")
                       : print_answers(*call.console, answers);
    }
    return std::ranges::any_of(answers, [](const Answer& answer) { return answer.record.has_value(); })
               ? Exit::Done
               : Exit::No;
}

}  // namespace ckptscope::cli
