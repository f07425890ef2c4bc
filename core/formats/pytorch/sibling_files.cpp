#include <algorithm>
#include <array>
#include <cctype>

#include "core/base/path.h"
#include "core/formats/pytorch/save_parts.h"
#include "core/model/run/numbered_name.h"

namespace ckptscope::pytorch {
namespace {

struct WordPair {
    std::string_view main;
    std::string_view other;
    SavePart::Role role = SavePart::Role::Model;
};

constexpr auto kWordPairs = std::to_array<WordPair>({
    {"G", "D"},
    {"G_A", "G_B"},
    {"G_A", "D_B"},
    {"G_AB", "G_BA"},
    {"G_AB", "D_A"},
    {"G_AB", "D_B"},
    {"g", "d"},
    {"g", "do"},
    {"netG", "netD"},
    {"gen", "disc"},
    {"gen", "dis"},
    {"generator", "discriminator"},
    {"generator", "critic"},
    {"Generator", "Discriminator"},
    {"actor", "critic"},
    {"encoder", "decoder"},
    {"model", "optimizer", SavePart::Role::Optimizer},
    {"model", "optim", SavePart::Role::Optimizer},
    {"model", "opt", SavePart::Role::Optimizer},
    {"model", "scheduler", SavePart::Role::TrainerState},
});

/// `name` with `word` replaced by another word. Only a whole word matches.
std::optional<std::string> with_word(std::string name, std::string_view word, std::string_view other) {
    const auto is_letter = [&name](std::size_t at) {
        return at < name.size() && std::isalpha(static_cast<unsigned char>(name[at])) != 0;
    };
    for (std::size_t at = name.find(word); at != std::string::npos; at = name.find(word, at + 1)) {
        if (!is_letter(at - 1) && !is_letter(at + word.size())) {
            return name.replace(at, word.size(), other);
        }
    }
    return std::nullopt;
}

/// The path of the file beside `path` that has the other word. accelerate numbers the models of one save.
std::optional<std::string> file_with_word(const Storage& storage, const std::string& path,
                                          std::string_view word, std::string_view other) {
    const std::string own(base_name(path));
    const std::optional<std::string> name = with_word(own, word, other);
    if (!name || (!NumberedName(own).is_ordered() && !is_named_latest(own) && !is_named_final(own))) {
        return std::nullopt;
    }
    const std::string beside = join_path(parent_path(path), *name);
    return storage.is_file(beside) && !storage.is_file(join_path(parent_path(path), "random_states_0.pkl"))
               ? std::optional(beside)
               : std::nullopt;
}

}  // namespace

std::vector<SiblingFile> siblings_of(const Storage& storage, const std::string& path) {
    std::vector<SiblingFile> siblings;
    for (const auto& [main, other, role] : kWordPairs) {
        if (std::optional<std::string> beside = file_with_word(storage, path, main, other)) {
            siblings.push_back({.path = *std::move(beside), .word = std::string(other), .role = role});
        }
    }
    return siblings;
}

bool has_main_sibling(const Storage& storage, const std::string& path) {
    return std::ranges::any_of(kWordPairs, [&](const WordPair& words) {
        return file_with_word(storage, path, words.other, words.main).has_value();
    });
}

std::optional<std::string> name_beside(const std::string& main, const SiblingFile& sibling) {
    for (const WordPair& words : kWordPairs) {
        if (std::optional<std::string> name =
                words.other == sibling.word ? with_word(main, words.main, words.other) : std::nullopt) {
            return name;
        }
    }
    return std::nullopt;
}

}  // namespace ckptscope::pytorch
