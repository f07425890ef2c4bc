#include <fmt/format.h>

#include <algorithm>

#include "core/base/path.h"
#include "core/formats/paddle/layouts.h"
#include "core/formats/paddle/pass_name.h"

namespace ckptscope::paddle {
namespace {

Save read_pass(const Storage& storage, const std::string& folder, const Entry& entry, const PassName& name) {
    Save save{.name = entry.name,
              .label = name.inner ? fmt::format("pass {}, save {}", name.pass, *name.inner)
                                  : std::to_string(name.pass),
              .path = join_path(folder, entry.name),
              .step = name.pass,
              .pattern = "pass",
              .state = SaveState::Incomplete,
              .remark = "it has no `done` file",
              .files = {entry.name}};
    save.can_resume = !name.inner;
    try {
        const std::shared_ptr<const Listing> files = storage.list(save.path);
        for (const Entry& file : *files) {
            save.bytes += file.size;
            save.time = std::max(save.time.value_or(Time()), file.modified);
        }
        if (const auto done = std::ranges::find(*files, kDoneFileName, &Entry::name); done != files->end()) {
            save.state = SaveState::Complete;
            save.remark = name.inner ? "inside a pass: only --init_model_path loads it" : "";
            save.time = done->modified;
        }
    } catch (const Error& error) {
        save.state = SaveState::Complete;
        save.mark_failed(error);
    }
    return save;
}

constexpr RunOption kInner{.name = "inner",
                           .label = "Inner save",
                           .help = "Paddle: make it save K inside the pass",
                           .placeholder = "K"};
constexpr RunOption kSaveOnlyOne{.name = "save-only-one",
                                 .label = "Remove the pass one period back",
                                 .help = "Paddle: remove pass p - N once pass p is written"};
constexpr RunOption kSavingPeriod{.name = "saving-period",
                                  .label = "Saving period",
                                  .help = "Paddle: the N of --save-only-one, 1 by default",
                                  .placeholder = "N"};

std::optional<std::uint64_t> given(const RunOptions& options, const RunOption& option) {
    const auto found = options.find(option.name);
    return found == options.end() ? std::nullopt : std::optional(found->second);
}

/// Passes are named as the trainer would. Paddle keeps no record of its saves: a flag says which one to load.
class PassLayout final : public RunPolicy {
public:
    std::string_view framework() const override { return kFramework; }

    std::optional<Run> list(const Storage& storage, const std::string& folder,
                            JobContext& job) const override {
        const std::shared_ptr<const Listing> listing = storage.list(folder);
        std::vector<std::pair<PassName, const Entry*>> passes;
        std::uint64_t inner_count = 0;
        for (const Entry& entry : *listing) {
            if (const std::optional<PassName> name = PassName::parse(entry.name); name && entry.is_folder()) {
                passes.emplace_back(*name, &entry);
                inner_count = std::max(inner_count, name->inner.value_or(0));
            }
        }
        if (passes.empty()) {
            return std::nullopt;
        }
        std::ranges::stable_sort(passes, {}, [](const auto& pass) { return pass.first.training_order(); });

        Run run{.framework = framework(),
                .unit = "pass",
                .folder = folder,
                .resume_advice = "No whole pass has a `done` file, so --start_pass has nothing to load."};
        job.expect(passes.size());
        for (const auto& [name, entry] : passes) {
            Save& save = run.saves.emplace_back(read_pass(storage, folder, *entry, name));
            save.position = name.position(inner_count);
            if (save.state == SaveState::Complete && !name.inner) {
                run.resume = save.name;
                run.resume_advice = advice(save);
            }
            job.advance(1);
        }
        return run;
    }

    std::vector<std::string> outer_log_folders(const Run& run) const override {
        return {parent_path(run.folder), parent_path(parent_path(run.folder))};
    }

    bool is_run_file(std::string_view name) const override {
        return is_log_file(name) || name.ends_with(".protostr");
    }

    std::vector<ScalarSeries> read_scalars(const Storage& storage, const Run& run, Findings& findings,
                                           JobContext& job) const override {
        return read_log_scalars(storage, run, findings, job);
    }

    bool accepts(const FormatInfo& format) const override { return format.id == kPassId; }

    std::vector<RunOption> options() const override { return {kInner, kSaveOnlyOne, kSavingPeriod}; }

    std::string name_save(const Run& /*run*/, const Checkpoint& /*base*/, std::uint64_t step,
                          const RunOptions& options) const override {
        return PassName{.pass = step, .inner = given(options, kInner)}.text();
    }

    std::optional<std::string> superseded_by(std::uint64_t step, const RunOptions& options) const override {
        const std::uint64_t period = given(options, kSavingPeriod).value_or(1);
        // Paddle also applies its rule after an inner save, and may then have no complete pass left.
        if (!given(options, kSaveOnlyOne) || given(options, kInner) || step < period) {
            return std::nullopt;
        }
        return PassName{.pass = step - period}.text();
    }

    bool is_own_file(std::string_view name) const override {
        return name == kDoneFileName || name == kConfigNameFile || name.starts_with('_');
    }

    std::string commit_marker_of(const Save& save) const override {
        return join_path(save.name, kDoneFileName);
    }

    std::string advice(const Save& save) const override {
        const std::optional<PassName> name = PassName::parse(save.name);
        if (name && !name->inner) {
            return fmt::format("To resume from {}, start Paddle with --start_pass={}.", save.name,
                               name->pass + 1);
        }
        return fmt::format("To resume from {}, start Paddle with --init_model_path={} --start_pass={}.",
                           save.name, save.path, name ? name->pass : 0);
    }
};

}  // namespace

std::shared_ptr<const RunLayout> pass_layout() {
    return std::make_shared<PassLayout>();
}

}  // namespace ckptscope::paddle
