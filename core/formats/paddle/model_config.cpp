#include "core/formats/paddle/model_config.h"

#include "core/base/limits.h"
#include "core/base/path.h"
#include "core/codec/message.h"
#include "core/codec/text_file.h"
#include "core/formats/endings.h"
#include "core/formats/paddle/config.pb.h"

namespace ckptscope::paddle {
namespace {

bool is_named_like_a_dump(const Entry& entry) {
    return entry.is_file() && entry.size <= limits::kTextBytes && !entry.name.starts_with("._") &&
           ends_with_any(entry.name, {".protostr", ".pbtxt", ".prototxt", ".pb", ".bin"});
}

std::vector<ParameterConfig> parameters_of(const wire::ModelConfig& model) {
    std::vector<ParameterConfig> parameters;
    for (const wire::ParameterConfig& parameter : model.parameters()) {
        if (parameter.name().empty() || !parameter.has_size()) {
            return {};  // Both are required, so this is some other message.
        }
        const Shape dims(parameter.dims().begin(), parameter.dims().end());
        parameters.push_back({.name = parameter.name(),
                              .size = parameter.size(),
                              .dims = is_possible(dims) ? dims : Shape(),
                              .is_sparse = parameter.is_sparse(),
                              .by_row = parameter.format() == "csr",
                              .is_remote = parameter.sparse_remote_update()});
    }
    return parameters;
}

/// The parameters of a TrainerConfig or of a bare ModelConfig, whichever `parse` can fill.
std::vector<ParameterConfig> parse_either(const std::function<bool(google::protobuf::Message&)>& parse) {
    if (wire::TrainerConfig trainer; parse(trainer) && !trainer.model_config().parameters().empty()) {
        return parameters_of(trainer.model_config());
    }
    wire::ModelConfig model;
    return parse(model) ? parameters_of(model) : std::vector<ParameterConfig>();
}

ModelConfig parse_dump(const FilePtr& file, Findings& findings) {
    // A binary dump starts with field 1 or another message; this keeps us from reading weights named `.bin`.
    const std::string head = read_head(file, 64);
    const bool may_be_binary =
        head.starts_with('\x0A') || head.starts_with('\x12') || head.starts_with('\x1A');
    if (!may_be_binary && !looks_like_text(head)) {
        return {};
    }
    const std::string bytes = read_bytes(Extent::whole(file), limits::kTextBytes);
    ModelConfig config{.file = file, .is_text = looks_like_text(bytes)};
    if (!config.is_text) {
        config.parameters = parse_either([&](auto& message) { return parse_binary(bytes, message); });
        return config;
    }
    const std::string text = decode_text(bytes).text;
    std::optional<std::string> mistake;
    config.parameters = parse_either([&](auto& message) {
        mistake = parse_text(text, UnknownFields::Skip, message);
        return !mistake;
    });
    if (mistake && text.find("parameters") != std::string::npos) {
        add_warning(findings, file->path(),
                    "this config does not parse (" + *mistake + "), so its shapes are not used");
    }
    return config;
}

}  // namespace

std::optional<ModelConfig> find_model_config(const Storage& storage, const std::string& pass_folder,
                                             Findings& findings) {
    for (const std::string& folder : {pass_folder, parent_path(pass_folder)}) {
        try {
            const std::shared_ptr<const Listing> listing = storage.list(folder);
            for (const Entry& entry : *listing) {
                if (!is_named_like_a_dump(entry)) {
                    continue;
                }
                ModelConfig config = parse_dump(storage.file(join_path(folder, entry.name)), findings);
                if (!config.parameters.empty()) {
                    return config;
                }
            }
        } catch (const Error& error) {
            Problem problem = error.problem();
            problem.cause += ", so a config that gives shapes may have been missed";
            findings.push_back(Finding::warning(std::move(problem)));
        }
    }
    return std::nullopt;
}

std::string model_config_text(const std::vector<ParameterConfig>& parameters) {
    wire::ModelConfig model;
    for (const ParameterConfig& parameter : parameters) {
        wire::ParameterConfig& entry = *model.add_parameters();
        entry.set_name(parameter.name);
        entry.set_size(parameter.size);
        entry.mutable_dims()->Add(parameter.dims.begin(), parameter.dims.end());
        if (parameter.is_sparse) {
            entry.set_is_sparse(true);
            entry.set_format(parameter.by_row ? "csr" : "csc");
        }
        if (parameter.is_remote) {
            entry.set_sparse_remote_update(true);
        }
    }
    return text_of(model);
}

}  // namespace ckptscope::paddle
