#pragma once

#include "core/codec/message_view.h"
#include "core/model/tensor/dtype.h"

// What takes GraphEngine's full schema.
namespace ckptscope::graphengine {

/// Throws unless every known message of a binary model is well formed, and nested within the limit.
void check_binary(const MessageFile& file, JobContext& job);

/// The model in the other encoding. Throws if it has a field or a value that the schema does not know, since
/// that has either no name or no number.
std::string transcoded(const MessageFile& file, JobContext& job);

DType dtype_of(const Field& field);

}  // namespace ckptscope::graphengine
