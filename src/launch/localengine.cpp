#include "launch/localengine.h"

#include "base/error.h"
#include "base/strings.h"

#include <dlfcn.h>

#include <sstream>

namespace lscope {
namespace {

using EngineFactory = Engine *(*)();

// No library is ever closed: libtorch keeps the allocator and the operators that they register.
EngineFactory factoryIn(void *library)
{
    return reinterpret_cast<EngineFactory>(library ? dlsym(library, "layerscopeCreateEngine") : nullptr);
}

std::string loadersComplaint()
{
    const char *reason = dlerror(); // NOLINT(concurrency-mt-unsafe): per thread in glibc
    return printable(reason ? reason : "unknown reason");
}

// A wheel's engines run on the user's PyTorch, for which _programs.py has chosen one. It gives these lines: a message
// and a hint for a failure, and the libraries to load, with the engine last.
EngineFactory chosenFactory(const std::string &choice)
{
    std::istringstream lines(choice);
    Problem failure;
    std::getline(std::getline(lines, failure.message), failure.hint);
    void *library = nullptr;
    for (std::string file; std::getline(lines, file);) {
        // As PyTorch does, its own libraries serve those that follow. The engine binds now, so it cannot fail later.
        const bool isEngine = lines.eof();
        library = dlopen(file.c_str(), isEngine ? RTLD_NOW : RTLD_LAZY | RTLD_GLOBAL);
        if (!library) {
            failure.details = loadersComplaint();
            break;
        }
    }
    if (const EngineFactory factory = factoryIn(library))
        return factory;
    throw Error(printable(failure.message), printable(failure.hint), failure.details);
}

EngineFactory findFactory()
{
    const std::filesystem::path own = programFolder() / LAYERSCOPE_RUNTIME_FROM_BIN;
    const char *choice = std::getenv("LAYERSCOPE_ENGINE"); // NOLINT(concurrency-mt-unsafe): nothing sets a variable
    if (std::error_code ignored; choice != nullptr && !std::filesystem::exists(own, ignored))
        return chosenFactory(choice);
    if (const EngineFactory factory = factoryIn(dlopen(own.c_str(), RTLD_LAZY)))
        return factory;
    throw Error("Cannot load the measuring library: " + loadersComplaint(), "Build or install Layerscope again.");
}

} // namespace

std::filesystem::path programFolder()
{
    std::error_code ignored;
    return std::filesystem::read_symlink("/proc/self/exe", ignored).parent_path();
}

std::unique_ptr<Engine> makeLocalEngine()
{
    return std::unique_ptr<Engine>(findFactory()());
}

} // namespace lscope
