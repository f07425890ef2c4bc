#include <fmt/format.h>

#include <set>

#include "core/base/path.h"
#include "core/formats/paddle/formats.h"
#include "core/formats/paddle/parameter_file.h"
#include "core/formats/paddle/pass_name.h"
#include "core/formats/paddle/server_tables.h"
#include "core/formats/save_files.h"
#include "core/formats/storing.h"

namespace ckptscope::paddle {
namespace {

/// The first dump in name order is the one that is used.
constexpr std::string_view kShapesFileName = "0-shapes.protostr";

/// The variable's own parameter file, if it has one.
std::optional<ParameterFile> file_of(const Checkpoint& checkpoint, const Variable& variable) {
    const std::vector<Extent> extents =
        checkpoint.format.id == kPassId ? variable.pieces.front().source->extents() : std::vector<Extent>();
    return extents.size() == 1 && extents[0].file->name() == variable.name
               ? ParameterFile::read(extents[0].file)
               : std::nullopt;
}

bool is_sparse(const std::optional<ParameterFile>& file) {
    return file && file->tail().length > 0;
}

class PassFiles {
public:
    PassFiles(const Storage& storage, const ResolvedEdit& resolved, const std::string& path)
        : storage_(&storage), resolved_(&resolved), base_(resolved.base.get()), path_(path) {
        output_.path = base_name(path);
        output_.commit_marker = inside(kDoneFileName);
        if (Findings ignored; base_->format.id == kPassId) {
            config_ = find_model_config(storage, base_->path, ignored);
        }
    }

    OutputFiles lay_out() && {
        const std::vector<Variable> tables = server_tables();
        for (const ResolvedEdit::Item& item : resolved_->items) {
            if (std::ranges::find(tables, item.variable.name, &Variable::name) == tables.end()) {
                add_parameter(item);
            }
        }
        add_server_files(tables);
        if (base_->format.id == kPassId) {
            add_companions(base_->path == path_ || storage_->is_file(join_path(base_->path, kDoneFileName)));
        }
        add_shapes(!tables.empty());
        const std::string done = join_path(base_->path, kDoneFileName);
        add(base_->format.id == kPassId && storage_->is_file(done)
                ? NewFile::copy_of(output_.commit_marker, storage_->file(done))
                : NewFile::with_text(output_.commit_marker, {}));
        if (!resolved_->keeps_names() && base_->format.id == kPassId) {
            output_.notes.emplace_back(
                "Paddle loads a pass that lacks some of its parameters only with "
                "--load_missing_parameter_strategy=rand or zero.");
        }
        return std::move(output_);
    }

private:
    std::string inside(std::string_view name) const { return join_path(output_.path, name); }

    void add(NewFile file) {
        if (!taken_.insert(file.name).second) {
            throw bad_request(
                fmt::format("a parameter cannot be named {}, because another file of the pass has that name",
                            base_name(file.name)));
        }
        output_.files.push_back(std::move(file));
    }

    const ParameterConfig* config_of(const ResolvedEdit::Item& item) const {
        if (!config_) {
            return nullptr;
        }
        const auto found = std::ranges::find(config_->parameters, base_->variables[item.origin].name,
                                             &ParameterConfig::name);
        return found == config_->parameters.end() ? nullptr : &*found;
    }

    /// The tables that stay in server files, in the config's order. All of them stay, partitioned by name, or
    /// none.
    std::vector<Variable> server_tables() {
        std::vector<Variable> tables;
        bool is_whole = true;
        for (const ParameterConfig& parameter :
             config_ ? config_->parameters : std::vector<ParameterConfig>()) {
            const std::optional<std::size_t> index = base_->index_of(parameter.name);
            if (parameter.is_remote && parameter.dims.size() == 2 && index) {
                const auto item = std::ranges::find(resolved_->items, *index, &ResolvedEdit::Item::origin);
                is_whole = is_whole && item != resolved_->items.end() &&
                           item->variable.name == parameter.name &&
                           !file_of(*base_, base_->variables[*index]);
                if (is_whole) {
                    tables.push_back(item->variable);
                }
            }
        }
        if (!is_whole && std::ranges::any_of(base_->shards, [](const FilePtr& file) {
                return server_number(file->name()).has_value();
            })) {
            output_.warnings.emplace_back(
                "The tables of the server files become ordinary files, which Paddle loads only without "
                "--loadsave_parameters_in_pserver.");
        }
        return is_whole ? tables : std::vector<Variable>();
    }

    void add_server_files(const std::vector<Variable>& tables) {
        if (tables.empty() && resolved_->is_resharded) {
            throw bad_request(
                "a Paddle pass has one file for each parameter, and this one has no server files to shard");
        }
        if (tables.empty()) {
            return;
        }
        const std::uint64_t servers = resolved_->is_resharded
                                          ? resolved_->shard_count
                                          : base_->variables[*base_->index_of(tables[0].name)].slice_count();
        for (NewFile& file : server_files(tables, servers)) {
            file.name = inside(file.name);
            add(std::move(file));
        }
    }

