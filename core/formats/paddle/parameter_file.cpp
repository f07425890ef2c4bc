#include "core/formats/paddle/parameter_file.h"

#include <fmt/format.h>

#include "core/formats/storing.h"
#include "core/formats/view_source.h"
#include "core/model/source/plain_source.h"

namespace ckptscope::paddle {
namespace {

Variable whole_variable(const ParameterFile& parameter, const Shape& shape, SourcePtr source) {
    Variable variable = variable_over(std::move(source), parameter.dtype, shape);
    variable.name = parameter.file->name();
    return variable;
}

/// Paddle also accepts a dense file for a sparse parameter, so the file's length decides.
bool is_stored_sparse(const ParameterFile& parameter, const ParameterConfig& config) {
    return config.is_sparse && config.dims.size() == 2 &&
           (parameter.tail().length > 0 || parameter.count != element_count(config.dims));
}

}  // namespace

std::optional<ParameterFile> ParameterFile::read(const Extent& bytes) {
    if (bytes.present() < kHeaderBytes) {
        return std::nullopt;
    }
    const std::string header = read_bytes(bytes.part(0, kHeaderBytes), kHeaderBytes);
    const auto format = load<std::uint32_t>(bytes_of(header), 0);
    const auto width = load<std::uint32_t>(bytes_of(header), 4);
    const auto count = load<std::uint64_t>(bytes_of(header), 8);
    if (format > 1 || (width != 4 && width != 8) || !is_possible({count})) {
        return std::nullopt;
    }
    return ParameterFile{.file = bytes.file,
                         .dtype = width == 4 ? DType::Float32 : DType::Float64,
                         .count = count,
                         .layout = format,
                         .offset = bytes.offset};
}

std::string ParameterFile::header() const {
    const auto width = static_cast<std::uint32_t>(width_of(dtype));
    return std::string(chars_of(bytes_of(layout)))
        .append(chars_of(bytes_of(width)))
        .append(chars_of(bytes_of(count)));
}

Extent ParameterFile::tail() const {
    const std::uint64_t start = values().end();
    return {.file = file, .offset = start, .length = file->size() - std::min(start, file->size())};
}

bool ParameterFile::is_sound() const {
    return values().is_present() && (tail().length == 0 || looks_like_sparse_indices(tail(), count));
}

Variable parameter_variable(const ParameterFile& parameter, const ParameterConfig* config,
                            Findings& findings) {
    const std::string& path = parameter.file->path();
    const std::string name(parameter.file->name());
    if (config != nullptr && is_stored_sparse(parameter, *config)) {
        const SparseMatrix matrix{.values = parameter.values(),
                                  .count = parameter.count,
                                  .shape = config->dims,
                                  .by_row = config->by_row};
        if (matrix.extent().end() < parameter.file->size()) {
            add_variable_error(findings, path, name,
                               fmt::format("the file is too long for the sparse {} matrix of the config",
                                           shape_text(config->dims)));
        }
        return whole_variable(parameter, config->dims, sparse_source(matrix));
    }

    if (parameter.values().is_present() && !parameter.is_sound()) {
        add_variable_error(findings, path, name,
                           fmt::format("its values are followed by {} that are not sparse indices",
                                       count_of(parameter.tail().length, "byte")));
    }
    if (config != nullptr && config->size != parameter.count &&
        element_count(config->dims) != parameter.count) {
        add_warning(findings, path,
                    fmt::format("it has {}, and the config expects {}", count_of(parameter.count, "value"),
                                grouped(config->size)));
        findings.back().variable = name;
    }
    const bool shaped =
        config != nullptr && !config->dims.empty() && element_count(config->dims) == parameter.count;
    Variable variable = whole_variable(parameter, shaped ? config->dims : Shape{parameter.count},
                                       std::make_shared<PlainSource>(parameter.values()));
    variable.shape_is_known = shaped;
    return variable;
}

NewFile dense_parameter_file(std::string name, const Variable& variable, std::uint32_t layout) {
    NewFile file = values_after(
        ParameterFile{.dtype = variable.dtype, .count = variable.count(), .layout = layout}.header(),
        variable);
    file.name = std::move(name);
    return file;
}

}  // namespace ckptscope::paddle
