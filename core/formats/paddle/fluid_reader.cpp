#include "core/formats/paddle/fluid_reader.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <set>

#include "core/base/path.h"
#include "core/codec/sniff.h"
#include "core/formats/endings.h"
#include "core/formats/paddle/fluid_program.h"
#include "core/formats/paddle/model_files.h"
#include "core/formats/view_source.h"
#include "core/model/source/plain_source.h"

namespace ckptscope::paddle {
namespace {

using Parameters = std::map<std::string, Program::Parameter>;

bool is_named_like_a_combined_file(std::string_view name) {
    return name == "__params__" || name == "params" || kExportFiles.is_main(name);
}

/// Generated names have `.w_N` or `.b_N`. The names of optimizer state add a suffix to those.
bool is_fluid_parameter_name(const std::string& name) {
    static const RE2 pattern(R"(\.[wb]_\d+(_\w+_\d+)?$)", RE2::Latin1);
    return RE2::PartialMatch(name, pattern);
}

/// Whether the tensors are the program's first ones, judging by their sizes.
bool agree(const std::vector<StoredTensor>& tensors, const Parameters& parameters) {
    const auto agrees = [](const StoredTensor& tensor, const Parameters::value_type& named) {
        return !named.second.shape || element_count(*named.second.shape) == element_count(tensor.shape);
    };
    return std::ranges::mismatch(tensors, parameters, agrees).in1 == tensors.end();
}

class FluidReader {
public:
    FluidReader(const std::vector<FluidFile>& files, Checkpoint& checkpoint, JobContext& job)
        : files_(&files), checkpoint_(&checkpoint), job_(&job) {
        for (const FluidFile& file : files) {
            names_.insert(file.name);
            if (file.name.ends_with("/" + std::string(kProgramFileName))) {
                inner_models_.push_back(parent_path(file.name));
            }
        }
    }

    FluidOrigin read() && {
        read_program();
        job_->expect(files_->size());
        for (const FluidFile& file : *files_) {
            if (!add_file(file)) {
                origin_.others.push_back(file);
            }
            job_->advance(1);
        }
        if (awaits_combined_file_ && program_->encoding != Program::Encoding::Pickled) {
            add_missing_files();
        }
        add_structured_names();
        return std::move(origin_);
    }

private:
    const Parameters& parameters() const {
        static const Parameters none;
        return program_ ? program_->parameters : none;
    }

    std::string path_of(const FluidFile& file) const {
        const bool is_whole_file = file.bytes.offset == 0;
        return is_whole_file ? file.bytes.file->path() : join_path(checkpoint_->path, file.name);
    }

    /// Why a file does not hold the Fluid data that was expected.
    Problem unreadable(const FluidFile& file, std::string_view expected) const {
        const FilePtr& whole = file.bytes.file;
        if (file.bytes.offset == 0 && (whole->size() == 0 || detect_placeholder(whole))) {
            return describe_unrecognised(whole);
        }
        return {.file = path_of(file),
                .cause = fmt::format("the file is cut short or corrupt, or is not a {}", expected)};
    }

    bool may_be_the_program(const std::string& name) const {
        const bool is_json =
            name.ends_with(kJsonProgramSuffix) &&
            names_.contains(without_ending(name, kJsonProgramSuffix).append(kExportFiles.suffix));
        return name.find('/') == std::string::npos && (is_named_like_a_program(name) || is_json);
    }

    void read_program() {
        Findings failures;
        for (const FluidFile& file : *files_) {
            if (program_ || !may_be_the_program(file.name)) {
                continue;
            }
            program_ = Program::read(file.bytes, job_->quiet());
            if (program_) {
                program_name_ = file.name;
            } else if (file.name != "model") {
                failures.push_back(Finding::error(unreadable(file, "program")));
            }
        }
        origin_.has_program = program_ || !failures.empty();
        if (!program_) {
            std::ranges::move(failures, std::back_inserter(checkpoint_->findings));
            return;
        }
        checkpoint_->facts.push_back({.name = "Program", .value = program_name_});
        awaits_combined_file_ = std::ranges::any_of(
            parameters(), [this](const auto& named) { return !names_.contains(named.first); });
    }

