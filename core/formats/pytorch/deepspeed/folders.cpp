#include "core/formats/pytorch/deepspeed/folders.h"

#include <re2/re2.h>

#include <algorithm>
#include <functional>

#include "core/base/path.h"
#include "core/codec/text_file.h"
#include "core/formats/pytorch/trainer_state.h"
#include "core/formats/save_files.h"
#include "core/model/run/numbered_name.h"

namespace ckptscope::pytorch::deepspeed {

namespace {

std::vector<Entry> tags_in(const Storage& storage, const std::string& folder) {
    return entries_where(storage, folder, [&storage](const Entry& entry, const std::string& path) {
        return entry.is_folder() && is_a_tag(storage, path);
    });
}

}  // namespace

bool is_a_tag(const Storage& storage, const std::string& folder) {
    static const RE2 of_a_rank(R"((?:\w+_)?mp_rank_\d+_(?:model|optim)_states\.pt)", RE2::Latin1);
    bool is_found = false;
    storage.visit(folder, [&is_found](std::string_view name, Entry::Kind /*kind*/, bool /*is_link*/) {
        is_found = name.ends_with("_states.pt") && RE2::FullMatch(name, of_a_rank);
        return !is_found;
    });
    return is_found;
}

std::string tag_named_in(const Storage& storage, const std::string& folder, std::string_view pointer) {
    constexpr std::uint64_t kLongest = 1024;
    const FilePtr file = storage.file(join_path(folder, pointer));
    return file->fault() == nullptr ? std::string(trimmed(decode_text(read_head(file, kLongest)).text)) : "";
}

std::optional<std::string> tag_in(const Storage& storage, const std::string& folder) {
    const std::vector<Entry> tags = tags_in(storage, folder);
    if (tags.empty()) {
        return std::nullopt;
    }
    const auto named =
        tags.size() > 1 ? std::ranges::find(tags, tag_named_in(storage, folder), &Entry::name) : tags.end();
    return join_path(folder, named != tags.end() ? named->name : tags.back().name);
}

std::optional<std::string> tag_of_trainer_save(const Storage& storage, const std::string& folder) {
    const std::shared_ptr<const Listing> listing = storage.list(folder);
    const auto has = std::bind_front(has_entry, std::cref(*listing));
    const auto is_of_a_run = [](const Entry& entry) {
        return is_ledger(entry) || (entry.is_folder() && entry.name.starts_with("checkpoint-"));
    };
    const bool is_a_trainers = has(kTrainerStateName) || has("training_args.bin") ||
                               has("random_states_0.pkl") || folder.ends_with(".ckpt");
    if ((!is_a_trainers && !has(kLatestName)) || std::ranges::any_of(*listing, is_of_a_run)) {
        return std::nullopt;
    }
    if (is_a_trainers) {
        return tag_in(storage, folder);
    }
    // A script may do the same, as in `step_500/global_step500`.
    const std::string tag = tag_named_in(storage, folder);
    const NumberedName name(base_name(folder));
    const bool is_named_so = tag == "checkpoint" || tag == "pytorch_model" || name.suits_a_folder();
    return is_named_so && tags_in(storage, folder).size() == 1 ? tag_in(storage, folder) : std::nullopt;
}

}  // namespace ckptscope::pytorch::deepspeed
