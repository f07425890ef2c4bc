#include "core/workspace/vocabulary_file.h"

#include <fmt/format.h>

#include "core/base/limits.h"
#include "core/base/path.h"
#include "core/codec/json_text.h"
#include "core/codec/text_file.h"

namespace ckptscope {

namespace {

constexpr const char* kVocabularyHint = "A vocabulary is one word a line, a vocab.json or a tokenizer.json.";

Error not_a_vocabulary(const std::string& path, std::string cause) {
    return bad_request_for(path, std::move(cause), kVocabularyHint);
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

/// A parsed object has only the last of two equal keys, which leaves the other id without its word.
void add_repeated_keys(Vocabulary& vocabulary, const std::string& text) {
    using Event = nlohmann::json::parse_event_t;
    nlohmann::json word;
    const auto visit = [&](int depth, Event event, const nlohmann::json& parsed) {
        if (event == Event::key) {
            word = parsed;
        } else if (event == Event::value && depth == 1) {
            add_word(vocabulary, word, parsed);
        }
        return event != Event::value;
    };
    std::ignore = nlohmann::json::parse(text, visit, false);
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
    } else if (std::ranges::count(vocabulary.words, "") > 0) {
        add_repeated_keys(vocabulary, text);
    }
}

}  // namespace

Vocabulary read_vocabulary(const Storage& storage, const std::string& path, JobContext& job) {
    if (path.ends_with(".model")) {  // SentencePiece's protobuf starts like text.
        throw not_a_vocabulary(path, "it is not a text file");
    }
    Vocabulary vocabulary{.path = path};
    const std::string text = text_of(storage.file(path), job, kVocabularyHint);
    if (lower_case(path).ends_with(".json")) {
        vocabulary.states_ids = vocabulary.is_a_tokenizer = true;
        add_json_words(vocabulary, text);
    } else {
        vocabulary.is_a_tokenizer = base_name(path) == "vocab.txt" &&
                                    storage.is_file(join_path(parent_path(path), "tokenizer_config.json"));
        for (const std::string_view line : split(text, '\n')) {
            // Editors leave spaces after a word, but in a vocabulary of characters a space is a word too.
            vocabulary.words.emplace_back(
                trimmed(line).empty() ? line : line.substr(0, line.find_last_not_of(" \t") + 1));
        }
    }
    // Older tokenizers keep their added tokens in a file of their own.
    if (const std::string added = join_path(parent_path(path), "added_tokens.json");
        base_name(path).starts_with("vocab.") && storage.is_file(added)) {
        add_json_words(vocabulary, text_of(storage.file(added), job, kVocabularyHint));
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
        for (const char* name : {"tokenizer.json", "vocab.json", "vocab.txt", "assets/vocab.txt"}) {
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
