#include "core/model/tensor/slice.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>

#include "core/base/text.h"
#include "core/model/source/variable_reader.h"

namespace ckptscope {
namespace {

std::string_view without_brackets(std::string_view text) {
    text = trimmed(text);
    if ((text.starts_with('[') && text.ends_with(']')) || (text.starts_with('(') && text.ends_with(')'))) {
        text = trimmed(text.substr(1, text.size() - 2));
    }
    return text.ends_with(',') ? text.substr(0, text.size() - 1) : text;
}

std::optional<std::int64_t> optional_integer(std::string_view text) {
    if (trimmed(text).empty()) {
        return std::nullopt;
    }
    const std::optional<std::int64_t> number = parse_number<std::int64_t>(trimmed(text));
    if (!number) {
        throw bad_request(fmt::format("\"{}\" in the slice is not a whole number", trimmed(text)),
                          "A slice is written as in NumPy: 0:4,: or -1 or ::2.");
    }
    return number;
}

void pick_index(Slice& slice, std::size_t axis, std::string_view text) {
    const auto length = static_cast<std::int64_t>(slice.box.shape[axis]);
    const std::optional<std::int64_t> index = optional_integer(text);
    if (!index || *index < -length || *index >= length) {
        throw bad_request(fmt::format("\"{}\" is not a valid index for axis {}, whose length is {}",
                                      trimmed(text), axis, length));
    }
    slice.box.start[axis] = static_cast<std::uint64_t>(*index < 0 ? *index + length : *index);
    slice.box.shape[axis] = 1;
}

void pick_range(Slice& slice, std::size_t axis, const std::vector<std::string_view>& fields) {
    const auto length = static_cast<std::int64_t>(slice.box.shape[axis]);
    const std::int64_t step =
        std::clamp(fields.size() > 2 ? optional_integer(fields[2]).value_or(1) : 1, -length - 1, length + 1);
    if (step == 0 || fields.size() > 3) {
        throw bad_request("a range is start:stop or start:stop:step, with a step other than 0");
    }
    const std::int64_t lowest = step > 0 ? 0 : -1;
    const std::int64_t highest = lowest + length;
    const auto bound = [&](std::string_view field, std::int64_t otherwise) {
        const std::optional<std::int64_t> given = optional_integer(field);
        return given ? std::clamp(*given < 0 ? *given + length : *given, lowest, highest) : otherwise;
    };
    const std::int64_t start = bound(fields[0], step > 0 ? lowest : highest);
    const std::int64_t stop = bound(fields[1], step > 0 ? highest : lowest);
    const std::int64_t distance = step > 0 ? stop - start : start - stop;
    const std::int64_t span = distance > 0 ? ((distance - 1) / std::abs(step) * std::abs(step)) + 1 : 0;
    const std::int64_t first = step > 0 ? start : start - span + 1;
    slice.box.start[axis] = span == 0 ? 0 : static_cast<std::uint64_t>(first);
    slice.box.shape[axis] = static_cast<std::uint64_t>(span);
    slice.steps[axis] = step;
    slice.shape.push_back(slice.picked(axis));
}

Shape picked_shape(const Slice& slice) {
    Shape shape(slice.box.rank());
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
        shape[axis] = slice.picked(axis);
    }
    return shape;
}

/// The part of a slice that yields `chunk` of its picked positions.
Slice slice_within(const Slice& slice, const Box& chunk) {
    Slice part = slice;
    for (std::size_t axis = 0; axis < chunk.rank(); ++axis) {
        const auto stride = static_cast<std::uint64_t>(std::abs(slice.steps[axis]));
        part.box.start[axis] +=
            stride * (slice.steps[axis] > 0 ? chunk.start[axis] : slice.picked(axis) - chunk.end(axis));
        part.box.shape[axis] = ((chunk.shape[axis] - 1) * stride) + 1;
    }
    return part;
}

}  // namespace

std::uint64_t Slice::picked(std::size_t axis) const {
    const auto stride = static_cast<std::uint64_t>(std::abs(steps[axis]));
    return (box.shape[axis] + stride - 1) / stride;
}

