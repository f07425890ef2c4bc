#pragma once

#include "core/formats/registry.h"
#include "core/formats/writable_format.h"
#include "core/model/edit/destination.h"

// Fits a draft to the format that it is written in.
namespace ckptscope {

/// The id of the format that the draft names, or else of the one that suits it.
std::string_view format_meant(const Registry& registry, const OpenDraft& draft,
                              const Destination& destination);

/// A single file, or another format, gets only the main weights. The other parts then need no checks.
OpenDraft with_written_parts(OpenDraft draft, const WritableFormat& writer, const Destination& destination,
                             Remarks& remarks);

/// For a draft that converts its base. What ranks wrote is merged into a model that loads, so without the
/// optimizer's state unless that is selected.
OpenDraft for_merging(const Registry& registry, OpenDraft draft, Remarks& remarks);

/// A sharded job has its adapter under PEFT's inner names, so a saved adapter is renamed to those.
OpenDraft with_adapter_names(OpenDraft draft);

/// Gives the weights of the base and of the sources their slots, where finding those takes reading values.
OpenDraft with_state_placed(const Registry& registry, OpenDraft draft, JobContext& job);

}  // namespace ckptscope
