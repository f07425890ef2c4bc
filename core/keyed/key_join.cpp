#include "core/keyed/key_join.h"

namespace ckptscope {
namespace {

/// Calls `visit` for each round, with a reader that has loaded `table`'s keys and with `other`'s keys.
void join_rounds(const KeyedTable& table, const KeyedTable& other, JobContext& job,
                 const std::function<void(RoundReader&, std::span<const RoundReader::Key>)>& visit) {
    ReadContext context(job);
    const KeyMap own_map(table.admitted, *table.scheme, context);
    const KeyMap other_map(other.admitted, *other.scheme, context);
    RoundReader own_keys(own_map, context);
    RoundReader other_keys(other_map, context);
    const std::array maps = {&own_map, &other_map};
    for (const Round& round : plan_rounds(maps)) {
        job.throw_if_cancelled();
        if (!own_keys.load(round).empty()) {
            visit(own_keys, other_keys.load(round));
        }
    }
}

}  // namespace

std::uint64_t count_keys_not_in(const KeyedTable& table, const KeyedTable& other, JobContext& job) {
    std::uint64_t count = 0;
    join_rounds(table, other, job, [&count](RoundReader& own, std::span<const RoundReader::Key> others) {
        join_keys(own.keys(), others,
                  [&count](const RoundReader::Key* /*key*/, const RoundReader::Key* match) {
                      count += match == nullptr ? 1 : 0;
                  });
    });
    return count;
}

void join_versions(const KeyedTable& table, const KeyedTable& other, JobContext& job,
                   const std::function<void(std::int64_t, bool)>& visit) {
    join_rounds(table, other, job, [&visit](RoundReader& own, std::span<const RoundReader::Key> others) {
        const Values& versions = own.fetch(KeyColumn::Versions);
        join_keys(own.keys(), others, [&](const RoundReader::Key* key, const RoundReader::Key* match) {
            if (key != nullptr) {
                visit(integer_at(versions, key->place), match != nullptr);
            }
        });
    });
}

}  // namespace ckptscope
