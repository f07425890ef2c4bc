#pragma once

#include "core/io/file.h"
#include "core/remote/downloads.h"

namespace ckptscope::remote {

/// Its readers fetch little for scattered reads, and further and further ahead while they go straight on.
FilePtr object_file(std::shared_ptr<Downloads> downloads, Downloads::ObjectPtr object, std::string identity);

}  // namespace ckptscope::remote
