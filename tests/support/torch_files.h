#pragma once

#include <map>

#include "tests/support/paddle_files.h"
#include "tests/support/scratch.h"

// The bytes of PyTorch's and NumPy's formats, put together as the libraries do and without our own writers.
namespace ckptscope::test::pt {

using Pairs = std::vector<std::pair<std::string, std::string>>;
/// By their keys.
using Storages = std::map<std::string, std::vector<float>>;

/// As in torch's, the local headers have no sizes. A wide one has all its numbers in zip64 fields.
std::string zip(const Pairs& members, bool is_wide = false, std::size_t alignment = 1);

/// The opcodes of one value each.
std::string number(std::uint64_t value);
std::string numbers(const std::vector<std::uint64_t>& values);
std::string list(const std::vector<std::string>& items);
std::string object(const std::string& module, const std::string& name, const Pairs& attributes);
/// A view of a storage of `count` floats.
std::string tensor(const std::string& key, std::uint64_t count, const Shape& shape, const Index& strides,
                   std::uint64_t offset = 0);
/// All of such a storage.
std::string flat(const std::string& key, std::uint64_t count);

std::string torch_zip(const std::string& value, const Storages& storages = {});
std::string torch_stream(const std::string& value, const Storages& storages);
/// A dict of the tensors, and of `others`, which are pickled already and may lie in `storages`.
std::string torch_dict(const std::vector<Floats>& tensors, Pairs others = {}, Storages storages = {});

std::string safetensors(const std::string& header, const std::string& data);
std::string safetensors(const std::vector<Floats>& tensors);
std::string npy(const std::string& header, const std::string& data);
std::string npz(const std::vector<Floats>& arrays);

/// `w` is {step, 1, 2, 3} and `b` is {step, 7}, in each of the saves below too.
std::vector<Floats> weights_at(int step);

/// `step-STEP`, with a row of `w` on each of two ranks, and a plain `step`. A hole lacks the second row.
void write_dcp(const Scratch& run, int step, bool has_hole = false);
/// `checkpoint-STEP`, whose best save is `checkpoint-1`, and whose loss is NaN from step 3.
void write_trainer_save(const Scratch& run, int step);
/// `epoch=0-step=STEP.ckpt`, whose best save is that of step 1, and which has an infinite score for each
/// step.
void write_lightning_save(const Scratch& run, int step);
/// `epoch_STEP.pt`, with a plain `epoch`.
void write_epoch(const Scratch& run, int step);

/// Saves 1, 2 and 3, written hours ago.
void write_dcp_run(const Scratch& run);
void write_trainer_run(const Scratch& run);
/// `w`, `b` and `c` have a shard each.
void write_sharded_trainer_run(const Scratch& run);
/// `last.ckpt` is a link to the third.
void write_lightning_run(const Scratch& run);
void write_epochs(const Scratch& run);

}  // namespace ckptscope::test::pt
