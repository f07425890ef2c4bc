#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "app/cli/matrix_report.h"
#include "core/base/natural_order.h"
#include "core/model/checkpoint/parts.h"

namespace ckptscope::cli {
namespace {

/// Prints a comparison as text, JSON or CSV.
class DiffReport {
public:
    DiffReport(Comparison comparison, const DiffOptions& options, const Invocation& call)
        : result_(std::move(comparison)),
          shown_keys_(std::max<std::size_t>(options.request.top_rows, 1)),
          is_grouped_(options.by.has_value()),
          is_attached_(!options.vocabulary.empty()) {
        std::ranges::sort(result_.rows, natural_less,
                          [](const ComparisonRow& row) -> std::string_view { return row.pairing.name; });
        groups_ = options.by ? result_.totals(*options.by) : groups_;
        words_ = std::ranges::none_of(result_.rows,
                                      [](const ComparisonRow& row) { return row.survey != nullptr; }) &&
                         !is_attached_
                     ? nullptr
                     : vocabulary_for(call, result_.b, options.vocabulary, result_.findings);
    }

    void add_spectra(std::size_t count, const Invocation& call, JobContext& job) {
        job.expect(result_.rows.size());
        for (const ComparisonRow& row : result_.rows) {
            if (JobContext part(job, 1); row.has_statistics()) {
                const auto [a, b] = VariableRef::side_by_side({result_.a, row.pairing.a.value()},
                                                              {result_.b, row.pairing.b.value()});
                add_spectrum(spectra_, row.pairing.name, b, a, count, call, part, result_.findings);
            }
        }
    }

    bool is_same() const { return result_.is_same(); }

    bool export_to(const Invocation& call) const {
        std::vector<std::string> sources = source_paths(*result_.a);
        std::ranges::move(source_paths(*result_.b), std::back_inserter(sources));
        return export_csv(
            call, is_grouped_ ? groups_.size() : result_.rows.size(),
            [this](std::size_t row) {
                return is_grouped_ ? record_of(groups_[row]) : record_of(result_.rows[row]);
            },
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
        if (is_grouped_) {
            json.objects("groups", groups_, [&](const GroupChange& change) {
                std::vector<std::string_view> names;
                names.reserve(change.group.members.size());
                for (const std::size_t row : change.group.members) {
                    names.emplace_back(result_.rows[row].pairing.name);
                }
                write_fields(json, record_of(change));
                json.field("variables", names);
            });
        }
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
        is_grouped_ ? print_groups(console) : print_table(console);
        print_spectra(console, spectra_, "Singular values of B - A");
        print_keys(console);
        print_moved_rows(console);
        for (const RenameSuggestion& suggestion : result_.suggestions) {
            console.line(fmt::format("--rename '{}' would pair {}.", suggestion.rule.text(),
                                     count_of(suggestion.pairs, "variable")),
                         Tone::Muted);
        }
        print_findings(console, result_.findings);
    }

private:
    /// Null unless the vocabulary is that of this variable's rows.
    const Vocabulary* words_for(const ComparisonRow& row) const {
        const Variable& variable = result_.variable_of(row);
        const bool has_its_size =
            is_attached_ && !variable.shape.empty() && variable.shape[0] == words_->words.size();
        return words_ && (has_its_size || words_->fits(variable)) ? words_.get() : nullptr;
    }

    void print_moved_rows(const Console& console) const {
        for (const ComparisonRow& row : result_.rows) {
            if (!row.survey) {
                continue;
            }
            const RowSurvey& survey = *row.survey;
            std::vector<std::string> moved;
            std::ranges::transform(
                survey.moved, std::back_inserter(moved), [&](const RowSurvey::Moved& each) {
                    return fmt::format("{} by {}",
                                       row_text(static_cast<std::int64_t>(each.row), words_for(row)),
                                       figure_text(each.l2));
                });
            console.line();
            console.line(fmt::format(
                "{}: {} moved{}{}", result_.readable_name(row), count_of(survey.moved_rows, "row"),
                moved.empty() ? "" : fmt::format(", most of all {}", fmt::join(moved, ", ")),
                survey.not_finite.empty() ? "" : "; NaN or Inf in rows " + survey.not_finite_text()));
        }
    }

    static Record record_of(const GroupChange& change) {
        const TotalChange& total = change.total;
        return {{"name", change.group.name},          {"changed", total.changed},
                {"max_abs", total.max_abs},           {"l2", total.l2},
                {"relative_l2", total.relative_l2()}, {"nonfinite_b", total.not_finite_b}};
    }

    void print_groups(const Console& console) const {
        Table table({"Group", right("Weights"), right("Relative"), right("L2"), right("Largest"),
                     right("NaN, Inf in B")});
        for (const auto& [group, total] : groups_) {
            table.add({group.name, grouped(group.members.size()), percent_text(total.relative_l2()),
                       figure_text(total.l2), figure_text(total.max_abs),
                       total.not_finite_b > 0 ? grouped(total.not_finite_b) : ""},
                      total.not_finite_b > 0 ? Tone::Warning : Tone::Plain);
        }
        table.print(console);
    }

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
                if (const StoredEncoding* encoding = checkpoint.variables[*index].encoding()) {
                    json.field("encoding_" + side, encoding->name);
                }
            }
        };
        write_side("a", *result_.a, row.pairing.a);
        write_side("b", *result_.b, row.pairing.b);
        write_spectrum(json, spectra_, row.pairing.name);
        if (const std::optional<KeyChanges>& keys = row.difference.keys) {
            json.key("keys");
            write_key_counts(json, *keys);
            json.objects("moved_most", keys->moved, [&json](const KeyChanges::Moved& moved) {
                json.field("key", std::to_string(moved.key));
                json.field("l2", moved.l2);
            });
        }
        if (row.survey) {
            const auto label = [&json, words = words_for(row)](std::uint64_t number) {
                if (words != nullptr) {
                    write_label(json, static_cast<std::int64_t>(number), words);
                }
            };
            json.objects("moved_most", row.survey->moved, [&](const RowSurvey::Moved& moved) {
                json.field("row", moved.row);
                label(moved.row);
                json.field("l2", moved.l2);
            });
            json.objects("nonfinite_rows", row.survey->not_finite, [&](const RowSurvey::Band& band) {
                json.field("first", band.first);
                label(band.first);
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
            table.add({result_.readable_name(*row), std::string(name_of(row->status)),
                       percent_text(figures.relative_l2),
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
    bool is_grouped_;
    bool is_attached_;
    std::vector<GroupChange> groups_;
    Spectra spectra_;
    VocabularyPtr words_;
};

}  // namespace

Exit diff(const Invocation& call, const DiffOptions& options) {
    constexpr std::uint64_t kSpectraShare = 20;
    ComparisonRequest request = options.request;
    request.a = call.backend->open(call.path, Opening::Replayed, call.job->quiet());
    request.b = call.backend->open(options.other, Opening::Replayed, call.job->quiet());
    call.job->expect(1 + (options.spectrum > 0 ? kSpectraShare : 0));
    JobContext comparing(*call.job, 1);
    DiffReport result(call.backend->compare(request, comparing), options, call);
    if (options.spectrum > 0) {
        JobContext part(*call.job, kSpectraShare);
        result.add_spectra(options.spectrum, call, part);
    }
    if (!result.export_to(call)) {
        call.json ? result.write(*call.console) : result.print(*call.console);
    }
    return result.is_same() ? Exit::Done : Exit::No;
}

}  // namespace ckptscope::cli
