#include "core/formats/paddle/fluid_program.h"

#include "core/base/limits.h"
#include "core/codec/json_text.h"
#include "core/codec/message.h"
#include "core/codec/pickle.h"
#include "core/codec/text_file.h"
#include "core/formats/paddle/fluid_tensor.h"
#include "core/formats/paddle/model_files.h"
#include "core/formats/paddle/program.pb.h"
#include "core/model/graph/graph.h"

namespace ckptscope::paddle {
namespace {

using Json = nlohmann::json;

constexpr int kTensorKind = 7;
constexpr int kSelectedRowsKind = 8;
constexpr int kEarlyTensorKind = 1;

Program::Parameter parameter_of(const wire::TensorDesc& tensor) {
    return {.dtype = fluid_dtype(tensor.data_type()),
            .shape = known_shape({tensor.dims().begin(), tensor.dims().end()})};
}

/// False if it does not parse.
bool add_variable(const std::string& bytes, Program& program) {
    if (wire::VarDesc variable; parse_binary(bytes, variable) && variable.has_type()) {
        if (variable.persistable() && variable.type().type() == kTensorKind) {
            program.parameters.emplace(variable.name(), parameter_of(variable.type().lod_tensor().tensor()));
        } else if (variable.persistable() && variable.type().type() == kSelectedRowsKind) {
            program.parameters.try_emplace(variable.name());
        }
        return true;
    }
    wire::EarlyVarDesc early;
    if (!parse_binary(bytes, early) || !early.has_name()) {
        return false;
    }
    if (early.persistable() && early.type() == kEarlyTensorKind) {
        program.parameters.emplace(early.name(), parameter_of(early.lod_tensor().tensor()));
    }
    return true;
}

std::optional<Program> parse_protobuf(std::string_view bytes, Program::Encoding encoding) {
    wire::ProgramDesc description;
    if (!parse_binary(bytes, description) || description.blocks().empty()) {
        return std::nullopt;
    }
    Program program{.encoding = encoding};
    for (const wire::BlockDesc& block : description.blocks()) {
        for (const std::string& variable : block.vars()) {
            if (!add_variable(variable, program)) {
                return std::nullopt;
            }
        }
    }
    return program;
}

/// The value under `name` in a list of an op's attributes.
const Json* attribute_of(const Json& attributes, std::string_view name) {
    const auto found =
        std::ranges::find_if(attributes, [name](const Json& each) { return each.at("N") == name; });
    return found != attributes.end() ? &found->at("AT").at("D") : nullptr;
}

/// Parameters are saved, and so are persistable inputs.
void add_if_saved(const Json& op, Program& program) {
    const bool is_parameter = op.at("#") == "p";
    const Json* persists =
        is_parameter || !op.contains("OA") ? nullptr : attribute_of(op["OA"], "persistable");
    if (!is_parameter && (persists == nullptr || persists->at(0).at("D") != true)) {
        return;
    }
    const Json* name = is_parameter ? &op.at("A").at(3) : attribute_of(op.at("A"), "name");
    const Json& type = (is_parameter ? op.at("O") : op.at("O").at(0)).at("TT").at("D");
    const auto dtype = type.at(0).at("#").get<std::string>();
    const std::optional<std::vector<std::int64_t>> lengths = integers_in(type.at(1));
    if (name != nullptr) {
        program.parameters.emplace(
            name->get<std::string>(),
            Program::Parameter{.dtype = pir_dtype(dtype.substr(dtype.find('_') + 1)),
                               .shape = lengths ? known_shape(*lengths) : std::nullopt});
    }
}

std::optional<Program> parse_json(const std::string& text, const std::string& path) {
    // Other ops are most of a program, and would take many times their size once parsed.
    constexpr int kDepthOfOps = 8;
    const std::string needed = pruned_json(text, kDepthOfOps, [](std::string_view op) {
        return op.find(R"("p")") != std::string_view::npos ||
               op.find(R"("1.data")") != std::string_view::npos;
    });
    const Json root = parse_json_object(needed, path);
    try {
        if (root.at("base_code").at("magic") != "pir") {
            return std::nullopt;
        }
        Program program{.encoding = Program::Encoding::Json};
        for (const Json& op : root.at("program").at("regions").at(0).at("blocks").at(0).at("ops")) {
            if (const Json& type = member_of(op, "#"); type == "p" || type == "1.data") {
                add_if_saved(op, program);
            }
        }
        return program;
    } catch (const Json::exception&) {
        return std::nullopt;
    }
}

std::optional<Program> parse_pickled(const Extent& bytes, JobContext& job) {
    const pickle::Pickle pickle = pickle::Pickle::read(bytes, job);
    const auto* description = pickle.as<pickle::String>(pickle.find(pickle.root, "program_desc_str"));
    if (description == nullptr || pickle.damage) {
        return std::nullopt;
    }
    return parse_protobuf(read_bytes(pickle.extent(*description), limits::kMetadataBytes),
                          Program::Encoding::Pickled);
}

}  // namespace

bool is_named_like_a_program(std::string_view name) {
    return name == kProgramFileName || name == "model" ||
           (name.ends_with(kProgramSuffix) && !name.starts_with("._"));
}

std::optional<Program> Program::read(const Extent& bytes, JobContext& job) {
    if (bytes.length == 0 || bytes.length > limits::kMetadataBytes) {
        return std::nullopt;
    }
    std::string text = read_bytes(bytes, limits::kMetadataBytes);
    if (pickle::starts_as_pickle(text)) {
        return parse_pickled(bytes, job);
    }
    std::optional<Program> program =
        text.starts_with('{') ? std::nullopt : parse_protobuf(text, Encoding::Protobuf);
    return program ? std::move(program)
                   : parse_json(without_byte_order_mark(std::move(text)), bytes.file->path());
}

std::map<std::string, std::string> read_structured_names(const Extent& info, JobContext& job) {
    const pickle::Pickle pickle = pickle::Pickle::read(info, job);
    const std::span<const pickle::Id> entries = pickle.items(pickle.root, pickle::Container::Kind::Dict);
    std::map<std::string, std::string> names;
    for (std::size_t index = 0; index < entries.size(); index += 2) {
        if (std::optional<std::string> name =
                pickle.text(pickle.find(entries[index + 1], "structured_name"))) {
            names.emplace(pickle.text(entries[index]).value_or(""), *std::move(name));
        }
    }
    return names;
}

}  // namespace ckptscope::paddle
