#include "tests/support/rank_comparison.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include "core/codec/checksum.h"
#include "tests/support/builders.h"
#include "tests/support/reading.h"

namespace ckptscope::test::sharded {
namespace {

void add_plain_values(const std::vector<Fact>& facts, const std::string& scope, Contents& contents) {
    for (const Fact& fact : facts) {
        contents[scope + fact.name] = fact.value;
        add_plain_values(fact.children, scope + fact.name + "/", contents);
    }
}

Contents contents_of_zip(const std::string& zip) {
    const Scratch folder;
    const Checkpoint plain = open(folder.write("rank.pt", zip));
    Contents contents = contents_of(plain);
    for (const Fact& fact : plain.facts) {
        if (fact.kind == Fact::Kind::PlainValues) {
            add_plain_values(fact.children, "/", contents);
        }
    }
    std::multiset<std::uint32_t> storages;
    for (const auto& [name, bytes] : members_in(zip)) {
        if (name.find("/data/") != std::string::npos) {
            storages.insert(crc_sum(Crc::Zlib, bytes_of(bytes)));
        }
    }
    contents["the CRCs of the storages"] = fmt::format("{}", storages);
    return contents;
}

std::vector<std::string> zips_in(std::string_view bytes) {
    constexpr std::size_t kEndRecordBytes = 22;
    std::vector<std::string> zips;
    while (!bytes.empty()) {
        zips.emplace_back(bytes.substr(0, std::min(bytes.find("PK\5\6"), bytes.size()) + kEndRecordBytes));
        bytes.remove_prefix(zips.back().size());
    }
    return zips;
}

std::string differences_in_file(const std::string& name, const std::string& found,
                                const std::string& expected) {
    if (found == expected || name.ends_with(".metadata")) {
        return "";
    }
    if (name.ends_with(".json")) {
        return nlohmann::json::parse(found) == nlohmann::json::parse(expected) ? "" : found + "\n";
    }
    if (!found.starts_with("PK") && !found.empty()) {
        return found.size() < 100 ? found + "\n" : "other bytes\n";
    }
    const std::vector<std::string> ours = zips_in(found);
    const std::vector<std::string> theirs = zips_in(expected);
    if (ours.size() != theirs.size()) {
        return fmt::format("{} items, not {}\n", ours.size(), theirs.size());
    }
    std::string lines;
    for (std::size_t index = 0; index < ours.size(); ++index) {
        lines += ours[index] == theirs[index]
                     ? ""
                     : differences(contents_of_zip(ours[index]), contents_of_zip(theirs[index]));
    }
    return lines;
}

std::string differences_by_name(const Contents& found, const Contents& expected, const auto& compare) {
    std::string lines;
    for (const auto& [name, value] : expected) {
        const std::string how = found.contains(name) ? compare(name, found.at(name), value) : "missing\n";
        lines += how.empty() ? "" : fmt::format("{}: {}", name, how);
    }
    for (const auto& [name, value] : found) {
        lines += expected.contains(name) ? "" : name + ": not expected\n";
    }
    return lines;
}

}  // namespace

std::string differences(const std::string& folder, const Tree& expected) {
    return differences_by_name(tree_of(folder), expected, differences_in_file);
}

std::string differences(const Contents& found, const Contents& expected) {
    return differences_by_name(
        found, expected, [](const std::string& /*name*/, const std::string& ours, const std::string& theirs) {
            return ours == theirs ? "" : fmt::format("{:.100}, not {:.100}\n", ours, theirs);
        });
}

void corrupt_value(std::string& file, float value) {
    file.at(file.find(packed(Numbers{value}))) ^= 1;
}

}  // namespace ckptscope::test::sharded
