#include <fmt/format.h>
#include <nlohmann/json.hpp>
#include <re2/re2.h>

#include <algorithm>

#include "core/codec/json_text.h"
#include "core/codec/text_file.h"
#include "core/formats/csv_log.h"
#include "core/formats/endings.h"
#include "core/formats/json_file.h"
#include "core/formats/keras/keras_format.h"
#include "core/formats/save_files.h"
#include "core/model/source/variable_reader.h"

namespace ckptscope::keras {
namespace {

/// CSVLogger writes under any name. The documentation's example is `training.log`.
bool may_be_a_log(std::string_view name) {
    return ends_with_any(name, {".csv", ".log", ".tsv", ".txt"});
}

std::vector<FilePtr> logs_in(const Storage& storage, const std::string& folder) {
    // Column names with `epoch` among them, unlike the `Epoch 1/10` of captured output.
    static const RE2 header(
        R"((?i)\s*(?:sep=.\s*)?(?:"?[a-z_][\w/]*"? *[,;\t|] *)*"?epoch"? *(?:[,;\t| ] *"?[a-z_]|\r|\n))",
        RE2::Latin1);
    std::vector<FilePtr> logs;
    const auto is_a_log = [&storage](const Entry& entry, const std::string& path) {
        if (!entry.is_file() || !may_be_a_log(entry.name)) {
            return false;
        }
        const std::string head = decode_text(read_head(storage.file(path), 1024)).text;
        re2::StringPiece start(head);
        return RE2::Consume(&start, header);
    };
    for (const Entry& entry : entries_where(storage, folder, is_a_log)) {
        logs.push_back(storage.file(join_path(folder, entry.name)));
    }
    return logs;
}

/// CSVLogger counts epochs from 0, and the saves count from 1.
std::vector<ScalarSeries> read_logs(const Storage& storage, const Run& run, Findings& findings,
                                    JobContext& job) {
    const std::vector<FilePtr> logs =
        run.unit == "epoch" ? logs_in(storage, run.folder) : std::vector<FilePtr>();
    std::vector<ScalarSeries> all;
    for (const FilePtr& log : logs) {
        for (ScalarSeries& series : read_csv_log(log, findings, job, {.column = "epoch", .offset = 1})) {
            series.name.insert(0, logs.size() > 1 ? std::string(log->name()) + "/" : "");
            all.push_back(std::move(series));
        }
    }
    return all;
}

/// A shard goes with its index. transformers keeps a TensorFlow copy of a model beside its other weights.
bool is_part_of_a_model(const Storage& storage, const std::string& path) {
    const std::optional<std::string> index = index_path_for(path);
    return (index && storage.is_file(*index)) || base_name(path).starts_with("tf_model");
}

std::vector<std::string> shards_of(const Storage& storage, const std::string& path) {
    std::vector<std::string> shards;
    while (path.ends_with(kIndexSuffix) && storage.is_file(shard_name(path, shards.size()))) {
        shards.push_back(shard_name(path, shards.size()));
    }
    return shards;
}

void read_iteration(const Storage& storage, Save& save, JobContext& job) {
    try {
        const Checkpoint checkpoint = KerasFormat().open(storage, save.path, job);
        if (checkpoint.step_counter) {
            save.stored_step = read_counter(checkpoint.variables[*checkpoint.step_counter], job);
        }
    } catch (const Error&) {
        // Ignored: inspecting the save reports what is wrong.
    }
}

constexpr std::string_view kBackupWeights = "latest.weights.h5";
constexpr std::string_view kBackupMetadata = "training_metadata.json";
constexpr std::string_view kOlderSuffix = ".bkp";

class BackupLayout final : public NumberedLayout {
public:
    BackupLayout()
        : NumberedLayout(
              {.framework = "Keras backup",
               .format = kKerasInfo.id,
               .first_name = kBackupWeights,
               .no_resume = "BackupAndRestore finds no latest.weights.h5, so it would start from scratch."}) {
    }

    bool holds_one_training() const override { return true; }
    bool starts_runs_with(const Checkpoint& /*base*/) const override { return false; }
    bool is_run_file(std::string_view name) const override {
        return name.starts_with(kBackupMetadata) || may_be_a_log(name);
    }

