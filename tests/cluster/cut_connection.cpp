// Preloaded into `ckptscope-cli serve`. Before the call that changes a disk for the CUT_AT-th time, it
// creates the file CUT_MARK and kills the server's sshd. With CUT_SERVER_TOO set, the server dies as well.
#include <dlfcn.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdlib>
#include <fstream>
#include <string>
#include <thread>

namespace {

void count_step() {
    static std::atomic<int> steps = 0;
    if (const char* const at = std::getenv("CUT_AT"); at == nullptr || std::to_string(++steps) != at) {
        return;
    }
    std::ofstream(std::getenv("CUT_MARK")) << "cut\n";
    ::kill(::getppid(), SIGKILL);
    if (std::getenv("CUT_SERVER_TOO") != nullptr) {
        ::kill(::getpid(), SIGKILL);
    }
    // So that the server has seen its client go before this step is made.
    std::this_thread::sleep_for(std::chrono::milliseconds(30));
}

template <typename... Arguments>
int step(const char* name, Arguments... arguments) {
    count_step();
    return reinterpret_cast<int (*)(Arguments...)>(::dlsym(RTLD_NEXT, name))(arguments...);
}

}  // namespace

// The labels give them the C library's names, without clashing with its declarations.
// NOLINTBEGIN(portability-no-assembler, misc-use-internal-linkage)
int cut_mkdir(const char* path, mode_t mode) __asm__("mkdir");
int cut_rename(const char* from, const char* to) __asm__("rename");
int cut_renameat2(int from_folder, const char* from, int to_folder, const char* to,
                  unsigned flags) __asm__("renameat2");
int cut_remove(const char* path) __asm__("remove");
int cut_fsync(int descriptor) __asm__("fsync");
// NOLINTEND(portability-no-assembler, misc-use-internal-linkage)

int cut_mkdir(const char* path, mode_t mode) {
    return step("mkdir", path, mode);
}
int cut_rename(const char* from, const char* to) {
    return step("rename", from, to);
}
int cut_renameat2(int from_folder, const char* from, int to_folder, const char* to, unsigned flags) {
    return step("renameat2", from_folder, from, to_folder, to, flags);
}
int cut_remove(const char* path) {
    return step("remove", path);
}
int cut_fsync(int descriptor) {
    return step("fsync", descriptor);
}
