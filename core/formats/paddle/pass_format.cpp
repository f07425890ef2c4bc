#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "core/base/natural_order.h"
#include "core/base/path.h"
#include "core/codec/sniff.h"
#include "core/codec/text_file.h"
#include "core/formats/header_probe.h"
#include "core/formats/paddle/formats.h"
#include "core/formats/paddle/pass_name.h"
#include "core/formats/paddle/server_tables.h"
#include "core/formats/structure.h"

namespace ckptscope::paddle {
namespace {

constexpr std::uint64_t kSmallTextBytes = 4096;

/// Paddle's generated names end in `.wN` or `.wbias`. Users may choose any other.
bool is_pass_parameter_name(std::string_view name) {
    const std::size_t dot = name.rfind(".w");
    return dot != std::string_view::npos &&
           (name.ends_with(".wbias") || parse_number<std::uint64_t>(name.substr(dot + 2)));
}

bool is_apple_double(std::string_view name) {
    return name.starts_with("._");
}

/// The header is weak evidence, so outside a pass folder the length or the name must agree with it.
bool is_surely_a_parameter(const FilePtr& file) {
    const std::optional<ParameterFile> parameter = ParameterFile::read(file);
    return parameter && !is_apple_double(file->name()) &&
           (parameter->is_sound() || is_pass_parameter_name(file->name()));
}

bool holds_a_parameter(const Storage& storage, const std::string& folder) {
    const std::shared_ptr<const Listing> listing = storage.list(folder);
    // A parameter beside pass folders, such as a pretrained table, does not make the run's folder a pass.
    const auto is_pass = [](const Entry& entry) { return entry.is_folder() && PassName::parse(entry.name); };
    HeaderProbe probe;
    return std::ranges::none_of(*listing, is_pass) && std::ranges::any_of(*listing, [&](const Entry& entry) {
               return entry.is_file() && probe.matches(entry.name, [&] {
                   return is_surely_a_parameter(storage.file(join_path(folder, entry.name)));
               });
           });
}

/// Sorts a folder's files into parameters, server files, text and other files.
class PassReader {
public:
    PassReader(const Storage& storage, Checkpoint& checkpoint)
        : storage_(&storage),
          checkpoint_(&checkpoint),
          config_(find_model_config(storage, checkpoint.path, checkpoint.findings)) {
        if (config_) {
            for (const ParameterConfig& parameter : config_->parameters) {
                configured_.emplace(parameter.name, &parameter);
            }
        }
    }

    void add(const Entry& entry) {
        const FilePtr file = storage_->file(join_path(checkpoint_->path, entry.name));
        seen_.insert(entry.name);
        try {
            const bool is_marker = entry.name == kDoneFileName || entry.name == kConfigNameFile;
            const std::optional<ParameterFile> parameter =
                is_marker ? std::nullopt : ParameterFile::read(file);
            const std::optional<std::uint64_t> server = server_number(entry.name);
            if (parameter && server) {
                server_files_.emplace(*server, *parameter);
            } else if (parameter) {
                add_parameter(*parameter);
            } else if (server) {
                broken_server_files_.push_back(file);
            } else if (configured_.contains(entry.name) || is_pass_parameter_name(entry.name)) {
                add_broken(file);
            } else {
                add_other(file);
            }
        } catch (const Error& error) {
            checkpoint_->findings.push_back(Finding::error(error.problem()));
        }
    }

    void finish() {
        const bool reassembled = config_ && lacks_remote_table() &&
                                 add_server_tables(*storage_, server_files_, *config_, *checkpoint_);
        if (!reassembled) {
            list_server_files_flat();
        }
        for (const FilePtr& file : broken_server_files_) {
            if (std::ranges::count(checkpoint_->shards, file->path(), &File::path) == 0) {
                add_broken(file);
            }
        }
        for (const auto& [name, parameter] : configured_) {
            if (!seen_.contains(name) && !(reassembled && parameter->is_remote)) {
                report_absent(*parameter);
            }
        }
        if (config_ && config_->is_text && parent_path(config_->file->path()) != checkpoint_->path) {
            checkpoint_->documents.push_back(config_->file);
        }
        checkpoint_->facts.push_back(
            {.name = "Shapes",
             .value = config_ ? "from " + config_->file->path() : "unknown: no dumped config was found"});
    }

private:
    void add_parameter(const ParameterFile& parameter) {
        const auto config = configured_.find(parameter.file->name());
        checkpoint_->variables.push_back(parameter_variable(
            parameter, config == configured_.end() ? nullptr : config->second, checkpoint_->findings));
        checkpoint_->shards.push_back(parameter.file);
    }

    void add_broken(const FilePtr& file) {
        const FilePtr known = unless_placeholder(file);
        Problem problem = known->size() == 0
                              ? describe_unrecognised(known)
                              : Problem{.file = file->path(), .cause = "the file has no parameter header"};
        problem.variable = file->name();
        checkpoint_->shards.push_back(unavailable_file(std::move(problem)));
    }

    void add_other(const FilePtr& file) {
        const std::string head = read_head(file, ParameterFile::kHeaderBytes * 4);
        // Generated names have dots. Users tend to choose names without dots, unlike any other file here.
        const bool is_named_bare =
            file->name().find('.') == std::string_view::npos && file->name() != kDoneFileName;
        if (file->fault() != nullptr || head.starts_with("version https://git-lfs") ||
            (is_named_bare && (head.empty() || detect_placeholder(file)))) {
            Problem problem = describe_unrecognised(file);
            problem.cause += ", and it may be a parameter";
            checkpoint_->findings.push_back(Finding::warning(std::move(problem)));
        } else if (looks_like_text(head) && file->name() != "desktop.ini") {
            checkpoint_->documents.push_back(file);
        }
    }

