#include <fmt/format.h>

#include <algorithm>

#include "core/base/path.h"
#include "core/codec/sniff.h"
#include "core/codec/sorted_table.h"
#include "core/formats/header_probe.h"
#include "core/formats/tensorflow/file_names.h"
#include "core/formats/tensorflow/layouts.h"
#include "core/formats/tensorflow/v1_table.h"
#include "core/formats/tensorflow/v2_bundle.h"
#include "core/model/run/numbered_name.h"

namespace ckptscope::tensorflow {
namespace {

using Kind = SaveFileName::Kind;

struct Member {
    const Entry* entry;
    SaveFileName name;
};

/// The entries of a folder that share one prefix.
class Candidate {
public:
    Candidate(const Storage& storage, std::string prefix, std::vector<Member> members)
        : storage_(&storage), prefix_(std::move(prefix)), members_(std::move(members)) {}

    /// Nothing if these files only happen to be named like a save's.
    std::optional<Save> judge(bool is_listed, HeaderProbe& probe) const {
        Save save{.name = std::string(base_name(prefix_)), .path = prefix_};
        if (finished(Kind::Index) != nullptr) {
            if (!is_listed && !has(Kind::Data) && !has(Kind::Graph) && !is_table(index_path(prefix_))) {
                return std::nullopt;
            }
            examine_bundle(save);
        } else if (const Member* shard = finished(Kind::V1Shard)) {
            const std::uint64_t count = most_recent_shard_count(*shard);
            if (!is_listed && !has(Kind::Graph) && !has_v1_shard()) {
                return std::nullopt;  // Data sets are named `train-00000-of-01024` too.
            }
            save.path = v1_filespec(prefix_, count);
            save.remark = missing_files(count, v1_shard_path);
        } else if (finished(Kind::Bare) != nullptr &&
                   (is_listed || has(Kind::Graph) ||
                    probe.matches(save.name, [this] { return is_v1_file(prefix_); }))) {
            save.remark = is_table(prefix_) ? "" : "its file is cut short or is not a checkpoint";
        } else if (has(Kind::Data) || has(Kind::Index)) {
            save.remark = "it has no index";
        } else if (has_parts(is_listed) ||
                   std::ranges::any_of(members_, [](const Member& m) { return m.name.unfinished; })) {
            save.remark = "only temporary files were written";
        } else if (has(Kind::Graph) && is_listed) {
            save.remark = "only its .meta file is left";
        } else {
            return std::nullopt;
        }
        save.state = save.remark.empty() || save.unread ? save.state : SaveState::Incomplete;
        measure(save);
        return save;
    }

private:
    bool has(Kind kind) const {
        return std::ranges::any_of(members_, [kind](const Member& each) { return each.name.kind == kind; });
    }

    const Member* finished(Kind kind) const {
        const auto found = std::ranges::find_if(members_, [kind](const Member& member) {
            return member.name.kind == kind && !member.name.unfinished;
        });
        return found == members_.end() ? nullptr : &*found;
    }

    std::string path_of(const Member& member) const {
        return join_path(parent_path(prefix_), member.entry->name);
    }
    bool is_table(const std::string& path) const { return has_table_footer(storage_->file(path)); }

    bool is_v1_file(const std::string& path) const {
        return !path.ends_with(".ldb") && !path.ends_with(".sst") && is_v1_table(storage_->file(path));
    }

    bool has_v1_shard() const {
        HeaderProbe probe;
        return std::ranges::any_of(members_, [&](const Member& member) {
            return member.name.kind == Kind::V1Shard &&
                   probe.matches(member.entry->name, [&] { return is_v1_file(path_of(member)); });
        });
    }

    /// Whether a `_temp` folder is TensorFlow's. An empty one is, if it is named for a step.
    bool has_parts(bool is_listed) const {
        return std::ranges::any_of(members_, [&](const Member& member) {
            if (member.name.kind != Kind::TempFolder) {
                return false;
            }
            const std::shared_ptr<const Listing> inside = storage_->list(path_of(member));
            return inside->empty() ? is_listed || NumberedName(base_name(prefix_)).is_ordered()
                                   : std::ranges::any_of(*inside, [](const Entry& entry) {
                                         return entry.name.starts_with("part-");
                                     });
        });
    }

