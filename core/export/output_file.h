#pragma once

#include <cstdio>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/bytes.h"

namespace ckptscope {

/// Writes an export to the local disk atomically: if `produce` throws, whatever was at `path` stays. So that
/// a typo cannot destroy a checkpoint, an existing file is replaced only if it is empty or its name ends in
/// `extension`. Only users who may read all `sources` may read the export.
void write_export(const std::string& path, std::string_view extension,
                  const std::function<void(const Sink&)>& produce,
                  const std::vector<std::string>& sources = {});

/// A sink for an open stream. Error messages call it `name`.
Sink stream_sink(std::FILE* stream, std::string name);

}  // namespace ckptscope
