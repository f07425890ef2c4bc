#include "core/codec/pickle_numpy.h"

namespace ckptscope::pickle {
namespace {

using Kind = Container::Kind;

/// NumPy 2 renamed `numpy.core` to `numpy._core`.
bool is_made_by(const Pickle& pickle, Id id, std::string_view function) {
    const std::string callee = pickle.callee(id);
    return (callee.starts_with("numpy.core.") || callee.starts_with("numpy._core.")) &&
           callee.ends_with(function);
}

std::span<const Id> state_of(const Pickle& pickle, Id id) {
    const auto* object = pickle.as<Object>(id);
    return pickle.items(object != nullptr ? object->parts[Object::State] : kAbsent, Kind::Tuple);
}

bool is_true(const Pickle& pickle, Id id) {
    const auto* flag = pickle.as<bool>(id);
    const auto* number = pickle.as<std::int64_t>(id);
    return (flag != nullptr && *flag) || (number != nullptr && *number != 0);
}

bool read_type(const Pickle& pickle, Id id, Array& array) {
    const std::span<const Id> state = state_of(pickle, id);
    if (pickle.callee(id) != "numpy.dtype" || pickle.arguments(id).empty() || state.size() < 2) {
        return false;
    }
    array.type = pickle.text(pickle.arguments(id)[0]).value_or("");
    array.is_big_endian = pickle.text(state[1]) == ">";
    return true;
}

bool read_data(const Pickle& pickle, Id id, Array& array) {
    const std::string callee = pickle.callee(id);
    const std::span<const Id> arguments = pickle.arguments(id);
    if (callee == "builtins.bytes" && arguments.empty()) {
        array.data = {.file = pickle.file};
        return true;
    }
    array.is_latin1 =
        callee == "_codecs.encode" && arguments.size() == 2 && pickle.text(arguments[1]) == "latin1";
    const auto* string = pickle.as<String>(array.is_latin1 ? arguments[0] : id);
    if (string == nullptr) {
        return false;
    }
    // NumPy reads text as Latin-1. A Python 2 file gets such text when Python 3 saves it again.
    array.is_latin1 = string->kind == String::Kind::Text;
    array.data = pickle.extent(*string);
    return true;
}

std::optional<Array> array_of(const Pickle& pickle, Id shape, Id type, Id data, bool is_column_major) {
    Array array{.is_column_major = is_column_major};
    std::optional<std::vector<std::uint64_t>> lengths = shape_at(pickle, shape);
    if (!lengths || !read_type(pickle, type, array) || !read_data(pickle, data, array)) {
        return std::nullopt;
    }
    array.shape = *std::move(lengths);
    return array;
}

}  // namespace

bool is_array(const Pickle& pickle, Id id) {
    return is_made_by(pickle, id, ".multiarray._reconstruct") ||
           is_made_by(pickle, id, ".numeric._frombuffer");
}

bool is_array_of_objects(const Pickle& pickle, Id id) {
    const std::span<const Id> state = state_of(pickle, id);
    return is_array(pickle, id) && state.size() == 5 && pickle.is(state[kElementsInState], Kind::List);
}

bool is_array_of_values(const Pickle& pickle, Id id) {
    if (!is_array(pickle, id) || is_array_of_objects(pickle, id)) {
        return false;
    }
    const std::optional<Array> array = array_at(pickle, id);
    return !array || (!array->type.starts_with('U') && !array->type.starts_with('S'));
}

std::optional<Array> array_at(const Pickle& pickle, Id id) {
    if (!is_array(pickle, id)) {
        return std::nullopt;
    }
    if (const std::span<const Id> state = state_of(pickle, id); state.size() == 5) {
        return array_of(pickle, state[1], state[2], state[4], is_true(pickle, state[3]));
    }
    const std::span<const Id> given = pickle.arguments(id);
    std::optional<Array> array =
        given.size() == 4 || given.size() == 5
            ? array_of(pickle, given[2], given[1], given[0], pickle.text(given[3]) == "F")
            : std::nullopt;
    // Protocol 5 adds the order of the axes for an array that is neither row-major nor column-major.
    if (array && given.size() == 5 && pickle.as<None>(given[4]) == nullptr) {
        array->type = "V";  // Its bytes are compared, and not decoded.
    }
    return array;
}

std::optional<Array> scalar_at(const Pickle& pickle, Id id) {
    const std::span<const Id> given = pickle.arguments(id);
    Array array;
    const bool is_one = is_made_by(pickle, id, ".multiarray.scalar") && given.size() == 2 &&
                        read_type(pickle, given[0], array) && read_data(pickle, given[1], array);
    return is_one ? std::optional(array) : std::nullopt;
}

std::optional<std::vector<std::uint64_t>> shape_at(const Pickle& pickle, Id id) {
    constexpr std::size_t kMostAxes = 64;  // NumPy's own limit.
    if ((!pickle.is(id, Kind::Tuple) && !pickle.is(id, Kind::List)) ||
        pickle.children(id).size() > kMostAxes) {
        return std::nullopt;
    }
    std::vector<std::uint64_t> shape;
    for (const Id item : pickle.children(id)) {
        const auto* length = pickle.as<std::int64_t>(item);
        if (length == nullptr || *length < 0) {
            return std::nullopt;
        }
        shape.push_back(static_cast<std::uint64_t>(*length));
    }
    return shape;
}

Id add_shape(Pickle& pickle, std::span<const std::uint64_t> shape) {
    std::vector<Id> lengths;
    for (const std::uint64_t length : shape) {
        lengths.push_back(pickle.add(static_cast<std::int64_t>(length)));
    }
    return pickle.add_tuple(std::move(lengths));
}

Id add_array(Pickle& pickle, std::string_view type, std::span<const std::uint64_t> shape, Deferred data) {
    const auto number = [&pickle](std::int64_t value) { return pickle.add(value); };
    const Id none = pickle.add(None());
    const Id order = pickle.add_text(type.substr(1) == "1" ? "|" : "<");
    const Id dtype = pickle.add_call(
        {"numpy", "dtype"}, {pickle.add_text(std::string(type)), pickle.add(false), pickle.add(true)},
        pickle.add_tuple({number(3), order, none, none, none, number(-1), number(-1), number(0)}));

    data.is_latin1 = pickle.protocol < 3;
    const auto as_bytes = [&](Id id) {
        return data.is_latin1 ? pickle.add_call({"_codecs", "encode"}, {id, pickle.add_text("latin1")}) : id;
    };
    const String code{
        .kind = data.is_latin1 ? String::Kind::Text : String::Kind::Bytes, .length = 1, .held = "b"};
    return pickle.add_call(
        {"numpy.core.multiarray", "_reconstruct"},
        {pickle.add(Global{"numpy", "ndarray"}), pickle.add_tuple({number(0)}), as_bytes(pickle.add(code))},
        pickle.add_tuple(
            {number(1), add_shape(pickle, shape), dtype, pickle.add(false), as_bytes(pickle.add(data))}));
}

}  // namespace ckptscope::pickle
