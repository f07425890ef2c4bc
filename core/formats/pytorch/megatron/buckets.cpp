#include "core/formats/pytorch/megatron/buckets.h"

#include <re2/re2.h>

#include <cmath>
#include <set>

#include "core/base/natural_order.h"
#include "core/formats/endings.h"
#include "core/formats/pytorch/dcp_format.h"
#include "core/formats/pytorch/megatron/rank_contents.h"
#include "core/formats/pytorch/ranks/flat_source.h"
#include "core/formats/pytorch/ranks/rank_save.h"
#include "core/formats/pytorch/roles.h"
#include "core/formats/structure.h"
#include "core/model/source/computed_sources.h"
#include "core/model/source/concat_source.h"
#include "core/model/source/variable_reader.h"

namespace ckptscope::pytorch::megatron {

namespace {

/// Each parameter starts at a multiple of this.
constexpr std::uint64_t kAlignment = 64;
constexpr std::string_view kMastersEnding = ".param";

bool is_a_bucket(const Variable& variable) {
    return variable.shape.size() == 1 &&
           variable.name.find("optimizer.distributed.dp_group_idx_") != std::string::npos &&
           variable.name.find(".bucket_idx_") != std::string::npos;
}

std::optional<std::uint64_t> writer_of(const Piece& chunk) {
    const std::vector<Extent> extents = chunk.source->extents();
    return extents.empty() ? std::nullopt : rank_of_dcp_file(extents[0].file->name());
}

/// A short chunk that starts off the alignment is padding, unless a data rank's share starts there, in the
/// middle of a parameter. `sizes` are those that a parameter may have.
void mark_padding(Variable& bucket, const std::set<std::uint64_t>& sizes) {
    std::ranges::sort(bucket.pieces, {}, [](const Piece& chunk) { return chunk.box.start[0]; });
    std::uint64_t parameter_start = 0;
    for (std::size_t index = 1; index < bucket.pieces.size(); ++index) {
        Piece& chunk = bucket.pieces[index];
        const Piece& before = bucket.pieces[index - 1];
        const std::uint64_t start = chunk.box.start[0];
        const bool follows_an_end = before.is_padding || writer_of(before) == writer_of(chunk) ||
                                    sizes.contains(start - parameter_start);
        chunk.is_padding = follows_an_end && start % kAlignment != 0 &&
                           chunk.box.count() <= kAlignment - (start % kAlignment);
        parameter_start = follows_an_end && !chunk.is_padding ? start : parameter_start;
    }
}

/// Where a piece of a weight has its masters.
struct BucketPlace {
    std::string weight;
    Box box;
    /// Its name without the slot.
    std::string bucket;
    std::uint64_t start = 0;
};

/// A weight's place in the reverse of the model's order, as far as its name tells: the layer, and then the
/// MLP before the attention.
std::pair<std::int64_t, int> reverse_order_of(const std::string& name) {
    static const RE2 of_a_layer(R"(\blayers\.(\d+)\.)", RE2::Latin1);
    if (std::int64_t layer = 0; RE2::PartialMatch(name, of_a_layer, &layer)) {
        return {-layer, name.find("mlp") == std::string::npos ? 1 : 0};
    }
    return {name.find("embedding") != std::string::npos ? 1 : INT64_MIN, 0};
}

class BucketPlacer {
public:
    BucketPlacer(const Checkpoint& save, JobContext& job) : save_(&save), context_(job, Checksums::Ignore) {
        for (const Variable& weight : save.variables) {
            for (const Piece& piece : weight.role == Role::Weight && kind_of(weight.dtype) == DTypeKind::Float
                                          ? std::span(weight.pieces)
                                          : std::span<const Piece>()) {
                if (piece.box.count() > 0) {
                    kinds_.emplace(weight.dtype, std::min(piece.box.count(), kSampled));
                    pieces_.emplace(sample(weight, piece.box, 0, std::min(piece.box.count(), kSampled)),
                                    Candidate{&weight, &piece});
                }
            }
        }
    }

    std::optional<std::vector<BucketPlace>> place_all() && {
        std::map<std::string, const Variable*, decltype(&natural_less)> buckets(natural_less);
        for (const Variable& variable : save_->variables) {
            if (is_a_bucket(variable) && variable.name.ends_with(kMastersEnding)) {
                buckets.emplace(without_ending(variable.name, kMastersEnding), &variable);
            }
        }
        std::string rank;
        for (const auto& [name, masters] : buckets) {
            // Every model-parallel rank has buckets of its own, and the norms are in those of several.
            if (const std::string own = name.substr(0, name.find(".gbuf_idx"));
                std::exchange(rank, own) != own) {
                used_.clear();
            }
            if (name.ends_with("bucket_idx_0")) {
                reached_ = {INT64_MIN, 0};
            }
            if (!place_bucket(name, *masters)) {
                return std::nullopt;
            }
        }
        return std::move(places_);
    }

private:
    static constexpr std::uint64_t kSampled = 32;

