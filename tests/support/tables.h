#pragma once

#include "core/model/checkpoint/checkpoint.h"
#include "tests/support/builders.h"

// DeepRec's files, built by its rules, and read back without the code that they test.
namespace ckptscope::test {

struct Row {
    std::vector<float> values;
    std::int64_t version = 0;
    std::int64_t count = 0;

    bool operator==(const Row&) const = default;
};
using Rows = std::map<std::int64_t, Row>;

/// Each has the values {key, value}, the version 5, and its key as its count.
Rows rows_of(const std::vector<std::int64_t>& keys, float value = 0);

struct TableSpec {
    std::string stem = "emb";
    std::string ending;
    /// 0 for a table that is not partitioned.
    std::size_t parts = 2;
    std::size_t dim = 2;
    Rows rows;
    Rows filtered;
    bool is_increment = false;
};

void add_table(Bundle& bundle, const TableSpec& table);
void add_integers(Bundle& bundle, const std::string& name, const std::vector<std::int64_t>& values);
/// One part with only keys, values and versions, in the order given.
void add_old_form(Bundle& bundle, const std::string& name, const std::vector<std::int64_t>& keys,
                  const std::vector<float>& values);

/// The rows that DeepRec would find by the offsets, each in its own part. `kind` is "" or "_filtered".
Rows stored_rows(const Checkpoint& checkpoint, const std::string& stem, std::size_t parts,
                 const std::string& ending = {}, const std::string& kind = {});

/// `emb` with its slot `Adagrad` in two parts, and `global_step`.
std::string write_table_save(const Scratch& folder, const std::string& name, const Rows& rows,
                             std::int64_t step, bool is_increment = false);

/// The full saves 10 and 20 with the keys 1 and 2, whose values are their steps. The increments 13, 16 and 25
/// overwrite key 2, and the last one on each base adds its own step as a key.
void write_deeprec_run(const Scratch& run);
std::string increment_in(const Scratch& run, int step);

/// What DeepRec would load: the full save's step, and the applied increment's or 0.
std::pair<int, int> deeprec_resumes(const Scratch& run);

}  // namespace ckptscope::test
