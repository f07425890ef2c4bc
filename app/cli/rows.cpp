#include <fmt/format.h>

#include "app/cli/matrix_report.h"
#include "core/model/checkpoint/joined_tables.h"
#include "core/model/checkpoint/matrix_view.h"

namespace ckptscope::cli {
namespace {

/// Gathers and prints what `rows` shows of one variable.
class RowsReport {
public:
    RowsReport(const Invocation& call, const RowsOptions& options)
        : call_(&call), options_(&options), variable_(open(call.path)) {
        const Checkpoint& checkpoint = *variable_.checkpoint();
        view_ = MatrixView::required(*variable_, checkpoint);
        find_words();
        VariableRef before;
        VariableRef after = variable_;
        if (!options.since.empty()) {
            std::tie(before, after) = VariableRef::side_by_side(open(options.since), variable_);
            if (!before) {
                throw bad_request_for(options.since, variable_->table
                                                         ? "the rows of a keyed table are compared by `diff`"
                                                         : "it has another shape here")
                    .in_variable(variable_->name);
            }
        }
        const std::optional<std::int64_t> near = near_row_ = row_named(options.near);
        const std::optional<std::int64_t> followed = followed_row_ = row_named(options.follow);
        call.job->expect(2);
        if (JobContext part(*call.job, 1); near) {
            near_ = call.backend->nearest_rows(variable_, *near, options.top, part);
        }
        if (followed) {
            course_ = call.backend->follow_row(call.backend->list_run(call.path, call.job->quiet()),
                                               variable_->name, *followed, call.job->quiet());
        }
        JobContext part(*call.job, 1);
        norms_ = call.backend->norms(after, before, part);
        for (const RowInSave& point : course_) {
            if (point.failure) {
                findings_.push_back(Finding::error(*point.failure));
            }
        }
    }

    void write(const Console& console) const {
        JsonWriter json = begin_json(console, *variable_.checkpoint());
        json.field("variable", variable_->name);
        json.field("vocabulary", words_ ? std::optional(words_->path) : std::nullopt);
        write_lines(json, "row", norms_.rows, true);
        write_lines(json, "column", norms_.columns, false);
        json.field("untouched_row_count", norms_.untouched.count);
        write_indexes(json, "untouched_rows", norms_.untouched.first, true);
        json.objects("near", near_, [&](const Neighbour& neighbour) {
            write_index(json, neighbour.index, true);
            json.field("cosine", neighbour.cosine);
        });
        json.objects("follow", course_, [&json](const RowInSave& point) {
            write_fields(json, {{"save", point.save},
                                {"l2", point.norm},
                                {"moved", point.moved},
                                {"cosine_to_first", point.cosine_to_first},
                                {"nonfinite", point.has_not_finite}});
        });
        end_json(json, findings_);
    }

    void print(const Console& console) const {
        console.heading(variable_->name,
                        fmt::format("{} × {} · norms of the {}", grouped(view_.rows), grouped(view_.columns),
                                    options_->since.empty() ? "values" : "change"));
        print_lines(console, "Row", norms_.rows, words_.get());
        print_lines(console, "Column", norms_.columns, nullptr);
        if (norms_.untouched.count > 0) {
            console.line(fmt::format("Untouched: {}: {}.", norms_.untouched.text(),
                                     first_of(norms_.untouched.first, norms_.untouched.count, words_.get())));
        }
        Table near({"Nearest to " + row_text(near_row_.value_or(0), words_.get()), right("Cosine")});
        for (const Neighbour& neighbour : near_) {
            near.add({row_text(neighbour.index, words_.get()), fmt::format("{:.4f}", neighbour.cosine)});
        }
        near.print_section(console);
        Table course({row_text(followed_row_.value_or(0), words_.get()) + " in save", right("L2"),
                      right("Moved"), right("Cosine to the first")});
        for (const RowInSave& point : course_) {
            const std::string missing = point.failure ? "unreadable" : "absent";
            const std::string norm = std::isnan(point.norm) ? missing : figure_text(point.norm);
            course.add({point.save, point.has_not_finite ? "NaN" : norm, figure_text(point.moved),
                        figure_text(point.cosine_to_first)},
                       point.has_not_finite ? Tone::Warning : Tone::Plain);
        }
        course.print_section(console);
        print_findings(console, findings_);
    }

private:
    VariableRef open(const std::string& path) const {
        CheckpointPtr checkpoint =
            join_tables(call_->backend->open(path, Opening::Replayed, call_->job->quiet()));
        const std::size_t index = find_variable(*checkpoint, options_->name);
        return {std::move(checkpoint), index};
    }

