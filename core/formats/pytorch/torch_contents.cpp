#include "core/formats/pytorch/torch_contents.h"

#include <fmt/format.h>

#include <ranges>
#include <set>

#include "core/base/limits.h"
#include "core/base/text.h"
#include "core/codec/pickle_numpy.h"
#include "core/formats/pytorch/plain_values.h"
#include "core/formats/trailing_bytes.h"

namespace ckptscope::pytorch {
namespace {

using pickle::Id;
using pickle::kAbsent;
using pickle::Object;
using pickle::Pickle;
using pickle::Route;
using pickle::operator+;  // NOLINT(misc-unused-using-decls): the check misses operators
using Kind = pickle::Container::Kind;

constexpr std::array<std::string_view, 3> kModuleParts = {"_parameters", "_buffers", "_modules"};

/// A value, and how it was reached.
struct Node {
    Id id = kAbsent;
    Route route;
    /// What its name has before `key`.
    std::string scope;
    std::string key;
    bool is_keyed = false;

    std::string name() const { return scope + key; }
    std::string inner_scope() const { return route.empty() ? "" : name() + "."; }
};

class TorchPickleWalker {
public:
    TorchPickleWalker(TorchContents& contents, const JobContext& job)
        : contents_(&contents), pickle_(&contents.file.pickle), job_(&job), tensors_(contents.file) {}

    void walk() {
        for (auto id = static_cast<Id>(pickle_->values.size()); id-- > 0;) {
            pickle::modernise_ordered_dict(*pickle_, id);
        }
        std::vector<Fact> root;
        visit({.id = pickle_->root}, root);
        contents_->facts = root.empty() || root[0].children.empty() ? root : root[0].children;
    }

    /// The root is a tuple, and the code calls its items `CONSTANTS.c0` and on.
    void walk_constants() {
        std::vector<Fact> unshown;
        for (std::size_t index = 0; const Id id : pickle_->items(pickle_->root, Kind::Tuple)) {
            visit(
                {.id = id, .route = Route() + index, .scope = "CONSTANTS.", .key = fmt::format("c{}", index)},
                unshown);
            ++index;
        }
    }

private:
    /// Shared containers can make far more routes than the pickle has values.
    void spend(std::uint64_t bytes) {
        job_->throw_if_cancelled();
        if (spent_ += bytes; spent_ > limits::kMetadataBytes) {
            throw Error(
                Error::Kind::Unsupported,
                {.file = pickle_->file->path(), .cause = "the pickle holds more entries than can be listed"});
        }
    }

    /// Follows one more step, and notes what is reached for the second time.
    Id step(Id id, std::size_t index) {
        const Id child = pickle_->children(id)[index];
        if (!pickle_->children(child).empty() && !seen_.insert(child).second) {
            contents_->shared.insert(child);
        }
        return child;
    }

    void visit(const Node& node, std::vector<Fact>& facts) {
        spend(node.scope.size() + node.key.size() + node.route.size() + pickle_->children(node.id).size() +
              16);
        if (const std::optional<TensorCall> call = TensorCall::at(*pickle_, node.id, node.route)) {
            if (std::optional<std::string> scheme = call->quantization(*pickle_)) {
                facts.push_back(
                    {.name = node.route.empty() ? "tensor" : node.key, .value = *std::move(scheme)});
            }
            add_tensor(node, *call);
            return;
        }
        if (pickle::is_array_of_values(*pickle_, node.id)) {
            add_variable(node, {.kind = TensorLocation::Kind::NumPyArray, .array = node.id},
                         [&] { return tensors_.read_array(node.id); });
            return;
        }
        if (const std::optional<std::uint64_t> count = pickle_->count(node.id);
            count && may_count_training(node.name())) {
            contents_->counters.emplace(node.name(), *count);
            contents_->counter_routes.emplace(node.name(), node.route);
        }
        Fact fact{.name = node.route.empty() ? "value" : node.key};
        const std::optional<std::string> text = shown_value(*pickle_, node.id);
        if (text) {
            fact.value = *text;
        } else if (may_enter(node)) {
            const std::size_t first = contents_->variables.size();
            ancestors_.push_back(node.id);
            enter(node, fact.children);
            ancestors_.pop_back();
            if (const std::size_t end = contents_->variables.size(); node.is_keyed && end > first) {
                contents_->branches.push_back(
                    {.route = node.route, .scope = node.scope, .key = node.key, .first = first, .end = end});
            }
        }
        // The outermost values, such as the epoch, tend to come after the bulk.
        if (!fact.children.empty() ||
            (text && ++fact_count_ <= limits::kShownValues * (ancestors_.size() > 1 ? 1 : 2))) {
            facts.push_back(std::move(fact));
        }
    }

    bool may_enter(const Node& node) {
        if (node.route.size() >= limits::kObjectDepth && !std::exchange(is_too_deep_, true)) {
            contents_->findings.push_back(
                Finding::warning({.file = pickle_->file->path(),
                                  .cause = fmt::format("what is nested more than {} deep is not listed",
                                                       limits::kObjectDepth)}));
        }
        return node.route.size() < limits::kObjectDepth && std::ranges::count(ancestors_, node.id) == 0;
    }

