#include <re2/re2.h>

#include "core/base/path.h"
#include "core/formats/numpy/npz_format.h"
#include "core/formats/pytorch/dcp_format.h"
#include "core/formats/pytorch/deepspeed/deepspeed_format.h"
#include "core/formats/pytorch/deepspeed/folders.h"
#include "core/formats/pytorch/layouts.h"
#include "core/formats/pytorch/model_folder.h"
#include "core/formats/pytorch/save_parts.h"
#include "core/formats/pytorch/torch_contents.h"
#include "core/formats/pytorch/weights_format.h"
#include "core/model/run/numbered_name.h"

namespace ckptscope::pytorch {
namespace {

/// Deleting all but the last of these would leave no complete save.
bool is_part_of_a_save(const Storage& storage, const std::string& path) {
    static const RE2 part(
        R"((?i)\d-of-\d|rank(?:[^a-z]|s)|shard|part[_-]?\d|layer[_-]?\d|rng_state|random_states|)"
        R"(consolidated\.\d|(?:^|[^a-z])[mtp]p[_-]?\d)",
        RE2::Latin1);
    static const RE2 first_rank(R"((?i)(rank[_-]?0*)0(\D))", RE2::Latin1);
    std::string name(base_name(path));
    // Composer ends every name in `rank0`, though no other rank writes a file.
    if (std::string second = name; RE2::Replace(&second, first_rank, R"(\11\2)") &&
                                   !storage.is_file(join_path(parent_path(path), second)) &&
                                   (NumberedName(name).is_labelled() || is_named_latest(name))) {
        RE2::Replace(&name, first_rank, R"(\2)");
    }
    return RE2::PartialMatch(name, part) || has_main_sibling(storage, path);
}

bool is_a_bare_tag(const Storage& storage, const std::string& path) {
    return storage.is_folder(path) && deepspeed::is_a_tag(storage, path);
}

std::vector<std::string> paths_of_siblings(const Storage& storage, const std::string& path) {
    std::vector<std::string> paths;
    std::ranges::transform(siblings_of(storage, path), std::back_inserter(paths), &SiblingFile::path);
    return paths;
}

void read_stored_counters(const Storage& storage, Save& save, JobContext& job) {
    try {
        const Counters counters = TorchContents::read(Extent::whole(storage.file(save.path)), job).counters;
        save.stored_epoch = stored_count(counters, "epoch");
        save.stored_step = stored_count(counters, "step");
    } catch (const Error&) {
        // Ignored: inspecting the save reports what is wrong.
    }
}

ScriptRules completed(ScriptRules rules) {
    rules.layout.format = rules.format->info().id;
    rules.needs_a_series = true;
    rules.is_a_part = rules.is_a_part ? rules.is_a_part : is_part_of_a_save;
    rules.companions_of = paths_of_siblings;
    rules.is_cut = is_cut_short;
    rules.is_own_file = is_written_by_a_trainer;
    return rules;
}

}  // namespace

bool is_numbered_by_accelerate(const Storage& storage, const std::string& folder) {
    return storage.is_folder(folder) && std::ranges::any_of(*storage.list(folder), [&](const Entry& entry) {
               return entry.is_folder() && entry.name.starts_with("checkpoint_") &&
                      storage.is_file(join_path(join_path(folder, entry.name), "random_states_0.pkl")) &&
                      (base_name(folder) == "checkpoints" ||
                       base_name(storage.canonical(folder)) == "checkpoints");
           });
}

std::vector<ScriptRules> script_rules() {
    return {
        completed({.layout = {.framework = "DeepSpeed script", .first_name = "step_0", .has_counter = true},
                   .format = std::make_shared<deepspeed::DeepSpeedFormat>(),
                   .loader = "load_checkpoint or load_state",
                   .is_a_part = is_a_bare_tag,
                   .flaw_in_folder = deepspeed::flaw_in_save}),
        completed({.layout = {.framework = "FSDP script", .first_name = "step_0"},
                   .format = std::make_shared<DcpFormat>(),
                   .loader = "load_state",
                   .flaw_in_folder = flaw_in_fsdp_save}),
        completed({.layout = {.framework = "PyTorch", .first_name = "step_0.pt", .has_counter = true},
                   .format = std::make_shared<WeightsFormat>(Encoding::Torch),
                   .suffixes = {".pt", ".pth", ".bin", ".ckpt", ".pkl", ".tar"},
                   .loader = "torch.load",
                   .read_counters = read_stored_counters}),
        completed({.layout = {.framework = "safetensors", .first_name = "step_0.safetensors"},
                   .format = std::make_shared<WeightsFormat>(Encoding::Safetensors),
                   .suffixes = {kSafetensorsSuffix},
                   .loader = "safetensors.torch.load_file"}),
        completed({.layout = {.framework = "NumPy", .first_name = "step_0.npz"},
                   .format = std::make_shared<numpy::NpzFormat>(),
                   .suffixes = {".npz"},
                   .loader = "numpy.load"})};
}

}  // namespace ckptscope::pytorch
