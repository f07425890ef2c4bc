#pragma once

#include <map>

#include "core/base/job_context.h"
#include "core/io/file.h"
#include "core/model/tensor/box.h"
#include "core/model/tensor/dtype.h"

namespace ckptscope::paddle {

inline constexpr std::string_view kProgramFileName = "__model__";

/// Whether a file of a model's folder may be its program.
bool is_named_like_a_program(std::string_view name);

/// What a Fluid program records about the tensors that are saved with it. Its ops are not read.
struct Program {
    enum class Encoding : std::uint8_t { Protobuf, Json, Pickled };

    struct Parameter {
        std::optional<DType> dtype;
        /// Nullopt if any dimension is unknown.
        std::optional<Shape> shape;
    };

    Encoding encoding = Encoding::Protobuf;
    /// Sorted bytewise by name, as a combined file has them.
    std::map<std::string, Parameter> parameters;

    /// Nullopt if the bytes are not a program.
    static std::optional<Program> read(const Extent& bytes, JobContext& job);
};

/// Reads the layers' own names for the parameters from a `.pdiparams.info`. Empty if it does not parse.
std::map<std::string, std::string> read_structured_names(const Extent& info, JobContext& job);

}  // namespace ckptscope::paddle
