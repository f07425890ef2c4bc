#include "core/formats/pytorch/tensors.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <set>

#include "core/base/limits.h"
#include "core/codec/pickle_numpy.h"
#include "core/formats/numpy/npy_array.h"
#include "core/formats/pytorch/plain_values.h"
#include "core/formats/storing.h"
#include "core/formats/view_source.h"
#include "core/model/source/concat_source.h"
#include "core/model/source/plain_source.h"

namespace ckptscope::pytorch {
namespace {

using pickle::operator+;  // NOLINT(misc-unused-using-decls): the check misses operators
using Kind = Container::Kind;

/// The index of the scheme among the arguments of `_rebuild_qtensor`.
constexpr std::size_t kSchemeArgument = 4;

bool has_flag(const Pickle& pickle, Id flags, std::string_view name) {
    const auto* flag = pickle.as<bool>(pickle.find(flags, name));
    return flag != nullptr && *flag;
}

const Blob& storage_named(const TorchFile& file, const std::string& key) {
    const auto found = file.storages.find(key);
    if (found == file.storages.end()) {
        throw damaged(file.pickle.file->path(), fmt::format("its storage, {}, cannot be found", key));
    }
    return found->second;
}

/// Nearest first, and with a limit, since an attribute may lead back to the whole model.
std::vector<ConcatPart> storages_below(const TorchFile& file, Id root) {
    std::vector<ConcatPart> storages;
    std::set<std::string> keys;
    std::unordered_set<Id> seen = {root, kAbsent};
    std::vector<Id> reached = {root};
    for (std::size_t next = 0; next < reached.size(); ++next) {
        const std::optional<StorageId> storage = StorageId::at(file.pickle, reached[next]);
        if (storage && keys.insert(storage->key).second) {
            const Blob& blob = storage_named(file, storage->key);
            const Extent stored = blob.packed.value_or(blob.bytes);
            storages.push_back(
                {.source = std::make_shared<PlainSource>(stored, blob.checksum), .bytes = stored.length});
        }
        const std::span<const Id> children = file.pickle.children(reached[next]);
        std::ranges::copy_if(
            children.first(std::min(children.size(), limits::kSearchedValues - reached.size())),
            std::back_inserter(reached), [&seen](Id id) { return seen.insert(id).second; });
    }
    return storages;
}

/// The integers of a quantized tensor, with their scale, zero point and axis. `numbers` is the text of those
/// that are plain values, and `tensors` has the rest.
class QuantizedSource final : public Source {
public:
    QuantizedSource(SourcePtr integers, std::string numbers, std::vector<Variable> tensors)
        : integers_(std::move(integers)), numbers_(std::move(numbers)), tensors_(std::move(tensors)) {}

