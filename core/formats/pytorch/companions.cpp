#include "core/formats/pytorch/companions.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <set>

#include "core/base/limits.h"
#include "core/base/path.h"
#include "core/codec/json_text.h"
#include "core/codec/text_file.h"
#include "core/formats/pytorch/model_folder.h"
#include "core/formats/pytorch/trainer_state.h"
#include "core/formats/pytorch/unmatched_state.h"
#include "core/formats/save_files.h"
#include "core/formats/storing.h"

namespace ckptscope::pytorch {
namespace {

/// A model's folder may also hold a run, a repository and other copies of the weights.
std::vector<std::string> descriptions_in(const Storage& storage, const std::string& folder) {
    constexpr std::array<std::string_view, 8> kEndings = {".json",  ".txt", ".model", ".tiktoken",
                                                          ".jinja", ".py",  ".md",    "training_args.bin"};
    std::vector<std::string> names;
    for (const std::shared_ptr<const Listing> listing = storage.list(folder); const Entry& entry : *listing) {
        if (entry.is_file() && !is_index_name(entry.name) &&
            std::ranges::any_of(kEndings,
                                [&entry](std::string_view ending) { return entry.name.ends_with(ending); })) {
            names.push_back(entry.name);
        }
    }
    return names;
}

bool holds_weights_too(std::string_view name) {
    return is_usual_weights_name(name) || name.starts_with("pytorch_model_fsdp") ||
           name.starts_with("global_step");
}

NewFile trainer_state(const FilePtr& file, const Revision& revision, Remarks& remarks) {
    const std::optional<PlainCounter>& counter = revision.base->plain_counter;
    if (!revision.step || !counter || counter->value == revision.step) {
        return NewFile::copy_of(std::string(kTrainerStateName), file);
    }
    remarks.notes.push_back(
        fmt::format("{} in {} is set from {} to {}, to match the name. The optimizer and the schedule keep "
                    "their own counts.",
                    kTrainerStepKey, kTrainerStateName, grouped(counter->value), grouped(*revision.step)));
    const std::string text = without_byte_order_mark(read_bytes(Extent::whole(file), limits::kMetadataBytes));
    return NewFile::with_text(std::string(kTrainerStateName),
                              with_count(text, kTrainerStepKey, *revision.step));
}

/// `from_pretrained` converts the weights to the dtype that the config names, and no model is built in
/// float8.
NewFile model_config(const std::string& name, const FilePtr& file, const Revision& revision,
                     Remarks& remarks) {
    const std::optional<DType> cast = cast_type(revision);
    if (!cast || width_of(*cast) == 1) {
        return NewFile::copy_of(name, file);
    }
    std::string text = read_bytes(Extent::whole(file), limits::kTextBytes);
    if (RE2::GlobalReplace(&text, R"re(("(?:torch_)?dtype"\s*:\s*")b?float\d+")re",
                           fmt::format(R"(\1{}")", name_of(*cast))) > 0) {
        remarks.notes.push_back(fmt::format("The dtype in {} is set to {}.", name, name_of(*cast)));
    }
    return NewFile::with_text(name, std::move(text));
}

/// `entries` are the outermost names of what is copied.
void remark_on(const std::set<std::string>& entries, const Revision& revision, Remarks& remarks) {
    const bool restores =
        std::ranges::any_of(revision.items, std::bind_front(is_restored, std::cref(revision)));
    for (const std::string& entry : entries) {
        if (restores && holds_weights_too(entry)) {
            remarks.warnings.push_back(
                fmt::format("{} still has the old weights, and a trainer may resume from those.", entry));
        } else if (restores && is_optimizer_entry(entry)) {
            remarks.warnings.push_back(
                fmt::format("The optimizer state in {} is keyed by position and cannot be matched, so it was "
                            "left alone. If it has gone NaN too, restore into that file as well, or resume "
                            "from an earlier save.",
                            entry));
        }
    }
    if (revision.base->plain_counter && entries.contains(std::string(kTrainerStateName)) &&
        std::ranges::none_of(entries, is_optimizer_entry)) {
        remarks.warnings.emplace_back(
            "It has no optimizer state. A Trainer that resumes from it starts the optimizer afresh, and does "
            "not say so.");
    }
    if (!entries.empty()) {
        remarks.notes.push_back(
            fmt::format("With the weights go {}.", listed(std::vector(entries.begin(), entries.end()), 10)));
    }
}

}  // namespace

bool lies_in_a_model_folder(const Storage& storage, const Checkpoint& base, const std::string& weights) {
    const std::string folder = parent_path(weights);
    const bool is_named_so = is_usual_weights_name(base_name(weights)) || is_index_name(weights);
    return base.path != weights || is_named_so ||
           (storage.is_file(join_path(folder, "config.json")) && weights_in(storage, folder) == weights);
}

std::vector<FilePtr> configs_of(const Storage& storage, const Checkpoint& base, const std::string& weights) {
    constexpr std::array<std::string_view, 4> kNames = {"config.json", "adapter_config.json",
                                                        "generation_config.json", kTrainerStateName};
    std::vector<FilePtr> configs;
    if (lies_in_a_model_folder(storage, base, weights)) {
        for (const std::string_view name : kNames) {
            configs.push_back(storage.file(join_path(parent_path(weights), name)));
        }
    }
    std::erase_if(configs, [](const FilePtr& file) { return file->fault() != nullptr; });
    return configs;
}

std::vector<NewFile> with_companions(const Storage& storage, const Revision& revision,
                                     const std::string& weights, std::vector<NewFile> files,
                                     Remarks& remarks) {
    const Checkpoint& base = *revision.base;
    const std::string folder = parent_path(weights);
    std::set<std::string> replaced;
    std::ranges::transform(base.shards, std::inserter(replaced, replaced.end()), &File::path);
    const bool keeps_name = files.back().name == base_name(weights);
    std::set<std::string> entries;
    std::vector<NewFile> all;
    for (const std::string& name :
         base.path == folder ? files_below(storage, folder) : descriptions_in(storage, folder)) {
        if (replaced.contains(join_path(folder, name)) || lies_in(join_path(folder, name), weights)) {
            continue;
        }
        // Leftover weights could be loaded in place of the new ones.
        if (std::ranges::count(files, name, &NewFile::name) > 0 ||
            (!keeps_name && is_usual_weights_name(name)) ||
            (revision.strips_optimizer && is_optimizer_entry(name))) {
            remarks.notes.push_back(fmt::format("{} is not copied.", name));
            continue;
        }
        entries.insert(name.substr(0, name.find('/')));
        const FilePtr file = storage.file(join_path(folder, name));
        if (name == kTrainerStateName) {
            files.push_back(trainer_state(file, revision, remarks));
        } else {
            all.push_back(name == "config.json" ? model_config(name, file, revision, remarks)
                                                : NewFile::copy_of(name, file));
        }
    }
    remark_on(entries, revision, remarks);
    std::ranges::move(files, std::back_inserter(all));
    return all;
}

void put_into(std::string_view folder, std::vector<NewFile>& files) {
    for (NewFile& file : files) {
        file.name = join_path(folder, file.name);
    }
}

}  // namespace ckptscope::pytorch
