#include "core/formats/registry.h"

#include "core/formats/deeprec/bundle_format.h"
#include "core/formats/deeprec/increment_layout.h"
#include "core/formats/gguf/gguf_format.h"
#include "core/formats/graphengine/model_format.h"
#include "core/formats/keras/keras_format.h"
#include "core/formats/mindspore/ckpt_format.h"
#include "core/formats/numpy/npz_format.h"
#include "core/formats/orbax/formats.h"
#include "core/formats/paddle/formats.h"
#include "core/formats/paddle/layouts.h"
#include "core/formats/pytorch/dcp_format.h"
#include "core/formats/pytorch/deepspeed/deepspeed_format.h"
#include "core/formats/pytorch/fsdp/ranks_format.h"
#include "core/formats/pytorch/layouts.h"
#include "core/formats/pytorch/megatron/megatron_format.h"
#include "core/formats/pytorch/weights_format.h"
#include "core/formats/tensorflow/formats.h"
#include "core/formats/tensorflow/graph_files.h"
#include "core/formats/tensorflow/layouts.h"

namespace ckptscope {

Registry Registry::built_in() {
    Registry registry{
        // A Paddle parameter has no magic number, so its format comes last.
        .formats = {std::make_shared<deeprec::BundleFormat>(), std::make_shared<tensorflow::V1Format>(),
                    std::make_shared<paddle::TarFormat>(),
                    std::make_shared<pytorch::deepspeed::DeepSpeedFormat>(),
                    std::make_shared<pytorch::megatron::MegatronFormat>(),
                    std::make_shared<pytorch::fsdp::RanksFormat>(), std::make_shared<pytorch::DcpFormat>(),
                    std::make_shared<pytorch::WeightsFormat>(pytorch::Encoding::Safetensors),
                    std::make_shared<pytorch::WeightsFormat>(pytorch::Encoding::Torch),
                    std::make_shared<numpy::NpzFormat>(), std::make_shared<mindspore::CkptFormat>(),
                    std::make_shared<paddle::FluidFormat>(), std::make_shared<paddle::PickleFormat>(),
                    std::make_shared<gguf::GgufFormat>(), std::make_shared<keras::KerasFormat>(),
                    std::make_shared<orbax::OrbaxFormat>(), std::make_shared<orbax::MsgpackFormat>(),
                    std::make_shared<paddle::PassFormat>()},
        .layouts = {tensorflow::saved_model_layout(), std::make_shared<deeprec::IncrementLayout>(),
                    paddle::pass_layout(), mindspore::folder_layout(), pytorch::trainer_layout(),
                    pytorch::lightning_layout(), pytorch::deepspeed_layout(), pytorch::megatron_layout(),
                    pytorch::verl_layout(), pytorch::dcp_layout(), keras::backup_layout(),
                    orbax::manager_layout(), orbax::flax_layout()},
        // GraphEngine graphs are recognised by their contents, TensorFlow graphs by their names.
        .graphs = {std::make_shared<graphengine::ModelFormat>(), std::make_shared<tensorflow::GraphFiles>()},
    };
    // For these layouts a single file is enough to make a run, so they come last.
    for (const std::vector<ScriptRules>& rules : {paddle::script_rules(),
                                                  pytorch::script_rules(),
                                                  {orbax::msgpack_rules(), keras::checkpoint_rules()}}) {
        std::ranges::copy(script_layouts(rules), std::back_inserter(registry.layouts));
    }
    return registry;
}

bool Registry::must_hold_only_saves(const Storage& storage, const std::string& folder) {
    return pytorch::is_numbered_by_accelerate(storage, folder);
}

}  // namespace ckptscope
