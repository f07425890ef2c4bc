#include "core/formats/pytorch/torch_contents.h"

#include <fmt/format.h>

#include <ranges>
#include <set>

#include "core/base/limits.h"
#include "core/base/text.h"
#include "core/codec/pickle_numpy.h"
#include "core/formats/pickle_walker.h"
#include "core/formats/pytorch/plain_values.h"
#include "core/formats/view_source.h"

namespace ckptscope::pytorch {
namespace {

using pickle::Route;
using pickle::operator+;  // NOLINT(misc-unused-using-decls): the check misses operators
using Kind = Container::Kind;

constexpr std::array<std::string_view, 3> kModuleParts = {"_parameters", "_buffers", "_modules"};

class TorchPickleWalker final : public PickleWalker {
public:
    TorchPickleWalker(TorchContents& contents, const JobContext& job)
        : PickleWalker(contents.file.pickle, contents.findings, job),
          contents_(&contents),
          tensors_(contents.file) {}

    void walk() {
        visit({.id = pickle_->root});
        contents_->facts = facts_.empty() || facts_[0].children.empty() ? facts_ : facts_[0].children;
        contents_->shared = shared();
    }

    /// The root is a tuple, and the code calls its items `CONSTANTS.c0` and on.
    void walk_constants() {
        for (std::size_t index = 0; const Id id : pickle_->items(pickle_->root, Kind::Tuple)) {
            visit({.id = id,
                   .route = Route() + index,
                   .scope = "CONSTANTS.",
                   .key = fmt::format("c{}", index)});
            ++index;
        }
    }

private:
    Id note_container(Id id) {
        note_reached(pickle_->children(id).empty() ? kAbsent : id);
        return id;
    }

    /// Moves `node` to one of its children, under the same name.
    void step(Node& node, std::size_t index) {
        node.id = note_container(pickle_->children(node.id)[index]);
        node.route.push_back(static_cast<std::uint32_t>(index));
    }

    bool add_leaf(const Node& node) override {
        note_container(node.route.empty() ? kAbsent : node.id);
        if (const std::optional<TensorCall> call = TensorCall::at(*pickle_, node.id, node.route)) {
            if (std::optional<std::string> scheme = call->quantization(*pickle_)) {
                facts_.push_back(
                    {.name = node.route.empty() ? "tensor" : node.key, .value = *std::move(scheme)});
            }
            add_tensor(node, *call);
            return true;
        }
        if (pickle::is_array_of_values(*pickle_, node.id)) {
            add_variable(node, {.kind = TensorLocation::Kind::NumPyArray, .array = node.id},
                         [&] { return tensors_.read_array(node.id); });
            return true;
        }
        if (const std::optional<std::uint64_t> count = pickle_->count(node.id);
            count && may_count_training(node.name())) {
            contents_->counters.emplace(node.name(), *count);
            contents_->counter_routes.emplace(node.name(), node.route);
        }
        const std::optional<std::string> text = shown_value(*pickle_, node.id);
        // Top-level values, such as the epoch, often come after the many nested ones.
        if (text && ++fact_count_ <= limits::kShownValues * (depth() > 1 ? 1 : 2)) {
            facts_.push_back({.name = node.route.empty() ? "value" : node.key, .value = *text});
        }
        return text.has_value();
    }

    void enter(const Node& node) override {
        const std::size_t first = contents_->variables.size();
        std::vector<Fact> siblings = std::exchange(facts_, {});
        visit_children(node);
        if (std::vector<Fact> children = std::exchange(facts_, std::move(siblings)); !children.empty()) {
            facts_.push_back(
                {.name = node.route.empty() ? "value" : node.key, .children = std::move(children)});
        }
        if (const std::size_t end = contents_->variables.size(); node.is_keyed && end > first) {
            contents_->branches.push_back(
                {.route = node.route, .scope = node.scope, .key = node.key, .first = first, .end = end});
        }
    }

    void add_tensor(const Node& node, const TensorCall& call) {
        Id inner = node.id;
        for (const std::uint32_t index : std::span(call.route).subspan(node.route.size())) {
            inner = note_container(pickle_->children(inner)[index]);
        }
        add_variable(node, {.call = call}, [&] { return tensors_.read(call); });
    }

    void add_variable(const Node& node, TensorLocation place, const std::function<Variable()>& read) {
        spend(kBytesOfAVariable);
        const std::string name =
            unique_name(node.route.empty() ? "tensor" : node.name(), '~', contents_->places);
        try {
            contents_->variables.emplace_back(read()).name = name;
        } catch (const Error& error) {
            contents_->findings.push_back(Finding::error(error.in_variable(name).problem()));
        }
        place.route = node.route;
        place.scope = node.is_keyed ? std::optional(node.scope) : std::nullopt;
        contents_->places.emplace(name, std::move(place));
    }

