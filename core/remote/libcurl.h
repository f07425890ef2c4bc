#pragma once

// Older versions that can sign requests lack the replacements for the deprecated options.
#define CURL_DISABLE_DEPRECATION
#include <curl/curl.h>

namespace ckptscope::remote {

/// The libcurl functions that we use. libcurl pulls in about thirty libraries, which take as long to load as
/// reading 200 MiB, so it is loaded only when a store is opened.
struct Libcurl {
    decltype(&curl_easy_init) easy_init;
    decltype(&curl_easy_cleanup) easy_cleanup;
    decltype(&curl_easy_reset) easy_reset;
    decltype(&curl_easy_setopt) easy_setopt;
    decltype(&curl_easy_perform) easy_perform;
    decltype(&curl_easy_getinfo) easy_getinfo;
    decltype(&curl_easy_strerror) easy_strerror;
    decltype(&curl_easy_escape) easy_escape;
    decltype(&curl_easy_unescape) easy_unescape;
    decltype(&curl_slist_append) slist_append;
    decltype(&curl_slist_free_all) slist_free_all;
    decltype(&curl_getdate) getdate;
    decltype(&curl_free) free;
};

/// Throws if libcurl is not installed.
const Libcurl& curl();

}  // namespace ckptscope::remote