    void add_tensor(const Node& node, const TensorCall& call) {
        Id inner = node.id;
        for (const std::uint32_t index : std::span(call.route).subspan(node.route.size())) {
            inner = step(inner, index);
        }
        add_variable(node, {.call = call}, [&] { return tensors_.read(call); });
    }

    void add_variable(const Node& node, TensorLocation place, const std::function<Variable()>& read) {
        constexpr std::uint64_t kBytesOfAVariable = 256;
        spend(kBytesOfAVariable);
        const std::string first = node.route.empty() ? "tensor" : node.name();
        std::string name = first;
        while (contents_->places.contains(name)) {  // {"a.b": x} and {"a": {"b": y}} come to one name.
            name = fmt::format("{}~{}", first, ++repeats_[first] + 1);
        }
        try {
            contents_->variables.emplace_back(read()).name = name;
        } catch (const Error& error) {
            contents_->findings.push_back(Finding::error(error.in_variable(name).problem()));
        }
        place.route = node.route;
        place.scope = node.is_keyed ? std::optional(node.scope) : std::nullopt;
        contents_->places.emplace(name, std::move(place));
    }

    void enter(const Node& node, std::vector<Fact>& facts) {
        Node inner{.id = node.id, .route = node.route, .scope = node.inner_scope()};
        if (const Route inward = route_to_wrapped(*pickle_, node.id); !inward.empty()) {
            for (const std::uint32_t index : inward) {
                inner.id = step(inner.id, index);
                inner.route.push_back(index);
            }
        } else if (const auto* object = pickle_->as<Object>(node.id)) {
            constexpr std::array kParts = {Object::Entries, Object::Items, Object::State};
            const auto* const part = std::ranges::find_if(
                kParts, [object](std::size_t each) { return object->parts.at(each) != kAbsent; });
            if (part == kParts.end() || (*part == Object::State && dict_of(*pickle_, node.id) == kAbsent)) {
                return;
            }
            inner.id = step(node.id, *part);
            inner.route = node.route + *part;
            const auto has = [&](std::string_view key) { return pickle_->find(inner.id, key) != kAbsent; };
            if (*part == Object::State && std::ranges::all_of(kModuleParts, has)) {
                enter_module(inner, facts);
                return;
            }
            // An empty `state_dict()` has only its versions.
            if (*part == Object::State && pickle_->callee(node.id) == "collections.OrderedDict") {
                return;
            }
        }
        if (pickle_->is(inner.id, Kind::Dict)) {
            note_optimizer(inner);
            enter_dict(inner, {}, facts);
        } else if (pickle_->is(inner.id, Kind::List) || pickle_->is(inner.id, Kind::Tuple)) {
            for (std::size_t index = 0; index < pickle_->children(inner.id).size(); ++index) {
                visit({.id = step(inner.id, index),
                       .route = inner.route + index,
                       .scope = inner.scope,
                       .key = std::to_string(index)},
                      facts);
            }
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

    void enter_dict(const Node& dict, const std::set<std::string>& left_out, std::vector<Fact>& facts) {
        const std::span<const Id> entries = pickle_->items(dict.id, Kind::Dict);
        for (std::size_t index = 1; index < entries.size(); index += 2) {
            if (std::string key = key_at(entries, index - 1); !left_out.contains(key)) {
                visit({.id = step(dict.id, index),
                       .route = dict.route + index,
                       .scope = dict.scope,
                       .key = std::move(key),
                       .is_keyed = true},
                      facts);
            }
        }
    }

    /// Gives the names of the module's `state_dict()`.
    void enter_module(const Node& state, std::vector<Fact>& facts) {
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
            Node dict{.id = step(state.id, index), .route = state.route + index, .scope = state.scope};
            if (pickle_->as<Object>(dict.id) != nullptr) {
                dict.id = step(dict.id, Object::Entries);
                dict.route = dict.route + Object::Entries;
            }
            enter_dict(dict, left_out, facts);
        }
        // A quantized module has its weights in an attribute.
        for (std::size_t index = 1; index < entries.size(); index += 2) {
            if (pickle_->callee(entries[index]) == kScriptObject) {
                visit({.id = step(state.id, index),
                       .route = state.route + index,
                       .scope = state.scope,
                       .key = key_at(entries, index - 1)},
                      facts);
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
    Pickle* pickle_;
    const JobContext* job_;
    TensorReader tensors_;
    std::unordered_set<Id> seen_;
    std::vector<Id> ancestors_;
    std::map<std::string, std::size_t> repeats_;
    std::uint64_t spent_ = 0;
    std::size_t fact_count_ = 0;
    bool is_too_deep_ = false;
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

/// Torch fails on a member that is not where the directory says, whether or not a variable lies in it.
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
        cause += fmt::format(". Of its {}, the cut hits {}", count_of(contents.places.size(), "variable"),
                             listed(lost, 10));
    }
    return damaged(extent.file->path(), cause, "A download or a save was cut off, or the disk was full.");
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
    TorchContents contents{.file = TorchFile::read(extent, job)};
    contents.findings = contents.file.findings;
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