    /// A save written twice, over different numbers of devices, leaves both sets of shards.
    std::uint64_t most_recent_shard_count(const Member& any_shard) const {
        const Member* latest = &any_shard;
        for (const Member& member : members_) {
            if (member.name.kind == Kind::V1Shard && !member.name.unfinished &&
                member.entry->modified > latest->entry->modified) {
                latest = &member;
            }
        }
        return latest->name.shard_count;
    }

    std::string missing_files(std::uint64_t count, decltype(data_path)* path_of_shard) const {
        std::vector<std::string> missing;
        for (std::uint64_t shard = 0; shard < count; ++shard) {
            std::string name = path_of_shard(base_name(prefix_), shard, count);
            if (!std::ranges::binary_search(members_, name, {}, [](const Member& m) -> const std::string& {
                    return m.entry->name;
                })) {
                missing.push_back(std::move(name));
            }
        }
        return missing.empty()
                   ? ""
                   : fmt::format("{} {} missing", listed(missing, 2), missing.size() == 1 ? "is" : "are");
    }

    void examine_bundle(Save& save) const {
        try {
            const FilePtr index = storage_->file(index_path(prefix_));
            if (has_table_footer(index)) {
                save.remark = missing_files(read_bundle_header(index).shard_count, data_path);
            } else if (const FilePtr known = unless_placeholder(index); known->fault() != nullptr) {
                throw Error(Error::Kind::Damaged, *known->fault());
            } else {
                save.remark = "its index is empty or cut short";
            }
        } catch (const Error& error) {
            save.mark_failed(error);
            save.remark = "its index is unreadable: " + error.problem().cause;
        }
    }

    void measure(Save& save) const {
        const bool is_v1_file_itself = save.path == prefix_ && finished(Kind::Index) == nullptr;
        for (const Member& member : members_) {
            if ((member.name.kind == Kind::Bare && !member.name.unfinished && !is_v1_file_itself) ||
                (member.name.kind == Kind::TempFolder && !has_parts(true))) {
                continue;
            }
            save.files.push_back(member.entry->name);
            save.bytes += member.entry->size;
            save.time = std::max(save.time.value_or(Time()), member.entry->modified);
            if (member.entry->is_folder()) {
                const std::shared_ptr<const Listing> parts = storage_->list(path_of(member));
                for (const Entry& part : *parts) {
                    save.bytes += part.size;
                }
            }
        }
    }

    const Storage* storage_;
    std::string prefix_;
    /// In byte order of their names.
    std::vector<Member> members_;
};

}  // namespace

std::map<std::string, Save> scan_saves(const Storage& storage, const std::string& folder,
                                       const std::set<std::string>& listed, JobContext& job) {
    const std::shared_ptr<const Listing> listing = storage.list(folder);
    std::map<std::string, std::vector<Member>> by_prefix;
    for (const Entry& entry : *listing) {
        SaveFileName name = SaveFileName::parse(entry.name);
        const bool fits = name.kind == Kind::TempFolder ? entry.is_folder() : entry.is_file();
        // macOS leaves a `._NAME` beside each file that it copies to a non-Apple file system.
        if (fits && !entry.name.starts_with("._")) {
            std::vector<Member>& members = by_prefix[name.prefix];
            members.push_back({.entry = &entry, .name = std::move(name)});
        }
    }
    std::map<std::string, Save> saves;
    HeaderProbe probe;
    job.expect(by_prefix.size());
    for (auto& [prefix, members] : by_prefix) {
        try {
            const Candidate candidate(storage, join_path(folder, prefix), std::move(members));
            if (std::optional<Save> save = candidate.judge(listed.contains(prefix), probe)) {
                saves.emplace(prefix, *std::move(save));
            }
        } catch (const Error& error) {
            // A live trainer removes and rewrites files while we look.
            if (listed.contains(prefix) || NumberedName(prefix).is_ordered()) {
                (saves[prefix] = {.name = prefix, .path = join_path(folder, prefix)}).mark_failed(error);
            }
        }
        job.advance(1);
    }
    return saves;
}

}  // namespace ckptscope::tensorflow
