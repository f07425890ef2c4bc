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

/// Words by id, from JSON, which gives them in any order.
class NumberedWords {
public:
    void read(const FilePtr& file, JobContext& job) {
        path_ = file->path();
        const std::string text = text_of(file, job, kVocabularyHint);
        const nlohmann::json json = parse_json_object(text, path_);
        if (!json.is_object()) {
            throw not_a_vocabulary(path_, "it is not a valid JSON object");
        }
        const nlohmann::json& of_model = member_of(member_of(json, "model"), "vocab");
        add_all(of_model.is_null() ? json : of_model);
        if (!of_model.is_null()) {
            for (const nlohmann::json& token : member_of(json, "added_tokens")) {
                add(member_of(token, "content"), member_of(token, "id"));
            }
        } else if (std::ranges::count(words, "") > 0) {
            add_repeated_keys(text);
        }
    }

    std::vector<std::string> words;

private:
    void add(const nlohmann::json& word, const nlohmann::json& id) {
        const std::int64_t number = integer_in(id).value_or(-1);
        const auto row = static_cast<std::uint64_t>(number);
        if (!word.is_string() || number < 0) {
            throw not_a_vocabulary(path_, fmt::format("its entry {} is not a word with an id",
                                                      printable(word.dump().substr(0, 60))));
        }
        if (row >= limits::kVocabularyWords) {
            throw unsupported(path_, fmt::format("it has the id {}, and ckptscope's limit is {}", row,
                                                 grouped(limits::kVocabularyWords)));
        }
        words.resize(std::max(words.size(), row + 1));
        words[row] = word.get<std::string>();
    }

    /// BPE and WordPiece map words to ids. Unigram lists pairs of a word and its score.
    void add_all(const nlohmann::json& entries) {
        for (std::uint64_t place = 0; const auto& [key, value] : entries.items()) {
            entries.is_object() ? add(key, value)
                                : add(value.is_array() && !value.empty() ? value[0] : value, place++);
        }
    }

    /// A parsed object has only the last of two equal keys, which leaves the other id without its word.
    void add_repeated_keys(const std::string& text) {
        using Event = nlohmann::json::parse_event_t;
        nlohmann::json word;
        const auto visit = [&](int depth, Event event, const nlohmann::json& parsed) {
            if (event == Event::key) {
                word = parsed;
            } else if (event == Event::value && depth == 1) {
                add(word, parsed);
            }
            return event != Event::value;
        };
        std::ignore = nlohmann::json::parse(text, visit, false);
    }

    std::string path_;
};

WordList words_by_line(std::string_view text) {
    text = text.substr(0, text.find_last_not_of('\n') + 1);
    WordList words;
    words.reserve(static_cast<std::size_t>(std::ranges::count(text, '\n')) + 1, text.size());
    for (const auto range : std::views::split(text, '\n')) {
        // Editors leave spaces after a word, but in a vocabulary of characters a space is a word too.
        const std::string_view line(range.begin(), range.end());
        words.push_back(trimmed(line).empty() ? line : line.substr(0, line.find_last_not_of(" \t") + 1));
    }
    return words;
}

}  // namespace

Vocabulary read_vocabulary(const Storage& storage, const std::string& path, JobContext& job) {
    if (path.ends_with(".model")) {  // SentencePiece's protobuf starts like text.
        throw not_a_vocabulary(path, "it is not a text file");
    }
    const auto beside = [&path](const char* name) { return join_path(parent_path(path), name); };
    Vocabulary vocabulary{.path = path, .states_ids = lower_case(path).ends_with(".json")};
    vocabulary.is_a_tokenizer = vocabulary.states_ids || (base_name(path) == "vocab.txt" &&
                                                          storage.is_file(beside("tokenizer_config.json")));
    NumberedWords numbered;
    if (vocabulary.states_ids) {
        numbered.read(storage.file(path), job);
    } else {
        vocabulary.words = words_by_line(text_of(storage.file(path), job, kVocabularyHint));
    }
    // Older tokenizers keep their added tokens in a file of their own.
    if (base_name(path).starts_with("vocab.") && storage.is_file(beside("added_tokens.json"))) {
        const WordList listed = std::exchange(vocabulary.words, {});
        std::ranges::for_each(listed.all(),
                              [&](std::string_view word) { numbered.words.emplace_back(word); });
        numbered.read(storage.file(beside("added_tokens.json")), job);
    }
    std::ranges::for_each(numbered.words, [&](const std::string& word) { vocabulary.words.push_back(word); });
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
