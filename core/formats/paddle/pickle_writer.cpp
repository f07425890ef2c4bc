#include "core/codec/pickle_writer.h"

#include <fmt/format.h>

#include "core/base/limits.h"
#include "core/base/path.h"
#include "core/codec/pickle_numpy.h"
#include "core/formats/endings.h"
#include "core/formats/numpy/npy_array.h"
#include "core/formats/paddle/formats.h"
#include "core/formats/paddle/model_files.h"
#include "core/formats/paddle/pickle_contents.h"
#include "core/formats/storing.h"
#include "core/model/edit/new_file.h"
#include "core/model/source/variable_reader.h"

namespace ckptscope::paddle {
namespace {

using pickle::Container;
using pickle::Id;
using pickle::to_container;
using Kind = Container::Kind;

PickleContents empty_state_dict() {
    PickleContents contents;
    pickle::Pickle& pickle = contents.pickle;
    pickle.root = pickle.add(Container{
        Kind::Dict, {pickle.add_text(std::string(kNameTableKey)), pickle.add(Container{Kind::Dict})}});
    return contents;
}

/// NumPy's code, as Paddle uses it. Empty for a dtype that has none.
std::string_view numpy_code_of(DType dtype) {
    if (dtype == DType::UInt16) {
        return {};
    }
    return dtype == DType::BFloat16 ? kBFloat16Code : numpy::code_of(dtype);
}

/// Changes the arrays of a pickle, and keeps the rest: the nesting, the protocol, counters, unknown objects.
class PickleEditor {
public:
    explicit PickleEditor(PickleContents contents)
        : places_(std::move(contents.places)),
          edits_(std::move(contents.pickle), std::move(contents.shared)),
          root_dict_(edits_.root_dict()) {
        if (root_dict_) {
            name_table_ = edits_.pickle().find(edits_.own(*root_dict_), kNameTableKey);
        }
    }

    /// Whether the root is a dict, which variables can be added to.
    bool has_root_dict() const { return root_dict_.has_value(); }

    /// Whether changing only the variable's own key gives it this name.
    bool can_rename_in_place(const std::string& stored_name, const std::string& name) const {
        const std::optional<std::string>& scope = places_.at(stored_name).scope;
        return scope && name.size() > scope->size() && name.starts_with(*scope);
    }

    void add(const Variable& variable) {
        edits_.put(edits_.own(*root_dict_), variable.name, add_array(variable, Box::whole(variable.shape)));
        put_internal_name(variable);
    }

    void remove(const std::string& stored_name) {
        const PickleLocation& place = places_.at(stored_name);
        std::ranges::for_each(place.holders, std::bind_front(&pickle::Edits::erase, &edits_));
        for (const std::optional<Route>& entry : {place.name_entry, place.split_entry}) {
            if (entry) {
                edits_.erase(*entry);
            }
        }
    }

    /// Gives a stored variable the name of `variable`, and with `takes_values` its values too.
    void change(const std::string& stored_name, const Variable& variable, bool takes_values) {
        const PickleLocation& place = places_.at(stored_name);
        const bool is_renamed = variable.name != stored_name;
        if (place.split_entry && (takes_values || is_renamed)) {
            remove(stored_name);
            add_split(variable, place);
            return;
        }
        if (takes_values) {
            const Id array = add_array(variable, Box::whole(variable.shape));
            edits_.slot(place.array) = array;
        }
        if (is_renamed && can_rename_in_place(stored_name, variable.name)) {
            const std::string key = variable.name.substr(place.scope->size());
            edits_.set_key(place.holders[0], key);
            if (place.name_entry) {
                edits_.set_key(*place.name_entry, key);
            }
        } else if (is_renamed) {
            const Id value = edits_.slot(place.holders[0]);
            remove(stored_name);
            edits_.put(edits_.own(*root_dict_), variable.name, value);
            put_internal_name(variable);
        }
    }