    void add_parameter(const ResolvedEdit::Item& item) {
        const Variable& variable = item.variable;
        if (variable.dtype != DType::Float32 && variable.dtype != DType::Float64) {
            throw cannot_store(variable,
                               fmt::format("a Paddle pass cannot hold {} values", name_of(variable.dtype)));
        }
        if (!is_plain_name(variable.name) || variable.name.starts_with("._") ||
            variable.name == kConfigNameFile) {
            throw cannot_store_name(
                variable, "Paddle names a file after each parameter, and no file can have this name");
        }
        if (base_->format.id == kPassId && variable.pieces.size() > 1) {
            throw cannot_store(variable, "a Paddle parameter cannot be partitioned");
        }
        const std::optional<ParameterFile> replaced = file_of(*base_, base_->variables[item.origin]);
        const std::optional<ParameterFile> stored =
            item.stored != nullptr ? file_of(*item.stored_in, *item.stored) : std::nullopt;
        if (stored && is_sparse(stored) == is_sparse(replaced)) {
            NewFile copy = NewFile::copy_of(inside(variable.name), stored->file);
            copy.produce = [source = item.stored->pieces.front().source, produce = copy.produce](
                               ReadContext& context, const Sink& sink) {
                source->check_encoding(context);
                produce(context, sink);
            };
            add(std::move(copy));
        } else if (is_sparse(replaced) || (is_sparse(stored) && !item.stored->shape_is_known)) {
            throw cannot_store(
                variable,
                "a parameter that is stored sparse can only be replaced by another sparse parameter file");
        } else {
            add(dense_parameter_file(inside(variable.name), variable, replaced ? replaced->layout : 0));
        }
    }

    bool is_stale_dump(const std::string& path) const {
        return config_ && config_->file->path() == path && !resolved_->keeps_names();
    }

    /// A non-pass folder may hold anything, so only its text files are copied, unless it is being replaced.
    void add_companions(bool takes_all) {
        std::set<std::string> shards;
        std::ranges::transform(base_->shards, std::inserter(shards, shards.end()), &File::path);
        for (const std::string& name : takes_all ? files_below(*storage_, base_->path) : own_documents()) {
            const std::string path = join_path(base_->path, name);
            if (name == kDoneFileName || is_stale_dump(path) || shards.contains(path)) {
                continue;
            }
            if (storage_->is_file(path)) {
                add(NewFile::copy_of(inside(name), storage_->file(path)));
            } else if (base_->path == path_) {
                throw unsupported(
                    path, "this is no ordinary file, and rewriting the pass would lose it",
                    "Move it out of the pass first." + Hint(Remedy::Out, "writes the result elsewhere"));
            } else {
                output_.notes.push_back(
                    fmt::format("{} is no ordinary file, and stays only in {}.", name, base_->name));
            }
        }
    }

    std::vector<std::string> own_documents() const {
        std::vector<std::string> names;
        for (const FilePtr& document : base_->documents) {
            if (parent_path(document->path()) == base_->path && !document->name().starts_with(kLedgerName)) {
                names.emplace_back(document->name());
            }
        }
        return names;
    }

    /// Shapes and server tables can be read only with a dumped config in the pass or beside it.
    void add_shapes(bool has_server_files) {
        if (config_ && resolved_->keeps_names()) {
            const std::string name(config_->file->name());
            if (parent_path(config_->file->path()) == parent_path(path_)) {
                output_.context.push_back(NewFile::copy_of(name, config_->file));
            } else if (!taken_.contains(inside(name))) {
                add(NewFile::copy_of(inside(name), config_->file));
            }
            return;
        }
        std::vector<ParameterConfig> parameters;
        std::vector<const ResolvedEdit::Item*> items;
        std::ranges::transform(resolved_->items, std::back_inserter(items),
                               [](const auto& item) { return &item; });
        std::ranges::stable_sort(items, {},
                                 [this](const ResolvedEdit::Item* item) { return config_of(*item); });
        for (const ResolvedEdit::Item* item : items) {
            const ParameterConfig* known = config_of(*item);
            parameters.push_back(known != nullptr ? *known
                                                  : ParameterConfig{.size = item->variable.count(),
                                                                    .dims = item->variable.shape_is_known
                                                                                ? item->variable.shape
                                                                                : Shape()});
            parameters.back().name = item->variable.name;
            parameters.back().is_remote = parameters.back().is_remote && has_server_files;
        }
        if (config_ || base_->format.id != kPassId) {
            add(NewFile::with_text(inside(kShapesFileName), model_config_text(parameters)));
            output_.notes.push_back(
                fmt::format("{} gives the shapes of the parameters that are written. Paddle ignores it.",
                            kShapesFileName));
        }
    }

    const Storage* storage_;
    const ResolvedEdit* resolved_;
    const Checkpoint* base_;
    std::string path_;
    std::optional<ModelConfig> config_;
    OutputFiles output_;
    std::set<std::string> taken_;
};

}  // namespace

OutputFiles PassFormat::lay_out(const Storage& storage, const ResolvedEdit& resolved, const std::string& path,
                                JobContext& /*job*/) const {
    return PassFiles(storage, resolved, path).lay_out();
}

}  // namespace ckptscope::paddle
