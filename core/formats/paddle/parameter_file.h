#pragma once

#include <optional>

#include "core/formats/paddle/model_config.h"
#include "core/model/edit/new_file.h"

// A parameter file: int32 format, uint32 bytes a value, uint64 count, the values, and for a sparse parameter
// two arrays of indices. It holds no name, shape or magic number.
namespace ckptscope::paddle {

struct ParameterFile {
    static constexpr std::uint64_t kHeaderBytes = 16;

    FilePtr file;
    DType dtype = DType::Float32;
    std::uint64_t count = 0;
    /// Paddle's "format": 1 marks a weight that MKL-DNN stores transposed. We show and keep it as stored.
    std::uint32_t layout = 0;
    /// The header's offset, if the file is an archive.
    std::uint64_t offset = 0;

    /// Nullopt if the file does not start with a parameter's header.
    static std::optional<ParameterFile> read(const FilePtr& file) { return read(Extent::whole(file)); }
    static std::optional<ParameterFile> read(const Extent& bytes);

    /// The bytes that a file like this starts with.
    std::string header() const;

    Extent values() const {
        return {.file = file, .offset = offset + kHeaderBytes, .length = count * width_of(dtype)};
    }
    /// Whatever follows the values.
    Extent tail() const;
    /// Whether the file ends where its values or its sparse indices do.
    bool is_sound() const;
};

/// The variable that the file holds, shaped by `config` where that is given and fits.
Variable parameter_variable(const ParameterFile& parameter, const ParameterConfig* config,
                            Findings& findings);

NewFile dense_parameter_file(std::string name, const Variable& variable, std::uint32_t layout);

/// Stored values followed by two int32 arrays, rows first: offsets and column numbers (CSR), or row numbers
/// and offsets (CSC).
struct SparseMatrix {
    Extent values;
    std::uint64_t count = 0;
    Shape shape;
    bool by_row = true;

    /// The rows of a CSR matrix or the columns of a CSC one.
    std::uint64_t lines() const { return shape.at(by_row ? 0 : 1); }
    /// For each line, the index of its first stored value, and then one end offset.
    Extent offsets() const;
    /// For each stored value, its index within its line.
    Extent places() const;
    /// The values and both arrays.
    Extent extent() const;
};

/// Reads the matrix as a dense one.
SourcePtr sparse_source(SparseMatrix matrix);

/// Whether `tail` holds the two arrays of a matrix with `count` stored values, whatever its shape.
bool looks_like_sparse_indices(const Extent& tail, std::uint64_t count);

}  // namespace ckptscope::paddle