Slice Slice::parse(std::string_view text, const Shape& shape) {
    text = without_brackets(text);
    std::vector<std::string_view> terms = text.empty() ? std::vector<std::string_view>() : split(text, ',');
    auto ellipsis = std::ranges::find(terms, "...", trimmed);
    if (ellipsis != terms.end()) {
        ellipsis = terms.erase(ellipsis);
    }
    if (terms.size() > shape.size()) {
        throw bad_request(
            fmt::format("the slice \"{}\" has more axes than the shape, {}", text, shape_text(shape)));
    }
    terms.insert(ellipsis, shape.size() - terms.size(), ":");

    Slice slice{.box = Box::whole(shape), .steps = std::vector<std::int64_t>(shape.size(), 1)};
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
        if (const std::vector<std::string_view> fields = split(terms[axis], ':'); fields.size() == 1) {
            pick_index(slice, axis, fields.front());
        } else {
            pick_range(slice, axis, fields);
        }
    }
    return slice;
}

Index Slice::index_of(std::uint64_t position) const {
    Index index = unflatten(position, picked_shape(*this));
    for (std::size_t axis = 0; axis < index.size(); ++axis) {
        const std::uint64_t distance = index[axis] * static_cast<std::uint64_t>(std::abs(steps[axis]));
        index[axis] = steps[axis] > 0 ? box.start[axis] + distance : box.end(axis) - 1 - distance;
    }
    return index;
}

Shape parse_shape(std::string_view text, std::uint64_t count) {
    std::string lengths(without_brackets(text));
    // A shape as we print it groups digits with commas; otherwise a comma separates axes.
    if (RE2::PartialMatch(lengths, "[xX×*]")) {
        RE2::GlobalReplace(&lengths, R"(,(\d{3})\b)", R"(\1)");
    }
    RE2::GlobalReplace(&lengths, R"(\s*[xX×*,]\s*|\s+)", ",");

    Shape shape;
    std::optional<std::size_t> free_axis;
    for (const std::string_view field : split(lengths, ',')) {
        const std::optional<std::uint64_t> length = parse_number<std::uint64_t>(field);
        if (!length && (field != "-1" || free_axis)) {
            throw bad_request(fmt::format("\"{}\" is not a shape", text), "Write it as 60x8, or as -1x8.");
        }
        if (!length) {
            free_axis = shape.size();
        }
        shape.push_back(length.value_or(1));
    }
    const bool has_elements = is_possible(shape) && element_count(shape) != 0;
    if (free_axis && has_elements) {
        shape[*free_axis] = count / element_count(shape);
    }
    if (!is_possible(shape) || element_count(shape) != count) {
        throw bad_request(fmt::format("{} do not fit the shape {}", count_of(count, "value"), trimmed(text)));
    }
    return shape;
}

void stream_slice(const Variable& variable, const Slice& slice, ReadContext& context,
                  const std::function<void(const Values&)>& consume) {
    if (std::ranges::all_of(slice.steps, [](std::int64_t step) { return step == 1; })) {
        stream_box(variable, slice.box, context, consume);
        return;
    }
    // Each chunk reads the box around its elements, so the longer the steps, the fewer it may pick.
    std::uint64_t most_picked = 65536;
    for (const std::int64_t step : slice.steps) {
        most_picked /= static_cast<std::uint64_t>(std::abs(step));
    }
    VariableReader reader(variable, slice.box, context);
    const Chunks chunks(Box::whole(picked_shape(slice)), most_picked);
    context.job().expect(element_count(slice.shape));
    Values around(variable.dtype);
    Values picked(variable.dtype);
    for (std::uint64_t chunk = 0; chunk < chunks.size(); ++chunk) {
        const Slice part = slice_within(slice, chunks[chunk]);
        reader.read(part.box, around);
        picked.resize(chunks[chunk].count());
        for (std::size_t position = 0; position < picked.size(); ++position) {
            picked.copy(position, around, part.box.position_of(part.index_of(position)), 1);
        }
        consume(picked);
        context.job().advance(picked.size());
    }
}

}  // namespace ckptscope
