#pragma once

#include <functional>
#include <string>

#include "core/archive/records.h"
#include "tests/support/scratch.h"

// A checksum turns nearly every changed byte away before it reaches the parser behind it. These make the
// checksums anew. Names are relative to the folder, which must outlive the result.
namespace ckptscope::test {

struct Varied {
    std::string seed;
    /// Writes these bytes where the seed was.
    std::function<void(const std::string&)> place;
};

/// The file as it is.
Varied whole_file(const Scratch& folder, const std::string& name);
/// A new file, which `wrap` makes of the bytes.
Varied wrapped(const Scratch& folder, const std::string& name, std::string seed,
               std::function<std::string(const std::string&)> wrap = std::identity());

/// The entries of a sorted table that has one block.
Varied table_block(const Scratch& folder, const std::string& name);
/// The values in a V2 checkpoint that has one shard.
Varied bundle_data(const Scratch& folder, const std::string& prefix);
Varied object_graph(const Scratch& folder, const std::string& prefix);
/// The last record of an event file.
Varied event_record(const Scratch& folder, const std::string& name);
Varied tar_file(const Scratch& folder, const std::string& name, std::string seed);
/// The first record of its kind in a `.ckptz`. For any but the index, the archive loses its end.
Varied archive_record(const Scratch& folder, const std::string& name, archive::RecordKind kind);

}  // namespace ckptscope::test
