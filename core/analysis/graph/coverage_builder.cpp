#include "core/analysis/graph/coverage_builder.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <set>

#include "core/analysis/graph/save_tracing.h"
#include "core/base/natural_order.h"
#include "core/base/text.h"

namespace ckptscope {
namespace {

using Persistence = Coverage::Persistence;

/// The nodes that run when `last` does.
std::vector<bool> ancestors_of(const GraphScope& scope, const Port& last) {
    std::vector<bool> is_run(scope.nodes.size());
    for (std::vector<std::uint32_t> pending = {last.node}; !pending.empty();) {
        const std::uint32_t node = pending.back();
        pending.pop_back();
        if (node != Port::kNowhere && !is_run[node]) {
            is_run[node] = true;
            std::ranges::copy(scope.nodes[node].controls, std::back_inserter(pending));
            std::ranges::transform(scope.nodes[node].inputs, std::back_inserter(pending), &Port::node);
        }
    }
    return is_run;
}

/// "/job:ps/task:1" of "/job:ps/replica:0/task:1/device:CPU:0"
std::string process_of(std::string_view device) {
    std::string worker_job;
    std::string task = "/task:0";
    for (const std::string_view part : split(device, '/')) {
        if (part.starts_with("job:") || part.starts_with("task:")) {
            (part.starts_with("job:") ? worker_job : task) = fmt::format("/{}", part);
        }
    }
    return worker_job.empty() || worker_job == "/job:localhost" ? "" : worker_job + task;
}

/// A device name that omits a field may be the same device as any that agrees in the other fields.
std::size_t least_devices(const std::set<std::string>& devices) {
    using Fields = std::map<std::string_view, std::string_view>;
    std::vector<Fields> distinct;
    for (const std::string& device : devices) {
        Fields fields;
        for (const std::string_view part : split(device, '/')) {
            fields[part.substr(0, part.find(':'))] = part;
        }
        const auto same = std::ranges::find_if(distinct, [&fields](const Fields& other) {
            return std::ranges::all_of(fields, [&other](const auto& field) {
                return !other.contains(field.first) || other.at(field.first) == field.second;
            });
        });
        same != distinct.end() ? same->merge(fields) : distinct.push_back(std::move(fields));
    }
    return distinct.size();
}

class CoverageBuilder {
public:
    CoverageBuilder(const Graph& graph, const std::vector<TracedSave>& saves)
        : graph_(&graph), saves_(&saves), coverage_{.info = graph.info, .notes = graph.notes} {}

    Coverage cover() && {
        for (const GraphScope& scope : graph_->scopes) {
            coverage_.node_count += scope.nodes.size();
        }
        list_variables();
        list_savers();
        explain_unsaved();
        for (const Coverage::Saver& saver : coverage_.savers) {
            if (saver.is_sharded == false) {
                check_unsharded(saver);
            }
        }
        collect_findings();
        return std::move(coverage_);
    }

private:
    std::optional<std::size_t> variable_at(const NodeId& id) const {
        const auto* holds = id.exists() ? node_at(*graph_, id).as<GraphNode::Holds>() : nullptr;
        return holds != nullptr ? std::optional(holds->variable) : std::nullopt;
    }

    /// A handle that a function makes for itself counts only if it is saved.
    void list_variables() {
        std::vector<std::optional<Persistence>> persistences(graph_->variables.size());
        for (const GraphScope& scope : graph_->scopes) {
            for (const GraphNode& node : scope.nodes) {
                if (const auto* holds = node.as<GraphNode::Holds>(); holds != nullptr && !scope.is_function) {
                    persistences[holds->variable] =
                        persistence_without_save(graph_->variables[holds->variable]);
                }
            }
        }
        for (const TracedSave& save : *saves_) {
            for (const TracedSave::Value& value : save.values) {
                const std::optional<std::size_t> variable = variable_at(value.origin);
                if (variable && is_taken(value.origin)) {
                    persistences[*variable] = Persistence::Saved;
                }
            }
        }
        std::vector<std::size_t> order(persistences.size());
        std::iota(order.begin(), order.end(), 0);
        std::erase_if(order, [&persistences](std::size_t index) { return !persistences[index]; });
        std::ranges::sort(order, [&](std::size_t a, std::size_t b) {
            return persistences[a] != persistences[b]
                       ? persistences[a] < persistences[b]
                       : natural_less(graph_->variables[a].name, graph_->variables[b].name);
        });
        places_.resize(persistences.size());
        for (const std::size_t index : order) {
            places_[index] = coverage_.variables.size();
            coverage_.variables.push_back({graph_->variables[index], *persistences[index], {}, {}});
        }
    }

