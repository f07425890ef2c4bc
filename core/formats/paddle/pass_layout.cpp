#include "core/formats/paddle/pass_layout.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "core/base/path.h"
#include "core/formats/paddle/pass_name.h"
#include "core/formats/paddle/trainer_log.h"

namespace ckptscope::paddle {
namespace {

Save read_pass(const Storage& storage, const std::string& folder, const Entry& entry, const PassName& name) {
    Save save{
        .name = entry.name,
        .label = name.inner ? fmt::format("{}-{:03}", name.pass, *name.inner) : std::to_string(name.pass),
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

}  // namespace

std::optional<Run> PassLayout::list(const Storage& storage, const std::string& folder,
                                    JobContext& job) const {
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
            run.resume_advice = policy_.advice(save);
        }
        job.advance(1);
    }
    return run;
}

bool PassLayout::is_run_file(std::string_view name) const {
    return is_log_file(name) || name.ends_with(".protostr");
}

std::vector<ScalarSeries> PassLayout::read_scalars(const Storage& storage, const Run& run, Findings& findings,
                                                   JobContext& job) const {
    return read_log_scalars(storage, run, findings, job);
}

}  // namespace ckptscope::paddle
