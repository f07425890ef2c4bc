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

/// What a Fluid program says of the tensors that are saved with it. Its ops are not read.
struct Program {
    enum class Encoding : std::uint8_t { Protobuf, Json, Pickled };

    struct Parameter {
        std::optional<DType> dtype;
        /// Nothing where a length is left open.
        std::optional<Shape> shape;
    };

    Encoding encoding = Encoding::Protobuf;
    /// In byte order of their names, as a combined file has them.
    std::map<std::string, Parameter> parameters;

    /// Nothing if the bytes are no program.
    static std::optional<Program> read(const Extent& bytes, JobContext& job);
};

/// What a `.pdiparams.info` has: the layers' own names for the parameters. None if it does not parse.
std::map<std::string, std::string> read_structured_names(const Extent& info, JobContext& job);

}  // namespace ckptscope::paddle
