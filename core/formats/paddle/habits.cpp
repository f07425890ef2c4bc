#include "core/formats/paddle/habits.h"

#include <map>

#include "core/base/path.h"
#include "core/formats/numbered_name.h"
#include "core/formats/paddle/fluid_format.h"
#include "core/formats/paddle/fluid_program.h"
#include "core/formats/paddle/fluid_tensor.h"
#include "core/formats/paddle/model_files.h"
#include "core/formats/paddle/pickle_format.h"
#include "core/formats/paddle/tar_format.h"

namespace ckptscope::paddle {
namespace {

/// A trainer writes its optimizer's state last. A whole pickle of a dict ends by filling that and stopping.
bool is_cut_dict(const FilePtr& file) {
    constexpr std::uint64_t kEmptyDictBytes = 32;
    if (file->fault() != nullptr || file->size() < 2) {
        return file->fault() == nullptr;
    }
    const std::string end = read_bytes({.file = file, .offset = file->size() - 2, .length = 2}, 2);
    return end[1] != '.' || (file->size() > kEmptyDictBytes && end.find_first_of("usb") != 0);
}

/// A Fluid variable's name may have slashes, so a subfolder with tensors is the model's, unless it is a model
/// or a save by itself.
std::vector<std::string> foreign_to_fluid(const Storage& storage, const std::string& folder,
                                          const std::vector<std::string>& files) {
    struct Held {
        bool has_tensor = false;
        bool has_program = false;
    };
    std::map<std::string, Held> subfolders;
    for (const std::string& name : files) {
        if (const std::size_t slash = name.find('/'); slash != std::string::npos) {
            Held& held = subfolders[name.substr(0, slash)];
            held.has_program = held.has_program || is_named_like_a_program(base_name(name));
            held.has_tensor =
                held.has_tensor || StoredTensor::read(Extent::whole(storage.file(join_path(folder, name))));
        }
    }
    std::vector<std::string> foreign;
    for (const auto& [name, held] : subfolders) {
        if (!held.has_tensor || held.has_program || NumberedName::is_save_folder(name)) {
            foreign.push_back(name + "/");
        }
    }
    return foreign;
}

Habits habits_of(const std::shared_ptr<const Format>& format, const std::vector<FileFamily>& families,
                 std::string_view first_name, std::string_view loader) {
    Habits habits{.format = format,
                  .framework = format->info().framework,
                  .library = "Paddle",
                  .first_name = first_name,
                  .loader = loader,
                  .optimizer_suffix = kOptimizerSuffix};
    std::ranges::transform(families, std::back_inserter(habits.suffixes), &FileFamily::suffix);
    habits.companions_of = [families](const Storage& storage, const std::string& path) {
        std::vector<std::string> paths;
        for (const FileFamily& family : families) {
            for (const std::string_view suffix : family.companions_of(storage, path)) {
                paths.push_back(family.stem_of(path).append(suffix));
            }
        }
        return paths;
    };
    habits.is_cut = [](const FilePtr& file) {
        return file->name().ends_with(kOptimizerSuffix) && is_cut_dict(file);
    };
    return habits;
}

}  // namespace

std::vector<Habits> habits() {
    Habits fluid = habits_of(std::make_shared<FluidFormat>(), {kExportFiles}, "epoch_0",
                             "load_persistables or load_inference_model");
    fluid.foreign_folders_in = foreign_to_fluid;
    return {habits_of(std::make_shared<PickleFormat>(), {kStateFiles}, "epoch_0.pdparams", "paddle.load"),
            habits_of(std::make_shared<TarFormat>(), {{".tar"}, {".tar.gz"}, {".tgz"}}, "params_pass_0.tar",
                      "Parameters.from_tar"),
            std::move(fluid)};
}

}  // namespace ckptscope::paddle
