#include "core/workspace/vocabulary_file.h"

#include <fmt/format.h>

#include "core/base/limits.h"
#include "core/base/path.h"
#include "core/codec/json_text.h"
#include "core/codec/text_file.h"

namespace ckptscope {

namespace {

Error not_a_vocabulary(const std::string& path, std::string cause) {
    return bad_request_for(path, std::move(cause),
                           "A vocabulary is one word a line, a vocab.json or a tokenizer.json.");
}

void add_word(Vocabulary& vocabulary, const nlohmann::json& word, const nlohmann::json& id) {
    const std::int64_t number = integer_in(id).value_or(-1);
    const auto row = static_cast<std::uint64_t>(number);
    if (!word.is_string() || number < 0) {
        throw not_a_vocabulary(vocabulary.path, fmt::format("its entry {} is not a word with an id",
                                                            printable(word.dump().substr(0, 60))));
    }
    if (row >= limits::kVocabularyWords) {
        throw unsupported(vocabulary.path, fmt::format("it has the id {}, and ckptscope's limit is {}", row,
                                                       grouped(limits::kVocabularyWords)));
    }
    vocabulary.words.resize(std::max(vocabulary.words.size(), row + 1));
    vocabulary.words[row] = word.get<std::string>();
}

/// BPE and WordPiece map words to ids. Unigram lists pairs of a word and its score.
void add_words(Vocabulary& vocabulary, const nlohmann::json& words) {
    for (std::uint64_t place = 0; const auto& [key, value] : words.items()) {
        words.is_object()
            ? add_word(vocabulary, key, value)
            : add_word(vocabulary, value.is_array() && !value.empty() ? value[0] : value, place++);
    }
}

void add_json_words(Vocabulary& vocabulary, const std::string& text) {
    const nlohmann::json json = parse_json_object(text, vocabulary.path);
    if (!json.is_object()) {
        throw not_a_vocabulary(vocabulary.path, "it is not a valid JSON object");
    }
    const nlohmann::json& of_model = member_of(member_of(json, "model"), "vocab");
    add_words(vocabulary, of_model.is_null() ? json : of_model);
    if (!of_model.is_null()) {
        for (const nlohmann::json& token : member_of(json, "added_tokens")) {
            add_word(vocabulary, member_of(token, "content"), member_of(token, "id"));
        }
    }
}

std::string vocabulary_text(const FilePtr& file, JobContext& job) {
    if (file->fault() != nullptr) {
        throw Error(file->fault()->is_unreadable ? Error::Kind::Forbidden : Error::Kind::NotFound,
                    *file->fault());
    }
    const std::string bytes = read_bytes(Extent::whole(file), limits::kMetadataBytes, job.link());
    if (file->name().ends_with(".model") ||
        (!bytes.empty() && !looks_like_text(std::string_view(bytes).substr(0, 512)))) {
        throw not_a_vocabulary(file->path(), "it is not a text file");
    }
    return decode_text(bytes).text;
}

}  // namespace

Vocabulary read_vocabulary(const Storage& storage, const std::string& path, JobContext& job) {
    Vocabulary vocabulary{.path = path};
    const std::string text = vocabulary_text(storage.file(path), job);
    if (lower_case(path).ends_with(".json")) {
        add_json_words(vocabulary, text);
    } else {
        for (const std::string_view line : split(text, '\n')) {
            // Editors leave spaces after a word, but in a vocabulary of characters a space is a word too.
            vocabulary.words.emplace_back(
                trimmed(line).empty() ? line : line.substr(0, line.find_last_not_of(" \t") + 1));
        }
    }
    // Older tokenizers keep their added tokens in a file of their own.
    if (const std::string added = join_path(parent_path(path), "added_tokens.json");
        base_name(path).starts_with("vocab.") && storage.is_file(added)) {
        add_json_words(vocabulary, vocabulary_text(storage.file(added), job));
    }
    while (!vocabulary.words.empty() && vocabulary.words.back().empty()) {
        vocabulary.words.pop_back();
    }
    if (vocabulary.words.empty()) {
        throw not_a_vocabulary(path, "it holds no word");
    }
    return vocabulary;
}

std::string vocabulary_beside(const Storage& storage, const Checkpoint& checkpoint) {
    const std::string own =
        storage.is_folder(checkpoint.path) ? checkpoint.path : parent_path(checkpoint.path);
    for (const std::string& folder : {own, parent_path(own)}) {
        for (const char* name : {"tokenizer.json", "vocab.json", "vocab.txt"}) {
            try {
                if (std::string path = join_path(folder, name); storage.is_file(path)) {
                    return path;
                }
            } catch (const Error&) {
                return {};  // The user may not be allowed to read the folder above.
            }
        }
    }
    return {};
}

}  // namespace ckptscope
