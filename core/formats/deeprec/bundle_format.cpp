#include "core/formats/deeprec/bundle_format.h"

#include <fmt/format.h>

#include "core/base/path.h"
#include "core/formats/deeprec/base_check.h"
#include "core/formats/deeprec/increment_layout.h"
#include "core/formats/deeprec/side_files.h"
#include "core/formats/deeprec/tables.h"
#include "core/formats/endings.h"

namespace ckptscope::deeprec {
namespace {

bool lies_among_increments(std::string_view path) {
    return base_name(parent_path(path)) == kIncrementFolder;
}

/// The increment's own path, if `path` asks for a replayed increment.
std::optional<std::string> increment_meant(const std::string& path) {
    return path.ends_with(kReplaySuffix) && lies_among_increments(path)
               ? std::optional(without_ending(path, kReplaySuffix))
               : std::nullopt;
}

}  // namespace

std::optional<std::string> BundleFormat::locate(const Storage& storage, const std::string& path) const {
    const std::optional<std::string> increment = increment_meant(path);
    return increment && V2Format::locate(storage, *increment) == increment ? path
                                                                           : V2Format::locate(storage, path);
}

Checkpoint BundleFormat::open(const Storage& storage, const std::string& path, JobContext& job) const {
    if (const std::optional<std::string> increment = increment_meant(path)) {
        return open_replayed(storage, *increment, job);
    }
    Checkpoint checkpoint = V2Format::open(storage, path, job);
    std::vector<KeyedTable> tables = find_tables(checkpoint, kFullScheme);
    for (KeyedTable& table : tables) {
        find_side_files(storage, checkpoint, table, job);
    }
    checkpoint.format.title = tables.empty() ? checkpoint.format.title : "DeepRec";
    if (tables.empty()) {
        tables = find_tables(checkpoint, kIncrementScheme);
        if (lies_among_increments(path) || !tables.empty()) {
            checkpoint.format.title = "DeepRec increment";
            checkpoint.replayed_path = lies_among_increments(path) ? path + std::string(kReplaySuffix) : "";
            add_warning(
                checkpoint.findings, path,
                "this is an increment, which holds only what has changed since a full save",
                checkpoint.replayed_path.empty()
                    ? fmt::format("In its run's {} folder, it can be replayed on that save.",
                                  kIncrementFolder)
                    : fmt::format("Add {} after its name to open it replayed on that save.", kReplaySuffix));
        }
    }
    for (KeyedTable& table : tables) {
        checkpoint.tables.push_back(std::make_shared<const KeyedTable>(std::move(table)));
    }
    return checkpoint;
}

Checkpoint BundleFormat::open_replayed(const Storage& storage, const std::string& increment,
                                       JobContext& job) const {
    const Checkpoint changes = open(storage, increment, job);
    const Run run = IncrementLayout().list(storage, parent_path(parent_path(increment)), job).value_or(Run());
    const Save* listed = run.find_increment(increment);
    const Save* base = listed != nullptr ? run.find(listed->base) : nullptr;
    if (base == nullptr || base->state != SaveState::Complete) {
        throw damaged(
            increment,
            base != nullptr ? fmt::format("its base, {}, is {}", base->name, name_of(base->state))
                            : "the run has no full save before it",
            "An increment gives a whole model only when it is applied to the last full save before it.");
    }
    const auto open_save = [&](const Save& save) { return open(storage, save.path, job); };
    require_own_base(run, *listed, changes, open_save, job);
    return replay(open_save(*base), changes, job);
}

}  // namespace ckptscope::deeprec
