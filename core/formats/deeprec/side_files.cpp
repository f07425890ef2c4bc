#include "core/formats/deeprec/side_files.h"

#include "core/base/path.h"
#include "core/formats/tensorflow/formats.h"
#include "core/model/source/variable_reader.h"

namespace ckptscope::deeprec {
namespace {

constexpr std::string_view kRecord = "-ssd_record";
constexpr std::string_view kRowFiles = "-emb_files";

void require_row_files(const Storage& storage, const std::string& folder, const Variable& ids,
                       JobContext& job) {
    ReadContext context(job);
    stream_box(ids, Box::whole(ids.shape), context, [&](const Values& run) {
        for (std::size_t index = 0; index < run.size(); ++index) {
            if (const FilePtr file = storage.file(join_path(folder, run.text(index) + ".emb"));
                file->size() == 0) {
                throw damaged(file->path(), "this file of rows on SSD is missing or empty");
            }
        }
    });
}

void read_record(const Storage& storage, const std::string& stem, KeyedTable::Part& part, JobContext& job) {
    const std::string prefix = stem + std::string(kRecord);
    part.side_files.push_back(
        {.ending = tensorflow::index_path(kRecord), .file = storage.file(tensorflow::index_path(prefix))});
    const Checkpoint record = tensorflow::V2Format().open(storage, prefix, job);
    for (const FilePtr& shard : record.shards) {
        part.side_files.push_back({.ending = shard->path().substr(stem.size()), .file = shard});
    }
    if (const auto error = std::ranges::find_if(record.findings, &Finding::is_error);
        error != record.findings.end()) {
        throw Error(Error::Kind::Damaged, *error);
    }
    const std::optional<std::size_t> keys = record.index_of("keys");
    part.rows_outside = keys ? record.variables[*keys].count() : 0;
    const std::string folder = stem + std::string(kRowFiles);
    const std::shared_ptr<const Listing> listing =
        storage.is_folder(folder) ? storage.list(folder) : std::make_shared<Listing>();
    for (const Entry& entry : *listing) {
        part.side_files.push_back({.ending = join_path(kRowFiles, entry.name),
                                   .file = storage.file(join_path(folder, entry.name))});
    }
    if (const std::optional<std::size_t> files = record.index_of("files");
        files && record.variables[*files].dtype == DType::Int64) {
        require_row_files(storage, folder, record.variables[*files], job);
    }
}

/// The save with the longest name such that the entry is named `SAVE-TABLE...`. Matching by prefix alone, as
/// DeepRec does, would give step 100 the files of step 1000.
Save* owner_of(std::string_view name, std::vector<Save>& saves) {
    Save* owner = nullptr;
    for (Save& save : saves) {
        if (save.state != SaveState::Missing && name.starts_with(save.name + "-") &&
            (owner == nullptr || save.name.size() > owner->name.size())) {
            owner = &save;
        }
    }
    const bool is_of_a_step = owner != nullptr && !owner->step &&
                              parse_number<std::uint64_t>(split(name.substr(owner->name.size() + 1), '-')[0]);
    return is_of_a_step ? nullptr : owner;
}

}  // namespace

void find_side_files(const Storage& storage, Checkpoint& checkpoint, KeyedTable& table, JobContext& job) {
    for (KeyedTable::Part& part : table.parts) {
        const std::string stem = checkpoint.path + table.scheme->side_stem(table.name_of(part));
        try {
            if (is_plain_name(tensorflow::index_path(std::string(base_name(stem)).append(kRecord))) &&
                (storage.is_file(tensorflow::index_path(stem + std::string(kRecord))) ||
                 storage.is_folder(stem + std::string(kRowFiles)))) {
                read_record(storage, stem, part, job);
            }
        } catch (const Error& error) {
            checkpoint.findings.push_back(Finding::error(error.problem()));
            checkpoint.findings.back().variable = part.entry(table.scheme->admitted[KeyColumn::Values])->name;
        }
    }
    if (table.rows_outside() > 0) {
        checkpoint.facts.push_back(
            {.name = table.name.text(),
             .value = count_of(table.rows_outside(), "more row") + " on SSD, which no figure covers"});
    }
}

void claim_side_files(const Storage& storage, Run& run) {
    const auto is_record = [](const Save& save) { return save.name.ends_with(kRecord) && !save.is_rotated; };
    std::erase_if(run.saves, is_record);
    const std::shared_ptr<const Listing> listing = storage.list(run.folder);
    for (const Entry& entry : *listing) {
        const bool is_rows = entry.is_folder() && entry.name.ends_with(kRowFiles);
        const bool is_of_a_record =
            entry.is_file() && tensorflow::SaveFileName::parse(entry.name).prefix.ends_with(kRecord);
        Save* owner = is_rows || is_of_a_record ? owner_of(entry.name, run.saves) : nullptr;
        if (owner == nullptr) {
            continue;
        }
        owner->files.push_back(entry.name);
        const std::shared_ptr<const Listing> files =
            is_rows ? storage.list(join_path(run.folder, entry.name)) : std::make_shared<Listing>(1, entry);
        for (const Entry& file : *files) {
            owner->bytes += file.size;
        }
    }
}

}  // namespace ckptscope::deeprec