    struct Candidate {
        const Variable* weight = nullptr;
        const Piece* piece = nullptr;
    };

    /// Empty if a value is not finite, since NaN tells nothing apart.
    std::string sample(const Variable& variable, const Box& box, std::uint64_t first, std::uint64_t count) {
        std::string bytes(name_of(variable.dtype));
        for (std::uint64_t done = 0; done < count;) {
            const Values values = read_box(variable, next_box(box, first + done, count - done), context_);
            for (std::size_t index = 0; index < values.size(); ++index) {
                if (!std::isfinite(values.number(index))) {
                    return {};
                }
            }
            bytes += chars_of(values.bytes());
            done += values.size();
        }
        return bytes;
    }

    std::string rounded(const Variable& masters, DType dtype, std::uint64_t first, std::uint64_t count) {
        return first + count <= masters.count()
                   ? sample(converted(masters, dtype), Box::whole(masters.shape), first, count)
                   : "";
    }

    bool place_bucket(const std::string& name, const Variable& masters) {
        std::uint64_t position = 0;
        for (const Piece& chunk : masters.pieces) {
            if (chunk.is_padding && position != chunk.box.start[0]) {
                return false;
            }
            position = chunk.is_padding ? chunk.box.end(0) : position;
            while (position < chunk.box.end(0)) {
                const std::optional<Candidate> found = piece_at(masters, position);
                if (!found) {
                    return false;
                }
                places_.push_back({.weight = found->weight->name,
                                   .box = found->piece->box,
                                   .bucket = name,
                                   .start = position});
                used_.insert(found->piece);
                reached_ = reverse_order_of(found->weight->name);
                position += found->piece->box.count();
            }
        }
        return true;
    }

    std::optional<Candidate> piece_at(const Variable& masters, std::uint64_t position) {
        const Variable nearby = around(masters, position);
        std::vector<Candidate> fitting;
        for (const auto& [dtype, count] : kinds_) {
            const std::string head = rounded(nearby, dtype, position, count);
            for (auto [each, end] = pieces_.equal_range(head); each != end && !head.empty(); ++each) {
                if (!used_.contains(each->second.piece)) {
                    fitting.push_back(each->second);
                }
            }
        }
        if (fitting.size() > 1) {
            keep_next_in_order(fitting, masters, position);
        }
        if (fitting.size() != 1) {
            return std::nullopt;
        }
        const auto& [weight, piece] = fitting[0];
        const std::uint64_t last = piece->box.count() - std::min(piece->box.count(), kSampled);
        const std::uint64_t count = piece->box.count() - last;
        const bool ends_alike = position + piece->box.count() <= masters.count() &&
                                rounded(around(masters, position + last), weight->dtype, position + last,
                                        count) == sample(*weight, piece->box, last, count);
        return ends_alike ? std::optional(fitting[0]) : std::nullopt;
    }

    /// The bucket with only the chunks that a sample at `position` needs.
    static Variable around(const Variable& masters, std::uint64_t position) {
        Variable part{.dtype = masters.dtype, .shape = masters.shape};
        for (auto chunk = std::ranges::upper_bound(masters.pieces, position, {},
                                                   [](const Piece& each) { return each.box.end(0); });
             chunk != masters.pieces.end() && chunk->box.start[0] < position + kSampled; ++chunk) {
            part.pieces.push_back(*chunk);
        }
        return part;
    }

    /// Norms stay at 1 in 16 bits for a long time, so their values are all the same.
    void keep_next_in_order(std::vector<Candidate>& fitting, const Variable& masters,
                            std::uint64_t position) const {
        const auto order_of = [](const Candidate& each) {
            return std::pair(reverse_order_of(each.weight->name),
                             each.weight->name.find("q_layernorm") != std::string::npos);
        };
        std::erase_if(fitting, [&](const Candidate& each) {
            return order_of(each).first < reached_ ||
                   !std::ranges::binary_search(
                       masters.pieces, position + each.piece->box.count(), {},
                       [](const Piece& chunk) { return chunk.box.end(0); });
        });
        if (!fitting.empty()) {
            std::erase_if(fitting, [&, next = order_of(std::ranges::min(fitting, {}, order_of))](
                                       const Candidate& each) { return order_of(each) != next; });
        }
    }

