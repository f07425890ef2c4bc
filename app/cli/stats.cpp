#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "app/cli/matrix_report.h"
#include "core/base/natural_order.h"
#include "core/model/checkpoint/parts.h"
#include "core/model/checkpoint/selection.h"
#include "core/model/results/statistics.h"

namespace ckptscope::cli {
namespace {

/// Integers stay exact.
Datum extreme_datum(long double value, DType dtype) {
    if (std::isnan(value) || (kind_of(dtype) != DTypeKind::Signed && kind_of(dtype) != DTypeKind::Unsigned)) {
        return static_cast<double>(value);
    }
    return value < 0 ? Datum(static_cast<std::int64_t>(value)) : Datum(static_cast<std::uint64_t>(value));
}

Record record_of(const Variable& variable, const Outcome<Statistics>& outcome) {
    const Statistics& figures = outcome.value;
    const auto counted = [&](std::uint64_t count) {
        return is_numeric(variable.dtype) && !outcome.failure ? Datum(count) : Datum();
    };
    return {{"name", variable.name},
            {"dtype", std::string(name_of(variable.dtype))},
            {"count", figures.count},
            {"nan", counted(figures.nan)},
            {"inf", counted(figures.inf)},
            {"zeros", counted(figures.zeros)},
            {"min", extreme_datum(figures.min, variable.dtype)},
            {"max", extreme_datum(figures.max, variable.dtype)},
            {"mean", figures.mean},
            {"std", figures.deviation},
            {"l2", figures.l2},
            {"error", outcome.failure ? Datum(Finding::error(*outcome.failure).message()) : Datum()}};
}

std::vector<std::string_view> flags_of(const Variable& variable, const Statistics& figures) {
    std::vector<std::string_view> flags = figures.flags(variable.dtype);
    if (is_undecoded(variable)) {
        flags.emplace_back(variable.is_packed ? "packed" : "undecoded");
    }
    return flags;
}

void write_histogram(JsonWriter& json, const Histogram& histogram) {
    if (histogram.counts.empty()) {
        json.null();
        return;
    }
    json.begin_object();
    json.key("edges").begin_array();
    for (std::size_t index = 0; index <= histogram.counts.size(); ++index) {
        json.value(histogram.edge(index));
    }
    json.end_array();
    json.field("counts", histogram.counts);
    json.end_object();
}

/// A sparkline of the histogram: one bar character for every few bins.
std::string sketch(const Histogram& histogram) {
    constexpr std::size_t kWidth = 16;
    constexpr std::array kLevels = {" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    std::vector<double> counts(std::min(kWidth, histogram.counts.size()));
    for (std::size_t bin = 0; bin < histogram.counts.size(); ++bin) {
        counts[bin * counts.size() / histogram.counts.size()] += static_cast<double>(histogram.counts[bin]);
    }
    std::string text;
    for (const double count : counts) {
        text += kLevels.at(
            static_cast<std::size_t>(std::ceil(count / std::ranges::max(counts) * (kLevels.size() - 1))));
    }
    return text;
}

void print_table(const Console& console, const Checkpoint& checkpoint,
                 const std::vector<VariableStatistics>& rows) {
    Table table({"Name", right("Count"), right("Min"), right("Max"), right("Mean"), right("Std"), right("L2"),
                 right("NaN"), right("Inf"), "Values", "Flags"});
    const auto unless_zero = [](std::uint64_t count) { return count == 0 ? "" : grouped(count); };
    for (const auto& [index, outcome] : rows) {
        const Variable& variable = checkpoint.variables[index];
        const Statistics& figures = outcome.value;
        const std::string flags =
            outcome.failure ? "unreadable" : fmt::format("{}", fmt::join(flags_of(variable, figures), " "));
        table.add(
            {variable.readable_name(), grouped(figures.count), figure_text(static_cast<double>(figures.min)),
             figure_text(static_cast<double>(figures.max)), figure_text(figures.mean),
             figure_text(figures.deviation), figure_text(figures.l2), unless_zero(figures.nan),
             unless_zero(figures.inf), sketch(figures.histogram), flags},
            flags.empty() || flags == "all_zero" || flags == "packed" ? Tone::Plain : Tone::Warning);
    }
    print_heading(console, checkpoint);
    table.print(console);
}

/// Gathers and prints what `stats` shows.
class StatsReport {
public:
    StatsReport(const Invocation& call, const StatsOptions& options)
        : options_(&options), opened_(call.open()), findings_(opened_->findings) {
        constexpr std::uint64_t kSpectraShare = 20;
        constexpr std::uint64_t kCastShare = 10;
        const std::vector<std::size_t> chosen =
            select_variables(*opened_, options.filter.match, options.filter.exclude);
        call.job->expect(1 + (options.spectrum > 0 ? kSpectraShare : 0) + (options.cast ? kCastShare : 0));
        measure(call, chosen);
        if (options.by) {
            add_groups(*options.by, chosen);
        }
        if (options.cast) {
            JobContext part(*call.job, kCastShare);
            losses_ = call.backend->cast_losses(opened_, chosen, *options.cast, part);
            std::ranges::sort(losses_, {}, &VariableCastLoss::first);
        }
        if (options.spectrum > 0) {
            JobContext all(*call.job, kSpectraShare);
            all.expect(rows_.size());
            for (const auto& [index, outcome] : rows_) {
                if (JobContext part(all, 1); !outcome.failure) {
                    add_spectrum(spectra_, opened_->variables[index].name, {opened_, index}, {},
                                 options.spectrum, call, part, findings_);
                }
            }
        }
    }

    bool export_to(const Invocation& call) const {
        const auto record_at = [this](std::size_t row) {
            return options_->by ? group_record(groups_[row]) : variable_record(rows_[row]);
        };
        return export_csv(call, options_->by ? groups_.size() : rows_.size(), record_at, findings_,
                          source_paths(*opened_));
    }

    void print(const Console& console) const {
        options_->by ? print_groups(console) : print_table(console, *opened_, rows_);
        print_spectra(console, spectra_, "Singular values");
        if (options_->cast) {
            print_cast_losses(console, *opened_, losses_, *options_->cast);
        }
        print_findings(console, findings_);
    }

    void write(const Console& console) const {
        JsonWriter json = begin_json(console, *opened_);
        write_variables(json, 0);
        write_parts(json, *opened_, [&](std::uint32_t part) { write_variables(json, part); });
        if (options_->by) {
            json.objects("groups", groups_, [&json](const GroupTotal& group) {
                write_fields(json, group_record(group));
                json.field("variables", group.variables);
            });
        }
        end_json(json, findings_);
    }

private:
    struct GroupTotal {
        std::string name;
        std::vector<std::string> variables;
        Statistics figures;
    };

    void measure(const Invocation& call, const std::vector<std::size_t>& chosen) {
        JobContext part(*call.job, 1);
        call.backend->statistics(
            opened_, chosen, options_->bins,
            [this](std::vector<VariableStatistics> batch) {
                std::ranges::move(batch, std::back_inserter(rows_));
            },
            part);
        std::ranges::sort(rows_, natural_less, [this](const VariableStatistics& row) -> std::string_view {
            return opened_->variables[row.first].name;
        });
        std::ranges::stable_sort(
            rows_, {}, [this](const VariableStatistics& row) { return opened_->variables[row.first].part; });
        for (const auto& [index, outcome] : rows_) {
            if (outcome.failure) {
                findings_.push_back(Finding::error(*outcome.failure));
            }
        }
    }

    void add_groups(GroupBy by, std::vector<std::size_t> chosen) {
        std::map<std::size_t, const Statistics*> readable;
        for (const auto& [index, outcome] : rows_) {
            readable[index] = outcome.failure ? nullptr : &outcome.value;
        }
        std::erase_if(chosen, [&readable](std::size_t index) { return readable[index] == nullptr; });
        for (const WeightGroup& group : group_weights_by(by, *opened_, chosen)) {
            GroupTotal& total = groups_.emplace_back(GroupTotal{.name = group.name});
            for (const std::size_t index : group.members) {
                total.variables.push_back(opened_->variables[index].name);
                total.figures = pooled(total.figures, *readable[index]);
            }
        }
    }

    static Record group_record(const GroupTotal& group) {
        Record record = record_of({.name = group.name, .dtype = DType::Float64}, {.value = group.figures});
        std::erase_if(record,
                      [](const Field& field) { return field.name == "dtype" || field.name == "error"; });
        return record;
    }

    Record variable_record(const VariableStatistics& row) const {
        Record record = record_of(opened_->variables[row.first], row.second);
        if (options_->cast) {
            const auto loss = std::ranges::lower_bound(losses_, row.first, {}, &VariableCastLoss::first);
            const bool is_cast = loss != losses_.end() && loss->first == row.first && !loss->second.failure;
            for (const Field& field : cast_record(is_cast ? loss->second.value : CastLoss())) {
                record.push_back({field.name, is_cast ? field.datum : Datum()});
            }
        }
        return record;
    }

    void print_groups(const Console& console) const {
        Table table({"Group", right("Weights"), right("Count"), right("Min"), right("Max"), right("Mean"),
                     right("Std"), right("L2"), right("NaN, Inf")});
        for (const auto& [name, variables, figures] : groups_) {
            table.add(
                {name, grouped(variables.size()), grouped(figures.count),
                 figure_text(static_cast<double>(figures.min)), figure_text(static_cast<double>(figures.max)),
                 figure_text(figures.mean), figure_text(figures.deviation), figure_text(figures.l2),
                 figures.not_finite() > 0 ? grouped(figures.not_finite()) : ""},
                figures.not_finite() > 0 ? Tone::Warning : Tone::Plain);
        }
        print_heading(console, *opened_);
        table.print(console);
    }

    void write_variables(JsonWriter& json, std::uint32_t part) const {
        const auto own = std::ranges::equal_range(rows_, part, {}, [this](const VariableStatistics& row) {
            return opened_->variables[row.first].part;
        });
        json.objects("variables", own, [&](const VariableStatistics& row) {
            const Variable& variable = opened_->variables[row.first];
            Record record = variable_record(row);
            record.front().datum = std::string(name_in_part(*opened_, variable));
            write_fields(json, record);
            json.field("flags", flags_of(variable, row.second.value));
            if (options_->bins > 0) {
                write_histogram(json.key("histogram"), row.second.value.histogram);
            }
            write_spectrum(json, spectra_, variable.name);
        });
    }

    const StatsOptions* options_;
    CheckpointPtr opened_;
    Findings findings_;
    std::vector<VariableStatistics> rows_;
    std::vector<GroupTotal> groups_;
    std::vector<VariableCastLoss> losses_;
    Spectra spectra_;
};

}  // namespace

Exit stats(const Invocation& call, const StatsOptions& options) {
    const StatsReport report(call, options);
    if (!report.export_to(call)) {
        call.json ? report.write(*call.console) : report.print(*call.console);
    }
    return Exit::Done;
}

}  // namespace ckptscope::cli
