#pragma once

#include <array>
#include <cstdint>

// The IQ1, IQ2 and IQ3 types store indexes into these tables, which are part of the format that ggml defines.
// An entry is a vector of small integers.
namespace ckptscope::gguf {

template <std::size_t Entries, std::size_t Length>
using Codebook = std::array<std::array<std::int8_t, Length>, Entries>;

extern const Codebook<2048, 8> kIq1Codebook;
extern const Codebook<256, 8> kIq2XxsCodebook;
extern const Codebook<512, 8> kIq2XsCodebook;
extern const Codebook<1024, 8> kIq2SCodebook;
extern const Codebook<256, 4> kIq3XxsCodebook;
extern const Codebook<512, 4> kIq3SCodebook;

}  // namespace ckptscope::gguf
