#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "app/cli/records.h"
#include "app/cli/report.h"
#include "core/analysis/compare/comparison.h"
#include "core/analysis/compare/table_comparison.h"
#include "core/analysis/values/row_survey.h"
#include "core/base/natural_order.h"
#include "core/model/checkpoint/folding.h"
#include "core/model/checkpoint/other_values.h"
#include "core/model/checkpoint/parts.h"
#include "core/model/checkpoint/selection.h"

namespace ckptscope::cli {
namespace {

/// One run of the command: the two checkpoints, and what was found between them.
class Diff {
public:
    Diff(const Invocation& call, const DiffOptions& options)
        : a_(folded(call.workspace->open_whole(call.path, *call.job))),
          b_(folded(call.workspace->open_whole(options.other, *call.job))),
          shown_keys_(std::max<std::size_t>(options.rows, 1)) {
        std::vector<Pairing> pairings = pair_variables(a_, b_, options.renames);
        if (std::optional<Finding> left_out = leave_out_lone_parts(a_, b_, pairings)) {
            findings_.push_back(*std::move(left_out));
        }
        suggestions_ = suggest_renames(a_, b_, pairings);
        keep_chosen(pairings, options.filter);
        rows_ = compare(a_, b_, std::move(pairings), options.tolerance, call.workspace->cache(), *call.job);
        std::ranges::sort(rows_, natural_less,
                          [](const ComparisonRow& row) -> std::string_view { return row.pairing.name; });
        if (options.rows > 0) {
            survey(options, *call.job);
        }
        collect_findings(options.renames);
        if (is_same() && options.filter.match.empty() && unlisted_values_differ(a_, b_, *call.job)) {
            findings_.push_back(Finding::unread(
                {.file = b_.path,
                 .cause = "its variables are the same, but tensors that are not among them differ, such as a "
                          "module's attributes or a loader's state"}));
        }
        if (const std::vector<std::string> others = is_same() && options.filter.match.empty()
                                                        ? differences_beside_variables(a_, b_)
                                                        : std::vector<std::string>();
            !others.empty()) {
            findings_.push_back(Finding::warning(
                {.file = b_.path,
                 .cause = fmt::format("its variables are the same, but these differ: {}", listed(others))}));
        }
    }

    bool is_same() const {
        // Damage can hide a variable from both listings.
        return !has_errors(findings_) && !has_unread(findings_) &&
               std::ranges::all_of(rows_,
                                   [](const ComparisonRow& row) { return row.status == Status::Same; });
    }

    bool export_to(const Invocation& call) const {
        std::vector<std::string> sources = source_paths(a_);
        std::ranges::move(source_paths(b_), std::back_inserter(sources));
        return export_csv(
            call, rows_.size(), [this](std::size_t row) { return record_of(rows_[row]); }, findings_,
            sources);
    }

