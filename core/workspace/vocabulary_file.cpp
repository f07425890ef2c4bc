#include "core/workspace/vocabulary_file.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <unordered_set>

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
    void read(const std::string& path, const std::string& text) {
        path_ = path;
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
    // Editors leave blank lines at the end, and spaces after a word. But among characters, a space is a word.
    static const RE2 of_characters(R"((?m)^(?:.\n){8})");
    const bool may_end_in_a_space =
        RE2::PartialMatch(text.substr(text.size() - std::min(text.size(), 64UL)), of_characters);
    text = text.substr(0, text.find_last_not_of(may_end_in_a_space ? "\n" : "\n \t") + 1);
    WordList words;
    words.reserve(static_cast<std::size_t>(std::ranges::count(text, '\n')) + 1, text.size());
    for (const auto range : std::views::split(text, '\n')) {
        const std::string_view line(range.begin(), range.end());
        words.push_back(trimmed(line).empty() ? line : line.substr(0, line.find_last_not_of(" \t") + 1));
    }
    return words;
}

/// The line without the number and the separator that it starts or ends with. Nullopt if it has none.
std::optional<std::pair<std::string_view, double>> without_number(std::string_view line, bool is_leading) {
    constexpr std::string_view kSeparators = "\t ,";
    const std::size_t cut = is_leading ? line.find_first_of(kSeparators) : line.find_last_of(kSeparators);
    if (cut == std::string_view::npos) {
        return std::nullopt;
    }
    const std::string_view before = line.substr(0, cut);
    const std::string_view after = line.substr(cut + 1);
    const std::optional<double> number = parse_number<double>(is_leading ? before : after);
    return number ? std::optional(std::pair(is_leading ? after : before, *number)) : std::nullopt;
}

/// SentencePiece, fairseq and word2vec give each word a score or a count, and scripts number the lines. Words
/// such as "size 1" and "size 2" keep their numbers, since they would be the same without them.
WordList without_a_column(const std::string& path, WordList lines, bool is_leading) {
    WordList words;
    std::vector<double> numbers;
    for (const std::string_view line : lines.all()) {
        const auto split = without_number(line, is_leading);
        if (!split) {
            return lines;
        }
        words.push_back(split->first);
        numbers.push_back(split->second);
    }
    const auto all = words.all();
    if (words.size() < 2 ||
        (lines[0].find('\t') == std::string_view::npos &&
         std::unordered_set<std::string_view>(all.begin(), all.end()).size() < words.size())) {
        return lines;
    }
    const bool is_in_order = std::ranges::is_sorted(numbers);
    std::ranges::sort(numbers);
    const bool are_ids = numbers[0] == 0 && std::ranges::adjacent_find(numbers, [](double a, double b) {
                                                return b != a + 1;
                                            }) == numbers.end();
    if (are_ids && !is_in_order) {
        throw not_a_vocabulary(path, "its lines have ids, and are not in the order of those");
    }
    return words;
}

/// A JSON array is a list like any other, as Keras's `get_vocabulary` gives it.
WordList words_in_array(const std::string& path, const std::string& text) {
    const nlohmann::json json = parse_json_object(R"({"words": )" + text + "}", path);
    WordList words;
    for (const nlohmann::json& word : member_of(json, "words")) {
        if (!word.is_string()) {
            throw not_a_vocabulary(path, "its array has something other than words");
        }
        words.push_back(word.get<std::string>());
    }
    return words;
}

}  // namespace

Vocabulary read_vocabulary(const Storage& storage, const std::string& path, JobContext& job) {
    if (path.ends_with(".model")) {  // SentencePiece's protobuf starts like text.
        throw not_a_vocabulary(path, "it is not a text file");
    }
    const auto beside = [&path](const char* name) { return join_path(parent_path(path), name); };
    const auto text_at = [&](const std::string& at) {
        return text_of(storage.file(at), job, kVocabularyHint);
    };
    Vocabulary vocabulary{.path = path};
    NumberedWords numbered;
    if (const std::string text = text_at(path); !lower_case(path).ends_with(".json")) {
        vocabulary.words = without_a_column(path, without_a_column(path, words_by_line(text), false), true);
    } else if (trimmed(text).starts_with('[')) {
        vocabulary.words = words_in_array(path, text);
    } else {
        vocabulary.states_ids = true;
        numbered.read(path, text);
    }
    vocabulary.is_a_tokenizer = vocabulary.states_ids || (base_name(path) == "vocab.txt" &&
                                                          storage.is_file(beside("tokenizer_config.json")));
    // Older tokenizers keep their added tokens in a file of their own.
    if (base_name(path).starts_with("vocab.") && storage.is_file(beside("added_tokens.json"))) {
        const WordList listed = std::exchange(vocabulary.words, {});
        std::ranges::for_each(listed.all(),
                              [&](std::string_view word) { numbered.words.emplace_back(word); });
        numbered.read(beside("added_tokens.json"), text_at(beside("added_tokens.json")));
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
