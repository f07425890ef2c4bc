#pragma once

#include <nlohmann/json.hpp>

#include "core/io/storage.h"

namespace ckptscope {

/// Null if there is no such file. Throws if it is not a JSON object.
nlohmann::json read_json_file(const Storage& storage, const std::string& path);

}  // namespace ckptscope
