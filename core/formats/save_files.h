#pragma once

#include "core/io/storage.h"
#include "core/model/run.h"

// The files that make up a save.
namespace ckptscope {

inline bool is_ledger(const Entry& entry) {
    return entry.name.starts_with(kLedgerName);
}

/// The relative names of all that is no folder in and below `folder`, a ledger aside.
std::vector<std::string> files_below(const Storage& storage, const std::string& folder);

/// The save that is this one entry of `folder`, with its size and time.
Save save_of_entry(const Storage& storage, const std::string& folder, const Entry& entry);
/// Gives the save the number in its name.
void set_step(Save& save, std::uint64_t step);
/// By step, then by name. Those without a step come first.
void sort_by_step(std::vector<Save>& saves);

}  // namespace ckptscope
