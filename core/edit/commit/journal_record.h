#pragma once

#include <set>

#include "core/model/edit/plan.h"

namespace ckptscope {

/// The version of the pins and records in `_ckptscope/`.
inline constexpr std::uint32_t kLedgerVersion = 1;
/// The version of a record with kept files, which a reader of version 1 would leave in the trash.
inline constexpr std::uint32_t kLedgerVersionWithKeptFiles = 2;

/// A plan as the journal stores it: enough to finish it, roll it back or undo it. All paths are relative.
struct JournalRecord {
    struct Entry : Step {
        /// The inode of an arriving entry. After an exchange, it identifies the entry if its stamp cannot.
        std::uint64_t serial = 0;
        /// A CRC of the CRCs of the written files. It shows whether a copy still holds what we wrote.
        std::optional<std::uint32_t> crc;
        /// The time of `enclosing_save()` before the change.
        std::optional<Time> save_time;
    };

    std::uint64_t number = 0;
    std::string title;
    Time time;
    std::optional<std::uint64_t> undoes;
    std::optional<std::string> resumed_before;
    std::string framework;
    /// A digest of the folder's path, to distinguish a copy of the run from the original.
    std::string home;
    /// The file system can swap two folders in one step.
    bool exchanges = false;
    std::vector<Entry> steps;
    std::vector<KeptFile> kept;
    /// See `Plan::faults`.
    std::vector<Fault> faults;

    static JournalRecord of(const Plan& plan, const Folder& folder);
    /// Throws if the text is damaged or of a later version. Errors name `path`.
    static JournalRecord parse(const std::string& text, const std::string& path);
    std::string text() const;

    bool has(Step::Action action) const;
    /// Whether the entry at `place` holds the bytes that `step` wrote.
    bool is_written_by(const Entry& step, const Folder& folder, const std::string& place,
                       ReadContext& context) const;
};

/// Faults in the journal's encoding, for the cache. Bytes that do not parse hold none.
std::string encoded_faults(const std::vector<Fault>& faults);
std::vector<Fault> decoded_faults(std::string_view bytes);

std::string home_of(const Folder& folder);

inline constexpr std::uint64_t kSampledBytes = 65'536;
/// The CRC of a small file, or of `kSampledBytes` from all over a large one. It identifies a kept file in a
/// copy of the run, where the times differ.
std::uint32_t sample_crc_of(const Folder& folder, const std::string& name);

/// `JournalRecord::Entry::crc` for a file or a folder as it is now, without the files whose names are `name`
/// followed by one of `left_out`.
std::uint32_t crc_of(const Folder& folder, const std::string& name, ReadContext& context,
                     const std::set<std::string>& left_out = {});
/// `JournalRecord::Entry::crc`, computed from a map of file names to their CRCs.
std::uint32_t crc_of(const std::map<std::string, std::uint32_t>& files);

}  // namespace ckptscope
