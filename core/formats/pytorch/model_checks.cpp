
#include <fmt/format.h>
#include <re2/re2.h>

#include "core/base/path.h"
#include "core/formats/pytorch/model_folder.h"

namespace ckptscope::pytorch {
namespace {

std::optional<Problem> emptiness_of(const Checkpoint& model, const std::string& weights) {
    if (model.variables.empty() && !has_errors(model.findings)) {
        return Problem{
            .file = weights,
            .cause = "it holds no tensor",
            .hint =
                "The model was saved without its weights, as happens to an adapter under ZeRO-3 or FSDP."};
    }
    std::vector<std::string> empty;
    for (const Variable& variable : model.variables) {
        if (variable.shape == Shape{0} && variable.role == Role::Weight) {
            empty.push_back(variable.name);
        }
    }
    const auto is_a_weight = [](const std::string& name) { return name.ends_with("weight"); };
    if (std::ranges::any_of(empty, is_a_weight) || (!empty.empty() && model.bytes() == 0)) {
        return Problem{.file = weights,
                       .cause = fmt::format("some of its weights are empty: {}", listed(empty)),
                       .hint = "ZeRO-3 leaves them empty when the weights are not gathered before saving."};
    }
    return std::nullopt;
}

/// Saving over an older save of a different size leaves the old index or shards behind.
std::vector<std::string> leftovers_beside(const Storage& storage, const Checkpoint& model,
                                          const std::string& weights) {
    static const RE2 weights_name(R"((.*?)(?:-\d+-of-\d+)?(\.safetensors|\.bin)(?:\.index\.json)?)",
                                  RE2::Latin1);
    const auto family_of = [](std::string_view name) {
        std::pair<std::string, std::string> family;
        return RE2::FullMatch(name, weights_name, &family.first, &family.second) ? std::optional(family)
                                                                                 : std::nullopt;
    };
    const auto own = family_of(base_name(weights));
    std::vector<std::string> names;
    for (const std::shared_ptr<const Listing> listing = storage.list(parent_path(weights));
         const Entry& entry : *listing) {
        if (own && entry.name != base_name(weights) && family_of(entry.name) == own &&
            std::ranges::count(model.shards, entry.name, &File::name) == 0) {
            names.push_back(entry.name);
        }
    }
    return names;
}

}  // namespace

Findings check_model_folder(const Storage& storage, const Checkpoint& model, const std::string& weights) {
    Findings doubts;
    if (std::optional<Problem> emptiness = emptiness_of(model, weights)) {
        doubts.push_back(Finding::warning(*std::move(emptiness)));
    }
    if (const std::vector<std::string> others = leftovers_beside(storage, model, weights); !others.empty()) {
        add_warning(doubts, weights,
                    fmt::format("other weights of the same name lie beside it, and were not read: {}",
                                listed(others)),
                    "One set is left over from an earlier save, and libraries differ in which they load.");
    }
    return doubts;
}

}  // namespace ckptscope::pytorch
