#include "core/formats/mindspore/ckpt_format.h"

#include <fmt/format.h>

#include "core/base/path.h"
#include "core/formats/mindspore/joining.h"
#include "core/formats/mindspore/tensors.h"
#include "core/formats/structure.h"

namespace ckptscope::mindspore {
namespace {

void read_single(const FilePtr& file, Checkpoint& checkpoint, JobContext& job) {
    FileContents contents = FileContents::read(file, job);
    const auto stored = std::make_shared<StoredEntries>();
    stored->has_trailer = contents.entries.trailer.has_value();
    for (std::size_t index = 0; const Tensor& tensor : contents.entries.tensors) {
        stored->by_tag[tensor.tag] = {index++, tensor.bodies};
    }
    if (const std::optional<Checksum> file_checksum = contents.file_checksum()) {
        checkpoint.file_checksums = {*file_checksum};
    }
    if (const std::optional<Checksum>& trailer = contents.entries.trailer) {
        checkpoint.facts.push_back(
            {.name = "CRC trailer",
             .value = fmt::format("{:08x}{}", trailer->expected,
                                  checkpoint.file_checksums.empty()
                                      ? ", not checked: MindSpore leaves map tensors out of it"
                                      : "")});
    }
    if (const std::string folder = parent_path(file->path()); rank_of_folder(base_name(folder))) {
        checkpoint.facts.push_back({.name = "Rank",
                                    .value = fmt::format("{}, by itself. {} opens all ranks together.",
                                                         base_name(folder), parent_path(folder))});
    }
    checkpoint.origin = stored;
    checkpoint.shards = {file};
    checkpoint.variables = std::move(contents.variables);
    checkpoint.findings = std::move(contents.findings);
}

}  // namespace

std::optional<std::string> CkptFormat::locate(const Storage& storage, const std::string& path) const {
    const std::optional<Entry> entry = storage.status(path);
    const std::string name(base_name(path));
    const std::string folder = parent_path(path);
    bool is_ours = false;
    if (entry && entry->is_file()) {
        is_ours = kind_of_file(storage.file(path)) != FileKind::Other ||
                  (SaveName::parse(name) &&
                   std::ranges::count(checkpoint_files_in(storage, folder), name, &Entry::name) > 0);
    } else if (!entry && (name.ends_with(kEnding) || SaveName::parse(name)) && storage.is_folder(folder)) {
        is_ours = RankFiles::in(storage, folder).saves.contains(name);
    }
    return is_ours ? std::optional(path) : std::nullopt;
}

Checkpoint CkptFormat::open(const Storage& storage, const std::string& path, JobContext& job) const {
    Checkpoint checkpoint{.format = info(), .path = path, .name = std::string(base_name(path))};
    const RankFiles ranks = storage.status(path) ? RankFiles() : RankFiles::in(storage, parent_path(path));
    const bool is_joined = ranks.saves.contains(checkpoint.name);
    std::optional<StrategyKnowledge> knowledge;
    if (is_joined) {
        checkpoint.format.shard_noun = "rank";
        knowledge = join_ranks(storage, ranks, checkpoint, job);
    } else {
        read_single(storage.file(path), checkpoint, job);
    }
    checkpoint.format.has_checksums = checkpoint.file_checksums.size() == checkpoint.shards.size();
    settle_structure(checkpoint);
    assign_roles(checkpoint);
    if (knowledge) {
        reject_misjoined(checkpoint, *knowledge, job);
    }
    const auto is_unfinished = [](const FilePtr& file) { return file->name().ends_with(".tmp"); };
    if (std::ranges::any_of(checkpoint.shards, is_unfinished)) {
        add_error(checkpoint.findings, path, "this save was never finished, so it may lack variables");
    }
    return checkpoint;
}

}  // namespace ckptscope::mindspore
