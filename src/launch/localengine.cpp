#include "launch/localengine.h"

#include "base/error.h"
#include "base/strings.h"

#include <dlfcn.h>

namespace lscope {

std::filesystem::path programFolder()
{
    std::error_code ignored;
    return std::filesystem::read_symlink("/proc/self/exe", ignored).parent_path();
}

std::unique_ptr<Engine> makeLocalEngine()
{
    // Never closed: libtorch keeps the allocator and the operators that the library registers.
    void *library = dlopen((programFolder() / LAYERSCOPE_RUNTIME_FROM_BIN).c_str(), RTLD_LAZY);
    void *factory = library ? dlsym(library, "layerscopeCreateEngine") : nullptr;
    if (!factory) {
        const char *reason = dlerror(); // NOLINT(concurrency-mt-unsafe): per thread in glibc
        throw Error("Cannot load the measuring library: " + printable(reason ? reason : "unknown reason"),
                    "Build or install Layerscope again.");
    }
    return std::unique_ptr<Engine>(reinterpret_cast<Engine *(*)()>(factory)());
}

} // namespace lscope
