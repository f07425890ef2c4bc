#pragma once

#include <functional>

#include "core/io/storage.h"
#include "core/model/run/run.h"

// The files that make up a save.
namespace ckptscope {

inline bool is_ledger(const Entry& entry) {
    return entry.name.starts_with(kLedgerName);
}

/// The relative names of all that is no folder in and below `folder`, a ledger aside.
std::vector<std::string> files_below(const Storage& storage, const std::string& folder);

/// The save that is this one entry of `folder`, with its size and time.
Save save_of_entry(const Storage& storage, const std::string& folder, const Entry& entry);
/// Those of the folder's entries that `is_save` picks by their paths. One that cannot be looked into is
/// somebody else's.
std::vector<Entry> entries_where(const Storage& storage, const std::string& folder,
                                 const std::function<bool(const Entry&, const std::string& path)>& is_save);

std::vector<Save> saves_of_entries(const Storage& storage, const std::string& folder,
                                   const std::vector<Entry>& entries);

/// `entries` and those that are named like them, which may be damaged, unreadable or just begun. An earlier
/// folder that can be read is not taken, since it may hold samples.
std::vector<Entry> with_namesakes(const Storage& storage, const std::string& folder,
                                  std::vector<Entry> entries);

}  // namespace ckptscope
