#pragma once

#include "core/codec/message_view.h"
#include "core/model/tensor/dtype.h"

// The operations that need GraphEngine's full schema.
namespace ckptscope::graphengine {

/// Throws unless every known message of a binary model is well formed, and nested within the limit.
void check_binary(const MessageFile& file, JobContext& job);

/// Converts the model to the other encoding. Throws on a field or a value that the schema does not know,
/// since its name or its number would be missing.
std::string transcoded(const MessageFile& file, JobContext& job);

DType dtype_of(const Field& field);

}  // namespace ckptscope::graphengine
