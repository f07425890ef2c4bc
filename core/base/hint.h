#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace ckptscope {

/// Something that the user can do about a problem. The command line has an option or a command for each, and
/// the window has a control for most.
enum class Remedy : std::uint8_t {
    Force,
    Out,
    Into,
    InPlace,
    Exclude,
    StripOptimizer,
    Overlap,
    AllRows,
    RowWidth,
    ByVocabulary,
    Match,
    KeepSlots,
    ZeroSlots,
    IdsByMod,
    IdsByDiv,
    Rename,
    RenameByRegex,
    Format,
    Cast,
    Shards,
    Partition,
    KeepCounter,
    ResumeFrom,
    PinWithCopy,
    Remove,
    Recover,
    Undo,
    ShowTrash,
    Verify,
    ShowHistory,
    ShowDrift,
    ListVariables,
    ListTables,
    ShowStored,
    Install,
};

/// What to try, sentence by sentence. A sentence that offers a remedy does not say how the remedy is spelt,
/// so that each program can name its own control.
class Hint {
public:
    struct Sentence {
        std::string verb;
        std::optional<Remedy> remedy;
        std::string argument;
        std::string words;

        bool operator==(const Sentence&) const = default;
    };

    /// Gives a remedy's name, or nothing to leave its sentence out.
    using Namer = std::function<std::string(Remedy, const std::string& argument)>;

    Hint() = default;
    // NOLINTBEGIN(*-explicit-constructor): most hints are only text
    Hint(std::string sentences);
    Hint(const char* sentences) : Hint(std::string(sentences)) {}
    // NOLINTEND(*-explicit-constructor)
    /// `Hint(Remedy::Format, "converts it", "torch")` reads "--format torch converts it."
    Hint(Remedy remedy, std::string effect, std::string argument = {});
    /// `Hint::imperative("Try", Remedy::Rename, {}, "a=b")` reads "Try --rename a=b."
    static Hint imperative(std::string verb, Remedy remedy, std::string rest, std::string argument = {});
    static Hint of(std::vector<Sentence> sentences);

    bool operator==(const Hint&) const = default;
    Hint& operator+=(const Hint& more);
    friend Hint operator+(Hint first, const Hint& second) { return first += second; }

    const std::vector<Sentence>& sentences() const { return sentences_; }
    bool empty() const { return sentences_.empty(); }
    bool offers(Remedy remedy) const;
    std::string text(const Namer& name_of) const;
    /// In the command line's terms, which logs and the library use too.
    std::string text() const;

private:
    std::vector<Sentence> sentences_;
};

}  // namespace ckptscope
