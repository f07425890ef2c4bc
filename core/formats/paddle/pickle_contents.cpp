#include "core/formats/paddle/pickle_contents.h"

#include <fmt/format.h>

#include "core/base/text.h"
#include "core/codec/pickle_numpy.h"
#include "core/formats/numpy/npy_array.h"
#include "core/formats/pickle_walker.h"
#include "core/formats/view_source.h"
#include "core/model/source/concat_source.h"
#include "core/model/source/variable_reader.h"

namespace ckptscope::paddle {
namespace {

using pickle::Id;
using pickle::kAbsent;
using pickle::Object;
using pickle::Pickle;
using pickle::operator+;  // NOLINT(misc-unused-using-decls): the check misses operators
using Kind = pickle::Container::Kind;

constexpr std::size_t kMostFacts = 200;

/// An unnamed variable, opaque if its type is not numeric. Nothing if its shape and data do not agree.
std::optional<Variable> variable_of(const pickle::Array& array) {
    return numpy::pickled_variable(
        array, array.type == kBFloat16Code ? DType::BFloat16 : numpy::dtype_of(array.type));
}

/// How Paddle wraps an array: the route within the wrapper, and the tensor's internal name if it has one.
struct Wrapping {
    Route route;
    Id name = kAbsent;
};

std::optional<Wrapping> wrapping_of(const Pickle& pickle, Id id) {
    const auto is_named_array = [&pickle](Id tuple) {
        const std::span<const Id> pair = pickle.items(tuple, Kind::Tuple);
        return pair.size() == 2 && pickle.as<pickle::String>(pair[0]) != nullptr &&
               pickle::is_array(pickle, pair[1]);
    };
    if (pickle::is_array(pickle, id)) {
        return pickle::is_array_of_objects(pickle, id) ? std::nullopt : std::optional(Wrapping());
    }
    if (is_named_array(id)) {
        return Wrapping{.route = {1}, .name = pickle.children(id)[0]};
    }
    const std::string callee = pickle.callee(id);
    const std::span<const Id> given = pickle.arguments(id);
    if (callee == "builtins.tuple" && given.size() == 1 && is_named_array(given[0])) {
        return Wrapping{.route = {Object::Arguments, 0, 1}, .name = pickle.children(given[0])[0]};
    }
    // A static-graph tensor is `eval("data", {"data": array})`. This one pattern is matched, never evaluated.
    if (callee == "builtins.eval" && given.size() == 2 && pickle.text(given[0]) == "data" &&
        pickle.children(given[1]).size() == 2 && pickle::is_array(pickle, pickle.find(given[1], "data"))) {
        return Wrapping{.route = {Object::Arguments, 1, 1}};
    }
    return std::nullopt;
}

class PaddlePickleWalker final : public PickleWalker {
public:
    PaddlePickleWalker(PickleContents& contents, JobContext& job)
        : PickleWalker(contents.pickle, contents.findings, job), contents_(&contents), context_(job) {}

private:
    struct Keyed {
        Id value;
        Route route;
    };
    using Table = std::map<std::string, Keyed, std::less<>>;

    void report(const std::string& name, std::string cause) {
        add_variable_error(contents_->findings, pickle_->file->path(), name, std::move(cause));
    }

    bool add_leaf(const Node& node) override {
        if (wrapping_of(*pickle_, node.id)) {
            add_array(node);
            return true;
        }
        const std::optional<std::string> text = plain_text(node.id);
        if (text && contents_->facts.size() < kMostFacts) {
            contents_->facts.push_back({.name = node.name(), .value = *text});
        }
        return text || pickle_->children(node.id).empty();
    }

    void add_array(const Node& node) {
        PickleLocation place{.holders = {node.route}};
        if (std::optional<Variable> variable = unwrap(node.id, node.name(), place)) {
            if (node.is_keyed) {
                place.scope = node.scope;
                const std::string internal_name = look_up(name_tables_.back(), node.key, place);
                variable->program_name =
                    variable->program_name.empty() ? internal_name : variable->program_name;
            }
            add(*std::move(variable), node.name(), std::move(place));
        }
    }