    bool lacks_remote_table() const {
        return std::ranges::any_of(configured_, [this](const auto& named) {
            return named.second->is_remote && !seen_.contains(named.first);
        });
    }

    void list_server_files_flat() {
        for (const auto& [number, file] : server_files_) {
            add_parameter(file);
        }
        const std::uint64_t known = server_files_.empty() ? 0 : server_files_.rbegin()->first;
        constexpr std::uint64_t kMostMissing = 64;  // One stray file must not bury the other findings.
        std::uint64_t missing = 0;
        for (std::uint64_t number = 0; number < known && missing < kMostMissing; ++number) {
            if (const std::string name = fmt::format("pserver.{:04}", number); !seen_.contains(name)) {
                ++missing;
                checkpoint_->shards.push_back(storage_->file(join_path(checkpoint_->path, name)));
            }
        }
    }

    void report_absent(const ParameterConfig& parameter) {
        Problem problem{.file = checkpoint_->path,
                        .variable = parameter.name,
                        .cause = "the config names this parameter, but its file is missing"};
        if (parameter.is_remote && server_files_.empty()) {
            problem.cause += ", and so are the server files (pserver.0000 and on) that would hold it";
            problem.hint =
                "Each parameter server writes its file on its own machine; copy them into this folder.";
        } else if (parameter.is_remote) {
            problem.cause =
                "it cannot be assembled: no number of servers explains the sizes of the pserver files";
            problem.hint = "The config may belong to another model.";
        }
        checkpoint_->findings.push_back(Finding::error(std::move(problem)));
    }

    const Storage* storage_;
    Checkpoint* checkpoint_;
    std::optional<ModelConfig> config_;
    std::map<std::string, const ParameterConfig*, std::less<>> configured_;
    std::set<std::string> seen_;
    std::map<std::uint64_t, ParameterFile> server_files_;
    std::vector<FilePtr> broken_server_files_;
};

void add_marker_facts(Checkpoint& checkpoint) {
    for (const FilePtr& document : checkpoint.documents) {
        if (document->name() != kDoneFileName && document->name() != kConfigNameFile) {
            continue;
        }
        const std::string text = decode_text(read_head(document, kSmallTextBytes)).text;
        const std::vector<std::string_view> lines = split(trimmed(text), '\n');
        if (document->name() == kConfigNameFile) {
            checkpoint.facts.push_back(
                {.name = "Trainer config", .value = std::string(trimmed(lines.front()))});
            continue;
        }
        Fact build{.name = "Written by"};
        for (const std::string_view line : lines) {
            if (const std::size_t colon = line.find(':'); colon != std::string_view::npos) {
                build.children.push_back({.name = std::string(trimmed(line.substr(0, colon))),
                                          .value = std::string(trimmed(line.substr(colon + 1)))});
            }
        }
        checkpoint.facts.push_back(std::move(build));
    }
}

}  // namespace

std::optional<std::string> PassFormat::locate(const Storage& storage, const std::string& path) const {
    const std::optional<Entry> entry = storage.status(path);
    if (!entry) {
        return std::nullopt;
    }
    std::string folder = entry->is_folder() ? path : parent_path(path);
    if (PassName::parse(base_name(folder))) {
        return folder;
    }
    // Early Fluid tensors can start like parameters.
    if (storage.status(join_path(folder, "__model__"))) {
        return std::nullopt;
    }
    const bool speaks_for_folder = entry->is_folder() || storage.is_file(join_path(folder, kDoneFileName));
    const bool found =
        speaks_for_folder ? holds_a_parameter(storage, folder) : is_surely_a_parameter(storage.file(path));
    return found ? std::optional(folder) : std::nullopt;
}

Checkpoint PassFormat::open(const Storage& storage, const std::string& path, JobContext& job) const {
    Checkpoint checkpoint{.format = info(), .path = path, .name = std::string(base_name(path))};
    const std::shared_ptr<const Listing> listing = storage.list(path);
    if (PassName::parse(checkpoint.name) && !storage.status(join_path(path, kDoneFileName))) {
        add_error(checkpoint.findings, path, "there is no `done` file, so this save is incomplete",
                  "It is still being written or was interrupted, and parameters may be missing.");
    }
    PassReader reader(storage, checkpoint);
    job.expect(listing->size());
    for (const Entry& entry : *listing) {
        if (!entry.is_folder() && !is_apple_double(entry.name)) {
            reader.add(entry);
        }
        job.advance(1);
    }
    reader.finish();
    add_marker_facts(checkpoint);
    std::ranges::sort(checkpoint.shards, natural_less, &File::name);
    settle_structure(checkpoint);
    if (checkpoint.variables.empty() && !checkpoint.shards.empty()) {
        throw Error(Error::Kind::Damaged, checkpoint.findings.front());
    }
    if (checkpoint.variables.empty()) {
        throw damaged(
            path, listing->empty() ? "this pass folder is empty" : "this pass folder holds no parameter file",
            checkpoint.findings.empty() ? "The save may have been interrupted."
                                        : checkpoint.findings.back().message());
    }
    return checkpoint;
}

}  // namespace ckptscope::paddle
