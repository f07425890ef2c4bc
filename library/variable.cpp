#include <fmt/format.h>

#include <cstddef>
#include <vector>

#include "core/backend/backend.h"
#include "core/model/results/statistics.h"
#include "library/handles.h"

namespace ckptscope::v1 {
namespace {

/// Reading one element of a piece checks all of it.
void check_pieces(const Variable::Data& variable, const core::Box& box, JobContext& job) {
    const Checkpoint::Data& checkpoint = *variable.checkpoint;
    for (const Piece& piece : variable.stored->pieces) {
        std::optional<core::Box> part = intersection(piece.box, box);
        if (!part || part->count() == 0) {
            continue;
        }
        std::unique_lock lock(checkpoint.checked_mutex);
        if (!checkpoint.checked.contains(&piece)) {
            lock.unlock();
            std::ranges::fill(part->shape, 1U);
            checkpoint.backend->read_slice(
                variable.stored, Slice::of(*part), ValueChecks::All, [](const Values&) {}, job);
            lock.lock();
            checkpoint.checked.insert(&piece);
        }
    }
}

/// Reads a box. `append(items, values)` adds `items_each` items for each element.
template <typename Item, typename Append>
std::vector<Item> gather(const Variable::Data& variable, const Box& box, bool fits_dtype,
                         std::size_t items_each, const Append& append) {
    const core::Variable& stored = *variable.stored;
    return run_job(variable.checkpoint->index->path, stored.name, variable.stop, [&](JobContext& job) {
        // The reader reports opaque values with its own error.
        if (!fits_dtype && stored.dtype != DType::Opaque) {
            throw bad_request(fmt::format("its values are {}", name_of(stored.dtype)),
                              stored.dtype == DType::String ? "Use read_strings." : "Use read_bytes.");
        }
        if (box.start.size() != stored.shape.size() || box.shape.size() != stored.shape.size()) {
            throw bad_request(fmt::format("a box needs a start and a length for each axis of its shape, {}",
                                          shape_text(stored.shape)));
        }
        const core::Box part{.start = box.start, .shape = box.shape};
        if (!variable.ignores_checksums && part.lies_within(stored.shape)) {
            check_pieces(variable, part, job);
        }
        const ValueChecks checks = variable.ignores_checksums ? ValueChecks::None : ValueChecks::OfReplicas;
        std::vector<Item> items;
        variable.checkpoint->backend->read_slice(
            variable.stored, Slice::of(part), checks,
            [&](const Values& values) {
                // Reserve only now, so that a wrong size in a damaged index is reported as damage.
                items.reserve(part.count() * items_each);
                append(items, values);
            },
            job);
        return items;
    });
}

}  // namespace

const std::string& Variable::name() const {
    return data_->stored->name;
}

std::string_view Variable::dtype() const {
    return name_of(data_->stored->dtype);
}

std::string_view Variable::encoding() const {
    return data_->stored->encoding() != nullptr ? data_->stored->stored_type() : "";
}

const Shape& Variable::shape() const {
    return data_->stored->shape;
}

Box Variable::whole() const {
    return {.start = Index(shape().size()), .shape = shape()};
}

Variable Variable::ignoring_checksums() const {
    Data data = *data_;
    data.ignores_checksums = true;
    return handle_to<Variable>(std::move(data));
}

Variable Variable::cancelled_by(const Cancellation& cancellation) const {
    Data data = *data_;
    data.stop = Access::token_of(cancellation);
    return handle_to<Variable>(std::move(data));
}

std::vector<std::byte> Variable::read_bytes(const Box& box) const {
    const DType type = data_->stored->dtype;
    return gather<std::byte>(*data_, box, is_numeric(type), width_of(type),
                             [](std::vector<std::byte>& bytes, const Values& values) {
                                 const Bytes chunk = values.bytes();
                                 bytes.insert(bytes.end(), chunk.begin(), chunk.end());
                             });
}

std::vector<double> Variable::read_doubles(const Box& box) const {
    const DType type = data_->stored->dtype;
    return gather<double>(*data_, box, is_numeric(type) && kind_of(type) != DTypeKind::Complex, 1,
                          [](std::vector<double>& numbers, const Values& values) {
                              for (std::size_t index = 0; index < values.size(); ++index) {
                                  numbers.push_back(values.number(index));
                              }
                          });
}

std::vector<std::string> Variable::read_strings(const Box& box) const {
    return gather<std::string>(*data_, box, data_->stored->dtype == DType::String, 1,
                               [](std::vector<std::string>& strings, const Values& values) {
                                   for (std::size_t index = 0; index < values.size(); ++index) {
                                       strings.push_back(values.string(index));
                                   }
                               });
}

struct Statistics::Data {
    core::Statistics figures;
};

Statistics Variable::statistics() const {
    const VariableRef& stored = data_->stored;
    return run_job(stored.checkpoint()->path, stored->name, data_->stop, [&](JobContext& job) {
        return handle_to<Statistics>({.figures = data_->checkpoint->backend->statistics_of(stored, job)});
    });
}

std::uint64_t Statistics::count() const {
    return data_->figures.count;
}

std::uint64_t Statistics::nan_count() const {
    return data_->figures.nan;
}

std::uint64_t Statistics::inf_count() const {
    return data_->figures.inf;
}

std::uint64_t Statistics::zero_count() const {
    return data_->figures.zeros;
}

double Statistics::min() const {
    return static_cast<double>(data_->figures.min);
}

double Statistics::max() const {
    return static_cast<double>(data_->figures.max);
}

double Statistics::mean() const {
    return data_->figures.mean;
}

double Statistics::deviation() const {
    return data_->figures.deviation;
}

double Statistics::l2() const {
    return data_->figures.l2;
}

}  // namespace ckptscope::v1
