#include <filesystem>

#include "tests/fuzz/specimen.h"
#include "tests/support/graphs.h"
#include "tests/support/runs.h"
#include "tests/support/tables.h"

namespace ckptscope::test {
namespace {

using Envelope = Varied (*)(const Scratch&, const std::string&);

/// One file of a fixture.
auto from(const char* name, const char* part, Envelope envelope = whole_file) {
    return [=](const Scratch& folder) {
        std::filesystem::copy(fixture(name), folder.root(), std::filesystem::copy_options::recursive);
        age(folder.root());
        return envelope(folder, part);
    };
}

auto from_deeprec(const char* part, Envelope envelope) {
    return [=](const Scratch& folder) {
        Bundle full;
        add_table(full, {.parts = 1, .rows = rows_of({1, 2, -7}), .filtered = rows_of({9})});
        add_old_form(full, "old", {3, 1}, {1, 2});
        full.write(folder, "model");
        return envelope(folder, part);
    };
}

Varied increment(const Scratch& folder) {
    write_deeprec_run(folder);
    return table_block(folder, increment_in(folder, 25).substr(folder.root().size() + 1) + ".index");
}

Varied snappy_index(const Scratch& folder) {
    Bundle bundle;
    for (const char letter : std::string("abcdef")) {
        bundle.add(std::string(60, letter), {2}, packed(counting(2)));
    }
    bundle.write(folder, "model", {.block_bytes = 100, .snappy = true});
    return whole_file(folder, "model.index");
}

Varied text_graph(const Scratch& folder) {
    const std::string read = tf::node("read", "ReadVariableOp", {"held"});
    return wrapped(
        folder, "graph.pbtxt",
        tf::variable("w", {2, 3}, "/job:ps/task:0") + tf::variable("lost", {}) +
            tf::variable("v", {1}, "", "VarHandleOp") + tf::saver("save", {"w"}, true) +
            tf::node("call", "StatefulPartitionedCall", {"v"}, attr("f", block("func", "name: 'f'"))) +
            block("library", tf::function("f", {"held"}, read + tf::saver("in", {"read"}), "read")));
}

constexpr const char* kEvents = "events.out.tfevents.1798201612.trainer";

}  // namespace

Specimens tensorflow_specimens() {
    return {
        {"table.index", from("v2_tiled", "model.index"), "model"},
        {"table.snappy", snappy_index, "model"},
        {"table.v1", from("v1_dtypes", "model"), "model"},
        {"table.v1_entries", from("v1_dtypes", "model", table_block), "model"},
        {"bundle.dtypes", from("v2_dtypes", "model.index", table_block), "model"},
        {"bundle.slices", from("v2_tiled", "model.index", table_block), "model"},
        {"bundle.encoded", from("v2_dtypes", "model.data-00000-of-00001"), "model"},
        {"bundle.objects", from("objects", "ckpt", object_graph), "ckpt"},
        {"bundle.keras", from("keras", "ckpt", object_graph), "ckpt"},
        {"saver.state", from("saver_run", "checkpoint"), "", use_run, true},
        {"saver.events", from("saver_run", kEvents), "", use_run},
        {"saver.summary", from("saver_run", kEvents, event_record), "", use_run},
        {"saver.tensor_summary",
         from("manager_run", "train/events.out.tfevents.1798201612.trainer", event_record), "", use_run},
        {"graph.meta", from("forgetful", "model.ckpt-100.meta"), "model.ckpt-100", use_graph},
        {"graph.edited_meta", from("forgetful", "model.ckpt-100.meta"), "model.ckpt-100"},
        {"graph.saved_model", from("saved_model", "export/saved_model.pb"), "export", use_graph},
        {"graph.text", text_graph, "graph.pbtxt", use_graph, true},
        {"deeprec.entries", from_deeprec("model.index", table_block), "model"},
        {"deeprec.columns", from_deeprec("model", bundle_data), "model"},
        {"deeprec.increment", increment, ".incremental_checkpoint/incremental-25"},
    };
}

}  // namespace ckptscope::test
