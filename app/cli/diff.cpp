#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "app/cli/report.h"
#include "core/base/natural_order.h"
#include "core/model/checkpoint/parts.h"

namespace ckptscope::cli {
namespace {

/// Prints a comparison as text, JSON or CSV.
class DiffReport {
public:
    DiffReport(Comparison comparison, std::size_t top_rows)
        : result_(std::move(comparison)), shown_keys_(std::max<std::size_t>(top_rows, 1)) {
        std::ranges::sort(result_.rows, natural_less,
                          [](const ComparisonRow& row) -> std::string_view { return row.pairing.name; });
    }

    bool is_same() const { return result_.is_same(); }

    bool export_to(const Invocation& call) const {
        std::vector<std::string> sources = source_paths(*result_.a);
        std::ranges::move(source_paths(*result_.b), std::back_inserter(sources));
        return export_csv(
            call, result_.rows.size(), [this](std::size_t row) { return record_of(result_.rows[row]); },
            result_.findings, sources);
    }

    void write(const Console& console) const {
        JsonWriter json = begin_json(console);
        for (const auto& [side, checkpoint] : {std::pair("a", result_.a.get()), {"b", result_.b.get()}}) {
            json.key(side).begin_object();
            write_identity(json, *checkpoint);
            json.end_object();
        }
        write_rows(json, {});
        std::map<std::string, const SavePart*> parts;
        for (const Checkpoint* side : {result_.b.get(), result_.a.get()}) {
            for (const SavePart& part : result_.a->parts.empty() || result_.b->parts.empty()
                                            ? std::span<const SavePart>()
                                            : std::span(side->parts).subspan(1)) {
                parts.emplace(part.name, &part);
            }
        }
        json.objects("parts", parts, [&](const auto& part) {
            json.field("file", part.second->file());
            json.field("role", name_of(part.second->role));
            write_rows(json, part.second->prefix());
        });
        json.objects("suggested_renames", result_.suggestions, [&json](const RenameSuggestion& suggestion) {
            json.field("old", suggestion.rule.from());
            json.field("new", suggestion.rule.to());
            json.field("variables", suggestion.pairs);
        });
        end_json(json, result_.findings);
    }

    void print(const Console& console) const {
        const Checkpoint& a = *result_.a;
        const Checkpoint& b = *result_.b;
        console.heading(a.name != b.name ? a.name + " → " + b.name : a.path + " → " + b.path,
                        tally(result_.rows));
        print_table(console);
        print_keys(console);
        for (const auto& [name, survey] : result_.surveys) {
            std::vector<std::string> moved;
            std::ranges::transform(survey.moved, std::back_inserter(moved), [](const RowSurvey::Moved& row) {
                return fmt::format("{} by {}", row.row, figure_text(row.l2));
            });
            console.line();
            console.line(fmt::format(
                "{}: {} moved{}{}", name, count_of(survey.moved_rows, "row"),
                moved.empty() ? "" : fmt::format(", most of all {}", fmt::join(moved, ", ")),
                survey.not_finite.empty() ? "" : "; NaN or Inf in rows " + survey.not_finite_text()));
        }
        for (const RenameSuggestion& suggestion : result_.suggestions) {
            console.line(fmt::format("--rename '{}' would pair {}.", suggestion.rule.text(),
                                     count_of(suggestion.pairs, "variable")),
                         Tone::Muted);
        }
        print_findings(console, result_.findings);
    }

private:
    static Record record_of(const ComparisonRow& row) {
        const Difference& figures = row.difference;
        const auto counted = [&row](std::uint64_t count) {
            return row.has_statistics() ? Datum(count) : Datum();
        };
        return {{"name", row.pairing.name},
                {"status", std::string(name_of(row.status))},
                {"changed", counted(figures.changed)},
                {"max_abs", figures.max_abs},
                {"l2", figures.l2},
                {"relative_l2", figures.relative_l2},
                {"cosine", figures.cosine},
                {"nonfinite_a", counted(figures.not_finite_a)},
                {"nonfinite_b", counted(figures.not_finite_b)},
                {"error", row.failure ? Datum(Finding::error(*row.failure).message()) : Datum()}};
    }

    /// Writes the rows of the save's part that has this name prefix.
    void write_rows(JsonWriter& json, const std::string& prefix) const {
        std::vector<const ComparisonRow*> own;
        for (const ComparisonRow& row : result_.rows) {
            const Checkpoint& side = row.pairing.b ? *result_.b : *result_.a;
            const std::uint32_t part =
                side.variables[row.pairing.b ? *row.pairing.b : row.pairing.a.value()].part;
            if (prefix == (part == 0 ? "" : side.parts[part].prefix())) {
                own.push_back(&row);
            }
        }
        json.objects("variables", own, [&](const ComparisonRow* row) { write_row(json, *row, prefix); });
    }