    Persistence persistence_without_save(const GraphVariable& variable) const {
        if (variable.is_marked_saved) {
            return Persistence::Saved;
        }
        return saves_->empty() || !variable.exemption.empty() ? Persistence::Exempt : Persistence::Lost;
    }

    bool is_taken(const NodeId& variable) const {
        return node_at(*graph_, variable).as<GraphNode::Holds>()->obstacle.empty();
    }

    void list_savers() {
        const std::vector<bool> is_described =
            ancestors_of(graph_->scopes[0], graph_->settings ? graph_->settings->trigger : Port());
        // The ops of a sharded Saver make their names from one prefix. Any other op is a Saver by itself.
        std::map<std::pair<NodeId, NodeId>, std::size_t> sharded;
        for (const TracedSave& save : *saves_) {
            const GraphNode& node = node_at(*graph_, save.node);
            const SaveNode& values = graph_->saves[node.as<GraphNode::Saves>()->save];
            std::size_t index = coverage_.savers.size();
            if (save.shard_name.exists()) {
                const NodeId call = save.root == save.node ? NodeId() : save.root;
                index = sharded.try_emplace({call, save.prefix}, index).first->second;
            }
            if (index == coverage_.savers.size()) {
                coverage_.savers.push_back({.name = saver_name(save),
                                            .version = values.version,
                                            .is_sharded = graph_->info.has_savers
                                                              ? std::optional(save.shard_name.exists())
                                                              : std::nullopt});
            }
            Coverage::Saver& saver = coverage_.savers[index];
            if (save.root.scope == 0 && is_described[save.root.node]) {
                saver.settings = graph_->settings;
            }
            saver.ops.push_back(coverage_.ops.size());
            add_op(save, values, index);
        }
    }

    std::string saver_name(const TracedSave& save) const {
        const std::string& name = node_at(*graph_, save.node).name;
        if (const GraphScope& scope = graph_->scopes[save.node.scope]; scope.is_function) {
            return scope.name;
        }
        return graph_->info.has_savers ? name.substr(0, name.rfind('/')) : name;
    }

    void add_op(const TracedSave& save, const SaveNode& values, std::size_t saver) {
        const GraphNode& node = node_at(*graph_, save.node);
        Coverage::SaveOp op{.name = node.name,
                            .op = node.op,
                            .scope = save.node.scope == 0 ? "" : graph_->scopes[save.node.scope].name,
                            .device = node.device,
                            .saver = saver};
        if (save.shard_name.exists()) {
            op.shard = node_at(*graph_, save.shard_name).as<GraphNode::NamesShard>()->shard;
        }
        for (std::size_t index = 0; index < values.values.size(); ++index) {
            const SaveNode::Value& value = values.values[index];
            const NodeId& origin = save.values[index].origin;
            Coverage::Entry entry{.op = coverage_.ops.size(),
                                  .key = value.key,
                                  .slice = value.slice,
                                  .shape = value.full_shape};
            if (const std::optional<std::size_t> source = variable_at(origin); source && is_taken(origin)) {
                entry.variable = places_[*source];
                Coverage::Variable& variable = coverage_.variables[*entry.variable];
                variable.entries.push_back(coverage_.entries.size());
                entry.key = graph_->info.has_savers ? entry.key : variable.usual_key;
                entry.shape = entry.slice.empty() ? variable.shape : entry.shape;
            } else if (!graph_->info.has_savers) {
                continue;  // A save pass writes variables and nothing else.
            }
            op.entries.push_back(coverage_.entries.size());
            coverage_.entries.push_back(std::move(entry));
        }
        coverage_.ops.push_back(std::move(op));
    }

    /// The first reason given is kept.
    void explain(std::optional<std::size_t> variable, const std::string& reason) {
        if (variable && places_[*variable]) {
            Coverage::Variable& listed = coverage_.variables[*places_[*variable]];
            listed.reason =
                listed.persistence == Persistence::Lost && listed.reason.empty() ? reason : listed.reason;
        }
    }

