#include "core/formats/gguf/gguf_format.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <set>

#include "core/base/buffer.h"
#include "core/base/path.h"
#include "core/base/text.h"
#include "core/formats/endings.h"
#include "core/formats/gguf/ggml_types.h"
#include "core/formats/save_files.h"
#include "core/formats/structure.h"
#include "core/model/checkpoint/decoded_weights.h"

namespace ckptscope::gguf {
namespace {

class BlockReader final : public ElementReader {
public:
    BlockReader(const GgmlType& type, Extent blocks, OpenFiles& files)
        : type_(&type), blocks_(std::move(blocks)), files_(&files) {}

    void read(std::uint64_t first, std::size_t count, Values& out, std::size_t at) override {
        const std::uint64_t block = first / type_->block_values;
        const std::uint64_t skipped = first % type_->block_values;
        const std::uint64_t blocks = divide_rounding_up(skipped + count, type_->block_values);
        bytes_.resize(blocks * type_->block_bytes);
        files_->read(blocks_.file, blocks_.offset + (block * type_->block_bytes), bytes_);
        const std::span wanted(reinterpret_cast<float*>(out.bytes(at, count).data()), count);
        if (count == blocks * type_->block_values) {
            decode_blocks(*type_, bytes_, wanted);
            return;
        }
        values_.resize(blocks * type_->block_values);
        decode_blocks(*type_, bytes_, values_);
        std::ranges::copy(std::span(values_).subspan(skipped, count), wanted.begin());
    }

private:
    const GgmlType* type_;
    Extent blocks_;
    OpenFiles* files_;
    Buffer<> bytes_;
    Buffer<float> values_;
};

Variable weight_of(const Variable& tensor, const BlockSource& blocks) {
    const GgmlType* type = GgmlType::with_id(blocks.type_id());
    OpenDecoder open;
    if (type != nullptr && type->is_decoded()) {
        open = [type](const StoredEncoding& encoding, ReadContext& context) {
            return std::make_unique<BlockReader>(*type, encoding.tensors[0].pieces[0].source->extents()[0],
                                                 context.files());
        };
    }
    return decoded_weight(
        tensor.name, blocks.shape(),
        {.name = type != nullptr ? std::string(type->name) : fmt::format("ggml type {}", blocks.type_id()),
         .format = kGgufInfo.id,
         .tensors = {tensor}},
        std::move(open));
}

/// The first file of a split model that is there, or `path` for any other.
std::string first_file_of(const Storage& storage, const std::string& path) {
    const std::optional<SplitName> split = SplitName::parse(path);
    for (std::uint64_t number = 0; split && number < split->count; ++number) {
        if (storage.is_file(split->file(number))) {
            return split->file(number);
        }
    }
    return path;
}

/// A model that was exported into a run's folder must not stand for that run.
std::optional<std::string> sole_model_in(const Storage& storage, const std::string& folder) {
    std::set<std::string> models;
    for (const std::shared_ptr<const Listing> listing = storage.list(folder); const Entry& entry : *listing) {
        if (entry.name.starts_with('.') || is_ledger(entry) ||
            ends_with_any(entry.name, {".md", ".json", ".txt", "LICENSE", "Modelfile"})) {
            continue;
        }
        if (!entry.is_file() || !entry.name.ends_with(".gguf")) {
            return std::nullopt;
        }
        models.insert(first_file_of(storage, join_path(folder, entry.name)));
    }
    return models.size() == 1 ? std::optional(*models.begin()) : std::nullopt;
}

/// llama.cpp computes with norms, biases, routers and convolutions in float32 only. Where a converter has
/// narrowed other matrices, it had such a reason for those that it left alone.
void mark_fixed_dtypes(std::vector<Variable>& tensors) {
    static const RE2 always(
        R"(norm|ffn_gate_inp|conv1d|pos_embd|position_embd|token_types|altup|time_mix_(?:first|lerp|w\d|decay))",
        RE2::Latin1);
    const bool has_narrow = std::ranges::any_of(tensors, [](const Variable& tensor) {
        return tensor.dtype == DType::UInt8 || tensor.dtype == DType::Float16 ||
               tensor.dtype == DType::BFloat16;
    });
    for (Variable& tensor : tensors) {
        tensor.has_fixed_dtype = tensor.dtype == DType::Float32 && (has_narrow || tensor.shape.size() < 2 ||
                                                                    !tensor.name.ends_with(".weight") ||
                                                                    RE2::PartialMatch(tensor.name, always));
    }
}

class SplitReader {
public:
    explicit SplitReader(Checkpoint& checkpoint) : checkpoint_(&checkpoint) {}

