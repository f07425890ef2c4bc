#pragma once

#include "core/codec/pickle_edits.h"
#include "core/formats/pytorch/torch_file.h"

namespace ckptscope::pytorch {

/// The call that would rebuild a tensor, within any parameter or subclass that wraps it.
struct TensorCall {
    /// The value whose children are the function and its arguments, and the route to it.
    Id holder = kAbsent;
    pickle::Route route;
    std::size_t function = Object::Callee;
    std::size_t arguments = Object::Arguments;

    /// Nullopt unless `id`, which `route` leads to, is a tensor.
    static std::optional<TensorCall> at(const Pickle& pickle, Id id, pickle::Route route);

    std::string name(const Pickle& pickle) const;
    std::span<const Id> given(const Pickle& pickle) const;
    /// Nullopt for a sparse or a meta tensor.
    std::optional<StorageId> storage(const Pickle& pickle) const;
    /// For a quantized tensor, its scheme with the scale and the zero point, as they are shown.
    std::optional<std::string> quantization(const Pickle& pickle) const;
};

/// The index of the dtype among the arguments of `_rebuild_tensor_v3`.
inline constexpr std::size_t kDtypeArgument = 6;

/// A tuple or a `torch.Size`.
std::optional<Shape> size_at(const Pickle& pickle, Id id);
/// Null unless it is a known dtype.
const TensorType* type_at(const Pickle& pickle, Id id);

/// Turns a file's tensors into variables. Tied tensors share one source.
class TensorReader {
public:
    explicit TensorReader(const TorchFile& file) : file_(&file) {}

    /// An unnamed variable. Throws if its values cannot be found.
    Variable read(const TensorCall& call);
    /// Like `read`, for a NumPy array.
    Variable read_array(Id id);

private:
    Variable read_stored(const TensorCall& call);
    Variable with_scale(Variable integers, const TensorCall& call);
    Variable read_opaque(const TensorCall& call) const;

    const TorchFile* file_;
    /// Keyed by a string that identifies the view completely.
    std::map<std::string, SourcePtr> sources_;
    std::map<Id, Variable> arrays_;
};

}  // namespace ckptscope::pytorch
