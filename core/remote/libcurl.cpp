#include "core/remote/libcurl.h"

#include <dlfcn.h>

#include "core/base/error.h"

namespace ckptscope::remote {
namespace {

constexpr const char* kLibrary = "libcurl.so.4";

void* required(void* found) {
    if (found == nullptr) {
        throw Aborted(Error::Kind::Unreachable,
                      {.cause = std::string("libcurl cannot be loaded: ") + ::dlerror(),
                       .hint = "Object stores need it. On Debian, install libcurl4."});
    }
    return found;
}

Libcurl load() {
    void* const library = required(::dlopen(kLibrary, RTLD_NOW | RTLD_LOCAL));
    const auto find = [library]<typename Function>(Function& function, const char* name) {
        function = reinterpret_cast<Function>(required(::dlsym(library, name)));
    };
    Libcurl all{};
    find(all.easy_init, "curl_easy_init");
    find(all.easy_cleanup, "curl_easy_cleanup");
    find(all.easy_reset, "curl_easy_reset");
    find(all.easy_setopt, "curl_easy_setopt");
    find(all.easy_perform, "curl_easy_perform");
    find(all.easy_getinfo, "curl_easy_getinfo");
    find(all.easy_strerror, "curl_easy_strerror");
    find(all.easy_escape, "curl_easy_escape");
    find(all.easy_unescape, "curl_easy_unescape");
    find(all.slist_append, "curl_slist_append");
    find(all.slist_free_all, "curl_slist_free_all");
    find(all.getdate, "curl_getdate");
    find(all.free, "curl_free");
    return all;
}

}  // namespace

const Libcurl& curl() {
    static const Libcurl loaded = load();
    return loaded;
}

}  // namespace ckptscope::remote