    std::optional<Variable> unwrap(Id id, const std::string& name, PickleLocation& place) {
        const std::optional<Wrapping> wrapping = wrapping_of(*pickle_, id);
        if (!wrapping) {
            return std::nullopt;
        }
        place.array = place.holders.back();
        for (const std::uint32_t step : wrapping->route) {
            note_reached(id);
            id = pickle_->children(id)[step];
            place.array.push_back(step);
        }
        const std::optional<pickle::Array> array = pickle::array_at(*pickle_, id);
        std::optional<Variable> variable = array ? variable_of(*array) : std::nullopt;
        if (variable) {
            variable->program_name = pickle_->text(wrapping->name).value_or("");
        } else if (!pickle::is_array_of_objects(*pickle_, id)) {
            report(name, array ? "its shape does not agree with the length of its data"
                               : "its array is incomplete");
        }
        return variable;
    }

    void add(Variable variable, const std::string& name, PickleLocation place) {
        spend(kBytesOfAVariable + variable.program_name.size());
        variable.name = unique_name(name.empty() ? "tensor" : name, '#', contents_->places);
        if (variable.program_name == variable.name) {
            variable.program_name.clear();
        }
        contents_->places.emplace(variable.name, std::move(place));
        contents_->variables.push_back(std::move(variable));
    }

    std::optional<std::string> plain_text(Id id) {
        if (std::optional<std::string> text = pickle_->plain_text(id)) {
            return text;
        }
        const std::optional<pickle::Array> scalar = pickle::scalar_at(*pickle_, id);
        const std::optional<Variable> variable = scalar ? variable_of(*scalar) : std::nullopt;
        if (variable && is_numeric(variable->dtype)) {
            try {
                return read_box(*variable, {}, context_).text(0);
            } catch (const Error&) {
                // Ignored: a scalar that cannot be read is shown by its type.
            }
        }
        return std::nullopt;
    }

    bool is_worth_a_visit(Id id) const override {
        return !pickle_->children(id).empty() || (id != kAbsent && contents_->facts.size() < kMostFacts);
    }

    void enter(const Node& node) override {
        note_reached(node.id);
        const Node inner{
            .id = node.id, .route = node.route, .scope = node.name().empty() ? "" : node.name() + "."};
        if (pickle_->is(node.id, Kind::Dict)) {
            enter_dict(inner);
        } else if (pickle_->as<Object>(node.id) == nullptr) {
            visit_items(inner);
        } else if (pickle_->callee(node.id) != "numpy.dtype") {
            pickle::modernise_ordered_dict(*pickle_, node.id);
            for (const std::size_t part :
                 {Object::Entries, Object::Items, Object::State, Object::Arguments, Object::Keywords}) {
                if (const Id child = pickle_->children(node.id)[part]; !pickle_->children(child).empty()) {
                    visit({.id = child, .route = node.route + part, .key = node.name()});
                }
            }
        }
    }

    Table table_of(Id dict, const Route& route) {
        Table table;
        const std::span<const Id> entries = pickle_->items(dict, Kind::Dict);
        for (std::size_t index = 0; index < entries.size(); index += 2) {
            if (std::optional<std::string> key = pickle_->text(entries[index])) {
                spend(key->size() + route.size());
                table.insert_or_assign(*std::move(key), Keyed{entries[index + 1], route + (index + 1)});
            }
        }
        note_reached(dict);
        return table;
    }

    /// The table that `dict` has under `key`.
    Table table_under(Id dict, const Route& route, std::string_view key) {
        const Id table = pickle_->find(dict, key);
        const std::span<const Id> entries = pickle_->children(dict);
        const auto index = static_cast<std::size_t>(std::ranges::find(entries, table) - entries.begin());
        return table_of(table, route + index);
    }

    /// Records the variable's entry in the table of names, and returns its internal name.
    std::string look_up(const Table& names, const std::string& key, PickleLocation& place) const {
        const auto found = names.find(key);
        if (found == names.end()) {
            return {};
        }
        place.name_entry = found->second.route;
        return pickle_->text(found->second.value).value_or("");
    }