    /// Throws if an edit has given a dict one key twice.
    Producer finish() && {
        edits_.require_distinct_keys();
        const auto edited = std::make_shared<const PickleEditor>(std::move(*this));
        return [edited](ReadContext& context, const Sink& sink) {
            const pickle::Pickle& pickle = edited->edits_.pickle();
            const pickle::Supplier supplier{
                .stored = [&context](const Extent& extent,
                                     const Sink& out) { stream_extent(extent, context, out); },
                .deferred =
                    [&](std::size_t number, const Sink& out) {
                        const Part& part = edited->parts_[number];
                        stream_box(part.variable, part.box, context,
                                   [&out](const Values& values) { out(chars_of(values.bytes())); });
                    }};
            pickle::write(pickle, supplier, sink);
            if (pickle.file) {
                stream_extent(Extent::whole(pickle.file).part(pickle.end, pickle.file->size() - pickle.end),
                              context, sink);
            }
        };
    }

private:
    /// Elements of a variable that become one array.
    struct Part {
        Variable variable;
        Box box;
    };

    void put_internal_name(const Variable& variable) {
        if (edits_.pickle().is(name_table_, Kind::Dict)) {
            const std::string& internal =
                variable.program_name.empty() ? variable.name : variable.program_name;
            edits_.put(name_table_, variable.name, edits_.pickle().add_text(valid_utf8(internal)));
        }
    }

    Id add_array(const Variable& variable, const Box& box) {
        const std::string_view code = numpy_code_of(variable.dtype);
        if (code.empty()) {
            throw cannot_store_dtype(variable, kPickleInfo);
        }
        parts_.push_back({.variable = variable, .box = box});
        return pickle::add_array(
            edits_.pickle(), code, box.shape,
            {.number = parts_.size() - 1, .length = box.count() * width_of(variable.dtype)});
    }

    void add_split(const Variable& variable, const PickleLocation& place) {
        pickle::Pickle& pickle = edits_.pickle();
        const Variable flat = reshaped(variable, {variable.count()});
        const Id dict = edits_.own(to_container(place.holders[0]));
        std::vector<Id> keys;
        std::uint64_t first = 0;
        for (const std::uint64_t count : place.part_counts) {
            const std::string key = fmt::format("{}@@.{}", variable.name, keys.size());
            edits_.put(dict, key, add_array(flat, {.start = {first}, .shape = {count}}));
            keys.push_back(pickle.add_text(key));
            first += count;
        }
        const Id entry = pickle.add(Container{
            Kind::Dict,
            {pickle.add_text(std::string(kSplitShapeKey)), pickle::add_shape(pickle, variable.shape),
             pickle.add_text(std::string(kSplitPartsKey)),
             pickle.add(Container{Kind::List, std::move(keys)})}});
        edits_.put(edits_.own(to_container(*place.split_entry)), variable.name, entry);
        if (place.name_entry) {
            put_internal_name(variable);
        }
    }

