#include <cmath>

#include "app/cli/usage.h"

namespace ckptscope::cli {
namespace {

/// Declares the commands that read and judge values, and holds their parsed options.
class AnalysisUsage final : public Usage::Part {
public:
    explicit AnalysisUsage(Usage& usage) : call_(&usage.call), slurm_(&usage.slurm) {
        CLI::App& checking = usage.add(
            "check", "Judge the health of a run, or of one save", [this] { return check(*call_, html_); },
            "A run folder, or one save");
        add_path(checking, "--html", "FILE", "Write a report with the verdict, the curves and the drift maps",
                 html_);
        add_slurm(checking, *slurm_);
        declare_stats(
            usage.add("stats", "Show each variable's statistics, and flag problems such as NaN", [this] {
                stats_.bins = wants_histogram_ ? bins_ : 0;
                return stats(*call_, stats_);
            }));
        declare_diff(usage.add("diff", "Compare checkpoints by value", [this] {
            return diff_.more.empty() ? diff(*call_, diff_) : diff_many(*call_, diff_);
        }));
        declare_drift(usage.add(
            "drift", "Show how each variable changed over a run, and where NaN began",
            [this] { return against_.empty() ? drift(*call_, drift_by_) : compare_runs(*call_, against_); },
            kRunHelp));
        declare_rows(usage.add("rows", "Show a matrix's row and column norms, or one row's neighbours",
                               [this] { return rows(*call_, rows_); }));
    }

private:
    CLI::Option* add_csv(CLI::App& command) {
        return add_path(command, "--csv", "FILE", "Write the table as CSV; - is standard output", call_->csv)
            ->excludes("--json");
    }

    static CLI::Option* add_grouping(CLI::App& command, std::optional<GroupBy>& by) {
        return add_choice<GroupBy>(command, "--by", "Total the weights of each layer, or of each module",
                                   {{"layer", GroupBy::Layer}, {"module", GroupBy::Module}},
                                   [&by](GroupBy chosen) { by = chosen; });
    }

    static void add_spectrum(CLI::App& command, const std::string& of_what, std::size_t& count) {
        add_number(command, "--spectrum", "K", "Add the K largest singular values of " + of_what, 1,
                   [&count](std::uint64_t wanted) {
                       count = wanted <= kMostSingularValues
                                   ? wanted
                                   : throw bad_request(
                                         fmt::format("--spectrum must be at most {}", kMostSingularValues));
                   });
    }

    static void add_vocabulary(CLI::App& command, std::string& path) {
        add_path(command, "--vocab", "FILE",
                 "Label rows from this file: one word a line, vocab.json or tokenizer.json", path);
    }

    void declare_stats(CLI::App& command) {
        constexpr std::size_t kMostBins = 4096;
        add_csv(command);
        add_filter(command, stats_.filter);
        CLI::Option* histogram =
            command.add_flag("--histogram", wants_histogram_, "Add a histogram of each variable");
        command.add_option("--bins", bins_, "The number of histogram bins")
            ->capture_default_str()
            ->check(CLI::Range(std::size_t{1}, kMostBins))
            ->needs(histogram);
        add_grouping(command, stats_.by);
        add_spectrum(command, "each matrix", stats_.spectrum);
        add_cast(command, "Show what a cast to this dtype would lose", stats_.cast);
        add_stored(command, *call_)->excludes(add_slurm(command, *slurm_));
    }

    void declare_diff(CLI::App& command) {
        constexpr std::size_t kMostRows = 1000;
        const CLI::Validator is_tolerance(
            [](const std::string& text) {
                return parse_number<double>(text) >= 0 && parse_number<double>(text) < HUGE_VAL
                           ? ""
                           : "it must be a number, 0 or more";
            },
            "");
        ComparisonRequest& request = diff_.request;
        command.get_option("PATH")->description("A, the earlier checkpoint");
        add_path(command, "OTHER", "", "B, the later checkpoint", diff_.other)->required();
        add_path(command, "MORE", "", "Further checkpoints. Each is compared with A, as a column",
                 diff_.more);
        add_csv(command);
        add_filter(command, request.filter);
        add_renames(command, request.renames, "the names in A");
        command
            .add_option("--atol", request.tolerance.absolute,
                        "Values within ATOL + RTOL * |a| count as equal")
            ->check(is_tolerance);
        command.add_option("--rtol", request.tolerance.relative, "See --atol")->check(is_tolerance);
        command
            .add_option("--rows", request.top_rows,
                        "Show this many of the most changed rows, and the rows with NaN")
            ->check(CLI::Range(std::size_t{0}, kMostRows));
        add_vocabulary(command, diff_.vocabulary);
        add_grouping(command, diff_.by);
        add_spectrum(command, "each matrix's B - A", diff_.spectrum);
        add_slurm(command, *slurm_);
    }

    void declare_drift(CLI::App& command) {
        add_csv(command);
        CLI::Option* grouping = add_grouping(command, drift_by_);
        add_path(command, "--against", "RUN",
                 "Show the distance to this run at equal steps, and the settings that differ", against_)
            ->excludes(grouping, add_slurm(command, *slurm_));
    }

    void declare_rows(CLI::App& command) {
        command.add_option("NAME", rows_.name, "The variable or keyed table")->required()->type_name("");
        add_vocabulary(command, rows_.vocabulary);
        add_path(command, "--since", "EARLIER",
                 "Look at the change since this checkpoint, and not at the values", rows_.since);
        command
            .add_option("--near", rows_.near,
                        "List the rows with the highest cosine to this row, key or word")
            ->type_name("ROW");
        command.add_option("--follow", rows_.follow, "Show this row, key or word in every save of the run")
            ->type_name("ROW");
        add_number(command, "--top", "N", "List this many rows (default: 10)", 1,
                   [this](std::uint64_t count) { rows_.top = count; });
    }

    Invocation* call_;
    SlurmOptions* slurm_;
    std::string html_;
    StatsOptions stats_;
    bool wants_histogram_ = false;
    std::size_t bins_ = 64;
    DiffOptions diff_;
    std::optional<GroupBy> drift_by_;
    std::string against_;
    RowsOptions rows_;
};

}  // namespace

void add_analysis_commands(Usage& usage) {
    usage.parts.push_back(std::make_unique<AnalysisUsage>(usage));
}

}  // namespace ckptscope::cli
