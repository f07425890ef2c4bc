#include "tests/fuzz/specimen.h"
#include "tests/support/builders.h"
#include "tests/support/paddle_files.h"
#include "tests/support/runs.h"

namespace ckptscope::test {
namespace {

const std::vector<Floats> parameters = {{"fc_0.b_0", {2}, {1, 2}}, {"fc_0.w_0", {2, 2}, {3, 4, 5, 6}}};

auto from_pass(const char* name) {
    return [=](const Scratch& folder) {
        using Indices = std::vector<std::int32_t>;
        write_pass(folder, "pass-00000");
        folder.write("pass-00000/csr",
                     parameter_file<float>({5, 6, 7}) + packed(Indices{0, 2, 3}) + packed(Indices{0, 2, 1}));
        folder.write("pass-00000/pserver.0000", parameter_file(counting(4)));
        folder.write("pass-00000/pserver.0001", parameter_file(counting(4)));
        folder.write("pass-00000/path.txt", "trainer_config.py\n");
        folder.write("pass-00000/trainer_config.py", "outputs(fc_layer(size=3))\n");
        folder.write("model.protostr",
                     "type: \"nn\"\nlayers { name: \"data\" }\n"
                     "parameters { name: 'w' size: 6 dims: 2 dims: 3 }\n"
                     "parameters { name: 'csr' size: 3 dims: 2 dims: 3 is_sparse: true format: 'csr' }\n"
                     "parameters { name: 'table' size: 8 dims: 4 dims: 2 sparse_remote_update: true }\n");
        folder.write("train.log",
                     "I1117 10:00:00.1 7 TrainerInternal.cpp:165]  Batch=5 samples=50 AvgCost=0.9 Eval: \n"
                     "I1117 10:00:01.1 7 TrainerInternal.cpp:181]  Pass=0 Batch=10 samples=100 AvgCost=0.75 "
                     "Eval: error=0.5\n"
                     "I1117 10:00:02.1 7 Tester.cpp:115]  Test samples=20 cost=0.7 Eval: \n"
                     "I1117 10:00:02.2 7 GradientMachine.cpp:113] Saving parameters to ./run/pass-00000\n");
        age(folder.root());
        return whole_file(folder, name);
    };
}

auto from_fluid(const char* name) {
    return [=](const Scratch& folder) {
        const std::string combined = fluid_tensor(parameters[0]) + fluid_tensor(parameters[1]);
        folder.write("binary/net.pdmodel", fluid_program(parameters));
        folder.write("binary/net.pdiparams", combined);
        folder.write("json/net.pdiparams", combined);
        folder.write("json/net.json",
                     R"({"base_code": {"magic": "pir"}, "program": {"regions": [{"blocks": [{"ops": [
{"#": "p", "A": [0, 1, 1, "fc_0.w_0"], "O": {"TT": {"D": [{"#": "0.t_f32"}, [2, 2]]}}},
{"#": "1.data", "A": [{"N": "name", "AT": {"D": "fc_0.b_0"}}], "O": [{"TT": {"D": [{"#": "0.t_f32"}, [2]]}}],
 "OA": [{"N": "persistable", "AT": {"D": [{"D": true}]}}]}]}]}]}}
)");
        return whole_file(folder, name);
    };
}

std::string nested_pickle() {
    return pickle_of(
        pickled_dict({{"w", pickled_array({2, 2}, counting(4))},
                      {"LR_Scheduler", pickled_dict({{"last_epoch", "K\7"}})},
                      {"StructuredToParameterName@@", pickled_dict({{"w", pickled_text("w_0")}})}}));
}

}  // namespace

Specimens paddle_specimens() {
    return {
        {"pass.dense", from_pass("pass-00000/w"), "pass-00000"},
        {"pass.sparse", from_pass("pass-00000/csr"), "pass-00000"},
        {"pass.server", from_pass("pass-00000/pserver.0001"), "pass-00000"},
        {"pass.config", from_pass("model.protostr"), "pass-00000", use_checkpoint, true},
        {"pass.path", from_pass("pass-00000/path.txt"), "pass-00000", use_checkpoint, true},
        {"pass.log", from_pass("train.log"), "", use_run, true},
        {"tar.plain", [](const Scratch& folder) { return tar_file(folder, "m.tar", v2_tar(parameters)); },
         "m.tar"},
        {"tar.gzip", file("m.tar.gz", gzipped(v2_tar(parameters))), "m.tar.gz"},
        {"tar.fluid",
         [](const Scratch& folder) {
             return tar_file(folder, "m.tar",
                             tar_of({{"m/__model__", fluid_program({parameters[0]})},
                                     {"m/fc_0.b_0", fluid_tensor(parameters[0])}}));
         },
         "m.tar"},
        {"fluid.program", from_fluid("binary/net.pdmodel"), "binary"},
        {"fluid.tensors", from_fluid("binary/net.pdiparams"), "binary"},
        {"fluid.json", from_fluid("json/net.json"), "json", use_checkpoint, true},
        {"pickle.state_dict", file("m.pdparams", state_dict(parameters)), "m.pdparams"},
        {"pickle.nested", file("m.pdopt", nested_pickle()), "m.pdopt"},
    };
}

}  // namespace ckptscope::test