    void explain_unsaved() {
        for (const TracedSave& save : *saves_) {
            const GraphNode& node = node_at(*graph_, save.node);
            for (const TracedSave::Value& value : save.values) {
                if (value.made_from) {
                    explain(value.made_from, fmt::format("{} gets only what the {} node {} makes of it",
                                                         node.name, node_at(*graph_, value.origin).op,
                                                         node_at(*graph_, value.origin).name));
                } else if (const std::optional<std::size_t> variable = variable_at(value.origin)) {
                    explain(variable,
                            std::string(node_at(*graph_, value.origin).as<GraphNode::Holds>()->obstacle));
                }
            }
            for (const std::uint32_t control : node.controls) {
                explain(variable_at({save.node.scope, control}),
                        fmt::format("it is tied to {} only by a control edge", node.name));
            }
        }
        for (Coverage::Variable& variable : coverage_.variables) {
            if (variable.persistence == Persistence::Exempt && !variable.exemption.empty()) {
                variable.reason = variable.exemption;
            } else if (variable.persistence != Persistence::Saved && variable.reason.empty()) {
                variable.reason = saves_->empty() ? "" : "no Save op reaches it";
            }
        }
    }

    void check_unsharded(const Coverage::Saver& saver) {
        const Coverage::SaveOp& op = coverage_.ops[saver.ops[0]];
        std::set<std::string> devices;
        std::set<std::string> far_processes;
        bool has_tables = false;
        for (const std::size_t entry : op.entries) {
            if (const std::optional<std::size_t> index = coverage_.entries[entry].variable) {
                const Coverage::Variable& variable = coverage_.variables[*index];
                devices.insert(variable.device);
                has_tables = has_tables || variable.is_keyed;
                far_processes.insert(variable.is_keyed ? process_of(variable.device) : "");
            }
        }
        far_processes.erase("");
        far_processes.erase(process_of(op.device));
        const auto flag = [&](Finding::Severity severity, std::string_view though, std::string_view effect) {
            coverage_.unsharded.push_back(
                {{.file = graph_->info.path,
                  .cause = fmt::format("the Saver \"{}\" is not sharded, though {}", saver.name, though),
                  .hint = fmt::format("{} Build it with sharded=True.", effect)},
                 severity});
        };
        if (!far_processes.empty()) {
            flag(Finding::Severity::Error,
                 "it saves EmbeddingVariables on " +
                     listed(std::vector(far_processes.begin(), far_processes.end())),
                 "Its one op cannot read a table in another process, and DeepRec refuses it.");
        } else if (has_tables) {
            flag(Finding::Severity::Warning, "it saves EmbeddingVariables",
                 "DeepRec has refused this since May 2024.");
        } else if (const std::size_t count = least_devices(devices); count > 1) {
            flag(Finding::Severity::Warning, fmt::format("its variables are on {} devices", count),
                 "Every value goes through one of them.");
        }
    }

    void collect_findings() {
        Findings& findings = coverage_.findings = graph_->findings;
        for (const GraphScope& scope : graph_->scopes) {
            if (const std::vector<std::uint32_t> cycle = find_cycle(scope); !cycle.empty()) {
                findings.push_back(Finding::error({.file = graph_->info.path,
                                                   .cause = cycle_text(scope, cycle),
                                                   .hint = "The framework would not load this graph."}));
            }
        }
        std::ranges::copy(coverage_.unsharded, std::back_inserter(findings));
        for (const Coverage::Variable& variable : coverage_.variables) {
            if (variable.persistence == Persistence::Lost) {
                findings.push_back(
                    Finding::error({.file = graph_->info.path,
                                    .variable = variable.name,
                                    .cause = variable.reason + ", so a restart loses it",
                                    .hint = graph_->info.has_savers
                                                ? "Create it before the Saver, or add it to var_list."
                                                : "Only a Variable that feeds a Save directly is saved."}));
            }
        }
    }

    const Graph* graph_;
    const std::vector<TracedSave>* saves_;
    Coverage coverage_;
    /// Where each of the graph's variables is in the coverage's list.
    std::vector<std::optional<std::size_t>> places_;
};

}  // namespace

Coverage trace_coverage(const Graph& graph, JobContext& job) {
    const std::vector<TracedSave> saves = trace_saves(graph, job);
    return CoverageBuilder(graph, saves).cover();
}

}  // namespace ckptscope