    std::map<std::string, PickleLocation> places_;
    pickle::Edits edits_;
    std::optional<Route> root_dict_;
    pickle::Id name_table_ = pickle::kAbsent;
    std::vector<Part> parts_;
};

void require_nameable(const Variable& variable) {
    if (variable.name.empty() || valid_utf8(variable.name) != variable.name ||
        variable.name.size() > limits::kNameBytes || variable.name.ends_with("@@")) {
        throw cannot_store_name(variable, "this name is not valid as a key of a state dict");
    }
}

bool is_paddles_file(std::string_view path) {
    return ends_with_any(path, kStateCompanions) || base_name(path) == "config.json" ||
           base_name(path) == "model_config.json";
}

/// The base with its edits, unless its structure is lost or has no place for the new names.
std::optional<PickleEditor> edited_base(const ResolvedEdit& resolved, JobContext& job) {
    const Checkpoint& base = *resolved.base;
    PickleContents contents = PickleContents::read(base.shards.front(), job.quiet());
    if (has_errors(contents.findings)) {
        return std::nullopt;
    }
    PickleEditor editor(std::move(contents));
    const std::vector<std::optional<std::string>> names = resolved.new_names();
    for (std::size_t index = 0; index < names.size(); ++index) {
        const std::string& stored = base.variables[index].name;
        if (!names[index]) {
            editor.remove(stored);
        } else if (names[index] != stored && !editor.has_root_dict() &&
                   !editor.can_rename_in_place(stored, *names[index])) {
            return std::nullopt;
        }
    }
    for (const ResolvedEdit::Item& item : resolved.items) {
        const std::string& stored = base.variables[item.origin].name;
        if (item.variable.name != stored) {
            require_nameable(item.variable);
        }
        editor.change(stored, item.variable, !resolved.keeps_values(item));
    }
    return editor;
}

/// Protocol 2 needs 50% more space for the bytes of an array.
std::uint64_t estimated_bytes(const ResolvedEdit& resolved, bool keeps_structure) {
    constexpr std::uint64_t kBytesAroundAnArray = 256;
    const auto stored_bytes = [](const Variable& variable) {
        std::uint64_t bytes = 0;
        for (const Extent& extent : variable.pieces[0].source->extents()) {
            bytes += extent.length;
        }
        return bytes;
    };
    std::uint64_t bytes = 0;
    for (const ResolvedEdit::Item& item : resolved.items) {
        bytes +=
            kBytesAroundAnArray + (2 * item.variable.name.size()) +
            (keeps_structure ? stored_bytes(resolved.base->variables[item.origin]) : item.variable.bytes());
    }
    return bytes;
}

NewFile pickle_of(const ResolvedEdit& resolved, OutputFiles& remarks, JobContext& job) {
    if (changes_nothing(resolved, kPickleInfo)) {
        return NewFile::copy_of({}, resolved.base->shards.front());
    }
    const bool is_from_a_pickle = resolved.base->format.id == kPickleInfo.id;
    std::optional<PickleEditor> editor = is_from_a_pickle ? edited_base(resolved, job) : std::nullopt;
    const std::uint64_t bytes = estimated_bytes(resolved, editor.has_value());
    if (!editor) {
        editor.emplace(empty_state_dict());
        for (const ResolvedEdit::Item& item : resolved.items) {
            require_nameable(item.variable);
            editor->add(item.variable);
        }
        if (is_from_a_pickle) {
            remarks.is_flattened = true;
            remarks.warnings.emplace_back(
                "It is written as a flat state dict, without the nesting and the plain values of the "
                "original.");
        }
    }
    return {.bytes = bytes, .produce = std::move(*editor).finish()};
}

}  // namespace

OutputFiles PickleFormat::lay_out(const Storage& storage, const ResolvedEdit& resolved,
                                  const std::string& path, JobContext& job) const {
    require_unsharded(resolved, kPickleInfo);
    const Checkpoint& base = *resolved.base;
    OutputFiles remarks;
    NewFile values = pickle_of(resolved, remarks, job);
    const bool is_from_a_pickle = base.format.id == kPickleInfo.id;
    const std::string original = is_from_a_pickle ? base.shards.front()->path() : base.path;
    const auto is_wanted = [&](const std::string& companion) {
        // The optimizer state uses the program's names, which only an edited pickle keeps.
        const bool is_of_no_use = companion.ends_with(kOptimizerSuffix) && remarks.is_flattened;
        return is_from_a_pickle && !is_of_no_use && (!resolved.is_export || is_paddles_file(companion));
    };
    const bool as_folder = original != base.path && !path.ends_with(kStateFiles.suffix);
    OutputFiles output = lay_out_with_companions(storage, kStateFiles, base, original, std::move(values),
                                                 path, as_folder, is_wanted);
    if (ends_with_any(path, {".ckpt", ".tar", kExportFiles.suffix})) {
        remarks.warnings.emplace_back(
            "This is written as a pickle, though its name suggests another format.");
    }
    output.add(remarks);
    output.is_flattened = remarks.is_flattened;
    return output;
}

}  // namespace ckptscope::paddle
