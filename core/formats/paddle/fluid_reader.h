#pragma once

#include "core/formats/paddle/fluid_tensor.h"
#include "core/model/checkpoint/checkpoint.h"

namespace ckptscope::paddle {

/// A file of a model, on the disk or in a tar.
struct FluidFile {
    /// Relative to the model's folder.
    std::string name;
    Extent bytes;
};

struct FluidOrigin final : Origin {
    enum class Home : std::uint8_t { Folder, File, Tar };

    struct Tensor {
        std::string variable;
        /// Nullopt for a tensor that the program names but that is lost.
        std::optional<StoredTensor> stored;
    };

    struct TensorFile : FluidFile {
        bool is_combined = false;
        /// Listed in the file's order.
        std::vector<Tensor> tensors;
    };

    Home home = Home::Folder;
    bool has_program = false;
    std::vector<TensorFile> tensor_files;
    /// The program, and all else that came with the model.
    std::vector<FluidFile> others;
};

/// Sorts a model's files into tensors, program and other files, and fills `checkpoint` from them. Programs
/// are tried in the order of `files`.
FluidOrigin read_fluid_files(const std::vector<FluidFile>& files, Checkpoint& checkpoint, JobContext& job);

}  // namespace ckptscope::paddle
