#pragma once

#include <string_view>

namespace ckptscope::protocol {

/// The program's version, and a digest of the headers that define what is sent: "0.2.0-3fa85f641b2c". Fields
/// are numbered by position, so two ends talk only if theirs are equal.
std::string_view version();

}  // namespace ckptscope::protocol