    std::unique_ptr<ElementReader> open(ReadContext& context) const override {
        return integers_->open(context);
    }
    std::vector<Extent> extents() const override { return integers_->extents(); }
    bool can_seek() const override { return integers_->can_seek(); }
    std::optional<Checksum> checksum() const override { return integers_->checksum(); }
    void check_encoding(ReadContext& context) const override {
        integers_->check_encoding(context);
        for (const Variable& tensor : tensors_) {
            tensor.pieces[0].source->check(context);
        }
    }
    bool has_scale() const override { return true; }
    std::string quantization(ReadContext& context) const override {
        std::string bytes = numbers_;
        for (const Variable& tensor : tensors_) {
            stream_values(tensor, context, [&bytes](std::string_view part) { bytes += part; });
        }
        return bytes;
    }

private:
    SourcePtr integers_;
    std::string numbers_;
    std::vector<Variable> tensors_;
};

}  // namespace

std::optional<TensorCall> TensorCall::at(const Pickle& pickle, Id id, pickle::Route route) {
    constexpr int kMostWrappers = 4;
    TensorCall call{.holder = id, .route = std::move(route)};
    for (int depth = 0; depth < kMostWrappers && call.holder != kAbsent; ++depth) {
        if (call.arguments == Object::Arguments && pickle.as<Object>(call.holder) == nullptr) {
            break;
        }
        const std::string name = call.name(pickle);
        const std::span<const Id> given = call.given(pickle);
        const bool wraps_one = name.starts_with("_rebuild_parameter") || name.ends_with("_from_cpu_tensor");
        if (wraps_one && !given.empty()) {
            call = {.holder = given[0], .route = call.route + call.arguments + 0};
        } else if (name.starts_with("_rebuild_from_type") && given.size() >= 3) {
            call = {.holder = pickle.children(call.holder)[call.arguments],
                    .route = call.route + call.arguments,
                    .function = 0,
                    .arguments = 2};
        } else {
            return name.starts_with("_rebuild_") ? std::optional(std::move(call)) : std::nullopt;
        }
    }
    return std::nullopt;
}

std::string TensorCall::name(const Pickle& pickle) const {
    const auto* global =
        holder != kAbsent ? pickle.as<pickle::Global>(pickle.children(holder)[function]) : nullptr;
    return global != nullptr && global->module.starts_with("torch.") ? global->name : "";
}

std::span<const Id> TensorCall::given(const Pickle& pickle) const {
    return pickle.items(holder != kAbsent ? pickle.children(holder)[arguments] : kAbsent, Kind::Tuple);
}

std::optional<StorageId> TensorCall::storage(const Pickle& pickle) const {
    return given(pickle).empty() ? std::nullopt : StorageId::at(pickle, given(pickle)[0]);
}

std::optional<std::string> TensorCall::quantization(const Pickle& pickle) const {
    if (name(pickle) != "_rebuild_qtensor" || given(pickle).size() <= kSchemeArgument) {
        return std::nullopt;
    }
    return "quantized " + shown_value(pickle, given(pickle)[kSchemeArgument]).value_or("by channel");
}

std::optional<Shape> size_at(const Pickle& pickle, Id id) {
    const bool is_size = pickle.callee(id) == "torch.Size" && pickle.arguments(id).size() == 1;
    return pickle::shape_at(pickle, is_size ? pickle.arguments(id)[0] : id);
}

const TensorType* type_at(const Pickle& pickle, Id id) {
    const auto* global = pickle.as<pickle::Global>(id);
    return global != nullptr ? TensorType::named(&TensorType::torch, global->name) : nullptr;
}

/// A tensor that is made of others, such as a sparse tensor or a DTensor. Their bytes are checked and
/// compared. Its shape is the first among its arguments, or among a sparse tensor's parts.
Variable TensorReader::read_opaque(const TensorCall& call) const {
    const Pickle& pickle = file_->pickle;
    const std::span<const Id> given = call.given(pickle);
    const bool is_sparse = call.name(pickle) == "_rebuild_sparse_tensor" && given.size() > 1;
    std::optional<Shape> shape;
    for (const Id id : is_sparse ? pickle.items(given[1], Kind::Tuple) : given) {
        shape = shape ? shape : size_at(pickle, id);
    }
    std::vector<ConcatPart> parts = storages_below(*file_, call.holder);
    if (parts.empty()) {  // A meta tensor has no bytes, and still belongs to its file.
        parts.push_back({.source = std::make_shared<PlainSource>(Extent{.file = pickle.file})});
    }
    return variable_over(concat_source(std::move(parts)), DType::Opaque,
                         shape && is_possible(*shape) ? *shape : Shape());
}

Variable TensorReader::read(const TensorCall& call) {
    Variable variable = read_stored(call);
    return call.name(file_->pickle) == "_rebuild_qtensor" ? with_scale(std::move(variable), call) : variable;
}

Variable TensorReader::read_array(Id id) {
    if (const auto known = arrays_.find(id); known != arrays_.end()) {
        return known->second;
    }
    const std::optional<pickle::Array> array = pickle::array_at(file_->pickle, id);
    std::optional<Variable> variable =
        array ? numpy::pickled_variable(*array, numpy::dtype_of(array->type), file_->checksum) : std::nullopt;
    if (!variable) {
        throw damaged(file_->pickle.file->path(),
                      "this NumPy array is incomplete, or its shape does not agree with its data");
    }
    variable->is_pickled_array = true;
    return arrays_[id] = *variable;
}

/// The scheme is `(per_tensor_affine, scale, zero)` or `(per_channel_affine, scales, zeros, axis)`. The
/// scales and zeros are tensors, or in old files lists.
Variable TensorReader::with_scale(Variable integers, const TensorCall& call) {
    const Pickle& pickle = file_->pickle;
    const std::span<const Id> given = call.given(pickle);
    const std::span<const Id> scheme =
        pickle.items(given.size() > kSchemeArgument ? given[kSchemeArgument] : kAbsent, Kind::Tuple);
    if (scheme.size() < 3 || scheme.size() > 4) {
        throw damaged(pickle.file->path(), "the pickle does not say how it is quantized");
    }
    std::string numbers;
    std::vector<Variable> tensors;
    std::string key = fmt::format("quantized {}", fmt::ptr(integers.pieces[0].source.get()));
    for (const Id& id : scheme.subspan(1)) {
        if (const std::optional<TensorCall> part = TensorCall::at(pickle, id, {})) {
            key +=
                fmt::format(" {}", fmt::ptr(tensors.emplace_back(read_stored(*part)).pieces[0].source.get()));
            continue;
        }
        for (const Id number : pickle.is(id, Kind::List) ? pickle.children(id) : std::span(&id, 1)) {
            numbers += pickle.plain_text(number).value_or("?") + " ";
        }
    }
    SourcePtr& source = sources_[key + " " + numbers];
    if (!source) {
        source = std::make_shared<QuantizedSource>(integers.pieces[0].source, std::move(numbers),
                                                   std::move(tensors));
    }
    integers.pieces[0].source = source;
    return integers;
}

Variable TensorReader::read_stored(const TensorCall& call) {
    const Pickle& pickle = file_->pickle;
    const std::string name = call.name(pickle);
    if (!name.starts_with("_rebuild_tensor") && name != "_rebuild_qtensor") {
        return read_opaque(call);
    }
    const std::span<const Id> given = call.given(pickle);
    const std::optional<StorageId> storage = call.storage(pickle);
    if (!storage || given.size() < 4 || !pickle.count(given[1]) || !size_at(pickle, given[2]) ||
        !size_at(pickle, given[3])) {
        throw damaged(pickle.file->path(), "the pickle does not say where its values are");
    }
    const TensorType* type = name.ends_with("_v3") && given.size() > kDtypeArgument
                                 ? type_at(pickle, given[kDtypeArgument])
                                 : storage->type;
    if (type == nullptr || type->torch.empty()) {
        return read_opaque(call);
    }
    View view{.blob = storage_named(*file_, storage->key),
              .dtype = type->copy_dtype(),
              .offset = *pickle.count(given[1]),
              .shape = *size_at(pickle, given[2]),
              .strides = *size_at(pickle, given[3]),
              .order = file_->order,
              .is_conjugated = has_flag(pickle, given.back(), "conj"),
              .is_negated = has_flag(pickle, given.back(), "neg")};
    if (!view.fits() || storage->bytes() != view.blob.bytes.length) {
        throw damaged(pickle.file->path(), "its shape does not agree with the length of its storage");
    }
    Variable variable = type->variable(view.shape);
    SourcePtr& source =
        sources_[fmt::format("{} {} {} {} {} {} {}", type->torch, view.offset, view.shape, view.strides,
                             view.is_conjugated, view.is_negated, storage->key)];
    source = source ? source : std::make_shared<ViewSource>(std::move(view));
    variable.pieces = {{.box = Box::whole(variable.shape), .source = source}};
    return variable;
}

}  // namespace ckptscope::pytorch
