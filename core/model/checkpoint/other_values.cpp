#include "core/model/checkpoint/other_values.h"

#include <fmt/format.h>

#include <map>

#include "core/base/text.h"

namespace ckptscope {
namespace {

void add_leaves(const Fact& fact, const std::string& prefix, std::map<std::string, std::string>& leaves) {
    for (const Fact& child : fact.children) {
        if (child.children.empty()) {
            leaves.emplace(prefix + child.name, child.value);
        }
        add_leaves(child, prefix + child.name + ".", leaves);
    }
}

}  // namespace

std::map<std::string, std::string> plain_values_of(const Checkpoint& save) {
    std::map<std::string, std::string> values;
    for (const Fact& fact : save.facts) {
        if (fact.kind == Fact::Kind::PlainValues) {
            add_leaves(fact, "", values);
        } else if (fact.kind == Fact::Kind::PlainValuesOfPart) {
            add_leaves(fact, fact.name + ":", values);
        }
    }
    return values;
}

Fact plain_values_fact(std::vector<Fact> values) {
    return {.name = "Other values", .children = std::move(values), .kind = Fact::Kind::PlainValues};
}

std::span<const Fact> plain_values_in(const Checkpoint& checkpoint) {
    const auto fact = std::ranges::find(checkpoint.facts, Fact::Kind::PlainValues, &Fact::kind);
    return fact != checkpoint.facts.end() ? std::span(fact->children) : std::span<const Fact>();
}

std::vector<std::string> differences_beside_variables(const Checkpoint& a, const Checkpoint& b) {
    std::vector<std::string> names;
    const std::map<std::string, std::string> theirs = plain_values_of(b);
    for (const auto& [path, value] : plain_values_of(a)) {
        if (const auto other = theirs.find(path); other != theirs.end() && other->second != value) {
            names.push_back(path);
        }
    }
    for (const auto& [one, other] : {std::pair(&a, &b), {&b, &a}}) {
        for (const SavePart& part : one->parts) {
            if (!other->parts.empty() && std::ranges::count(other->parts, part.name, &SavePart::name) == 0) {
                names.push_back(part.name);
            }
        }
    }
    return names;
}

bool note_what_stays_behind(const Checkpoint& base, Remarks& remarks) {
    std::vector<std::string> names;
    for (const Fact& fact : base.facts) {
        for (const Fact& value : fact.children) {
            // `format` only says which library wrote the file.
            if (fact.kind == Fact::Kind::PlainValues ||
                (fact.kind == Fact::Kind::HeaderMetadata && value.name != "format")) {
                names.push_back(value.name);
            }
        }
    }
    if (!names.empty()) {
        remarks.warnings.push_back(
            fmt::format("Only the variables are written, without their nesting and the other values in {}.",
                        listed(names)));
    }
    return !names.empty();
}

}  // namespace ckptscope
