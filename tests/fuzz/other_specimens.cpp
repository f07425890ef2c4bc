#include <filesystem>

#include "tests/fuzz/specimen.h"
#include "tests/support/graphs.h"
#include "tests/support/mindspore.h"
#include "tests/support/runs.h"

namespace ckptscope::test {
namespace {

auto from_ranks(const char* name) {
    return [=](const Scratch& folder) {
        ms::write_ranks(folder, 1);
        return whole_file(folder, name);
    };
}

Varied json_strategy(const Scratch& folder) {
    ms::write_ranks(folder, 1);
    folder.remove("strategy.ckpt");
    return wrapped(folder, "strategy.json", R"({"parallel_layout_item": {
  "w": {"dev_matrix": [2], "tensor_map": [-1, 0], "tensor_shape": [2, 2]}
}}
)");
}

auto from_archive(std::optional<archive::RecordKind> kind) {
    return [=](const Scratch& folder) {
        folder.write("a.ckptz", read_file(source_path("tests/fixtures/archive_v1.ckptz")));
        return kind ? archive_record(folder, "a.ckptz", *kind) : whole_file(folder, "a.ckptz");
    };
}

auto from_ledger(const char* name) {
    return [=](const Scratch& folder) {
        std::filesystem::copy(source_path("tests/fixtures/ledger_v1"), folder.root(),
                              std::filesystem::copy_options::recursive);
        age(folder.root());
        return whole_file(folder, name);
    };
}

std::string text_model() {
    using ge::op;
    return ge::graph("g",
                     ge::variable("w") + ge::variable("lost") + op("c", "Const") +
                         op("s", "Save", {"c:0", "w:0", "lost:-1"}) + op("after", "NoOp", {"s:-1"}),
                     {"s:0"});
}

std::string binary_model() {
    return field(7, field(1, "g") + field(5, "s:0") + field(6, field(1, "w") + field(2, "Variable")) +
                        field(6, field(1, "s") + field(2, "Save") + field(5, "w:0")));
}

std::string offline_model() {
    const auto size = static_cast<std::uint32_t>(binary_model().size());
    return "IMOD" + std::string(252, '\0') + packed<std::uint32_t>({2, 1, 0, 3, 0, 3, size}) + "abc" +
           binary_model();
}

constexpr const char* kHeartbeat =
    R"({"version": 1, "lease": 15, "actions": ["save", "restore"], "process": 7, "host": "node"})";

constexpr const char* kReply = R"(bytes 0-3/100
Wed, 21 Oct 2015 07:28:00 GMT
"tag"
<ListBucketResult><EncodingType>url</EncodingType><IsTruncated>true</IsTruncated>
<NextContinuationToken>t</NextContinuationToken><Contents><Key>a%20b+c</Key><Size>12</Size>
<LastModified>2015-10-21T07:28:00.000Z</LastModified><ETag>"e"</ETag></Contents>
<CommonPrefixes><Prefix>run/</Prefix></CommonPrefixes></ListBucketResult>)";

constexpr const char* kSettings = R"([default]
region = r-1
endpoint_url = http://127.0.0.1:9/store
aws_access_key_id = a
aws_secret_access_key = b
max_attempts = 3
s3 =
  addressing_style = path
)";

}  // namespace

Specimens other_specimens() {
    using enum archive::RecordKind;
    const std::string entries = ms::floats("w", {2, 2}, {1, 2}) + ms::floats("w", {2, 2}, {3, 4}) +
                                ms::entry("half", {2}, "Float16", "abcd") + ms::step(3);
    return {
        {"mindspore.file", file("net-1_3.ckpt", entries), "net-1_3.ckpt"},
        {"mindspore.trailer", file("net.ckpt", ms::with_trailer(entries)), "net.ckpt"},
        {"mindspore.rank", from_ranks("rank_1/net_rank_1-1_1.ckpt"), ""},
        {"mindspore.strategy", from_ranks("strategy.ckpt"), ""},
        {"mindspore.json_strategy", json_strategy, "", use_checkpoint, true},
        {"graphengine.text", file("g.txt", text_model()), "g.txt", use_graph, true},
        {"graphengine.binary", file("g.air", binary_model()), "g.air", use_graph},
        {"graphengine.offline", file("g.om", offline_model()), "g.om", use_graph},
        {"ckptz.file", from_archive(std::nullopt), "a.ckptz", use_archive},
        {"ckptz.index", from_archive(Index), "a.ckptz", use_archive},
        {"ckptz.catalog", from_archive(Catalog), "a.ckptz", use_archive},
        {"ckptz.chunk", from_archive(Chunk), "a.ckptz", use_archive},
        {"ledger.record", from_ledger("_ckptscope/journal/000005.done"), "", use_run},
        {"ledger.heartbeat", file("_ckptscope/live/t.alive", kHeartbeat), "", use_heartbeats},
        {"vocabulary.lines", file("vocab.txt", "<pad>\nnew york\nb\n"), "vocab.txt", use_vocabulary},
        {"vocabulary.tokenizer", file("tokenizer.json", R"({"added_tokens": [{"id": 2, "content": "<s>"}],
"model": {"vocab": {"a": 0, "b": 1}}}
)"),
         "tokenizer.json", use_vocabulary, true},
        {"settings.reply", file("reply", kReply), "reply", use_store_reply},
        {"settings.aws", file("config", kSettings), "config", use_store_settings, true},
        {"settings.arguments",
         file("arguments", "1:-1:2,...,::-1\n-1x8\nd?nse/[j-l]*\ndense=fc\n(.*)/k=\\1.k"), "arguments",
         use_arguments},
    };
}

}  // namespace ckptscope::test
