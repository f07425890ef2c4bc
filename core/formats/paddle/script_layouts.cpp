#include "core/base/path.h"
#include "core/formats/paddle/fluid_program.h"
#include "core/formats/paddle/formats.h"
#include "core/formats/paddle/layouts.h"
#include "core/formats/paddle/model_files.h"

namespace ckptscope::paddle {
namespace {

/// A trainer writes its optimizer's state last. A complete pickled dict ends by setting its items, then STOP.
bool is_truncated_dict(const FilePtr& file) {
    constexpr std::uint64_t kEmptyDictBytes = 32;
    if (file->fault() != nullptr || file->size() < 2) {
        return file->fault() == nullptr;
    }
    const std::string end = read_bytes({.file = file, .offset = file->size() - 2, .length = 2}, 2);
    return end[1] != '.' || (file->size() > kEmptyDictBytes && end.find_first_of("usb") != 0);
}

ScriptRules rules_of(const std::shared_ptr<const WritableFormat>& format,
                     const std::vector<FileFamily>& families, std::string_view first_name,
                     std::string_view loader) {
    ScriptRules rules{
        .layout = {.framework = format->info().framework,
                   .format = format->info().id,
                   .first_name = first_name,
                   .no_resume =
                       "Paddle does not pick a save by itself: the training script names the one to load."},
        .format = format,
        .loader = loader};
    std::ranges::transform(families, std::back_inserter(rules.suffixes), &FileFamily::suffix);
    rules.companions_of = [families](const Storage& storage, const std::string& path) {
        std::vector<std::string> paths;
        for (const FileFamily& family : families) {
            for (const std::string_view suffix : family.companions_of(storage, path)) {
                paths.push_back(family.stem_of(path).append(suffix));
            }
        }
        return paths;
    };
    rules.is_cut = [](const FilePtr& file) {
        return file->name().ends_with(kOptimizerSuffix) && is_truncated_dict(file);
    };
    rules.is_own_file = [](std::string_view name) {
        return name == base_name(name) &&
               (is_named_like_a_program(name) || name.find(".pd") != std::string_view::npos);
    };
    return rules;
}

}  // namespace

std::vector<ScriptRules> script_rules() {
    return {rules_of(std::make_shared<PickleFormat>(), {kStateFiles}, "epoch_0.pdparams", "paddle.load"),
            rules_of(std::make_shared<TarFormat>(), {{".tar"}, {".tar.gz"}, {".tgz"}}, "params_pass_0.tar",
                     "Parameters.from_tar"),
            rules_of(std::make_shared<FluidFormat>(), {kExportFiles}, "epoch_0",
                     "load_persistables or load_inference_model")};
}

}  // namespace ckptscope::paddle
