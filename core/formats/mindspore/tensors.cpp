#include "core/formats/mindspore/tensors.h"

#include <fmt/format.h>

#include <array>
#include <map>

#include "core/base/text.h"
#include "core/codec/sniff.h"
#include "core/codec/text_file.h"
#include "core/model/graph/graph.h"
#include "core/model/source/concat_source.h"
#include "core/model/source/plain_source.h"

namespace ckptscope::mindspore {
namespace {

using enum DType;
using TypeName = std::pair<DType, std::string_view>;

constexpr std::array<TypeName, 18> kTypeNames = {{
    {Bool, "Bool"},
    {Int8, "Int8"},
    {Int16, "Int16"},
    {Int32, "Int32"},
    {Int64, "Int64"},
    {UInt8, "UInt8"},
    {UInt16, "UInt16"},
    {UInt32, "UInt32"},
    {UInt64, "UInt64"},
    {Float8E4M3FN, "Float8E4M3FN"},
    {Float8E5M2, "Float8E5M2"},
    {Float16, "Float16"},
    {BFloat16, "BFloat16"},
    {Float32, "Float32"},
    {Float64, "Float64"},
    {Complex64, "Complex64"},
    {Complex128, "Complex128"},
    {String, "str"},
}};

DType dtype_of(const Tensor& tensor) {
    const std::string lower = lower_case(tensor.type);
    const auto* const found =
        std::ranges::find(kTypeNames, lower, [](const TypeName& type) { return lower_case(type.second); });
    return found == kTypeNames.end() || tensor.is_map ? Opaque : found->first;
}

class Utf32Reader final : public ElementReader {
public:
    Utf32Reader(const Source& bytes, std::uint64_t width, ReadContext& context)
        : runs_(bytes.extents()), reader_(bytes.open(context)), width_(width) {}

    void read(std::uint64_t first, std::size_t count, Values& out, std::size_t at) override {
        std::ranges::for_each(runs_, require_present);
        Values wide(DType::UInt8, width_);
        for (std::size_t index = 0; index < count; ++index) {
            reader_->read((first + index) * width_, width_, wide, 0);
            std::optional<std::string> text = recoded(chars_of(wide.bytes()), "UTF-32LE", "UTF-8");
            if (!text) {
                throw damaged(runs_[0].file->path(), "its text is not UTF-32");
            }
            out.string(at + index) = text->erase(text->find_last_not_of('\0') + 1);
        }
    }

private:
    std::vector<Extent> runs_;
    std::unique_ptr<ElementReader> reader_;
    std::uint64_t width_;
};

/// Strings of `width` bytes each, in UTF-32 and padded with zeros.
class Utf32Source final : public Source {
public:
    Utf32Source(SourcePtr bytes, std::uint64_t width) : bytes_(std::move(bytes)), width_(width) {}

