#include "core/formats/registry.h"

#include "core/formats/paddle/pass_format.h"
#include "core/formats/paddle/pass_layout.h"
#include "core/formats/tensorflow/saver_layout.h"
#include "core/formats/tensorflow/v1_format.h"
#include "core/formats/tensorflow/v2_format.h"

namespace ckptscope {

Registry Registry::built_in() {
    return {
        // A Paddle parameter has no magic number, so its format comes last.
        .formats = {std::make_shared<tensorflow::V2Format>(), std::make_shared<tensorflow::V1Format>(),
                    std::make_shared<paddle::PassFormat>()},
        .layouts = {std::make_shared<tensorflow::SaverLayout>(), std::make_shared<paddle::PassLayout>()},
    };
}

}  // namespace ckptscope
