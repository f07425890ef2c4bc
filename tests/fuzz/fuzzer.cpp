// The libFuzzer program. An input names its specimen, so the seeds that it is given choose the target.
#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <map>

#include "tests/fuzz/specimen.h"

namespace {

using ckptscope::test::Depth;
using ckptscope::test::FuzzInput;
using ckptscope::test::Specimen;
using ckptscope::test::Trial;

const Trial& trial_of(const Specimen& specimen) {
    static std::map<std::string, Trial> trials;
    return trials.try_emplace(specimen.name, specimen).first->second;
}

void write_seeds(const std::filesystem::path& root) {
    for (const Specimen& specimen : ckptscope::test::all_specimens()) {
        std::filesystem::create_directories(root / specimen.target());
        std::ofstream(root / specimen.target() / specimen.name, std::ios::binary)
            << FuzzInput{&specimen, trial_of(specimen).seed()}.file();
    }
}

}  // namespace

extern "C" {

std::size_t LLVMFuzzerMutate(char* data, std::size_t size, std::size_t most);

int LLVMFuzzerInitialize(const int* count, char*** arguments) {
    if (*count == 3 && std::string_view((*arguments)[1]) == "--write-seeds") {
        write_seeds((*arguments)[2]);
        std::exit(0);
    }
    return 0;
}

/// Leaves the name alone.
std::size_t LLVMFuzzerCustomMutator(char* data, std::size_t size, std::size_t most, unsigned /*seed*/) {
    const std::size_t head = std::string_view(data, size).find('\n') + 1;
    return head < most ? head + LLVMFuzzerMutate(data + head, size - head, most - head) : size;
}

int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
    const std::optional<FuzzInput> input = FuzzInput::parse({data, size});
    if (!input) {
        return -1;
    }
    // By the bytes and not by chance, so that a fault shows again.
    const bool goes_deep = std::hash<std::string>()(input->bytes) % 16 == 0;
    trial_of(*input->specimen).run(input->bytes, goes_deep ? Depth::AllJobs : Depth::Parse);
    return 0;
}
}
