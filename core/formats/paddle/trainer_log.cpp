#include <algorithm>
#include <map>

#include "core/base/path.h"
#include "core/codec/text_file.h"
#include "core/formats/paddle/layouts.h"
#include "core/formats/paddle/pass_name.h"
#include "core/formats/series_builder.h"

namespace ckptscope::paddle {
namespace {

/// The `NAME=number` words of a message. An evaluator that is logged once for each output gives its mean.
class LoggedValues {
public:
    explicit LoggedValues(std::string_view message) {
        for (const std::string_view word : split(message.substr(0, message.find("CurrentEval:")), ' ')) {
            const std::size_t equals = word.find('=');
            const std::optional<double> value = equals == std::string_view::npos
                                                    ? std::nullopt
                                                    : parse_number<double>(trimmed(word.substr(equals + 1)));
            if (value) {
                auto& [sum, count] = sums_[std::string(word.substr(0, equals))];
                sum += *value;
                ++count;
            }
        }
    }

    /// Removes a value and returns it.
    std::optional<double> take(const std::string& name) {
        const auto node = sums_.extract(name);
        return node ? std::optional(node.mapped().first / node.mapped().second) : std::nullopt;
    }

    /// Adds the values that `take` has not removed: the evaluators.
    void add_rest(SeriesBuilder& builder, const std::string& prefix, double position) const {
        for (const auto& [name, total] : sums_) {
            builder.add(prefix + name, {.position = position, .value = total.first / total.second});
        }
    }

private:
    std::map<std::string, std::pair<double, double>> sums_;
};

class LogReader {
public:
    explicit LogReader(const Run& run) : run_(&run) {
        for (const Save& save : run.saves) {
            inner_count_ =
                std::max(inner_count_, PassName::parse(save.name).value_or(PassName()).inner.value_or(0));
        }
    }

    void read_line(std::string_view line) {
        // Progress dots and other output come before a message on its line.
        const std::size_t start = line.find("] ");
        const std::string_view message =
            start == std::string_view::npos ? "" : trimmed(line.substr(start + 2));
        if (message.starts_with("Pass=")) {
            end_pass(LoggedValues(message));
        } else if (message.starts_with("Batch=")) {
            add_batch(LoggedValues(message));
        } else if (message.starts_with("Test ")) {
            test_ = LoggedValues(message);
        } else if (constexpr std::string_view kSaving = "Saving parameters to ";
                   message.starts_with(kSaving)) {
            add_save(message.substr(kSaving.size()));
        }
    }

    bool saved_into_run() const { return saved_into_run_; }

    std::vector<ScalarSeries> finish() && {
        // Assume that the unfinished pass is as long as the one before it.
        if (last_pass_ && !batches_.empty()) {
            place_batches(last_pass_->position + 1, std::max(last_pass_->value, batches_.back().position));
        }
        return std::move(builder_).finish();
    }

private:
    void add_batch(LoggedValues values) {
        const std::optional<double> batch = values.take("Batch");
        const std::optional<double> cost = values.take("CurrentCost");
        if (batch && cost && *batch >= 0 && *batch < kLargestCount) {
            batches_.erase(std::ranges::lower_bound(batches_, *batch, {}, &ScalarSeries::Point::position),
                           batches_.end());
            batches_.push_back({.position = *batch, .value = *cost});
        }
    }

    void place_batches(double pass, double batch_count) {
        for (const ScalarSeries::Point& batch : std::exchange(batches_, {})) {
            builder_.add(
                "train cost by batch",
                {.position = pass - 1 + std::min(1.0, batch.position / batch_count), .value = batch.value});
        }
    }

    void end_pass(LoggedValues values) {
        const std::optional<double> pass = values.take("Pass");
        const std::optional<double> batch_count = values.take("Batch");  // A test job's lines have none.
        const std::optional<double> cost = values.take("AvgCost");
        const bool is_sound = pass >= 0 && pass < kLargestCount && batch_count > 0 && cost;
        if (!is_sound) {
            return;
        }
        place_batches(*pass, *batch_count);
        builder_.add("train cost", {.position = *pass, .value = *cost});
        values.take("samples");
        values.add_rest(builder_, "train ", *pass);
        last_pass_ = {.position = *pass, .value = *batch_count};
    }

    /// A test line has no number of its own: it belongs to the save that follows it.
    void add_save(std::string_view path) {
        saved_into_run_ = saved_into_run_ || base_name(parent_path(path)) == base_name(run_->folder);
        const std::optional<PassName> name = PassName::parse(base_name(path));
        if (std::optional<LoggedValues> test = std::exchange(test_, std::nullopt); test && name) {
            test->take("samples");
            test->add_rest(builder_, "test ", name->position(inner_count_));
        }
    }

    static constexpr double kLargestCount = 1e15;

    const Run* run_;
    std::uint64_t inner_count_ = 0;
    SeriesBuilder builder_;
    /// The current pass's costs, by batch number.
    std::vector<ScalarSeries::Point> batches_;
    /// The last finished pass and its number of batches.
    std::optional<ScalarSeries::Point> last_pass_;
    std::optional<LoggedValues> test_;
    bool saved_into_run_ = false;
};

}  // namespace

bool is_log_file(std::string_view name) {
    return !name.starts_with("._") &&
           (name.ends_with(".log") || name.ends_with(".INFO") || name == "log.txt" || name == "nohup.out");
}

std::vector<ScalarSeries> read_log_scalars(const Storage& storage, const Run& run, Findings& findings,
                                           JobContext& job) {
    for (const std::string& folder :
         {run.folder, parent_path(run.folder), parent_path(parent_path(run.folder))}) {
        LogReader all(run);
        try {
            Listing logs = *storage.list(folder);
            std::erase_if(logs,
                          [](const Entry& entry) { return !entry.is_file() || !is_log_file(entry.name); });
            std::ranges::stable_sort(logs, {}, &Entry::modified);
            for (const Entry& log : logs) {
                LogReader with_this = all;
                LogReader alone(run);
                for_each_line(storage.file(join_path(folder, log.name)), job, [&](std::string_view line) {
                    with_this.read_line(line);
                    alone.read_line(line);
                });
                if (folder == run.folder || alone.saved_into_run()) {
                    all = std::move(with_this);
                }
            }
        } catch (const Error& error) {
            if (folder == run.folder) {  // The user may not be allowed to read the folders above it.
                findings.push_back(Finding::warning(error.problem()));
            }
        }
        if (std::vector<ScalarSeries> series = std::move(all).finish(); !series.empty()) {
            return series;
        }
    }
    return {};
}

}  // namespace ckptscope::paddle
