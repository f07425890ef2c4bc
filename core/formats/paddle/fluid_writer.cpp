#include <fmt/format.h>

#include <set>

#include "core/base/path.h"
#include "core/formats/paddle/fluid_reader.h"
#include "core/formats/paddle/formats.h"
#include "core/formats/paddle/model_files.h"
#include "core/formats/storing.h"

namespace ckptscope::paddle {
namespace {

using Home = FluidOrigin::Home;

Hint pickle_hint() {
    return {Remedy::Format, "writes any variables under any names", "paddle-pickle"};
}

class FluidFiles {
public:
    FluidFiles(const ResolvedEdit& resolved, const FluidOrigin& origin)
        : resolved_(&resolved), base_(resolved.base.get()), origin_(&origin) {
        for (const ResolvedEdit::Item& item : resolved.items) {
            items_.emplace(base_->variables[item.origin].name, &item);
        }
    }

    /// With names relative to the model's folder.
    std::vector<NewFile> tensor_files() const {
        std::vector<NewFile> files;
        for (const FluidOrigin::TensorFile& file : origin_->tensor_files) {
            if (file.is_combined || origin_->has_program) {
                require_all_kept(file);
                files.push_back(new_file(file, file.name));
            } else if (const auto item = items_.find(file.name); item != items_.end()) {
                files.push_back(new_file(file, item->second->variable.name));
            }
        }
        return files;
    }

    NewFile copy(const FluidFile& file, std::string name) const {
        return origin_->home == Home::Tar ? copy_of_extent(std::move(name), file.bytes)
                                          : NewFile::copy_of(std::move(name), file.bytes.file);
    }

private:
    void require_all_kept(const FluidOrigin::TensorFile& file) const {
        for (const FluidOrigin::Tensor& tensor : file.tensors) {
            const auto item = items_.find(tensor.variable);
            if (item == items_.end() || item->second->variable.name != tensor.variable) {
                throw unsupported(base_->path,
                                  origin_->has_program
                                      ? "its program is not edited, and needs each variable under its name"
                                      : "a combined file has no names, so each tensor must keep its position",
                                  pickle_hint())
                    .in_variable(tensor.variable);
            }
        }
    }

    Producer producer_of(const FluidOrigin::Tensor& tensor) const {
        const ResolvedEdit::Item& item = *items_.at(tensor.variable);
        if (tensor.stored && tensor.stored->is_selected_rows && !resolved_->keeps_values(item)) {
            throw cannot_store(item.variable,
                               "it has only some rows of a table, and their ids would be lost");
        }
        if (item.variable.dtype != base_->variables[item.origin].dtype) {
            throw unsupported(base_->path, "a Fluid model keeps its dtypes, since its program is not edited",
                              pickle_hint())
                .in_variable(tensor.variable);
        }
        return [variable = item.variable, stored = tensor.stored](ReadContext& context, const Sink& sink) {
            if (stored) {
                stream_extent(stored->head, context, sink);
            } else {
                sink(StoredTensor::head_for(variable.dtype, variable.shape));
            }
            stream_values(variable, context, sink);
            if (stored) {
                stream_extent(stored->tail, context, sink);
            }
        };
    }

    NewFile new_file(const FluidOrigin::TensorFile& file, std::string name) const {
        std::vector<Producer> producers;
        std::uint64_t bytes = 0;
        bool is_same = true;
        for (const FluidOrigin::Tensor& tensor : file.tensors) {
            const ResolvedEdit::Item& item = *items_.at(tensor.variable);
            producers.push_back(producer_of(tensor));
            bytes += tensor.stored ? tensor.stored->end() - tensor.stored->head.offset
                                   : StoredTensor::head_for(item.variable.dtype, item.variable.shape).size() +
                                         item.variable.bytes();
            is_same = is_same && resolved_->keeps_values(item);
        }
        if (is_same && bytes == file.bytes.length) {
            return copy(file, std::move(name));
        }
        return {.name = std::move(name), .bytes = bytes, .produce = in_sequence(std::move(producers))};
    }

    const ResolvedEdit* resolved_;
    const Checkpoint* base_;
    const FluidOrigin* origin_;
    /// By their names in the base.
    std::map<std::string, const ResolvedEdit::Item*> items_;
};

OutputFiles lay_out_folder(std::vector<NewFile> files, const std::string& path) {
    OutputFiles output;
    output.commit_marker = output.path = base_name(path);
    std::set<std::string> taken;
    for (NewFile& file : files) {
        if (!std::ranges::all_of(split(file.name, '/'), is_plain_name) || !taken.insert(file.name).second) {
            throw unsupported(path, fmt::format("no file of the model can be named {}", file.name),
                              pickle_hint());
        }
        file.name = join_path(output.path, file.name);
    }
    output.files = std::move(files);
    return output;
}

}  // namespace

OutputFiles FluidFormat::lay_out(const Storage& storage, const ResolvedEdit& resolved,
                                 const std::string& path, JobContext& /*job*/) const {
    const Checkpoint& base = *resolved.base;
    const auto* origin = dynamic_cast<const FluidOrigin*>(base.origin.get());
    if (origin == nullptr) {
        throw unsupported(base.path,
                          "only a Fluid model can be written as a Fluid model, since that needs a program",
                          "Use that model as the base, and restore these variables into it.");
    }
    if (origin->home == Home::Tar && path == base.path) {
        throw unsupported(path, "a model in a tar cannot be replaced in place",
                          Hint(Remedy::Out, "writes it as a folder"));
    }
    require_unsharded(resolved, kFluidInfo);
    const FluidFiles model(resolved, *origin);
    std::vector<NewFile> files = model.tensor_files();
    const bool is_export =
        origin->home != Home::Tar && files.size() == 1 && kExportFiles.is_main(files[0].name);
    if (path.ends_with(kExportFiles.suffix) && !is_export) {
        throw unsupported(path, fmt::format("{} keeps its own layout, which has no .pdiparams", base.name),
                          "Name a folder.");
    }
    if (path.ends_with(kExportFiles.suffix) || (origin->home == Home::File && path == base.path)) {
        return lay_out_with_companions(storage, kExportFiles, base,
                                       origin->tensor_files[0].bytes.file->path(), std::move(files[0]), path,
                                       false, [](const std::string&) { return true; });
    }
    for (const FluidFile& other : origin->others) {
        files.push_back(model.copy(other, other.name));
    }
    return lay_out_folder(std::move(files), path);
}

}  // namespace ckptscope::paddle