    void enter_dict(const Node& dict) {
        const Table& names = name_tables_.emplace_back(table_under(dict.id, dict.route, kNameTableKey));
        const std::unordered_set<std::size_t> parts =
            dict.scope.empty() ? join_splits(dict.id, dict.route, names) : std::unordered_set<std::size_t>();
        visit_entries(dict, [&](std::size_t index) {
            std::string key =
                plain_key(pickle_->children(dict.id)[index]).value_or(std::to_string(index / 2));
            const bool is_skipped =
                parts.contains(index + 1) || key == kNameTableKey || key == kSplitTableKey;
            return is_skipped ? std::nullopt : std::optional(std::move(key));
        });
        name_tables_.pop_back();
    }

    std::optional<std::string> plain_key(Id id) {
        return pickle_->as<pickle::String>(id) != nullptr ? pickle_->text(id) : plain_text(id);
    }

    /// Returns the indexes of the dict's items that are parts.
    std::unordered_set<std::size_t> join_splits(Id dict, const Route& route, const Table& names) {
        const Table splits = table_under(dict, route, kSplitTableKey);
        const Table entries = splits.empty() ? Table() : table_of(dict, route);
        std::unordered_set<std::size_t> parts;
        for (const auto& [key, split] : splits) {
            PickleLocation place{.split_entry = split.route};
            std::optional<Variable> whole = join(key, split.value, entries, place);
            if (!whole) {
                report(key, "it was split, and its parts do not make up its shape");
                continue;
            }
            for (const Route& holder : place.holders) {
                parts.insert(holder.back());
            }
            whole->program_name = look_up(names, key, place);
            add(*std::move(whole), key, std::move(place));
        }
        return parts;
    }

    std::optional<Variable> join(const std::string& name, Id split, const Table& entries,
                                 PickleLocation& place) {
        const std::optional<Shape> shape = pickle::shape_at(*pickle_, pickle_->find(split, kSplitShapeKey));
        if (!shape || !is_possible(*shape)) {
            return std::nullopt;
        }
        std::vector<ConcatPart> parts;
        DType dtype{};
        std::uint64_t missing = element_count(*shape);
        for (const Id key : pickle_->items(pickle_->find(split, kSplitPartsKey), Kind::List)) {
            const auto entry = entries.find(pickle_->text(key).value_or(""));
            if (entry == entries.end()) {
                return std::nullopt;
            }
            spend(sizeof(Variable));
            place.holders.push_back(entry->second.route);
            const std::optional<Variable> part = unwrap(entry->second.value, name, place);
            if (!part || !is_numeric(part->dtype) || part->count() > missing ||
                (!parts.empty() && part->dtype != dtype)) {
                return std::nullopt;
            }
            missing -= place.part_counts.emplace_back(part->count());
            dtype = part->dtype;
            parts.push_back({.source = part->pieces[0].source, .bytes = part->bytes()});
        }
        if (parts.empty() || missing > 0) {
            return std::nullopt;
        }
        return variable_over(concat_source(std::move(parts), place.part_counts.size()), dtype, *shape);
    }

    PickleContents* contents_;
    ReadContext context_;
    /// A stack, with one table for each dict that is being walked.
    std::vector<Table> name_tables_;
};

}  // namespace

PickleContents PickleContents::read(const FilePtr& file, JobContext& job) {
    PickleContents contents{.pickle = Pickle::read(Extent::whole(file), job)};
    if (contents.pickle.damage) {
        contents.findings.push_back(Finding::error(*contents.pickle.damage));
        contents.findings.back().hint = "What came before is listed, and what came after is lost.";
    } else if (contents.pickle.end < file->size()) {
        contents.findings.push_back(
            Finding::warning({.file = file->path(),
                              .offset = contents.pickle.end,
                              .cause = fmt::format("the pickle is followed by {} that Paddle does not read",
                                                   count_of(file->size() - contents.pickle.end, "byte"))}));
    }
    PaddlePickleWalker walker(contents, job);
    walker.visit({.id = contents.pickle.root});
    contents.shared = walker.shared();
    return contents;
}

}  // namespace ckptscope::paddle
