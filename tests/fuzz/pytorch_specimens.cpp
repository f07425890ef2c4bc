#include "core/base/limits.h"
#include "core/codec/zip.h"
#include "tests/fuzz/specimen.h"
#include "tests/support/builders.h"
#include "tests/support/runs.h"
#include "tests/support/torch_files.h"

namespace ckptscope::test {
namespace {

const pt::Storages storages = {{"0", counting(6)}, {"1", {7}}};

/// Views, a tie, a list, an object and a counter.
std::string model() {
    return pickled_dict({{"w", pt::tensor("0", 6, {2, 3}, {3, 1})},
                         {"tied", pt::tensor("0", 6, {2, 3}, {3, 1})},
                         {"turned", pt::tensor("0", 6, {2, 2}, {1, 3}, 1)},
                         {"more", pt::list({pt::object("my", "Net", {{"b", pt::flat("1", 1)}})})},
                         {"epoch", pt::number(3)}});
}

pt::Pairs members_of(const std::string& zip) {
    pt::Pairs members;
    for (const ZipMember& member : list_zip(Extent::whole(memory_file("zip", zip)), JobContext())) {
        members.emplace_back(member.name, read_bytes(member.data.bytes, limits::kMiB));
    }
    return members;
}

Varied first_member(const Scratch& folder, const std::string& name, const std::string& zip) {
    const pt::Pairs sound = members_of(zip);
    return wrapped(folder, name, sound.front().second, [sound](const std::string& bytes) {
        pt::Pairs members = sound;
        members.front().second = bytes;
        return pt::zip(members);
    });
}

auto from_dcp(const char* name) {
    return [=](const Scratch& folder) {
        pt::write_dcp(folder, 1);
        return whole_file(folder, name);
    };
}

Varied lightning_save(const Scratch& folder) {
    pt::write_lightning_save(folder, 1);
    pt::write_lightning_save(folder, 2);
    return first_member(folder, "epoch=0-step=2.ckpt", read_file(folder / "epoch=0-step=2.ckpt"));
}

Varied trainer_state(const Scratch& folder) {
    pt::write_trainer_save(folder, 1);
    pt::write_trainer_save(folder, 3);
    return whole_file(folder, "checkpoint-3/trainer_state.json");
}

Varied index_of_shards(const Scratch& folder) {
    folder.write("m/1.safetensors", pt::safetensors({{"a", {1}, {1}}}));
    folder.write("m/2.safetensors", pt::safetensors({{"b", {1}, {2}}}));
    return wrapped(folder, "m/model.safetensors.index.json", R"({
  "metadata": {"total_size": 8},
  "weight_map": {"a": "1.safetensors", "b": "2.safetensors"}
}
)");
}

Varied safetensors_header(const Scratch& folder) {
    return wrapped(folder, "m.safetensors",
                   R"({"__metadata__":{"step":"3"},"a":{"dtype":"BF16","shape":[2,2],"data_offsets":[0,8]},)"
                   R"("b":{"dtype":"F8_E4M3","shape":[8],"data_offsets":[8,16]}})",
                   [](const std::string& header) { return pt::safetensors(header, packed(counting(4))); });
}

Varied npy_header(const Scratch& folder, const std::string& header) {
    return wrapped(folder, "m.npy", header,
                   [](const std::string& varied) { return pt::npy(varied, packed(counting<int>(6))); });
}

Varied pickled_dict_in_npy(const Scratch& folder) {
    const std::string dict = pickled_dict({{"w", pickled_array({2}, {1, 2})}, {"epoch", "K\7"}});
    return wrapped(folder, "m.npy",
                   pickle_of("cnumpy.core.multiarray\n_reconstruct\n)R(K\1)N\x89" + pt::list({dict}) + "tb"),
                   [](const std::string& varied) {
                       return pt::npy("{'descr': '|O', 'fortran_order': False, 'shape': (), }", varied);
                   });
}

Varied script_constants(const Scratch& folder) {
    return wrapped(folder, "m.pt", pickle_of(pt::flat("0", 2) + pickled_array({1}, {3}) + "\x86"),
                   [](const std::string& varied) {
                       return pt::zip({{"m/data.pkl", pickle_of(pt::object("__torch__", "Net", {}))},
                                       {"m/constants.pkl", varied},
                                       {"m/constants/0", packed(counting(2))}});
                   });
}

}  // namespace

Specimens pytorch_specimens() {
    const std::string zip = pt::torch_zip(model(), storages);
    const std::string npz = pt::npz(pt::weights_at(1));
    return {
        {"zip.torch", file("m.pt", zip), "m.pt"},
        {"zip.wide", file("m.pt", pt::zip(members_of(zip), true)), "m.pt"},
        {"zip.npz", file("m.npz", npz), "m.npz"},
        {"torch.pickle", [zip](const Scratch& folder) { return first_member(folder, "m.pt", zip); }, "m.pt"},
        {"torch.stream", file("m.pt", pt::torch_stream(model(), storages)), "m.pt"},
        {"torch.constants", script_constants, "m.pt"},
        {"torch.lightning", lightning_save, "", use_run},
        {"dcp.metadata", from_dcp("step-1/.metadata"), "step-1"},
        {"dcp.items", from_dcp("step-1/__0_0.distcp"), "step-1"},
        {"safetensors.file", file("m.safetensors", pt::safetensors(pt::weights_at(1))), "m.safetensors"},
        {"safetensors.header", safetensors_header, "m.safetensors"},
        {"safetensors.index", index_of_shards, "m", use_checkpoint, true},
        {"safetensors.trainer", trainer_state, "", use_run, true},
        {"npy.member", [npz](const Scratch& folder) { return first_member(folder, "m.npz", npz); }, "m.npz"},
        {"npy.objects", pickled_dict_in_npy, "m.npy"},
        {"npy.columns",
         [](const Scratch& folder) {
             return npy_header(folder, "{'descr': '>i4', 'fortran_order': True, 'shape': (2, 3), }");
         },
         "m.npy"},
        {"npy.text",
         [](const Scratch& folder) {
             return npy_header(folder, "{'descr': '<U3', 'fortran_order': False, 'shape': (2,), }");
         },
         "m.npy"},
    };
}

}  // namespace ckptscope::test