    bool is_foreign(const std::string& name) const {
        return base_name(name).starts_with("._") || name == program_name_ ||
               std::ranges::any_of(inner_models_,
                                   [&name](const std::string& folder) { return is_within(name, folder); });
    }

    /// False if it is not a tensor file, not even a damaged one.
    bool add_file(const FluidFile& file) {
        if (is_foreign(file.name)) {
            return false;
        }
        const std::optional<StoredTensor> first = StoredTensor::read(file.bytes);
        const bool is_named = parameters().contains(file.name);
        const bool has_more = first && first->end() < file.bytes.end();
        if (!is_named && (has_more || is_named_like_a_combined_file(file.name))) {
            add_combined(file);
        } else if (first) {
            add_separate(file, *first);
        } else if (is_named) {
            add_lost_file(file.name, unreadable(file, "tensor"));
        } else if (is_fluid_parameter_name(file.name)) {
            checkpoint_->findings.push_back(Finding::error(unreadable(file, "tensor")));
            checkpoint_->findings.back().variable = file.name;
        } else {
            warn_if_it_may_be_lost(file);
            return false;
        }
        return true;
    }

    /// Without a program, there is no way to know which tensors should exist.
    void warn_if_it_may_be_lost(const FluidFile& file) {
        const std::string_view name = base_name(file.name);
        if (!origin_.has_program && file.bytes.length == 0 && !name.starts_with('.') &&
            !name.starts_with('_')) {
            Problem problem = unreadable(file, "tensor");
            problem.cause += ", and it may have been a tensor";
            checkpoint_->findings.push_back(Finding::warning(std::move(problem)));
        }
    }

    FluidOrigin::TensorFile& start_file(const FluidFile& file, bool is_combined) {
        if (shards_.insert(file.bytes.file).second) {
            checkpoint_->shards.push_back(file.bytes.file);
        }
        return origin_.tensor_files.emplace_back(FluidOrigin::TensorFile{file, is_combined, {}});
    }

    void add_variable(const std::string& name, DType dtype, const Shape& shape, SourcePtr source) {
        checkpoint_->variables.emplace_back(variable_over(std::move(source), dtype, shape)).name = name;
    }

    void report(const FluidFile& file, const std::string& variable, std::string cause,
                Finding::Severity severity = Finding::Severity::Error) {
        checkpoint_->findings.push_back(
            {{.file = file.bytes.file->path(), .variable = variable, .cause = std::move(cause)}, severity});
    }

    void add_tensor(FluidOrigin::TensorFile& file, const std::string& name, const StoredTensor& tensor) {
        SourcePtr source = std::make_shared<PlainSource>(tensor.values);
        // In a tar, the bytes after a short member belong to the next member.
        if (tensor.end() > file.bytes.end() && file.bytes.end() < file.bytes.file->size()) {
            report(file, name, fmt::format("{} is cut short", file.name));
            source = lost_source(checkpoint_->findings.back());
        }
        add_variable(name, tensor.dtype, tensor.shape, std::move(source));
        file.tensors.push_back({.variable = name, .stored = tensor});
        const auto expected = parameters().find(name);
        if (expected != parameters().end() && expected->second.shape && expected->second.dtype &&
            (element_count(*expected->second.shape) != element_count(tensor.shape) ||
             expected->second.dtype != tensor.dtype)) {
            report(file, name,
                   fmt::format("it is {} [{}], and the program expects {} [{}]", name_of(tensor.dtype),
                               shape_text(tensor.shape), name_of(*expected->second.dtype),
                               shape_text(*expected->second.shape)),
                   Finding::Severity::Warning);
        }
    }

    /// Listed if the program describes it, so that it can be restored from another save.
    void add_lost(FluidOrigin::TensorFile& file, const std::string& name, SourcePtr source) {
        const Program::Parameter& parameter = parameters().at(name);
        if (parameter.dtype && parameter.shape) {
            add_variable(name, *parameter.dtype, *parameter.shape, std::move(source));
        }
        file.tensors.push_back({.variable = name});
    }

    void add_lost_file(const std::string& name, Problem why) {
        why.variable = name;
        const Extent bytes{.file = unavailable_file(why)};
        add_lost(start_file({.name = name, .bytes = bytes}, false), name, lost_source(std::move(why)));
    }

