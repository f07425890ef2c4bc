# What packaging/run, packaging/test and CI share. Source it from bash.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

# Installs those of the Debian packages listed in a file that are missing.
install_missing() {
    local list=$1 package missing=() as_root=()
    if ! command -v dpkg-query >/dev/null; then
        echo "This is not Debian: install the counterparts of $list yourself." >&2
        return
    fi
    while read -r package; do
        if [[ $(dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null) != installed* ]]; then
            missing+=("$package")
        fi
    done < <(grep -Ev '^(#|$)' "$list")
    if ((${#missing[@]} == 0)); then
        return
    fi
    if ((EUID != 0)); then
        as_root=(sudo)
    fi
    echo "Installing missing packages${as_root:+ through sudo}: ${missing[*]}" >&2
    "${as_root[@]}" apt-get update -qq >&2
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get install -y -qq --no-install-recommends "${missing[@]}" >&2
}

# Builds targets, optimized, into build/. Standard output is left to the program.
build() {
    install_missing "$root/packaging/packages.txt"
    if [[ ! -f $root/build/build.ninja ]]; then
        cmake -S "$root" --preset default >&2
    fi
    cmake --build "$root/build" --parallel "$(nproc)" --target "$@" >&2
}
