// Starts ckptscope-cli with the loader and the libraries that lie beside this file. It is linked statically,
// and so needs nothing of the system that it runs on, not even a shell or /proc.
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <string>
#include <vector>

int main(int argc, char** argv) {
    std::error_code has_no_proc;
    const std::filesystem::path self = std::filesystem::read_symlink("/proc/self/exe", has_no_proc);
    const std::filesystem::path folder =
        (has_no_proc ? std::filesystem::path(".") / argv[0] : self).parent_path();
    // Clusters preload profilers that are built for their own C library.
    ::unsetenv("LD_PRELOAD");
    ::setenv("GCONV_PATH", (folder / "lib/gconv").c_str(), 1);
    // The loader lies in this folder, so that the program finds this launcher beside /proc/self/exe.
    std::vector<std::string> words = {folder / "loader", "--inhibit-cache", "--library-path", folder / "lib",
                                      folder / "lib/ckptscope-cli"};
    words.insert(words.end(), argv + 1, argv + argc);
    std::vector<char*> pointers(words.size() + 1);
    for (std::size_t index = 0; index < words.size(); ++index) {
        pointers[index] = words[index].data();
    }
    ::execv(pointers[0], pointers.data());
    std::perror(pointers[0]);
    return 2;
}
