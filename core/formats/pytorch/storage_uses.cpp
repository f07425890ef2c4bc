#include "core/formats/pytorch/storage_uses.h"

#include <ranges>

#include "core/formats/pytorch/tensors.h"
#include "core/formats/view_source.h"

namespace ckptscope::pytorch {
namespace {

/// `given` starts with the storage. For a tensor, the offset, the shape and the strides follow.
StorageUse use_of_storage(const Pickle& pickle, const StorageId& storage, std::span<const Id> given) {
    constexpr std::uint64_t kAll = std::numeric_limits<std::uint64_t>::max();
    const TensorType* named =
        given.size() > kDtypeArgument ? type_at(pickle, given[kDtypeArgument]) : nullptr;
    const TensorType* type = named != nullptr ? named : storage.type;
    if (type == nullptr || type->torch.empty() || given.size() < 4) {
        return {.run = kAll, .end = kAll};
    }
    const std::optional<std::uint64_t> offset = pickle.count(given[1]);
    const std::optional<Shape> shape = size_at(pickle, given[2]);
    const std::optional<Shape> strides = size_at(pickle, given[3]);
    if (!offset || !shape || !strides ||
        !View{.blob = {.bytes = {.length = storage.bytes().value_or(0)}},
              .dtype = type->copy_dtype(),
              .offset = *offset,
              .shape = *shape,
              .strides = *strides}
             .fits()) {
        return {.run = kAll, .end = kAll};
    }
    if (element_count(*shape) == 0) {
        return {};
    }
    const std::uint64_t width = width_of(type->copy_dtype());
    StorageUse use{.offset = *offset * width, .run = width, .end = (*offset + 1) * width};
    for (std::size_t axis = 0; axis < shape->size(); ++axis) {
        if ((*shape)[axis] > 1) {
            use.axes.push_back({.length = (*shape)[axis], .stride = (*strides)[axis] * width});
            use.end += (use.axes.back().length - 1) * use.axes.back().stride;
        }
    }
    std::ranges::sort(use.axes, std::greater(), &StorageUse::Axis::stride);
    for (; !use.axes.empty() && use.axes.back().stride <= use.run; use.axes.pop_back()) {
        use.run += (use.axes.back().length - 1) * use.axes.back().stride;
    }
    return use;
}

/// A part of a storage, and a copy of it that starts as zeros.
struct StorageBlock {
    std::string_view bytes;
    std::uint64_t start = 0;
    std::string kept;
};

/// Copies the runs along `axes`. `reach` is the distance from `first` to the end of the last run.
void keep_runs(StorageBlock& block, std::span<const StorageUse::Axis> axes, std::uint64_t first,
               std::uint64_t reach, const JobContext& job) {
    const std::uint64_t from = std::max(first, block.start);
    const std::uint64_t to = std::min(first + reach, block.start + block.bytes.size());
    if (from >= to) {
        return;
    }
    if (axes.empty()) {
        block.bytes.copy(&block.kept[from - block.start], to - from, from - block.start);
        return;
    }
    job.throw_if_cancelled();
    const auto [length, stride] = axes.front();
    const std::uint64_t inner = reach - ((length - 1) * stride);
    for (std::uint64_t index = from - first >= inner ? (from - first - inner) / stride : 0;
         index < length && first + (index * stride) < to; ++index) {
        keep_runs(block, axes.subspan(1), first + (index * stride), inner, job);
    }
}

}  // namespace

StorageUses storage_uses(const Pickle& pickle) {
    StorageUses uses;
    const auto add = [&](Id user, Id id, std::span<const Id> given) {
        if (const std::optional<StorageId> storage = StorageId::at(pickle, id)) {
            uses[storage->key].insert_or_assign(user, use_of_storage(pickle, *storage, given));
        }
    };
    add(pickle.root, pickle.root, {});
    std::vector<bool> is_seen(pickle.values.size());
    for (std::vector<Id> waiting = {pickle.root}; !waiting.empty();) {
        const Id id = waiting.back();
        waiting.pop_back();
        if (id == kAbsent || is_seen[id]) {
            continue;
        }
        is_seen[id] = true;
        std::span<const Id> given = pickle.items(id, Container::Kind::Tuple);
        for (const Id child : pickle.children(id)) {
            add(id, child, std::exchange(given, {}));
            waiting.push_back(child);
        }
    }
    return uses;
}

NewFile with_unused_bytes_zeroed(NewFile storage, std::map<Id, StorageUse> uses) {
    storage.produce = [produce = std::move(storage.produce), uses = std::move(uses)](ReadContext& context,
                                                                                     const Sink& sink) {
        std::uint64_t position = 0;
        produce(context, [&](std::string_view bytes) {
            StorageBlock block{.bytes = bytes, .start = position, .kept = std::string(bytes.size(), '\0')};
            for (const StorageUse& use : uses | std::views::values) {
                keep_runs(block, use.axes, use.offset, use.end - use.offset, context.job());
            }
            sink(block.kept);
            position += bytes.size();
        });
    };
    return storage;
}

}  // namespace ckptscope::pytorch
