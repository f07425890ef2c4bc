#include "core/base/hint.h"

#include <algorithm>
#include <string_view>

namespace ckptscope {
namespace {

std::string_view option_or_command(Remedy remedy) {
    switch (remedy) {
        case Remedy::Force: return "--force";
        case Remedy::Out: return "--out";
        case Remedy::Into: return "--into";
        case Remedy::InPlace: return "--in-place";
        case Remedy::Exclude: return "--exclude";
        case Remedy::StripOptimizer: return "--strip-optimizer";
        case Remedy::Overlap: return "--overlap";
        case Remedy::AllRows: return "--rows all";
        case Remedy::RowWidth: return "--row-width";
        case Remedy::ByVocabulary: return "--vocab-from";
        case Remedy::Match: return "--match";
        case Remedy::KeepSlots: return "--slots keep";
        case Remedy::ZeroSlots: return "--slots zero";
        case Remedy::IdsByMod: return "--ids mod";
        case Remedy::IdsByDiv: return "--ids div";
        case Remedy::Rename: return "--rename";
        case Remedy::RenameByRegex: return "--rename-regex";
        case Remedy::Format: return "--format";
        case Remedy::Cast: return "--cast";
        case Remedy::Shards: return "--shards";
        case Remedy::Partition: return "--partition";
        case Remedy::KeepCounter: return "--keep-counter";
        case Remedy::ResumeFrom: return "resume-from";
        case Remedy::PinWithCopy: return "pin --copy";
        case Remedy::Remove: return "rm";
        case Remedy::Recover: return "recover";
        case Remedy::Undo: return "undo";
        case Remedy::ShowTrash: return "trash";
        case Remedy::Verify: return "verify";
        case Remedy::ShowHistory: return "history";
        case Remedy::ShowDrift: return "drift";
        case Remedy::ListVariables: return "ls";
        case Remedy::ListTables: return "embeddings";
        case Remedy::ShowStored: return "ls --stored";
        case Remedy::Install: return "install";
    }
    return {};
}

}  // namespace

Hint::Hint(std::string sentences) {
    if (!sentences.empty()) {
        sentences_.push_back({.words = std::move(sentences)});
    }
}

Hint::Hint(Remedy remedy, std::string effect, std::string argument)
    : sentences_{{.remedy = remedy, .argument = std::move(argument), .words = std::move(effect)}} {}

Hint Hint::imperative(std::string verb, Remedy remedy, std::string rest, std::string argument) {
    Hint hint(remedy, std::move(rest), std::move(argument));
    hint.sentences_.front().verb = std::move(verb);
    return hint;
}

Hint Hint::of(std::vector<Sentence> sentences) {
    Hint hint;
    hint.sentences_ = std::move(sentences);
    return hint;
}

Hint& Hint::operator+=(const Hint& more) {
    sentences_.insert(sentences_.end(), more.sentences_.begin(), more.sentences_.end());
    return *this;
}

bool Hint::offers(Remedy remedy) const {
    return std::ranges::count(sentences_, remedy, &Sentence::remedy) > 0;
}

std::string Hint::text(const Namer& name_of) const {
    std::string all;
    const auto append = [&all](const std::string& words) {
        all.append(all.empty() || words.empty() ? "" : " ").append(words);
    };
    for (const auto& [verb, remedy, argument, words] : sentences_) {
        if (!remedy) {
            append(words);
        } else if (const std::string name = name_of(*remedy, argument); !name.empty()) {
            append(verb);
            append(name);
            append(words);
            all += '.';
        }
    }
    return all;
}

std::string Hint::text() const {
    return text([](Remedy remedy, const std::string& argument) {
        const std::string name =
            std::string(option_or_command(remedy)) + (argument.empty() ? "" : " ") + argument;
        return name.starts_with('-') ? name : "`" + name + "`";
    });
}

}  // namespace ckptscope