    void find_words() {
        words_ = vocabulary_for(*call_, variable_.checkpoint(), options_->vocabulary, findings_);
        if (options_->vocabulary.empty()) {
            words_ = words_ && words_->fits(*variable_) ? words_ : nullptr;
        } else if (!variable_->table && words_->words.size() != view_.rows && !words_->fits(*variable_)) {
            add_warning(findings_, words_->path,
                        fmt::format("it has {}, and {} has {}", count_of(words_->words.size(), "word"),
                                    variable_->name, count_of(view_.rows, "row")));
        }
    }

    /// A number is a row, even if the vocabulary has it as a word too.
    std::optional<std::int64_t> row_named(const std::optional<std::string>& text) const {
        if (!text) {
            return std::nullopt;
        }
        std::optional<std::int64_t> row = parse_number<std::int64_t>(*text);
        row = row || !words_ ? row : words_->row_of(*text);
        if (!row) {
            throw bad_request(fmt::format("\"{}\" is not a row's number{}", *text,
                                          words_ ? ", nor a word of " + words_->path : ""),
                              words_ ? "" : "--vocab gives the rows their words.");
        }
        if (!variable_->table && (*row < 0 || std::cmp_greater_equal(*row, view_.rows))) {
            throw bad_request(fmt::format("it has no row {}: its rows are 0 to {}", *row, view_.rows - 1))
                .in_variable(variable_->name);
        }
        return row;
    }

    void write_index(JsonWriter& json, std::int64_t index, bool is_a_row) const {
        json.field("index", index);
        write_label(json, index, is_a_row ? words_.get() : nullptr);
        if (is_a_row && variable_->table) {
            json.field("key", std::to_string(index));  // A JSON reader may round so large a number.
        }
    }

    void write_indexes(JsonWriter& json, const std::string& name, const std::vector<std::int64_t>& indexes,
                       bool are_rows) const {
        json.objects(name, indexes, [&](std::int64_t index) { write_index(json, index, are_rows); });
    }

    void write_lines(JsonWriter& json, const std::string& noun, const LineNorms& lines, bool are_rows) const {
        const auto write_entries = [&](const std::string& name, std::size_t count) {
            json.objects(name, std::span(lines.largest).first(std::min(count, lines.largest.size())),
                         [&](const LineNorms::Entry& entry) {
                             write_index(json, entry.index, are_rows);
                             json.field("l2", entry.l2);
                         });
        };
        json.field(noun + "s", lines.count);
        json.field("median_" + noun + "_l2", lines.median);
        write_entries("outlier_" + noun + "s", lines.outliers);
        write_entries("largest_" + noun + "s", options_->top);
        json.field("nonfinite_" + noun + "_count", lines.not_finite);
        write_indexes(json, "nonfinite_" + noun + "s", lines.first_not_finite, are_rows);
    }

    std::string first_of(std::span<const std::int64_t> indexes, std::uint64_t count,
                         const Vocabulary* words) const {
        std::vector<std::string> texts;
        for (const std::int64_t index : indexes.first(std::min(indexes.size(), options_->top))) {
            texts.push_back(row_text(index, words));
        }
        return fmt::format("{}{}", fmt::join(texts, ", "),
                           count > texts.size() ? " and " + grouped(count - texts.size()) + " more" : "");
    }

    void print_lines(const Console& console, const std::string& noun, const LineNorms& lines,
                     const Vocabulary* words) const {
        Table table({noun, right("L2"), right("Times the median"), ""});
        for (std::size_t rank = 0; rank < std::min(options_->top, lines.largest.size()); ++rank) {
            const auto& [index, l2] = lines.largest[rank];
            table.add({row_text(index, words), figure_text(l2), fmt::format("{:.1f}", l2 / lines.median),
                       rank < lines.outliers ? "outlier" : ""},
                      rank < lines.outliers ? Tone::Warning : Tone::Plain);
        }
        if (!lines.largest.empty()) {
            table.print(console);
            console.line(fmt::format("{}s: the median is {}, with {}.", noun, figure_text(lines.median),
                                     count_of(lines.outliers, "outlier")));
        }
        if (lines.not_finite > 0) {
            console.line(fmt::format("{}s with NaN or Inf: {}.", noun,
                                     first_of(lines.first_not_finite, lines.not_finite, words)),
                         Tone::Warning);
        }
        console.line();
    }

    const Invocation* call_;
    const RowsOptions* options_;
    VariableRef variable_;
    MatrixView view_;
    VocabularyPtr words_;
    MatrixNorms norms_;
    std::optional<std::int64_t> near_row_;
    std::vector<Neighbour> near_;
    std::optional<std::int64_t> followed_row_;
    std::vector<RowInSave> course_;
    Findings findings_;
};

}  // namespace

Exit rows(const Invocation& call, const RowsOptions& options) {
    const RowsReport report(call, options);
    call.json ? report.write(*call.console) : report.print(*call.console);
    return Exit::Done;
}

}  // namespace ckptscope::cli