    /// `number` is the file's place among `count` files, from 0.
    void add(const FilePtr& file, GgufFile contents, std::uint64_t number, std::uint64_t count) {
        checkpoint_->shards.push_back(file);
        std::ranges::move(contents.findings, std::back_inserter(checkpoint_->findings));
        const std::uint64_t own_number = contents.count_of(kSplitNumberKey).value_or(0);
        if (const std::uint64_t own_count =
                std::max<std::uint64_t>(contents.count_of(kSplitCountKey).value_or(1), 1);
            own_number != number || own_count != count) {
            add_error(checkpoint_->findings, file->path(),
                      fmt::format("it is file {} of {} of a split model, and is not named so", own_number + 1,
                                  own_count),
                      "llama.cpp finds the files by their names, such as model-00001-of-00003.gguf.");
        }
        for (Variable& tensor : contents.tensors) {
            if (names_.insert(tensor.name).second) {
                checkpoint_->variables.push_back(std::move(tensor));
            } else {
                add_variable_error(checkpoint_->findings, file->path(), tensor.name,
                                   "two tensors have this name");
            }
        }
    }

    void add_all(const Storage& storage, const SplitName& split, GgufFile first, JobContext& job) {
        const std::optional<std::uint64_t> promised = first.count_of(kSplitTensorsKey);
        for (std::uint64_t number = 0; number < split.count; ++number) {
            const FilePtr file = storage.file(split.file(number));
            try {
                add(file,
                    file->path() == checkpoint_->path ? std::exchange(first, {}) : GgufFile::read(file, job),
                    number, split.count);
            } catch (const Error& error) {
                checkpoint_->shards.push_back(file->fault() != nullptr ? file
                                                                       : unavailable_file(error.problem()));
            }
        }
        if (promised && promised != names_.size() &&
            std::ranges::none_of(checkpoint_->shards, &File::fault)) {
            add_error(
                checkpoint_->findings, checkpoint_->path,
                fmt::format("its files hold {} of {}", grouped(names_.size()), count_of(*promised, "tensor")),
                "One of the files may belong to another model.");
        }
    }

private:
    Checkpoint* checkpoint_;
    std::set<std::string> names_;
};

}  // namespace

std::optional<SplitName> SplitName::parse(std::string_view path) {
    static const RE2 pattern(R"((?s)(.*)-(\d{5})-of-(\d{5})\.gguf)", RE2::Latin1);
    SplitName name;
    std::uint64_t number = 0;
    const bool matches = RE2::FullMatch(path, pattern, &name.stem, &number, &name.count);
    return matches && number >= 1 && number <= name.count ? std::optional(name) : std::nullopt;
}

std::string SplitName::file(std::uint64_t number) const {
    return fmt::format("{}-{:05}-of-{:05}.gguf", stem, number + 1, count);
}

std::optional<std::string> GgufFormat::locate(const Storage& storage, const std::string& path) const {
    const std::optional<Entry> entry = storage.status(path);
    if (!entry || !entry->is_file()) {
        return entry && entry->is_folder() ? sole_model_in(storage, path) : std::nullopt;
    }
    const FilePtr file = storage.file(path);
    const bool is_one =
        path.ends_with(".gguf") || (file->fault() == nullptr && read_head(file, kMagic.size()) == kMagic);
    return is_one ? std::optional(first_file_of(storage, path)) : std::nullopt;
}

Checkpoint GgufFormat::open(const Storage& storage, const std::string& path, JobContext& job) const {
    Checkpoint checkpoint{.format = info(), .path = path, .name = std::string(base_name(path))};
    const FilePtr file = storage.file(path);
    GgufFile first = GgufFile::read(file, job);
    const auto origin = std::make_shared<GgufOrigin>();
    origin->header = {.version = first.version, .alignment = first.alignment, .metadata = first.metadata};
    checkpoint.origin = origin;

    checkpoint.facts = {{.name = "Version", .value = std::to_string(first.version)}};
    Fact metadata{.name = "Metadata", .kind = Fact::Kind::HeaderMetadata};
    for (const MetadataEntry& entry : first.metadata) {
        metadata.children.push_back({.name = entry.key, .value = entry.text});
    }
    if (!metadata.children.empty()) {
        checkpoint.facts.push_back(std::move(metadata));
    }

    if (const std::optional<SplitName> split = SplitName::parse(path);
        split && first.count_of(kSplitCountKey) > 1U) {
        SplitReader(checkpoint).add_all(storage, *split, std::move(first), job);
    } else {
        SplitReader(checkpoint).add(file, std::move(first), 0, 1);
    }
    mark_fixed_dtypes(checkpoint.variables);
    for (Variable& tensor : checkpoint.variables) {
        tensor.counts_as_parameters = !tensor.name.starts_with("rope_f");
    }
    settle_structure(checkpoint);
    return checkpoint;
}

Checkpoint GgufFormat::decoded(const Storage& /*storage*/, Checkpoint stored, JobContext& /*job*/) const {
    std::vector<Variable> weights;
    for (const Variable& tensor : stored.variables) {
        if (const BlockSource* blocks = BlockSource::of(tensor)) {
            weights.push_back(weight_of(tensor, *blocks));
        }
    }
    return with_decoded_weights(std::move(stored), std::move(weights));
}

}  // namespace ckptscope::gguf
