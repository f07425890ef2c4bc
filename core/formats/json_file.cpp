#include "core/formats/json_file.h"

#include "core/base/limits.h"
#include "core/codec/json_text.h"
#include "core/codec/text_file.h"

namespace ckptscope {

nlohmann::json read_json_file(const Storage& storage, const std::string& path) {
    if (!storage.is_file(path)) {
        return nullptr;
    }
    nlohmann::json object = parse_json_object(
        without_byte_order_mark(read_bytes(Extent::whole(storage.file(path)), limits::kMetadataBytes)), path);
    return object.is_null() ? throw damaged(path, "it is not valid JSON") : std::move(object);
}

}  // namespace ckptscope
