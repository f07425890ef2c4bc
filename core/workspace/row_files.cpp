#include "core/workspace/row_files.h"

#include <fmt/format.h>

#include "core/base/limits.h"
#include "core/base/path.h"
#include "core/codec/text_file.h"
#include "core/io/local_storage.h"
#include "core/workspace/vocabulary_file.h"

namespace ckptscope {

namespace {

std::shared_ptr<const RowSet> read_row_list(const Storage& storage, const std::string& list, RowCache& cache,
                                            JobContext& job) {
    if (!list.starts_with('@')) {
        return std::make_shared<const RowSet>(RowSet::parse(list));
    }
    const FilePtr file = storage.file(absolute_path(list.substr(1)));
    return cache.get(RowCache::key_for("rows", {&file, 1}), [&] {
        const std::string text = text_of(file, job, "Write the rows as text, such as one on each line.");
        try {
            return RowSet::parse(text);
        } catch (const Error& error) {
            throw bad_request_for(file->path(), error.problem().cause, error.problem().hint);
        }
    });
}

VocabularyPtr cached_vocabulary(const Storage& storage, const FilePtr& file, RowCache& cache,
                                JobContext& job) {
    return cache.get(RowCache::key_for("words", {&file, 1}),
                     [&] { return read_vocabulary(storage, file->path(), job); });
}

/// Leaves them null unless both saves carry one, and the two differ.
void add_carried_vocabularies(const Storage& storage, const Checkpoint& base, const Checkpoint& source,
                              RowInputs& inputs, RowCache& cache, JobContext& job) {
    const std::string to = vocabulary_beside(storage, base);
    const std::string from = to.empty() ? "" : vocabulary_beside(storage, source);
    if (from.empty() || from == to) {
        return;
    }
    const std::array files = {storage.file(from), storage.file(to)};
    const auto bytes_in = [&job](const FilePtr& file) {
        return read_bytes(Extent::whole(file), limits::kMetadataBytes, job.link());
    };
    try {
        // Each save of a run has a copy of the tokenizer, and comparing is much quicker than parsing. The
        // other kinds of vocabulary may have added tokens in a second file.
        if (base_name(to) == "tokenizer.json" && *cache.get(RowCache::key_for("equal", files), [&] {
                return bytes_in(files[0]) == bytes_in(files[1]);
            })) {
            return;
        }
        const VocabularyPtr old_words = cached_vocabulary(storage, files[0], cache, job);
        const VocabularyPtr new_words = cached_vocabulary(storage, files[1], cache, job);
        if (old_words->words != new_words->words) {
            inputs.from = old_words;
            inputs.to = new_words;
        }
    } catch (const Error&) {
        // Ignored: a file of such a name need not be a vocabulary.
    }
}

}  // namespace

void require_same_words(const Storage& storage, const OpenDraft& draft, RowCache& cache, JobContext& job) {
    for (const CheckpointPtr& other : draft.averaged) {
        RowInputs carried;
        add_carried_vocabularies(storage, *draft.base, *other, carried, cache, job);
        const auto table = std::ranges::find_if(draft.base->variables, [&](const Variable& variable) {
            return carried.to && carried.to->fits(variable) && !draft.dropped.contains(variable.name);
        });
        if (table != draft.base->variables.end()) {
            throw bad_request_for(
                carried.from->path,
                fmt::format("this vocabulary is not that of {}, so a mean would mix the rows of "
                            "different words",
                            draft.base->name),
                "First restore that save into a copy of this one, by vocabulary.")
                .in_variable(table->name);
        }
    }
}

RowInputs read_row_inputs(const Storage& storage, const Checkpoint& base, const OpenRestoration& restoration,
                          RowCache& cache, JobContext& job) {
    const RowChoice& choice = restoration.rows;
    RowInputs inputs;
    if (choice.kind == RowChoice::Kind::Listed) {
        inputs.listed = read_row_list(storage, choice.list, cache, job);
    }
    add_carried_vocabularies(storage, base, *restoration.source, inputs, cache, job);
    if (choice.kind != RowChoice::Kind::ByVocabulary) {
        return inputs;
    }
    if (choice.vocabulary_from.empty() || choice.vocabulary_to.empty()) {
        throw bad_request("a restore by vocabulary needs the source's vocabulary and the base's");
    }
    const std::array files = {storage.file(absolute_path(choice.vocabulary_from)),
                              storage.file(absolute_path(choice.vocabulary_to))};
    const VocabularyPtr from = cached_vocabulary(storage, files[0], cache, job);
    const VocabularyPtr to = cached_vocabulary(storage, files[1], cache, job);
    if (inputs.from && from->words != to->words && from->words == inputs.to->words &&
        to->words == inputs.from->words) {
        throw bad_request_for(
            from->path,
            fmt::format("this is the vocabulary of {}, and not of {}", base.name, restoration.source->name),
            "The two files are swapped.");
    }
    return {.from = from, .to = to, .moves = cache.get(RowCache::key_for("moves", files), [&] {
                return WordMoves(*from, *to);
            })};
}

}  // namespace ckptscope