    std::unique_ptr<ElementReader> open(ReadContext& context) const override {
        return std::make_unique<Utf32Reader>(*bytes_, width_, context);
    }
    std::vector<Extent> extents() const override { return bytes_->extents(); }

private:
    SourcePtr bytes_;
    std::uint64_t width_;
};

/// A file that ends between two entries of a tensor lacks the rest of it.
SourcePtr source_of(const Tensor& tensor, const Variable& variable, std::string& flaw) {
    std::vector<Extent> runs = tensor.runs;
    const std::uint64_t bytes = tensor.bytes();
    if (variable.dtype == String) {
        const std::uint64_t count = std::max<std::uint64_t>(variable.count(), 1);
        flaw = bytes % 4 == 0 && (bytes / 4) % count == 0 ? ""
                                                          : "its text does not divide into whole characters";
        return std::make_shared<Utf32Source>(runs_source(runs), bytes / count);
    }
    const std::uint64_t expected = variable.dtype == Opaque ? bytes : variable.bytes();
    if (bytes < expected && runs.back().end() >= runs.back().file->size()) {
        runs.back().length += expected - bytes;
    } else if (bytes != expected) {
        flaw = fmt::format("it has {}, and {} of {} take {}", count_of(bytes, "byte"),
                           shape_text(variable.shape), name_of(variable.dtype), grouped(expected));
    }
    return runs_source(runs);
}

Variable variable_of(const Tensor& tensor, Findings& findings) {
    // Up to MindSpore 2.2, a scalar's dims are [0].
    const bool is_scalar = tensor.dims == std::vector<std::int64_t>{0} && !tensor.is_map &&
                           (tensor.bytes() > 0 || dtype_of(tensor) == String);
    const std::optional<Shape> shape = is_scalar ? Shape() : known_shape(tensor.dims);
    Variable variable{.name = tensor.tag, .dtype = dtype_of(tensor), .shape = shape.value_or(Shape())};
    Problem problem{.file = tensor.runs[0].file->path(),
                    .variable = tensor.tag,
                    .offset = tensor.bodies[0].offset,
                    .cause = shape ? tensor.flaw : "its shape is impossible"};
    SourcePtr source = problem.cause.empty() ? source_of(tensor, variable, problem.cause) : nullptr;
    if (!problem.cause.empty()) {
        findings.push_back(Finding::error(problem));
        source = lost_source(problem);
    }
    variable.pieces = {{.box = Box::whole(variable.shape), .source = std::move(source)}};
    return variable;
}

void require_checkpoint(const FilePtr& file) {
    if (file->fault() != nullptr || file->size() == 0 || detect_placeholder(file)) {
        throw Error(Error::Kind::Damaged, describe_unrecognised(file));
    }
    const FileKind kind = kind_of_file(file);
    if (kind == FileKind::Encrypted) {
        throw unsupported(file->path(), "this MindSpore checkpoint is encrypted, its names too",
                          "Load it with its dec_key in MindSpore, and save it without an enc_key.");
    }
    if (kind == FileKind::Strategy) {
        throw unsupported(file->path(), "this is a MindSpore strategy file, which holds no values",
                          "It says how ranks share the tensors. Open the folder that holds rank_0.");
    }
}

constexpr std::array<std::string_view, 19> kSlotNames = {
    "moments", "moment1",    "moment2",        "adam_m",      "adam_v",    "accu_grads", "accum",
    "linear",  "lamb_m",     "lamb_v",         "mean_square", "mean_grad", "moment",     "vhat",
    "exp_avg", "exp_avg_sq", "max_exp_avg_sq", "stat",        "ema"};
constexpr std::array<std::string_view, 5> kOptimizerScalars = {"learning_rate", "momentum", "beta1_power",
                                                               "beta2_power", "scale_sense"};

Role role_of(const Variable& variable) {
    if (std::ranges::count(kOptimizerScalars, variable.name) > 0) {
        return Role::OptimizerState;
    }
    const DTypeKind kind = kind_of(variable.dtype);
    const bool is_counter =
        variable.count() == 1 && (kind == DTypeKind::Signed || kind == DTypeKind::Unsigned);
    const bool is_note =
        kind == DTypeKind::String || variable.name == "loss_scale" || variable.name == "random_op";
    return is_counter || is_note ? Role::Bookkeeping : Role::Weight;
}

}  // namespace

std::string_view type_name_of(DType dtype) {
    const auto* const found = std::ranges::find(kTypeNames, dtype, &TypeName::first);
    return found == kTypeNames.end() ? "" : found->second;
}

FileContents FileContents::read(const FilePtr& file, JobContext& job) {
    require_checkpoint(file);
    FileContents contents{.entries = Entries::read(file, job)};
    const Entries& entries = contents.entries;
    for (const Tensor& tensor : entries.tensors) {
        contents.variables.push_back(variable_of(tensor, contents.findings));
    }
    if (contents.is_cut()) {
        // This is about the file, and not a listed variable: what else the file held is unknown.
        Problem problem =
            entries.cut.value_or(Problem{.file = file->path(), .cause = "the file is cut short"});
        const auto is_listed = std::ranges::count(entries.tensors, problem.variable, &Tensor::tag) > 0;
        if (!is_listed || problem.offset != file->size()) {
            problem.cause += problem.variable.empty() ? "" : ", from " + problem.variable + " on";
        }
        problem.variable.clear();
        if (entries.tensors.empty()) {
            throw Error(Error::Kind::Damaged, problem);
        }
        if (problem.offset == file->size()) {
            problem.offset.reset();
        }
        contents.findings.push_back(Finding::error(std::move(problem)));
    }
    if (!entries.repeated_tags.empty()) {
        add_warning(contents.findings, file->path(),
                    fmt::format("the file has more than one value for {}", listed(entries.repeated_tags)),
                    "The last value is used, as in MindSpore.");
    }
    return contents;
}

bool FileContents::is_cut() const {
    return entries.cut || std::ranges::any_of(variables, [](const Variable& variable) {
               return !variable.pieces[0].source->is_present();
           });
}

std::optional<Checksum> FileContents::file_checksum() const {
    return std::ranges::any_of(entries.tensors, &Tensor::is_map) ? std::nullopt : entries.trailer;
}

void assign_roles(Checkpoint& checkpoint) {
    const auto owner_of = [&checkpoint](const std::string& name) -> std::optional<std::size_t> {
        const std::size_t dot = name.find('.');
        const bool is_slot =
            dot != std::string::npos && std::ranges::count(kSlotNames, name.substr(0, dot)) > 0;
        return is_slot ? checkpoint.index_of(name.substr(dot + 1)) : std::nullopt;
    };
    std::map<std::size_t, Group> groups;
    for (std::size_t index = 0; index < checkpoint.variables.size(); ++index) {
        Variable& variable = checkpoint.variables[index];
        const std::optional<std::size_t> owner = owner_of(variable.name);
        if (owner && !owner_of(checkpoint.variables[*owner].name)) {
            const std::string label = variable.name.substr(0, variable.name.find('.'));
            variable.role = Role::OptimizerState;
            groups[*owner].head = *owner;
            groups[*owner].members.push_back(
                {.variable = index,
                 .label = label,
                 .kind = label == "ema" ? Group::Kind::Average : Group::Kind::OptimizerState});
        } else {
            variable.role = role_of(variable);
        }
    }
    for (auto& [head, group] : groups) {
        checkpoint.groups.push_back(std::move(group));
    }
    for (const std::string_view name : {"global_step", "step_num"}) {
        if (const std::optional<std::size_t> index = checkpoint.index_of(name);
            index && checkpoint.variables[*index].count() == 1 &&
            is_numeric(checkpoint.variables[*index].dtype)) {
            checkpoint.step_counter = index;
        }
    }
}

SourcePtr runs_source(const std::vector<Extent>& runs) {
    std::vector<ConcatPart> parts;
    parts.reserve(runs.size());
    for (const Extent& run : runs) {
        parts.push_back({.source = std::make_shared<PlainSource>(run), .bytes = run.length});
    }
    return parts.size() == 1 ? parts[0].source : concat_source(std::move(parts));
}

}  // namespace ckptscope::mindspore