    void visit_children(const Node& node) {
        Node inner{.id = node.id, .route = node.route, .scope = node.route.empty() ? "" : node.name() + "."};
        if (const Route inward = route_to_wrapped(*pickle_, node.id); !inward.empty()) {
            for (const std::uint32_t index : inward) {
                step(inner, index);
            }
        } else if (const auto* object = pickle_->as<Object>(node.id)) {
            constexpr std::array kParts = {Object::Entries, Object::Items, Object::State};
            const auto* const part = std::ranges::find_if(
                kParts, [object](std::size_t each) { return object->parts.at(each) != kAbsent; });
            if (part == kParts.end() || (*part == Object::State && dict_of(*pickle_, node.id) == kAbsent)) {
                return;
            }
            step(inner, *part);
            const auto has = [&](std::string_view key) { return pickle_->find(inner.id, key) != kAbsent; };
            if (*part == Object::State && std::ranges::all_of(kModuleParts, has)) {
                enter_module(inner);
                return;
            }
            // An empty `state_dict()` has only its versions.
            if (*part == Object::State && pickle_->callee(node.id) == "collections.OrderedDict") {
                return;
            }
        }
        if (pickle_->is(inner.id, Kind::Dict)) {
            note_optimizer(inner);
            enter_dict(inner, {});
        } else if (pickle_->is(inner.id, Kind::List) || pickle_->is(inner.id, Kind::Tuple)) {
            visit_items(inner);
        }
    }

    std::string key_at(std::span<const Id> entries, std::size_t index) const {
        const Id key = entries[index];
        if (pickle_->as<pickle::None>(key) != nullptr) {
            return "None";
        }
        const bool is_number = pickle_->as<std::int64_t>(key) != nullptr || pickle_->as<bool>(key) != nullptr;
        return (is_number ? pickle_->plain_text(key) : pickle_->text(key))
            .value_or(fmt::format("#{}", index / 2));
    }

    void enter_dict(const Node& dict, const std::set<std::string>& left_out) {
        visit_entries(dict, [&](std::size_t index) {
            std::string key = key_at(pickle_->children(dict.id), index);
            return left_out.contains(key) ? std::nullopt : std::optional(std::move(key));
        });
    }

    /// Produces the same names as the module's `state_dict()`.
    void enter_module(const Node& state) {
        Id transient = pickle_->find(state.id, "_non_persistent_buffers_set");
        transient = pickle_->arguments(transient).empty() ? transient : pickle_->arguments(transient)[0];
        std::set<std::string> left_out;
        spend(pickle_->children(transient).size());
        for (const Id name : pickle_->children(transient)) {
            left_out.insert(pickle_->text(name).value_or(""));
        }
        const std::span<const Id> entries = pickle_->children(state.id);
        for (const std::string_view part : kModuleParts) {
            const auto index = static_cast<std::size_t>(
                std::ranges::find(entries, pickle_->find(state.id, part)) - entries.begin());
            Node dict = state;
            step(dict, index);
            if (pickle_->as<Object>(dict.id) != nullptr) {
                step(dict, Object::Entries);
            }
            enter_dict(dict, left_out);
        }
        // A quantized module has its weights in an attribute.
        for (std::size_t index = 1; index < entries.size(); index += 2) {
            if (pickle_->callee(entries[index]) == kScriptObject) {
                visit({.id = entries[index],
                       .route = state.route + index,
                       .scope = state.scope,
                       .key = key_at(entries, index - 1)});
            }
        }
    }

    void note_optimizer(const Node& dict) {
        const Id groups = pickle_->find(dict.id, "param_groups");
        if (groups == kAbsent || pickle_->find(dict.id, "state") == kAbsent) {
            return;
        }
        OptimizerKeys& optimizer =
            contents_->optimizers.emplace_back(OptimizerKeys{.scope = dict.scope + "state."});
        for (const Id group : pickle_->items(groups, Kind::List)) {
            const std::span<const Id> keys = pickle_->items(pickle_->find(group, "params"), Kind::List);
            const std::span<const Id> names = pickle_->items(pickle_->find(group, "param_names"), Kind::List);
            std::vector<std::string>& texts = optimizer.groups.emplace_back();
            for (std::size_t index = 0; index < keys.size(); ++index) {
                const std::string& key = texts.emplace_back(pickle_->plain_text(keys[index]).value_or(""));
                const std::optional<std::string> name =
                    pickle_->text(names.size() == keys.size() ? names[index] : keys[index]);
                spend(sizeof(std::string) + key.size() + name.value_or("").size());
                if (name) {
                    optimizer.names.emplace(key, *name);
                }
            }
        }
    }

