#pragma once

#include <cstddef>
#include <new>
#include <vector>

namespace ckptscope {

/// Aligns to a cache line. Some AMD processors copy several times slower to an address that is 16 bytes past
/// a page, as malloc's large blocks are, and a vector load that straddles two lines costs double.
template <typename T>
struct LineAllocator {
    using value_type = T;
    static constexpr std::align_val_t kLine{64};

    T* allocate(std::size_t count) { return static_cast<T*>(::operator new(count * sizeof(T), kLine)); }
    void deallocate(T* memory, std::size_t /*count*/) { ::operator delete(memory, kLine); }

    bool operator==(const LineAllocator&) const = default;
};

/// An aligned buffer for file reads and for the kernels' input.
template <typename T = std::byte>
using Buffer = std::vector<T, LineAllocator<T>>;

}  // namespace ckptscope
