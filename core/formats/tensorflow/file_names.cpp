#include "core/formats/tensorflow/file_names.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>

#include "core/base/limits.h"
#include "core/base/path.h"

namespace ckptscope::tensorflow {

SaveFileName SaveFileName::parse(std::string_view name) {
    // Latin-1 matches bytes, since file names need not be UTF-8.
    static const RE2 tempstate(R"((?s)(.+)\.tempstate\d+)", RE2::Latin1);
    static const RE2 data(R"((?s)(.*)\.data-(\d{5,})-of-(\d{5,}))", RE2::Latin1);
    static const RE2 v1_shard(R"((?s)(.+)-(\d{5,})-of-(\d{5,}))", RE2::Latin1);
    static const RE2 filespec(R"((?s)(.+)-\?{5}-of-(\d{5,}))", RE2::Latin1);
    static const RE2 temp_folder(R"((?s)(.+)_temp(?:_[0-9a-f]{32})?)", RE2::Latin1);

    SaveFileName parsed;
    std::string rest(name);
    parsed.unfinished = RE2::FullMatch(std::string(name), tempstate, &rest);
    const auto plausible = [&parsed] {
        return parsed.shard < parsed.shard_count && parsed.shard_count <= limits::kShards;
    };
    if (rest.ends_with(".index") || rest.ends_with(".meta")) {
        parsed.kind = rest.ends_with(".index") ? Kind::Index : Kind::Graph;
        parsed.prefix = rest.substr(0, rest.rfind('.'));
    } else if (RE2::FullMatch(rest, data, &parsed.prefix, &parsed.shard, &parsed.shard_count) &&
               plausible()) {
        parsed.kind = Kind::Data;
    } else if (RE2::FullMatch(rest, v1_shard, &parsed.prefix, &parsed.shard, &parsed.shard_count) &&
               plausible()) {
        parsed.kind = Kind::V1Shard;
    } else if (RE2::FullMatch(rest, filespec, &parsed.prefix, &parsed.shard_count) && plausible()) {
        parsed.kind = Kind::V1Filespec;
    } else if (RE2::FullMatch(rest, temp_folder, &parsed.prefix)) {
        parsed.kind = Kind::TempFolder;
    } else {
        parsed.prefix = std::move(rest);
    }
    return parsed;
}

std::string index_path(std::string_view prefix) {
    return fmt::format("{}.index", prefix);
}

std::string data_path(std::string_view prefix, std::uint64_t shard, std::uint64_t count) {
    return fmt::format("{}.data-{:05}-of-{:05}", prefix, shard, count);
}

std::string v1_shard_path(std::string_view prefix, std::uint64_t shard, std::uint64_t count) {
    return fmt::format("{}-{:05}-of-{:05}", prefix, shard, count);
}

std::string v1_filespec(std::string_view prefix, std::uint64_t count) {
    return fmt::format("{}-{}-of-{:05}", prefix, "?????", count);
}

std::vector<SaveFileName> files_of_prefix(const Storage& storage, const std::string& prefix) {
    std::vector<SaveFileName> names;
    if (!storage.is_folder(parent_path(prefix))) {
        return names;
    }
    const std::string_view stem = base_name(prefix);
    const std::shared_ptr<const Listing> listing = storage.list(parent_path(prefix));
    for (auto entry = std::ranges::lower_bound(*listing, stem, std::less(), &Entry::name);
         entry != listing->end() && entry->name.starts_with(stem); ++entry) {
        SaveFileName name = SaveFileName::parse(entry->name);
        if (name.prefix == stem && entry->is_folder() == (name.kind == SaveFileName::Kind::TempFolder)) {
            names.push_back(std::move(name));
        }
    }
    return names;
}

}  // namespace ckptscope::tensorflow