    void write_row(JsonWriter& json, const ComparisonRow& row, const std::string& prefix) const {
        Record record = record_of(row);
        record.front().datum =
            row.pairing.name.substr(row.pairing.name.starts_with(prefix) ? prefix.size() : 0);
        write_fields(json, record);
        const auto write_side = [&json](const std::string& side, const Checkpoint& checkpoint,
                                        std::optional<std::size_t> index) {
            if (index) {
                json.field("name_" + side, name_in_part(checkpoint, checkpoint.variables[*index]));
                json.field("dtype_" + side, name_of(checkpoint.variables[*index].dtype));
                json.field("shape_" + side, checkpoint.variables[*index].shape);
            }
        };
        write_side("a", *result_.a, row.pairing.a);
        write_side("b", *result_.b, row.pairing.b);
        if (const std::optional<KeyChanges>& keys = row.difference.keys) {
            json.key("keys");
            write_key_counts(json, *keys);
            json.objects("moved_most", keys->moved, [&json](const KeyChanges::Moved& moved) {
                json.field("key", std::to_string(moved.key));
                json.field("l2", moved.l2);
            });
        }
        if (const auto found = result_.surveys.find(row.pairing.name); found != result_.surveys.end()) {
            json.objects("moved_most", found->second.moved, [&json](const RowSurvey::Moved& moved) {
                json.field("row", moved.row);
                json.field("l2", moved.l2);
            });
            json.objects("nonfinite_rows", found->second.not_finite, [&json](const RowSurvey::Band& band) {
                json.field("first", band.first);
                json.field("count", band.count);
            });
        }
    }

    void print_keys(const Console& console) const {
        Table table({"Keyed table", right("Admitted"), right("Evicted"), right("Changed"), right("Unchanged"),
                     "Moved most"});
        for (const ComparisonRow& row : result_.rows) {
            if (const std::optional<KeyChanges>& keys = row.difference.keys; keys && !keys->is_same()) {
                std::vector<std::string> moved;
                for (const KeyChanges::Moved& each :
                     std::span(keys->moved).first(std::min(keys->moved.size(), shown_keys_))) {
                    moved.push_back(
                        fmt::format("{} {}", each.key,
                                    std::isinf(each.l2) ? "(NaN or Inf)" : "by " + figure_text(each.l2)));
                }
                table.add({row.pairing.name, grouped(keys->admitted), grouped(keys->evicted),
                           grouped(keys->changed), grouped(keys->unchanged),
                           fmt::to_string(fmt::join(moved, ", "))});
            }
        }
        table.print_section(console);
    }

    void print_table(const Console& console) const {
        std::vector<const ComparisonRow*> shown;
        for (const ComparisonRow& row : result_.rows) {
            if (row.status != Status::Same) {
                shown.push_back(&row);
            }
        }
        std::ranges::stable_sort(shown, std::greater(),
                                 [](const ComparisonRow* row) { return row->sort_key(); });
        Table table({"Name", "Status", right("Relative"), right("Changed"), right("Largest"), right("Cosine"),
                     right("NaN, Inf in B"), "Note"});
        for (const ComparisonRow* row : shown) {
            const Difference& figures = row->difference;
            table.add(
                {row->pairing.name, std::string(name_of(row->status)), percent_text(figures.relative_l2),
                 row->has_statistics() ? grouped(figures.changed) : "", figure_text(figures.max_abs),
                 std::isnan(figures.cosine) ? "" : fmt::format("{:.5f}", figures.cosine),
                 figures.not_finite_b > 0 ? grouped(figures.not_finite_b) : "",
                 what_else_changed(*result_.a, *result_.b, row->pairing)},
                row->has_new_not_finite() || row->failure ? Tone::Warning : Tone::Plain);
        }
        if (!shown.empty()) {
            table.print(console);
        }
    }

    Comparison result_;
    std::size_t shown_keys_;
};

}  // namespace

Exit diff(const Invocation& call, const std::string& other, ComparisonRequest request) {
    request.a = call.backend->open(call.path, IncrementMode::Replayed, *call.job);
    request.b = call.backend->open(other, IncrementMode::Replayed, *call.job);
    const DiffReport result(call.backend->compare(request, *call.job), request.top_rows);
    if (!result.export_to(call)) {
        call.json ? result.write(*call.console) : result.print(*call.console);
    }
    return result.is_same() ? Exit::Done : Exit::No;
}

}  // namespace ckptscope::cli
