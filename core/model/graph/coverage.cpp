#include "core/model/graph/coverage.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "core/base/natural_order.h"
#include "core/base/text.h"

namespace ckptscope {
namespace {

std::vector<std::string> each_once(std::vector<std::string> names) {
    std::ranges::sort(names, natural_less);
    names.erase(std::ranges::unique(names).begin(), names.end());
    return names;
}

}  // namespace

std::string Coverage::Variable::shape_text() const {
    return shape ? (is_keyed ? "keys × " : "") + ckptscope::shape_text(*shape) : "";
}

const std::string& Coverage::key_of(const Variable& variable) const {
    const bool is_named =
        !variable.is_keyed && !variable.entries.empty() && !entries[variable.entries[0]].key.empty();
    return is_named ? entries[variable.entries[0]].key : variable.usual_key;
}

std::vector<std::string> Coverage::ops_of(const Variable& variable) const {
    std::vector<std::string> names;
    std::ranges::transform(variable.entries, std::back_inserter(names),
                           [this](std::size_t entry) { return ops[entries[entry].op].name; });
    return each_once(std::move(names));
}

std::vector<std::string> Coverage::other_keys_of(const Variable& variable) const {
    std::vector<std::string> keys;
    for (const std::size_t index : variable.entries) {
        if (const Entry& entry = entries[index];
            !entry.key.empty() && entry.key + entry.slice != variable.name) {
            keys.push_back(entry.key + entry.slice);
        }
    }
    return each_once(std::move(keys));
}

std::vector<std::string> Coverage::summary() const {
    return {std::string(info.title), info.is_text ? "text" : "binary", count_of(node_count, "node")};
}

std::size_t Coverage::count(Persistence persistence) const {
    return static_cast<std::size_t>(std::ranges::count(variables, persistence, &Variable::persistence));
}

std::optional<bool> Coverage::is_sharded() const {
    std::optional<bool> any;
    for (const Saver& saver : savers) {
        if (saver.settings) {
            return saver.is_sharded;
        }
        any = std::max(any, saver.is_sharded);
    }
    return any;
}

std::string Coverage::verdict() const {
    const std::size_t saved = count(Persistence::Saved);
    const std::size_t lost = count(Persistence::Lost);
    const std::size_t exempt = count(Persistence::Exempt);
    const std::string all = count_of(variables.size(), "variable");
    if (ops.empty()) {
        return saved == 0 ? fmt::format("This graph has no Save node, which is not an error. It has {}.", all)
                          : fmt::format("This graph has no Save node. The save pass has marked {} of its {}.",
                                        grouped(saved), all);
    }
    std::string text = fmt::format("It saves {} of its {}.", grouped(saved), all);
    if (lost > 0) {
        text += fmt::format(" A restart loses {}.", grouped(lost));
    }
    if (exempt > 0) {
        text += fmt::format(" It leaves out {} by design.", grouped(exempt));
    }
    return text;
}

std::string Coverage::settings_text(const Saver& saver) {
    std::vector<std::string> parts;
    if (!saver.version.empty()) {
        parts.push_back("format " + saver.version);
    }
    if (saver.is_sharded) {
        parts.push_back(*saver.is_sharded ? "sharded, with " + count_of(saver.ops.size(), "Save op")
                                          : "not sharded");
    }
    if (saver.settings && saver.settings->max_to_keep) {
        const std::int64_t most = *saver.settings->max_to_keep;
        parts.push_back(most == 0 ? "max_to_keep None" : fmt::format("max_to_keep {}", most));
    }
    constexpr double kNever = 10000;
    if (saver.settings && saver.settings->keep_every_hours.value_or(kNever) != kNever) {
        parts.push_back(fmt::format("keeps one every {:g} h", *saver.settings->keep_every_hours));
    }
    return fmt::to_string(fmt::join(parts, ", "));
}

std::string Coverage::shard_text(const SaveOp& op) const {
    return op.shard ? fmt::format("{:05}-of-{:05}", *op.shard, savers[op.saver].ops.size()) : "";
}

std::string_view name_of(Coverage::Persistence persistence) {
    constexpr std::array<std::string_view, 3> kNames = {"lost", "exempt", "saved"};
    return kNames.at(static_cast<std::size_t>(persistence));
}

}  // namespace ckptscope
