#include "tests/support/mindspore.h"

#include <fmt/format.h>

#include "core/codec/checksum.h"

namespace ckptscope::test::ms {

std::string tensor(const std::vector<std::int64_t>& dims, const std::string& type,
                   const std::string& content) {
    return varints(1, dims) + field(2, type) + field(3, content);
}

std::string entry(const std::string& tag, const std::vector<std::int64_t>& dims, const std::string& type,
                  const std::string& content) {
    return field(1, field(1, tag) + field(2, tensor(dims, type, content)));
}

std::string floats(const std::string& tag, const std::vector<std::int64_t>& dims,
                   const std::vector<float>& values) {
    return entry(tag, dims, "Float32", packed(values));
}

std::string step(std::int64_t number) {
    return entry("step_num", {0}, "Int64", packed<std::int64_t>({number}));
}

std::string with_trailer(const std::string& entries) {
    const std::string crc = packed<std::uint32_t>({crc_sum(Crc::Zlib, bytes_of(entries))});
    return entries + "crc_num" + std::string(6, '\0') + std::string(crc.rbegin(), crc.rend());
}

std::string layout(const std::string& name, const std::vector<std::int64_t>& devices,
                   const std::vector<std::vector<std::int64_t>>& maps, std::int64_t optimizer_parts) {
    std::string content = field(1, varints(1, devices));
    for (const std::vector<std::int64_t>& map : maps) {
        content += field(2, varints(1, map));
    }
    content += field(3, "") + field(4, "") + varints(5, {0}) + varints(6, {optimizer_parts != 0 ? 1 : 0}) +
               varints(7, {optimizer_parts});
    return field(3, field(1, name) + field(2, content));
}

std::string strategy(const std::string& layouts, std::int64_t stage) {
    return varints(1, {1}) + field(2, field(1, "op") + field(2, varints(1, {stage}))) + layouts;
}

void write_ranks(const Scratch& run, int step) {
    const auto value = static_cast<float>(step);
    for (const int rank : {0, 1}) {
        run.write(fmt::format("rank_{0}/net_rank_{0}-1_{1}.ckpt", rank, step),
                  floats("w", {2, 1}, rank == 0 ? std::vector<float>{value, 2} : std::vector<float>{1, 3}) +
                      floats("b", {2}, {value, 7}) + ms::step(step));
    }
    run.write("strategy.ckpt", strategy(layout("w", {2}, {{-1, 0}})));
}

}  // namespace ckptscope::test::ms