    std::vector<ScalarSeries> read_scalars(const Storage& storage, const Run& run, Findings& findings,
                                           JobContext& job) const override {
        return read_logs(storage, run, findings, job);
    }

    std::string name_save(const Run& run, const Checkpoint& /*base*/, std::uint64_t /*step*/,
                          const RunOptions& /*options*/) const override {
        throw bad_request_for(
            run.folder,
            fmt::format("BackupAndRestore loads only {}, so no save can be added beside it", kBackupWeights),
            Hint(Remedy::InPlace, "replaces it"));
    }

    std::string advice(const Save& save) const override {
        return fmt::format("Run the training script again. BackupAndRestore loads {} by itself.", save.name);
    }

protected:
    std::vector<Save> find_saves(const Storage& storage, const std::string& folder,
                                 JobContext& /*job*/) const override {
        const std::vector<Entry> entries =
            entries_where(storage, folder, [](const Entry& entry, const std::string& /*path*/) {
                return without_ending(entry.name, kOlderSuffix) == kBackupWeights;
            });
        std::vector<Save> saves = saves_of_entries(storage, folder, entries);
        bool has_metadata = false;
        for (Save& save : saves) {
            if (const std::optional<std::string> metadata = backup_metadata_of(storage, save.path)) {
                save.files.emplace_back(base_name(*metadata));
                save.bytes += storage.file(*metadata)->size();
                has_metadata = true;
            }
        }
        return has_metadata ? saves : std::vector<Save>();
    }

    void examine(const Storage& storage, Save& save, JobContext& /*job*/) const override {
        if (save.files.size() > 1) {
            const std::string path = join_path(parent_path(save.path), save.files[1]);
            save.stored_epoch = count_in(member_of(read_json_file(storage, path), "epoch"));
            if (!save.stored_epoch) {
                save.mark_incomplete(save.files[1] + " does not give the epoch");
            }
        }
        if (is_cut_short(storage.file(save.path))) {
            save.mark_incomplete(save.name + " is cut short");
        }
    }

    void number_saves(Run& run) const override {
        run.unit = "epoch";
        std::ranges::for_each(run.saves, [](Save& save) { save.step = save.stored_epoch; });
    }

    void examine_in_order(const Storage& /*storage*/, Run& run) const override {
        std::ranges::sort(run.saves, std::greater(), &Save::name);  // The older one first.
    }

    /// Keras falls back to the older weights only if the newer ones are there and do not open.
    std::optional<std::string> follow_pointers(const Storage& storage, Run& run) const override {
        const Save& newest = run.saves.back();
        if (newest.name != kBackupWeights) {
            return std::nullopt;
        }
        return (is_cut_short(storage.file(newest.path)) ? run.saves.front() : newest).name;
    }
};

}  // namespace

std::optional<std::string> backup_metadata_of(const Storage& storage, const std::string& weights) {
    const std::string_view name = base_name(weights);
    if (without_ending(name, kOlderSuffix) != kBackupWeights) {
        return std::nullopt;
    }
    std::string path =
        join_path(parent_path(weights), kBackupMetadata).append(name.substr(kBackupWeights.size()));
    return storage.is_file(path) ? std::optional(std::move(path)) : std::nullopt;
}

std::shared_ptr<const RunLayout> backup_layout() {
    return std::make_shared<BackupLayout>();
}

ScriptRules checkpoint_rules() {
    return {
        .layout = {.framework = kKerasInfo.framework, .format = kKerasInfo.id, .first_name = "epoch-0.keras"},
        .format = std::make_shared<KerasFormat>(),
        .suffixes = {kModelSuffix, ".h5", ".hdf5", kIndexSuffix},
        .loader = "keras.saving.load_model or load_weights",
        .is_a_part = is_part_of_a_model,
        .companions_of = shards_of,
        .is_cut = is_cut_short,
        .read_counters = read_iteration,
        .counts_epochs = true,
        .is_log = may_be_a_log,
        .read_log = read_logs};
}

}  // namespace ckptscope::keras
