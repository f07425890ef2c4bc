#pragma once

#include "core/io/file.h"
#include "core/remote/downloads.h"

namespace ckptscope::remote {

/// Its readers fetch little for random reads, and read further and further ahead for sequential reads.
FilePtr object_file(std::shared_ptr<Downloads> downloads, Downloads::ObjectPtr object, std::string identity,
                    JobLink job);

}  // namespace ckptscope::remote
