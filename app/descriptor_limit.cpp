// A scan keeps up to half as many files open as the process may have, and the usual soft limit of 1,024 is
// too low for a save of a thousand ranks. It exists for programs that use select(), which these do not.
#include <sys/resource.h>

namespace {

[[gnu::constructor]] void raise_descriptor_limit() {
    if (rlimit limit{}; ::getrlimit(RLIMIT_NOFILE, &limit) == 0) {
        limit.rlim_cur = limit.rlim_max;
        ::setrlimit(RLIMIT_NOFILE, &limit);
    }
}

}  // namespace
