#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "tests/fuzz/envelopes.h"
#include "tests/fuzz/uses.h"

namespace ckptscope::test {

/// A small sound input of one parser, in which some bytes can be exchanged for any others.
struct Specimen {
    /// The fuzz target, a dot and the case: "zip.wide".
    std::string name;
    /// Writes the files.
    std::function<Varied(const Scratch&)> prepare;
    /// What a user would open, relative to the folder.
    std::string path;
    Use use = use_checkpoint;
    /// People edit or copy it as text.
    bool is_text = false;

    std::string target() const { return name.substr(0, name.find('.')); }
};

/// Prepares a specimen that is one file.
inline auto file(const char* name, std::string bytes) {
    return [name, bytes = std::move(bytes)](const Scratch& folder) { return wrapped(folder, name, bytes); };
}

using Specimens = std::vector<Specimen>;

Specimens tensorflow_specimens();
Specimens paddle_specimens();
Specimens pytorch_specimens();
Specimens rank_specimens();
Specimens reply_specimens();
/// Quantized weights, GGUF, Keras, Orbax and Flax.
Specimens model_file_specimens();
Specimens other_specimens();
const Specimens& all_specimens();

/// A specimen on disk, to be tried any number of times.
class Trial {
public:
    explicit Trial(const Specimen& specimen) : specimen_(&specimen), varied_(specimen.prepare(folder_)) {}

    const std::string& seed() const { return varied_.seed; }
    /// Only a fault of the product throws.
    Observed run(const std::string& bytes, Depth depth = Depth::AllJobs) const {
        varied_.place(bytes);
        return specimen_->use(folder_ / specimen_->path, depth);
    }

private:
    const Specimen* specimen_;
    Scratch folder_;
    Varied varied_;
};

/// What the fuzzer keeps in a file: a line with the specimen's name, and then the bytes.
struct FuzzInput {
    const Specimen* specimen = nullptr;
    std::string bytes;

    static std::optional<FuzzInput> parse(std::string_view file);
    std::string file() const { return specimen->name + "\n" + bytes; }
};

}  // namespace ckptscope::test