    void add_missing_files() {
        for (const auto& [name, parameter] : parameters()) {
            if (!names_.contains(name)) {
                add_lost_file(name, {.file = join_path(checkpoint_->path, name),
                                     .cause = "the program names this parameter, but its file is missing"});
            }
        }
    }

    void add_separate(const FluidFile& file, const StoredTensor& tensor) {
        add_tensor(start_file(file, false), file.name, tensor);
        if (tensor.end() < file.bytes.end()) {
            report(file, file.name,
                   fmt::format("its values are followed by {}",
                               count_of(file.bytes.end() - tensor.end(), "stray byte")));
        }
    }

    void add_combined(const FluidFile& file) {
        std::vector<StoredTensor> tensors;
        std::uint64_t end = file.bytes.offset;
        while (end < file.bytes.end()) {
            job_->throw_if_cancelled();
            const std::optional<StoredTensor> next = StoredTensor::read(
                {.file = file.bytes.file, .offset = end, .length = file.bytes.end() - end});
            if (!next) {
                break;
            }
            end = tensors.emplace_back(*next).end();
        }
        const bool is_the_programs = std::exchange(awaits_combined_file_, false);
        if (tensors.empty() && (is_the_programs || file.bytes.length > 0 || !program_)) {
            checkpoint_->findings.push_back(Finding::error(unreadable(file, "file of tensors")));
            return;
        }
        FluidOrigin::TensorFile& combined = start_file(file, true);
        if (end < file.bytes.end()) {
            report(file, {},
                   fmt::format("the data after its first {} is not a tensor, from offset {} on",
                               count_of(tensors.size(), "tensor"), grouped(end - file.bytes.offset)));
            checkpoint_->findings.back().offset = end;
        }
        if (is_the_programs && agree(tensors, parameters())) {
            add_named(combined, tensors);
            return;
        }
        if (is_the_programs) {  // A JSON program does not list everything that is saved with it.
            report(file, {},
                   fmt::format("its {} are not the {} of {}, so they are numbered and not named",
                               count_of(tensors.size(), "tensor"), count_of(parameters().size(), "parameter"),
                               program_name_),
                   program_->encoding == Program::Encoding::Json ? Finding::Severity::Warning
                                                                 : Finding::Severity::Error);
        }
        const std::string scope = std::exchange(has_numbered_, true) ? file.name + "." : "";
        for (std::size_t index = 0; index < tensors.size(); ++index) {
            std::string name = fmt::format("{}tensor_{}", scope, index);
            add_tensor(combined, names_.contains(name) ? file.name + "." + name : name, tensors[index]);
        }
    }

    void add_named(FluidOrigin::TensorFile& file, const std::vector<StoredTensor>& tensors) {
        auto tensor = tensors.begin();
        for (const auto& [name, parameter] : parameters()) {
            const bool has_own_file = names_.contains(name);
            if (tensor != tensors.end()) {
                add_tensor(file, has_own_file ? file.name + "." + name : name, *tensor++);
            } else if (!has_own_file) {
                report(file, name, "the program names this parameter, but the file ends before it");
                add_lost(file, name, lost_source(checkpoint_->findings.back()));
            }
        }
    }

    void add_structured_names() {
        const auto info = std::ranges::find_if(origin_.others, [](const FluidFile& file) {
            return file.name.ends_with(kInfoSuffix) && file.bytes.length > 0;
        });
        if (info == origin_.others.end()) {
            return;
        }
        const std::map<std::string, std::string> names = read_structured_names(info->bytes, job_->quiet());
        for (Variable& variable : checkpoint_->variables) {
            if (const auto found = names.find(variable.name); found != names.end()) {
                variable.friendly_name = found->second;
            }
        }
    }

    const std::vector<FluidFile>* files_;
    Checkpoint* checkpoint_;
    JobContext* job_;
    std::set<std::string> names_;
    std::vector<std::string> inner_models_;
    std::set<FilePtr> shards_;
    std::optional<Program> program_;
    std::string program_name_;
    /// The program names tensors that have no files of their own.
    bool awaits_combined_file_ = false;
    bool has_numbered_ = false;
    FluidOrigin origin_;
};

}  // namespace

FluidOrigin read_fluid_files(const std::vector<FluidFile>& files, Checkpoint& checkpoint, JobContext& job) {
    return FluidReader(files, checkpoint, job).read();
}

}  // namespace ckptscope::paddle
