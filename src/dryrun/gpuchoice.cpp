#include "dryrun/gpuchoice.h"

#include "base/error.h"
#include "base/strings.h"

#include <dlfcn.h>

#include <format>
#include <numeric>
#include <utility>

namespace lscope {
namespace {

constexpr std::int64_t mebibyte = 1 << 20;

std::string lettersOf(std::string_view name)
{
    std::string letters = lowered(name);
    std::erase_if(letters, [](char letter) { return !isWordCharacter(letter); });
    return letters;
}

std::size_t editDistance(std::string_view one, std::string_view other)
{
    std::vector<std::size_t> row(other.size() + 1);
    std::iota(row.begin(), row.end(), 0);
    for (const char letter : one) {
        std::size_t diagonal = row.front()++;
        for (std::size_t at = 1; at < row.size(); ++at) {
            const std::size_t replaced = diagonal + (letter == other[at - 1] ? 0 : 1);
            diagonal = std::exchange(row[at], std::min({replaced, row[at] + 1, row[at - 1] + 1}));
        }
    }
    return row.back();
}

// "A100" and "4090" are parts of names, and "NVIDIA H100" has one as a part.
std::vector<const GpuModel *> nearestTo(std::string_view name)
{
    constexpr std::size_t mostNamed = 4;
    const std::string typed = lettersOf(shortened(name, 60));
    const auto distance = [&](const GpuModel *model) {
        const std::string listed = lettersOf(model->name);
        return contains(listed, typed) || contains(typed, listed) ? 0 : editDistance(typed, listed);
    };
    std::vector<const GpuModel *> models = dryRunGpus();
    const std::size_t least = distance(std::ranges::min(models, {}, distance));
    std::erase_if(models, [&](const GpuModel *model) { return distance(model) > least; });
    models.resize(std::min(models.size(), mostNamed));
    return models;
}

std::string inFrontOf(const char *variable, const std::string &item)
{
    const char *list = std::getenv(variable); // NOLINT(concurrency-mt-unsafe): no other thread sets a variable
    return list != nullptr && *list != '\0' ? item + ':' + list : item;
}

} // namespace

std::vector<const GpuModel *> dryRunGpus()
{
    std::vector<const GpuModel *> models;
    for (const GpuModel &model : gpuModels) {
        if (architectureOf(model.capability) != nullptr)
            models.push_back(&model);
    }
    return models;
}

const GpuModel &dryRunGpuNamed(std::string_view name)
{
    const GpuModel *model = gpuModelNamed(trimmed(name));
    if (model == nullptr) {
        throw Error::usage(
            std::format("Layerscope knows no GPU named {}.", inQuotes(name)),
            std::format("Did you mean {}? layerscope-cli gpus lists them all.",
                        joined(nearestTo(name), " or ", [](const GpuModel *near) { return std::string(near->name); })));
    }
    if (architectureOf(model->capability) == nullptr) {
        throw Error::usage(std::format("A dry run can simulate only NVIDIA GPUs, and the {} is not one.", model->name),
                           std::format("For a rough answer, use an H100 with --memory-limit {}MiB.", model->memoryMib));
    }
    return *model;
}

// docs/dry-runs.md gives the reasons for these two amounts.
DryRun plannedDryRun(const GpuModel &gpu, std::optional<std::int64_t> memoryLimit, int worldSize)
{
    constexpr std::int64_t contextBytes = 800 * mebibyte;
    constexpr std::int64_t ncclBytes = 1024 * mebibyte;
    if (memoryLimit)
        return {std::string(gpu.name), *memoryLimit};
    const std::int64_t outsideBytes = contextBytes + (worldSize > 1 ? ncclBytes : 0);
    return {std::string(gpu.name), gpu.memoryMib * mebibyte - outsideBytes, outsideBytes};
}

std::map<std::string, std::string> virtualGpuVariables(const GpuModel &gpu, const std::filesystem::path &programs)
{
    // A machine of eight that shows its first, so that a script may choose others.
    constexpr std::size_t installedCount = 8;
    const std::filesystem::path folder =
        (programs / LAYERSCOPE_RUNTIME_FROM_BIN).parent_path().lexically_normal() / "layerscope/virtual-gpu";
    if (std::error_code ignored; !std::filesystem::exists(folder / "libcuda.so.1", ignored)) {
        throw Error(std::format("This Layerscope has no virtual GPU in {}.", inQuotes(folder.string())),
                    "Install its wheel or its conda package, or build it with packaging/quickstart.");
    }
    // LD_PRELOAD cannot hold a path with a space.
    return {{"LD_LIBRARY_PATH", inFrontOf("LD_LIBRARY_PATH", folder)},
            {"LD_PRELOAD", inFrontOf("LD_PRELOAD", "libcuda.so.1")},
            {"TRITON_LIBCUDA_PATH", folder},
            {"LAYERSCOPE_VIRTUAL_GPUS", joined(std::vector(installedCount, gpu.name), ",")},
            {"LAYERSCOPE_VIRTUAL_KERNELS", ""},
            {"CUDA_VISIBLE_DEVICES", "0"}};
}

void prepareVirtualGpu(const DryRun &dryRun, void (*onSync)())
{
    const auto limit = reinterpret_cast<void (*)(std::int64_t)>(dlsym(RTLD_DEFAULT, "layerscopeVirtualCapacity"));
    const auto listen = reinterpret_cast<void (*)(void (*)())>(dlsym(RTLD_DEFAULT, "layerscopeVirtualOnSync"));
    if (limit == nullptr || listen == nullptr) {
        throw Error("The virtual GPU was not loaded, so the dry run did not start.",
                    "Check that nothing clears LD_PRELOAD, and that Layerscope's path has no colon.");
    }
    limit(dryRun.capacityBytes);
    listen(onSync);
}

} // namespace lscope
