#include "core/archive/planes.h"

#include <algorithm>

// Highway compiles this file once for each instruction set, by including it again.
// clang-format off
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/archive/planes.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace ckptscope::archive::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

using Octets = hn::ScalableTag<std::uint8_t>;
using Vector = hn::Vec<Octets>;

// Each of these processes as many full vectors as it can, and returns the number of values processed.

std::size_t split_vectors(const std::uint8_t* values, std::size_t width, std::size_t count,
                          std::uint8_t* planes) {
    const Octets tag;
    std::size_t at = 0;
    for (; (width == 2 || width == 4) && at + hn::Lanes(tag) <= count; at += hn::Lanes(tag)) {
        Vector first = hn::Zero(tag);
        Vector second = first;
        if (width == 2) {
            hn::LoadInterleaved2(tag, values + (at * 2), first, second);
        } else {
            Vector third = first;
            Vector fourth = first;
            hn::LoadInterleaved4(tag, values + (at * 4), first, second, third, fourth);
            hn::StoreU(third, tag, planes + (2 * count) + at);
            hn::StoreU(fourth, tag, planes + (3 * count) + at);
        }
        hn::StoreU(first, tag, planes + at);
        hn::StoreU(second, tag, planes + count + at);
    }
    return at;
}

std::size_t join_vectors(const std::uint8_t* planes, std::size_t width, std::size_t count,
                         std::uint8_t* values) {
    const Octets tag;
    std::size_t at = 0;
    for (; (width == 2 || width == 4) && at + hn::Lanes(tag) <= count; at += hn::Lanes(tag)) {
        const Vector first = hn::LoadU(tag, planes + at);
        const Vector second = hn::LoadU(tag, planes + count + at);
        if (width == 2) {
            hn::StoreInterleaved2(first, second, tag, values + (at * 2));
        } else {
            hn::StoreInterleaved4(first, second, hn::LoadU(tag, planes + (2 * count) + at),
                                  hn::LoadU(tag, planes + (3 * count) + at), tag, values + (at * 4));
        }
    }
    return at;
}

std::size_t xor_vectors(std::uint8_t* target, const std::uint8_t* other, std::size_t count) {
    const Octets tag;
    std::size_t at = 0;
    for (; at + hn::Lanes(tag) <= count; at += hn::Lanes(tag)) {
        hn::StoreU(hn::Xor(hn::LoadU(tag, target + at), hn::LoadU(tag, other + at)), tag, target + at);
    }
    return at;
}

}  // namespace
}  // namespace ckptscope::archive::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ckptscope::archive {
namespace {

const std::uint8_t* octets(Bytes bytes) {
    return reinterpret_cast<const std::uint8_t*>(bytes.data());
}

std::uint8_t* octets(MutableBytes bytes) {
    return reinterpret_cast<std::uint8_t*>(bytes.data());
}

}  // namespace

HWY_EXPORT(split_vectors);
HWY_EXPORT(join_vectors);
HWY_EXPORT(xor_vectors);

void split_planes(Bytes values, std::size_t width, MutableBytes planes) {
    const std::size_t count = width > 1 ? values.size() / width : 0;
    const std::size_t done =
        HWY_DYNAMIC_DISPATCH(split_vectors)(octets(values), width, count, octets(planes));
    for (std::size_t plane = 0; plane < width; ++plane) {
        for (std::size_t at = done; at < count; ++at) {
            planes[(plane * count) + at] = values[(at * width) + plane];
        }
    }
    std::ranges::copy(values.subspan(count * width), planes.subspan(count * width).begin());
}

void join_planes(Bytes planes, std::size_t width, MutableBytes values) {
    const std::size_t count = width > 1 ? values.size() / width : 0;
    const std::size_t done = HWY_DYNAMIC_DISPATCH(join_vectors)(octets(planes), width, count, octets(values));
    for (std::size_t plane = 0; plane < width; ++plane) {
        for (std::size_t at = done; at < count; ++at) {
            values[(at * width) + plane] = planes[(plane * count) + at];
        }
    }
    std::ranges::copy(planes.subspan(count * width), values.subspan(count * width).begin());
}

void xor_into(MutableBytes target, Bytes other) {
    std::size_t at = HWY_DYNAMIC_DISPATCH(xor_vectors)(octets(target), octets(other), target.size());
    for (; at < target.size(); ++at) {
        target[at] ^= other[at];
    }
}

}  // namespace ckptscope::archive
#endif
