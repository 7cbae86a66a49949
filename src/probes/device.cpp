#include "probes/device.h"

#include "base/error.h"
#include "base/hostmemory.h"
#include "base/strings.h"
#include "measure/preemptionwatch.h"

#include <ATen/Parallel.h>
#include <ATen/TensorIterator.h>
#include <dlfcn.h>

namespace lscope {
namespace {

void *cudaDriver()
{
    static void *const driver = dlopen("libcuda.so.1", RTLD_LAZY);
    return driver;
}

// libtorch's device-neutral interface has no names. The driver numbers GPUs as libtorch does.
std::string gpuName(int index)
{
    const auto function = [](const char *name) { return cudaDriver() ? dlsym(cudaDriver(), name) : nullptr; };
    const auto initialize = reinterpret_cast<int (*)(unsigned)>(function("cuInit"));
    const auto getDevice = reinterpret_cast<int (*)(int *, int)>(function("cuDeviceGet"));
    const auto getName = reinterpret_cast<int (*)(char *, int, int)>(function("cuDeviceGetName"));
    std::array<char, 256> name{};
    int device = 0;
    const bool isNamed = initialize != nullptr && getDevice != nullptr && getName != nullptr && initialize(0) == 0
                         && getDevice(&device, index) == 0 && getName(name.data(), name.size() - 1, device) == 0;
    return isNamed ? name.data() : "GPU";
}

// getAccelerator() would say CUDA even where there is no GPU.
int gpuCount()
{
    return at::hasCUDA() ? at::detail::getCUDAHooks().deviceCount() : 0;
}

std::string whyNoGpu()
{
    if (!at::detail::getCUDAHooks().isBuilt())
        return "This Layerscope was built with the CPU-only libtorch, which has no CUDA.";
    if (!cudaDriver())
        return "This Layerscope has CUDA, but no NVIDIA driver is installed.";
    return "The NVIDIA driver offers no usable GPU: it may be too old, or CUDA_VISIBLE_DEVICES may hide them.";
}

} // namespace

bool Device::isLost() const
{
    try {
        synchronize();
        return false;
    } catch (const c10::Error &) {
        return true;
    }
}

// An iterator's loop is shared out inside libtorch, whereas at::parallel_for would need OpenMP here.
std::vector<int> operatorThreadIds()
{
    at::Tensor ids = at::zeros({at::get_num_threads()}, at::kInt);
    const auto writeId = [](char **data, const std::int64_t *strides, std::int64_t count, std::int64_t /*rows*/) {
        for (std::int64_t i = 0; i < count; ++i)
            *reinterpret_cast<int *>(data[0] + i * strides[0]) = thisThreadId();
    };
    at::TensorIterator::nullary_op(ids).for_each(at::TensorIteratorBase::loop2d_t(writeId), 1);
    const std::set distinct(ids.const_data_ptr<int>(), ids.const_data_ptr<int>() + ids.numel());
    return {distinct.begin(), distinct.end()};
}

std::string libraryVersions()
{
    std::string text = "libtorch " TORCH_VERSION;
    const auto &cuda = at::detail::getCUDAHooks();
    if (!cuda.isBuilt())
        return text + " (CPU only)";
    if (cuda.hasCUDART())
        text += std::format(", CUDA {}.{}", cuda.versionCUDART() / 1000, cuda.versionCUDART() % 1000 / 10);
    if (cuda.hasCuDNN()) {
        const long version = cuda.versionCuDNN();
        text += std::format(", cuDNN {}.{}.{}", version / 10000, version / 100 % 100, version % 100);
    }
    return text;
}

std::unique_ptr<Device> openDevice(const std::string &id)
{
    if (id == "cpu" || (id == "auto" && gpuCount() == 0))
        return makeCpuDevice();
    const std::size_t colon = id.find(':');
    const int index = colon == std::string::npos ? 0 : std::stoi(id.substr(colon + 1));
    if (index >= gpuCount()) {
        const auto deviceId = [](const DeviceInfo &device) { return device.id; };
        throw Error(std::format("There is no device {}.{}", id, gpuCount() == 0 ? ' ' + whyNoGpu() : ""),
                    std::format("Choose one of: {}.", joined(describeMachine().devices, ", ", deviceId)));
    }
    return makeAcceleratorDevice({c10::kCUDA, static_cast<c10::DeviceIndex>(index)}, gpuName(index));
}

Machine describeMachine()
{
    Machine machine{.libraries = libraryVersions(), .cores = usableCores()};
    for (int index = 0; index < gpuCount(); ++index)
        machine.devices.push_back({std::format("cuda:{}", index), gpuName(index)});
    if (machine.devices.empty())
        machine.note = whyNoGpu();
    machine.devices.push_back({"cpu", makeCpuDevice()->name()});
    return machine;
}

std::vector<std::int64_t> intervalsOf(const std::vector<std::int64_t> &moments)
{
    std::vector<std::int64_t> intervals(moments.size() - 1);
    for (std::size_t i = 0; i < intervals.size(); ++i)
        intervals[i] = moments[i + 1] - moments[i];
    return intervals;
}

} // namespace lscope
