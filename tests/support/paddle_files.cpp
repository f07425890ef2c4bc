#include "tests/support/paddle_files.h"

#include <fmt/format.h>

#include "core/codec/gzip.h"
#include "tests/support/builders.h"
#include "tests/support/protobuf.h"

namespace ckptscope::test {
namespace {

using namespace std::string_literals;

std::string sized(const std::string& bytes) {
    return packed<std::uint32_t>({static_cast<std::uint32_t>(bytes.size())}) + bytes;
}

std::string tensor_description(const Shape& shape) {
    return varints(1, {5}) + varints(2, shape);
}

}  // namespace

std::string tar_of(const std::vector<std::pair<std::string, std::string>>& members) {
    std::string archive;
    for (const auto& [name, bytes] : members) {
        std::string header = name;
        header.resize(124);
        header += fmt::format("{:011o}", bytes.size());
        header.resize(148);
        header += "        0";
        header.resize(257);
        header += "ustar  ";
        header.resize(512);
        header.replace(148, 7,
                       fmt::format("{:06o}", std::accumulate(header.begin(), header.end(), 0)) + '\0');
        archive += header + bytes;
        archive.resize((archive.size() + 511) / 512 * 512);
    }
    return archive;
}

std::string v2_tar(const std::vector<Floats>& parameters) {
    std::vector<std::pair<std::string, std::string>> members;
    for (const auto& [name, shape, values] : parameters) {
        members.emplace_back(name, parameter_file(values));
        members.emplace_back(name + ".protobuf", field(1, name) + varints(2, {std::ssize(values)}) +
                                                     varints(9, shape) + field(99, "kept"));
    }
    return tar_of(members);
}

std::string gzipped(const std::string& bytes) {
    std::string packed;
    gzip([&bytes](const Sink& sink) { sink(bytes); }, [&packed](std::string_view part) { packed += part; });
    return packed;
}

std::string fluid_tensor(const Floats& tensor) {
    return std::string(16, '\0') + sized(tensor_description(tensor.shape)) + packed(tensor.values);
}

std::string fluid_program(const std::vector<Floats>& parameters) {
    std::string block = field(3, field(1, "feed") + field(2, varints(1, {9})) + varints(3, {1}));
    for (const Floats& parameter : parameters) {
        const std::string type = varints(1, {7}) + field(3, field(1, tensor_description(parameter.shape)));
        block += field(3, field(1, parameter.name) + field(2, type) + varints(3, {1}));
        block += field(3, field(1, parameter.name + "@GRAD") + field(2, type));
    }
    return field(1, block);
}

std::string pickled_text(const std::string& text) {
    return "X" + sized(text);
}

std::string pickled_array(const Shape& shape, const std::vector<float>& values) {
    std::string lengths;
    for (const std::uint64_t length : shape) {
        lengths += "J" + packed<std::uint32_t>({static_cast<std::uint32_t>(length)});
    }
    return "cnumpy.core.multiarray\n_reconstruct\ncnumpy\nndarray\nK\0\x85"s + "C\1b\x87R(K\1(" + lengths +
           "tcnumpy\ndtype\n" + pickled_text("f4") + "\x89\x88\x87R(K\3" + pickled_text("<") + "NNNtb\x89" +
           "B" + sized(packed(values)) + "tb";
}

std::string pickled_dict(const std::vector<std::pair<std::string, std::string>>& entries) {
    std::string bytes = "}(";
    for (const auto& [key, value] : entries) {
        bytes += pickled_text(key) + value;
    }
    return bytes + "u";
}

std::string pickle_of(const std::string& value) {
    return "\x80\x04" + value + ".";
}

std::string state_dict(const std::vector<Floats>& arrays) {
    std::vector<std::pair<std::string, std::string>> entries;
    entries.reserve(arrays.size());
    for (const auto& [name, shape, values] : arrays) {
        entries.emplace_back(name, pickled_array(shape, values));
    }
    return pickle_of(pickled_dict(entries));
}

}  // namespace ckptscope::test
