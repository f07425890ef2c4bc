#pragma once

#include <cstdio>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/bytes.h"

namespace ckptscope {

/// Writes an export on the local disk. The file appears whole or not at all: if `produce` throws, whatever
/// was at `path` stays. A slip of the keyboard must not cost a checkpoint, so an existing file is replaced
/// only if it is empty or its name ends in `extension`. Only those who may read all `sources` may read it.
void write_export(const std::string& path, std::string_view extension,
                  const std::function<void(const Sink&)>& produce,
                  const std::vector<std::string>& sources = {});

/// A sink for an open stream, which errors call `name`.
Sink stream_sink(std::FILE* stream, std::string name);

}  // namespace ckptscope
