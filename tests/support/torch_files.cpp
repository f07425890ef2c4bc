#include "tests/support/torch_files.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sys/time.h>

#include <cmath>
#include <filesystem>

#include "core/codec/checksum.h"
#include "tests/support/builders.h"
#include "tests/support/runs.h"

namespace ckptscope::test::pt {
namespace {

using namespace std::string_literals;

std::string little(std::size_t width, std::initializer_list<std::uint64_t> values) {
    std::string bytes;
    for (const std::uint64_t value : values) {
        bytes += chars_of(bytes_of(value)).substr(0, width);
    }
    return bytes;
}

std::string whole(const std::string& value) {
    return "\x80\x02" + value + ".";
}

std::string size(const Shape& shape) {
    return "ctorch\nSize\n" + numbers(shape) + "\x85R";
}

std::string of_dcp(const std::string& name, const Pairs& attributes) {
    return object("torch.distributed.checkpoint.metadata", name, attributes);
}

void write_three(const Scratch& run, const std::function<void(const Scratch&, int)>& write) {
    for (const int step : {1, 2, 3}) {
        write(run, step);
    }
    age(run.root());
}

}  // namespace

std::string zip(const Pairs& members, bool is_wide, std::size_t alignment) {
    constexpr std::uint64_t kFull = 0xFFFFFFFF;
    std::string bytes;
    std::string directory;
    for (const auto& [name, data] : members) {
        const std::uint64_t crc = crc_sum(Crc::Zlib, bytes_of(data));
        const std::uint64_t length = is_wide ? kFull : data.size();
        const std::string wide =
            is_wide ? little(2, {1, 24}) + little(8, {data.size(), data.size(), bytes.size()}) : "";
        directory +=
            fmt::format("PK\1\2{}{}{}{}{}{}", little(2, {0, 0, 0x0808, 0, 0, 0}),
                        little(4, {crc, length, length}), little(2, {name.size(), wide.size(), 0, 0, 0}),
                        little(4, {0, is_wide ? kFull : bytes.size()}), name, wide);
        const std::size_t gap = -(bytes.size() + 30 + name.size() + 4) % alignment;
        const std::string padding = alignment > 1 ? "FB" + little(2, {gap}) + std::string(gap, 'Z') : "";
        bytes += fmt::format("PK\3\4{}{}{}{}{}PK\7\x08{}", little(2, {0, 0x0808, 0, 0, 0}),
                             little(4, {0, 0, 0}), little(2, {name.size(), padding.size()}), name + padding,
                             data, little(4, {crc, data.size(), data.size()}));
    }
    const std::uint64_t count = members.size();
    const std::string wide_end = "PK\6\6" + little(8, {44}) + little(4, {0, 0, 0}) +
                                 little(8, {count, count, directory.size(), bytes.size()}) + "PK\6\7" +
                                 little(4, {0}) + little(8, {bytes.size() + directory.size()}) +
                                 little(4, {1});
    return bytes + directory + (is_wide ? wide_end : "") + "PK\5\6" + little(2, {0, 0, count, count}) +
           little(4, {directory.size(), is_wide ? kFull : bytes.size()}) + little(2, {0});
}

std::string number(std::uint64_t value) {
    return "\x8A\x08" + little(8, {value});
}

std::string numbers(const std::vector<std::uint64_t>& values) {
    std::string tuple = "(";
    for (const std::uint64_t value : values) {
        tuple += number(value);
    }
    return tuple + "t";
}

std::string list(const std::vector<std::string>& items) {
    return fmt::format("]({}e", fmt::join(items, ""));
}

std::string object(const std::string& module, const std::string& name, const Pairs& attributes) {
    return fmt::format("c{}\n{}\n)\x81{}b", module, name, pickled_dict(attributes));
}

std::string tensor(const std::string& key, std::uint64_t count, const Shape& shape, const Index& strides,
                   std::uint64_t offset) {
    return "ctorch._utils\n_rebuild_tensor_v2\n((" + pickled_text("storage") + "ctorch\nFloatStorage\n" +
           pickled_text(key) + pickled_text("cuda:0") + number(count) + "tQ" + number(offset) +
           numbers(shape) + numbers(strides) + "\x89" + "ccollections\nOrderedDict\n)RtR";
}

std::string flat(const std::string& key, std::uint64_t count) {
    return tensor(key, count, {count}, {1});
}

std::string torch_zip(const std::string& value, const Storages& storages) {
    Pairs members = {{"save/data.pkl", whole(value)}, {"save/byteorder", "little"}};
    for (const auto& [key, values] : storages) {
        members.emplace_back("save/data/" + key, packed(values));
    }
    members.emplace_back("save/version", "3\n");
    return zip(members);
}

std::string torch_stream(const std::string& value, const Storages& storages) {
    std::vector<std::string> keys;
    std::string data;
    for (const auto& [key, values] : storages) {
        keys.push_back(pickled_text(key));
        data += little(8, {values.size()}) + packed(values);
    }
    return whole("\x8A\x0A\x6C\xFC\x9C\x46\xF9\x20\x6A\xA8\x50\x19") + whole(number(1001)) + whole("}") +
           whole(value) + whole(list(keys)) + data;
}

std::string torch_dict(const std::vector<Floats>& tensors, Pairs others, Storages storages) {
    for (const auto& [name, shape, values] : tensors) {
        const std::string key = std::to_string(storages.size());
        storages[key] = values;
        others.emplace_back(
            name, tensor(key, values.size(), shape, shape.size() == 2 ? Index{shape[1], 1} : Index{1}));
    }
    return torch_zip(pickled_dict(others), storages);
}

std::string safetensors(const std::string& header, const std::string& data) {
    return little(8, {header.size()}) + header + data;
}

std::string safetensors(const std::vector<Floats>& tensors) {
    std::string header = R"({"__metadata__":{"format":"pt","licence":"<b>MIT</b>"})";
    std::string data;
    for (const auto& [name, shape, values] : tensors) {
        header += fmt::format(R"(,"{}":{{"dtype":"F32","shape":[{}],"data_offsets":[{},{}]}})", name,
                              fmt::join(shape, ","), data.size(), data.size() + packed(values).size());
        data += packed(values);
    }
    return safetensors(header + "}", data);
}

std::string npy(const std::string& header, const std::string& data) {
    return "\x93NUMPY\1\0"s + little(2, {header.size() + 1}) + header + "\n" + data;
}

std::string npz(const std::vector<Floats>& arrays) {
    Pairs members;
    for (const auto& [name, shape, values] : arrays) {
        const std::string header = fmt::format("{{'descr': '<f4', 'fortran_order': False, 'shape': ({},), }}",
                                               fmt::join(shape, ", "));
        members.emplace_back(name + ".npy", npy(header, packed(values)));
    }
    return zip(members);
}

std::vector<Floats> weights_at(int step) {
    const auto value = static_cast<float>(step);
    return {{"b", {2}, {value, 7}}, {"w", {2, 2}, {value, 1, 2, 3}}};
}

void write_dcp(const Scratch& run, int step, bool has_hole) {
    std::map<std::string, std::string> files;
    std::string places;
    const auto store = [&](const std::string& name, int rank, const std::string& start,
                           const std::string& item) {
        const std::string file = fmt::format("__{}_0.distcp", rank);
        places += of_dcp("MetadataIndex", {{"fqn", pickled_text(name)}, {"offset", start}}) +
                  object("torch.distributed.checkpoint.filesystem", "_StorageInfo",
                         {{"relative_path", pickled_text(file)},
                          {"offset", number(files[file].size())},
                          {"length", number(item.size())}});
        files[file] += item;
    };
    const auto chunk = [&](const std::string& name, int rank, const Box& box,
                           const std::vector<float>& pair) {
        store(name, rank, size(box.start),
              torch_zip(tensor("0", 2, box.shape, Index(box.rank(), 1)), {{"0", pair}}));
        return of_dcp("ChunkStorageMetadata", {{"offsets", size(box.start)}, {"sizes", size(box.shape)}});
    };
    const auto entry = [](const Shape& shape, const std::vector<std::string>& chunks) {
        return of_dcp("TensorStorageMetadata",
                      {{"properties", of_dcp("TensorProperties", {{"dtype", "ctorch\nfloat32\n"}})},
                       {"size", size(shape)},
                       {"chunks", list(chunks)}});
    };
    const auto value = static_cast<float>(step);
    std::vector<std::string> rows = {chunk("w", 0, {{0, 0}, {1, 2}}, {value, 1}),
                                     chunk("w", 1, {{1, 0}, {1, 2}}, {2, 3})};
    rows.resize(has_hole ? 1 : 2);
    store("step", 0, "N", torch_zip(number(static_cast<std::uint64_t>(step))));
    const std::string entries = pickled_dict({{"w", entry({2, 2}, rows)},
                                              {"b", entry({2}, {chunk("b", 0, {{0}, {2}}, {value, 7})})},
                                              {"step", of_dcp("BytesStorageMetadata", {})}});
    files[".metadata"] =
        whole(of_dcp("Metadata", {{"state_dict_metadata", entries}, {"storage_data", "}(" + places + "u"}}));
    for (const auto& [name, bytes] : files) {
        run.write(fmt::format("step-{}/{}", step, name), bytes);
    }
}

void write_trainer_save(const Scratch& run, int step) {
    const std::string folder = fmt::format("checkpoint-{}/", step);
    std::vector<std::string> log;
    for (int each = 1; each <= step; ++each) {
        log.push_back(
            fmt::format(R"({{"loss": {}, "step": {}}})", each < 3 ? std::to_string(5 - each) : "NaN", each));
    }
    run.write(folder + "config.json", "{}");
    run.write(folder + "model.safetensors", safetensors(weights_at(step)));
    run.write(folder + "optimizer.pt", torch_dict({{"state.0.exp_avg", {2}, {static_cast<float>(step), 0}}}));
    run.write(
        folder + "trainer_state.json",
        fmt::format(
            R"({{"best_model_checkpoint": "/elsewhere/checkpoint-1", "global_step": {}, "log_history": [{}]}})",
            step, fmt::join(log, ", ")));
}

void write_lightning_save(const Scratch& run, int step) {
    const std::string count = number(static_cast<std::uint64_t>(step));
    const std::string score = tensor("score", 1, {}, {});
    Pairs scores;
    for (int each = 1; each <= step; ++each) {
        scores.emplace_back(fmt::format("/elsewhere/score-{}", each), score);
    }
    const std::string callback =
        pickled_dict({{"monitor", pickled_text("loss")},
                      {"best_model_path", pickled_text("/elsewhere/epoch=0-step=1.ckpt")},
                      {"best_k_models", pickled_dict(scores)}});
    const std::string job = pickled_dict({{"optimizer.step.total.completed", count}});
    run.write(fmt::format("epoch=0-step={}.ckpt", step),
              torch_dict(weights_at(step),
                         {{"epoch", number(0)},
                          {"global_step", count},
                          {"pytorch-lightning_version", pickled_text("2.6.0")},
                          {"loops", pickled_dict({{"fit_loop", job}})},
                          {"callbacks", pickled_dict({{"ModelCheckpoint", callback}})}},
                         {{"score", {INFINITY}}}));
}

void write_epoch(const Scratch& run, int step) {
    run.write(fmt::format("epoch_{}.pt", step),
              torch_dict(weights_at(step), {{"epoch", number(static_cast<std::uint64_t>(step))}}));
}

void write_dcp_run(const Scratch& run) {
    write_three(run, [](const Scratch& folder, int step) { write_dcp(folder, step); });
}

void write_trainer_run(const Scratch& run) {
    write_three(run, write_trainer_save);
}

void write_sharded_trainer_run(const Scratch& run) {
    write_trainer_run(run);
    for (const int step : {1, 2, 3}) {
        const std::string folder = fmt::format("checkpoint-{}/", step);
        run.remove(folder + "model.safetensors");
        std::vector<Floats> weights = weights_at(step);
        weights.push_back({"c", {1}, {static_cast<float>(step)}});
        std::vector<std::string> places;
        for (const Floats& weight : weights) {
            const std::string file = fmt::format("model-{:05}-of-00003.safetensors", places.size() + 1);
            run.write(folder + file, safetensors({weight}));
            places.push_back(fmt::format(R"("{}": "{}")", weight.name, file));
        }
        run.write(folder + "model.safetensors.index.json",
                  fmt::format(R"({{"metadata": {{}}, "weight_map": {{{}}}}})", fmt::join(places, ", ")));
    }
    age(run.root());
}

void write_lightning_run(const Scratch& run) {
    write_three(run, write_lightning_save);
    std::filesystem::create_symlink("epoch=0-step=3.ckpt", run / "last.ckpt");
    const std::array<timeval, 2> long_ago = {};  // `age` follows links.
    ::lutimes((run / "last.ckpt").c_str(), long_ago.data());
}

void write_epochs(const Scratch& run) {
    write_three(run, write_epoch);
}

}  // namespace ckptscope::test::pt
