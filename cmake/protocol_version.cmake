# Writes the definition of protocol::version() to OUT: VERSION, and a digest of HEADERS.
foreach(header ${HEADERS})
    file(SHA256 ${header} digest)
    string(APPEND digests ${digest})
endforeach()
string(SHA256 digest ${digests})
string(SUBSTRING ${digest} 0 12 digest)
file(WRITE ${OUT} "#include <string_view>
namespace ckptscope::protocol {
std::string_view version() { return \"${VERSION}-${digest}\"; }
}
")
