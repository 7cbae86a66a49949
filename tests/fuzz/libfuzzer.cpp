// The entry points for libFuzzer. packaging/sanitize builds and runs this.
#include "base/files.h"
#include "fuzz/targets.h"

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <iostream>

namespace {

const lscope::test::FuzzTarget *target = nullptr;

} // namespace

// NOLINTBEGIN(readability-identifier-naming, concurrency-mt-unsafe)

// The first argument is the corpus folder, whose name picks the target.
extern "C" int LLVMFuzzerInitialize(const int *argc, char ***argv)
{
    const std::filesystem::path corpus = *argc > 1 ? (*argv)[1] : "";
    const auto targets = lscope::test::fuzzTargets();
    const auto found = std::ranges::find(targets, corpus.filename().string(), &lscope::test::FuzzTarget::name);
    if (found == targets.end()) {
        for (const auto &known : targets)
            std::cout << known.name << '\n';
        std::exit(0);
    }
    target = &*found;
    std::filesystem::create_directories(corpus);
    for (int number = 0; const std::string &seed : target->seeds())
        lscope::writeFile(corpus / ("seed-" + std::to_string(++number)), seed);
    return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t *data, std::size_t size)
{
    target->run({reinterpret_cast<const char *>(data), size});
    return 0;
}

// NOLINTEND(readability-identifier-naming, concurrency-mt-unsafe)
