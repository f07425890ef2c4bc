#pragma once

#include <functional>

#include "core/formats/run_policy.h"
#include "core/io/storage.h"
#include "core/model/run/run.h"

namespace ckptscope {

inline bool is_ledger(const Entry& entry) {
    return entry.name.starts_with(kLedgerName);
}

/// The relative names of everything in and below `folder`, except folders and the ledger.
std::vector<std::string> files_below(const Storage& storage, const std::string& folder);

/// The save that is this one entry of `folder`, with its size and time.
Save save_of_entry(const Storage& storage, const std::string& folder, const Entry& entry,
                   const RunPolicy* policy = nullptr);
/// The folder's entries whose paths `is_save` accepts. An entry that cannot be examined is assumed to be
/// unrelated, and is skipped.
std::vector<Entry> entries_where(const Storage& storage, const std::string& folder,
                                 const std::function<bool(const Entry&, const std::string& path)>& is_save);

std::vector<Save> saves_of_entries(const Storage& storage, const std::string& folder,
                                   const std::vector<Entry>& entries, const RunPolicy* policy = nullptr);

/// `entries` plus entries with similar names, which may be damaged, unreadable or just-started saves. An
/// earlier folder that is readable is left out, since it may hold samples and not a save.
std::vector<Entry> with_similar_names(const Storage& storage, const std::string& folder,
                                      std::vector<Entry> entries);

}  // namespace ckptscope
