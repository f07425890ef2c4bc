#include "core/formats/pytorch/ranks/patches.h"

#include <ranges>

#include "core/base/limits.h"
#include "core/formats/pytorch/tensor_types.h"
#include "core/formats/storing.h"
#include "core/model/source/computed_sources.h"
#include "core/model/source/variable_reader.h"

namespace ckptscope::pytorch {

namespace {

bool has_bytes_in(const Variable& variable, const Extent& range) {
    const auto overlaps = [&range](const Extent& extent) {
        return extent.file == range.file && extent.offset < range.end() && range.offset < extent.end();
    };
    for (const Piece& piece : variable.pieces) {
        for (const Source* copy : piece.copies()) {
            if (std::ranges::any_of(copy->extents(), overlaps)) {
                return true;
            }
        }
    }
    return std::ranges::any_of(variable.working_copies,
                               [&range](const Variable& copy) { return has_bytes_in(copy, range); });
}

}  // namespace

Patches::Patches(const ResolvedEdit& resolved, JobContext& job)
    : kept_(std::make_shared<std::vector<const Variable*>>()), base_(resolved.base) {
    ReadContext context(job);
    for (const ResolvedEdit::Item& item : resolved.items) {
        job.throw_if_cancelled();
        const Variable& old = base_->variables[item.origin];
        if (resolved.keeps_values(item)) {
            kept_->push_back(&old);
            continue;
        }
        add(old, item.variable, context);
        for (const Variable& copy : old.working_copies) {
            add(copy, converted(item.variable, copy.dtype), context);
        }
    }
    for (std::vector<Patch>& patches : by_file_ | std::views::values) {
        std::ranges::stable_sort(patches, {}, [](const Patch& patch) { return patch.place.offset; });
        // Tied names lead to the same bytes.
        const auto repeats = std::ranges::unique(patches, {}, &Patch::place);
        patches.erase(repeats.begin(), repeats.end());
        const auto overlap = std::ranges::adjacent_find(
            patches, [](const Patch& a, const Patch& b) { return a.place.end() > b.place.offset; });
        if (overlap != patches.end()) {
            throw cannot_store(overlap->target->values,
                               "it shares some of its bytes with " + std::next(overlap)->target->values.name);
        }
    }
}

void Patches::add(const Variable& old, const Variable& values, ReadContext& context) {
    if (TensorType::of(values) == nullptr) {
        throw cannot_store(values, "its values cannot be decoded");
    }
    const Variable carried = as_copy_dtype(values);
    const std::size_t width = width_of(carried.dtype);
    for (const Piece& piece : old.pieces) {
        const auto target = std::make_shared<const Target>(Target{.values = carried, .box = piece.box});
        for (const Source* copy : piece.copies()) {
            const std::optional<std::vector<Extent>> places = copy->element_bytes(context);
            if (!places || carried.shape != old.shape) {
                throw cannot_store(values,
                                   "it is stored compressed, strided or packed, so new values cannot be "
                                   "written over the old");
            }
            for (std::uint64_t first = 0; const Extent& place : *places) {
                require_present(place);
                if (place.length > 0) {
                    by_file_[place.file].push_back({.place = place, .target = target, .first = first});
                }
                first += place.length / width;
            }
        }
    }
}

std::span<const Patches::Patch> Patches::within(const Extent& extent) const {
    const auto file = by_file_.find(extent.file);
    if (file == by_file_.end()) {
        return {};
    }
    const auto offset_of = [](const Patch& patch) { return patch.place.offset; };
    return {std::ranges::lower_bound(file->second, extent.offset, {}, offset_of),
            std::ranges::lower_bound(file->second, extent.end(), {}, offset_of)};
}

void Patches::Patch::write(ReadContext& context, const Sink& sink) const {
    const std::size_t width = width_of(target->values.dtype);
    VariableReader reader(target->values, target->box, context);
    Values values(target->values.dtype);
    for (std::uint64_t done = 0, count = place.length / width; done < count; done += values.size()) {
        reader.read(next_box(target->box, first + done, std::min(count - done, limits::kMiB / width)),
                    values);
        sink(chars_of(values.bytes()));
    }
}

NewFile Patches::applied_to(const Blob& blob) const {
    const std::span<const Patch> own = within(blob.bytes);
    std::vector<CopiedRange> copied = {{.source = blob.bytes}};
    for (const Patch& patch : own) {
        Extent& before = copied.back().source;
        before.length = patch.place.offset - before.offset;
        const std::uint64_t skip = patch.place.end() - blob.bytes.offset;
        copied.push_back({.offset = skip, .source = blob.bytes.part(skip, blob.bytes.length - skip)});
    }
    return {.bytes = blob.bytes.length,
            .produce =
                [blob, patches = std::vector(own.begin(), own.end()), kept = kept_, base = base_](
                    ReadContext& context, const Sink& sink) {
                    std::uint64_t position = blob.bytes.offset;
                    std::uint32_t crc = 0;
                    const auto copy_up_to = [&](std::uint64_t end) {
                        stream_extent({.file = blob.bytes.file, .offset = position, .length = end - position},
                                      context, [&](std::string_view bytes) {
                                          crc = crc_sum(Crc::Zlib, bytes_of(bytes), crc);
                                          sink(bytes);
                                      });
                    };
                    const bool is_to_check = blob.checksum.has_value();
                    for (const Patch& patch : patches) {
                        copy_up_to(patch.place.offset);
                        crc = is_to_check ? context.sum(patch.place, crc, Crc::Zlib) : crc;
                        patch.write(context, sink);
                        position = patch.place.end();
                    }
                    copy_up_to(blob.bytes.end());
                    if (is_to_check && crc != blob.checksum->expected) {
                        const auto hit = std::ranges::find_if(*kept, [&blob](const Variable* variable) {
                            return has_bytes_in(*variable, blob.bytes);
                        });
                        if (hit != kept->end()) {
                            Problem problem = blob.checksum->mismatch().in_variable((*hit)->name).problem();
                            problem.hint =
                                "One checksum covers several variables, and any of them may be corrupted. "
                                "Restore them all.";
                            throw Error(Error::Kind::Damaged, std::move(problem));
                        }
                    }
                },
            .copied = std::move(copied)};
}

}  // namespace ckptscope::pytorch
