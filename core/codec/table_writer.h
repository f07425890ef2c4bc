#pragma once

#include <memory>
#include <string_view>

#include "core/base/bytes.h"

namespace ckptscope {

/// Writes a sorted table as TensorFlow does: uncompressed, in blocks of 256 KiB. It needs memory for about
/// twice its largest value.
class TableWriter {
public:
    /// `sink` must outlive the writer.
    explicit TableWriter(const Sink& sink);
    ~TableWriter();

    /// Keys must ascend, as unsigned bytes.
    void add(std::string_view key, std::string_view value);
    void finish();

private:
    struct State;
    std::unique_ptr<State> state_;
};

}  // namespace ckptscope