    TorchContents* contents_;
    TensorReader tensors_;
    /// The facts found so far in the value that is being entered.
    std::vector<Fact> facts_;
    std::size_t fact_count_ = 0;
};

void add_unpickled(TorchContents& contents, Variable variable, TensorLocation::Kind kind) {
    const std::string first = variable.name;
    for (std::size_t repeat = 2;
         !contents.places.try_emplace(variable.name, TensorLocation{.kind = kind}).second; ++repeat) {
        variable.name = fmt::format("{}~{}", first, repeat);
    }
    contents.variables.push_back(std::move(variable));
}

void add_script_constants(TorchContents& contents, JobContext& job) {
    std::optional<TorchFile> file = contents.file.script_constants(job.quiet());
    if (!file) {
        return;
    }
    contents.is_script = true;
    TorchContents constants{.file = *std::move(file)};
    constants.findings = constants.file.findings;
    TorchPickleWalker(constants, job).walk_constants();
    for (Variable& variable : constants.variables) {
        add_unpickled(contents, std::move(variable), TensorLocation::Kind::Constant);
    }
    std::ranges::move(constants.findings, std::back_inserter(contents.findings));
}

/// Torch fails on a member that is not where the directory says, even if it holds no variable.
void report_lost_members(TorchContents& contents) {
    std::set<const File*> reported;
    for (const Variable& variable : contents.variables) {
        for (const Extent& extent : variable.pieces[0].source->extents()) {
            if (const Problem* fault = extent.file->fault()) {
                reported.insert(extent.file.get());
                contents.findings.emplace_back(Finding::error(*fault)).variable = variable.name;
            }
        }
    }
    const auto report = [&](const Blob& blob) {
        if (const Problem* fault = blob.bytes.file->fault();
            fault != nullptr && !reported.contains(blob.bytes.file.get())) {
            contents.findings.push_back(Finding::error(*fault));
        }
    };
    std::ranges::for_each(contents.file.storages | std::views::values, report);
    std::ranges::for_each(contents.file.others, report, &ZipMember::data);
}

/// Torch cannot load any of it, and without the directory nothing can be checked.
Error truncation(const TorchContents& contents, const Extent& extent) {
    std::vector<std::string> lost;
    for (const Variable& variable : contents.variables) {
        if (!variable.pieces[0].source->is_present()) {
            lost.push_back(variable.name);
        }
    }
    for (const Finding& finding : contents.findings) {
        lost.push_back(finding.variable);
    }
    std::string cause =
        fmt::format("the zip is truncated at {}, and has no directory", byte_text(extent.length));
    if (contents.file.pickle.damage) {
        cause += ", nor any tensor";
    } else if (!lost.empty()) {
        cause += fmt::format(". Of its {}, the truncation hits {}",
                             count_of(contents.places.size(), "variable"), listed(lost, 10));
    }
    return damaged(extent.file->path(), cause, "A download or a save was interrupted, or the disk was full.");
}

}  // namespace

std::vector<Extent> TorchContents::unlisted_storages() const {
    std::set<std::pair<const File*, std::uint64_t>> starts;
    for (const Variable& variable : variables) {
        for (const Extent& extent : variable.pieces[0].source->extents()) {
            starts.emplace(extent.file.get(), extent.offset);
        }
    }
    std::vector<Extent> unlisted;
    for (const Blob& storage : file.storages | std::views::values) {
        const Extent& bytes = storage.bytes;
        if (bytes.length > 0 && starts.lower_bound({bytes.file.get(), bytes.offset}) ==
                                    starts.lower_bound({bytes.file.get(), bytes.offset + bytes.length})) {
            unlisted.push_back(bytes);
        }
    }
    return unlisted;
}

TorchContents TorchContents::read(const Extent& extent, JobContext& job) {
    const auto descriptor = extent.file->keep_open();
    TorchContents contents{.file = TorchFile::read(extent, job)};
    contents.findings = contents.file.findings;
    pickle::modernise_ordered_dicts(contents.file.pickle);
    TorchPickleWalker(contents, job).walk();
    if (contents.file.is_truncated) {
        throw truncation(contents, extent);
    }
    add_script_constants(contents, job);
    if (contents.file.tail) {
        Variable tail = trailing_bytes(*contents.file.tail);
        tail.name = kTrailingBytesName;
        add_unpickled(contents, std::move(tail), TensorLocation::Kind::TrailingBytes);
    }
    report_lost_members(contents);
    if (contents.variables.empty() && has_errors(contents.findings)) {
        throw Error(Error::Kind::Damaged, contents.findings.front());
    }
    return contents;
}

}  // namespace ckptscope::pytorch
