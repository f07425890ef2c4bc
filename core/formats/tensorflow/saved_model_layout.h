#pragma once

#include <memory>

#include "core/formats/run_layout.h"

namespace ckptscope::tensorflow {

/// Numbered SavedModel folders, as Keras 2 writes one for each epoch.
std::shared_ptr<const RunLayout> saved_model_layout();

}  // namespace ckptscope::tensorflow
