#pragma once

#include "tests/support/rank_models.h"

namespace ckptscope::test::sharded {

/// A line for each way in which the folder's files are not the expected ones. Each torch file, and each item
/// of a `.distcp`, is read by itself: its tensors, its plain values, and every byte of its storages. Only the
/// framing of zips and of JSON may differ, and so the offsets in `.metadata`.
std::string differences(const std::string& folder, const Tree& expected);

/// A line for each name whose contents differ.
std::string differences(const Contents& found, const Contents& expected);

/// Flips a bit of the first float32 with this value, and leaves its CRC.
void corrupt_value(std::string& file, float value);

}  // namespace ckptscope::test::sharded