    void write(const Console& console) const {
        JsonWriter json(console.out);
        json.begin_object();
        for (const auto& [side, checkpoint] : {std::pair("a", &a_), {"b", &b_}}) {
            json.key(side).begin_object();
            write_identity(json, *checkpoint);
            json.end_object();
        }
        write_rows(json, {});
        std::map<std::string, const SavePart*> parts;
        for (const Checkpoint* side : {&b_, &a_}) {
            for (const SavePart& part : a_.parts.empty() || b_.parts.empty()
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
        json.objects("suggested_renames", suggestions_, [&json](const RenameSuggestion& suggestion) {
            json.field("old", suggestion.rule.from());
            json.field("new", suggestion.rule.to());
            json.field("variables", suggestion.pairs);
        });
        write_findings(json, findings_);
        json.end_object();
    }

    void print(const Console& console) const {
        console.out(fmt::format("{}  {}\n\n",
                                console.toned(printable(a_.name != b_.name ? a_.name + " → " + b_.name
                                                                           : a_.path + " → " + b_.path),
                                              Tone::Strong),
                                tally(rows_)));
        print_table(console);
        print_keys(console);
        for (const auto& [name, survey] : surveys_) {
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
        for (const RenameSuggestion& suggestion : suggestions_) {
            console.line(fmt::format("--rename '{}' would pair {}.", suggestion.rule.text(),
                                     count_of(suggestion.pairs, "variable")),
                         Tone::Muted);
        }
        print_findings(console, findings_);
    }

private:
    void keep_chosen(std::vector<Pairing>& pairings, const Filter& filter) const {
        if (filter.match.empty() && filter.exclude.empty()) {
            return;
        }
        Checkpoint names{.path = b_.path, .tables = b_.tables};
        for (const Pairing& pairing : pairings) {
            names.variables.push_back(
                {.name = pairing.name,
                 .friendly_name = pairing.b ? b_.variables[*pairing.b].friendly_name : "",
                 .table = pairing.b ? b_.variables[*pairing.b].table : nullptr});
        }
        std::vector<Pairing> chosen;
        for (const std::size_t index : select_variables(names, filter.match, filter.exclude)) {
            chosen.push_back(std::move(pairings[index]));
        }
        pairings = std::move(chosen);
    }

    void survey(const DiffOptions& options, JobContext& job) {
        const std::size_t most = options.rows;
        for (ComparisonRow& row : rows_) {
            if (row.status != Status::Changed) {
                continue;
            }
            try {
                if (std::optional<KeyChanges>& keys = row.difference.keys; keys && most > kMovedKeys) {
                    keys = compare_tables(*a_.variables[*row.pairing.a].table,
                                          *b_.variables[*row.pairing.b].table, options.tolerance, most, job)
                               .keys;
                } else if (keys) {
                    keys->moved.resize(std::min(most, keys->moved.size()));
                } else if (const auto sides =
                               side_by_side(a_.variables[*row.pairing.a], b_.variables[*row.pairing.b])) {
                    surveys_[row.pairing.name] = survey_rows(sides->second, &sides->first, most, job);
                }
            } catch (const Error& error) {
                findings_.push_back(Finding::error(error.problem()));
            }
        }
    }

    void collect_findings(const std::vector<Rename>& renames) {
        for (const Rename& rule : renames) {
            if (std::ranges::none_of(a_.variables, [&rule](const Variable& each) {
                    return rule.apply(each.name) || renamed({rule}, each) != each.name;
                })) {
                findings_.push_back(Finding::warning(
                    {.file = a_.path,
                     .cause = fmt::format("the rename {} applies to none of its variables", rule.text())}));
            }
        }
        const bool are_both_whole = !a_.parts.empty() && !b_.parts.empty();
        for (const Checkpoint* side :
             {are_both_whole ? &a_ : &main_part(a_), are_both_whole ? &b_ : &main_part(b_)}) {
            // What names a variable either has that variable's row, or was not asked about.
            std::ranges::copy_if(
                side->findings, std::back_inserter(findings_),
                [side](const Finding& finding) { return !side->index_of(finding.variable); });
        }
        for (const ComparisonRow& row : rows_) {
            if (row.failure) {
                findings_.push_back(Finding::error(*row.failure));
            }
        }
    }

    static Record record_of(const ComparisonRow& row) {
        const Difference& figures = row.difference;
        const auto counted = [&row](std::uint64_t count) {
            return row.has_figures() ? Datum(count) : Datum();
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

    /// Those of the part whose names have this prefix.
    void write_rows(JsonWriter& json, const std::string& prefix) const {
        std::vector<const ComparisonRow*> own;
        for (const ComparisonRow& row : rows_) {
            const Checkpoint& side = row.pairing.b ? b_ : a_;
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
        write_side("a", a_, row.pairing.a);
        write_side("b", b_, row.pairing.b);
        if (const std::optional<KeyChanges>& keys = row.difference.keys) {
            json.key("keys");
            write_key_counts(json, *keys);
            json.objects("moved_most", keys->moved, [&json](const KeyChanges::Moved& moved) {
                json.field("key", std::to_string(moved.key));
                json.field("l2", moved.l2);
            });
        }
        if (const auto found = surveys_.find(row.pairing.name); found != surveys_.end()) {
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
        Table table({{"Keyed table"},
                     {"Admitted", Right},
                     {"Evicted", Right},
                     {"Changed", Right},
                     {"Unchanged", Right},
                     {"Moved most"}});
        bool has_rows = false;
        for (const ComparisonRow& row : rows_) {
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
                has_rows = true;
            }
        }
        if (has_rows) {
            console.line();
            table.print(console);
        }
    }

    void print_table(const Console& console) const {
        std::vector<const ComparisonRow*> shown;
        for (const ComparisonRow& row : rows_) {
            if (row.status != Status::Same) {
                shown.push_back(&row);
            }
        }
        std::ranges::stable_sort(shown, std::greater(),
                                 [](const ComparisonRow* row) { return row->sort_key(); });
        Table table({{"Name"},
                     {"Status"},
                     {"Relative", Right},
                     {"Changed", Right},
                     {"Largest", Right},
                     {"Cosine", Right},
                     {"NaN, Inf in B", Right},
                     {"Note"}});
        for (const ComparisonRow* row : shown) {
            const Difference& figures = row->difference;
            table.add(
                {row->pairing.name, std::string(name_of(row->status)), percent_text(figures.relative_l2),
                 row->has_figures() ? grouped(figures.changed) : "", figure_text(figures.max_abs),
                 std::isnan(figures.cosine) ? "" : fmt::format("{:.5f}", figures.cosine),
                 figures.not_finite_b > 0 ? grouped(figures.not_finite_b) : "",
                 what_else_changed(a_, b_, row->pairing)},
                row->has_new_not_finite() || row->failure ? Tone::Warning : Tone::Plain);
        }
        if (!shown.empty()) {
            table.print(console);
        }
    }

    Checkpoint a_;
    Checkpoint b_;
    std::size_t shown_keys_;
    std::vector<ComparisonRow> rows_;
    std::vector<RenameSuggestion> suggestions_;
    std::map<std::string, RowSurvey> surveys_;
    Findings findings_;
};

}  // namespace

Exit diff(const Invocation& call, const DiffOptions& options) {
    const Diff result(call, options);
    if (!result.export_to(call)) {
        call.json ? result.write(*call.console) : result.print(*call.console);
    }
    return result.is_same() ? Exit::Done : Exit::No;
}

}  // namespace ckptscope::cli
