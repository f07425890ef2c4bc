#pragma once

#include <sys/resource.h>

namespace ckptscope::test {

#ifdef CKPTSCOPE_SANITIZED
inline constexpr bool kIsSanitized = true;
#else
inline constexpr bool kIsSanitized = false;
#endif

/// While it lasts, this process and its children have 1 GiB of addresses. The sanitizers need terabytes.
class MemoryCap {
public:
    MemoryCap() {
        ::getrlimit(RLIMIT_AS, &before_);
        const rlimit cap{.rlim_cur = kIsSanitized ? before_.rlim_cur : rlim_t{1} << 30U,
                         .rlim_max = before_.rlim_max};
        ::setrlimit(RLIMIT_AS, &cap);
    }
    MemoryCap(const MemoryCap&) = delete;
    MemoryCap& operator=(const MemoryCap&) = delete;
    ~MemoryCap() { ::setrlimit(RLIMIT_AS, &before_); }

private:
    rlimit before_{};
};

}  // namespace ckptscope::test