    const Checkpoint* save_;
    ReadContext context_;
    /// By their first values.
    std::multimap<std::string, Candidate> pieces_;
    /// The dtypes and lengths of those samples.
    std::set<std::pair<DType, std::uint64_t>> kinds_;
    std::set<const Piece*> used_;
    std::pair<std::int64_t, int> reached_;
    std::vector<BucketPlace> places_;
};

std::optional<std::vector<BucketPlace>> places_in(const Checkpoint& save, JobContext& job) {
    try {
        return BucketPlacer(save, job).place_all();
    } catch (const Error&) {
        return std::nullopt;  // The damage is reported where it matters.
    }
}

/// Whether two saves have the same tensors in the same chunks, as those of one job do.
bool are_laid_out_alike(const Checkpoint& a, const Checkpoint& b) {
    return std::ranges::equal(a.variables, b.variables, [](const Variable& one, const Variable& other) {
        return one.name == other.name &&
               std::ranges::equal(one.pieces, other.pieces, {}, &Piece::box, &Piece::box);
    });
}

SourcePtr part_of_bucket(const Variable& bucket, std::uint64_t start, std::uint64_t count) {
    std::vector<ConcatPart> parts;
    const Box wanted{.start = {start}, .shape = {count}};
    for (auto chunk = std::ranges::upper_bound(bucket.pieces, start, {},
                                               [](const Piece& each) { return each.box.end(0); });
         chunk != bucket.pieces.end() && chunk->box.start[0] < start + count; ++chunk) {
        if (const std::optional<Box> shared = intersection(chunk->box, wanted)) {
            parts.push_back({.source = range_of(bucket.dtype, *chunk, shared->start[0] - chunk->box.start[0],
                                                shared->count()),
                             .bytes = shared->count() * width_of(bucket.dtype)});
        }
    }
    const std::size_t slices = parts.size();
    return concat_source(std::move(parts), slices);
}

}  // namespace

void mark_bucket_padding(Checkpoint& checkpoint) {
    std::set<std::uint64_t> sizes;
    for (const Variable& variable : checkpoint.variables) {
        for (const Piece& piece :
             variable.role == Role::Weight ? std::span(variable.pieces) : std::span<const Piece>()) {
            // A gated weight is stored in two halves.
            sizes.insert({piece.box.count(),
                          variable.name.find("linear_fc1") != std::string::npos && variable.pieces.size() > 1
                              ? 2 * piece.box.count()
                              : 0});
        }
    }
    for (Variable& variable : checkpoint.variables) {
        if (is_a_bucket(variable)) {
            mark_padding(variable, sizes);
        }
    }
}

CheckpointPtr with_buckets_split(const Checkpoint& save, const Checkpoint& guide, JobContext& job) {
    if (std::ranges::none_of(save.variables, is_a_bucket) || has_errors(save.findings)) {
        return nullptr;
    }
    std::optional<std::vector<BucketPlace>> places = places_in(save, job);
    if (!places && are_laid_out_alike(save, guide)) {
        places = places_in(guide, job);
    }
    if (!places) {
        return nullptr;
    }
    Checkpoint split = save;
    std::erase_if(split.variables, is_a_bucket);
    std::map<std::string, RankJoin> slots;
    for (const BucketPlace& place : *places) {
        const std::string scope = place.bucket + ".";
        const Variable& masters =
            save.variables[save.index_of(place.bucket + std::string(kMastersEnding)).value()];
        for (auto bucket = std::ranges::lower_bound(save.variables, scope, {}, &Variable::name);
             bucket != save.variables.end() && bucket->name.starts_with(scope); ++bucket) {
            if (bucket->shape != masters.shape || !is_numeric(bucket->dtype)) {
                return nullptr;
            }
            const bool is_master = &*bucket == &masters;
            const std::string name = slot_name(
                place.weight, is_master ? std::string(kMasterSlot) : bucket->name.substr(scope.size()));
            const Variable whole{.name = name,
                                 .dtype = bucket->dtype,
                                 .is_master = is_master,
                                 .shape = save.variables[save.index_of(place.weight).value()].shape};
            slots.try_emplace(name, whole)
                .first->second.add(place.box, part_of_bucket(*bucket, place.start, place.box.count()));
        }
    }
    for (auto& [name, join] : slots) {
        split.variables.push_back(std::move(join).finish(split.findings));
    }
    split.groups.clear();
    split.pools.clear();
    split.unplaced_masters.clear();
    split.has_placed_state = true;
    settle_structure(split);
    assign_roles(split);
    group_weights(split);
    return has_errors(split.findings) ? nullptr : std::make_shared<const Checkpoint>(std::move(split));
}

}  // namespace ckptscope::pytorch::megatron
