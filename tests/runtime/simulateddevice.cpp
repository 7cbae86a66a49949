#include "runtime/simulateddevice.h"

#include <ATen/EmptyTensor.h>
#include <ATen/detail/PrivateUse1HooksInterface.h>
#include <c10/core/CachingDeviceAllocator.h>
#include <torch/library.h>

namespace lscope::test {
namespace {

Simulation state;

void launch(std::int64_t kernelNs)
{
    ++state.kernels;
    state.hostNs += Simulation::launchNs;
    state.streamNs = std::max(state.streamNs, state.hostNs) + kernelNs;
}

void checkIsSound()
{
    TORCH_CHECK(!state.isLost, "CUDA error: device-side assert triggered");
}

void waitUntil(std::int64_t ns)
{
    checkIsSound();
    ++state.waits;
    state.hostNs = std::max(state.hostNs, ns);
}

// An event is the moment at which the stream reaches it.
std::int64_t &momentOf(void *event)
{
    return *static_cast<std::int64_t *>(event);
}

class Guard final : public c10::impl::DeviceGuardImplInterface
{
public:
    c10::DeviceType type() const override { return c10::kPrivateUse1; }
    c10::Device exchangeDevice(c10::Device /*device*/) const override { return simulatedDevice; }
    c10::Device getDevice() const override { return simulatedDevice; }
    void setDevice(c10::Device /*device*/) const override {}
    void uncheckedSetDevice(c10::Device /*device*/) const noexcept override {}
    c10::Stream getStream(c10::Device device) const override { return c10::Stream(c10::Stream::DEFAULT, device); }
    c10::Stream exchangeStream(c10::Stream stream) const override { return stream; }
    c10::DeviceIndex deviceCount() const noexcept override { return 1; }
    void destroyEvent(void *event, c10::DeviceIndex /*index*/) const noexcept override { delete &momentOf(event); }
    bool queryEvent(void *event) const override { return momentOf(event) <= state.hostNs; }
    void synchronizeEvent(void *event) const override { waitUntil(momentOf(event)); }
    void synchronizeStream(const c10::Stream & /*stream*/) const override { waitUntil(state.streamNs); }
    void synchronizeDevice(c10::DeviceIndex /*index*/) const override { waitUntil(state.streamNs); }

    void record(void **event, const c10::Stream & /*stream*/, c10::DeviceIndex /*index*/,
                c10::EventFlag flag) const override
    {
        TORCH_CHECK(flag == c10::EventFlag::BACKEND_DEFAULT, "this event cannot be timed");
        if (!*event) {
            *event = new std::int64_t;
            ++state.eventsCreated;
        }
        momentOf(*event) = std::max(state.streamNs, state.hostNs);
    }

    double elapsedTime(void *first, void *second, c10::DeviceIndex /*index*/) const override
    {
        TORCH_CHECK(queryEvent(first) && queryEvent(second), "an event was read before the stream reached it");
        return static_cast<double>(momentOf(second) - momentOf(first)) / 1e6;
    }
};

class Allocator final : public c10::DeviceAllocator
{
public:
    c10::DataPtr allocate(std::size_t bytes) override
    {
        const auto block = static_cast<std::int64_t>((bytes + 511) / 512 * 512);
        const bool fits = state.allocatedBytes + block <= Simulation::capacityBytes;
        if (!fits)
            c10::reportOutOfMemoryToProfiler(block, state.allocatedBytes, state.peakBytes, simulatedDevice);
        TORCH_CHECK_WITH(OutOfMemoryError, fits, "Simulated device out of memory. Tried to allocate ", block,
                         " bytes. A long lecture follows.");
        auto *data = new std::vector<char>(block);
        report(data->data(), block);
        return {data->data(), data, release, simulatedDevice};
    }

    void copy_data(void *to, const void *from, std::size_t bytes) const override { default_copy_data(to, from, bytes); }
    bool initialized() override { return true; }
    void emptyCache(c10::MempoolId_t /*pool*/) override { state.cachedBytes = 0; }
    void recordStream(const c10::DataPtr & /*data*/, c10::Stream /*stream*/) override {}
    void resetAccumulatedStats(c10::DeviceIndex /*index*/) override {}
    void resetPeakStats(c10::DeviceIndex /*index*/) override { state.peakBytes = state.allocatedBytes; }

    c10::CachingDeviceAllocator::DeviceStats getDeviceStats(c10::DeviceIndex /*index*/) override
    {
        c10::CachingDeviceAllocator::DeviceStats statistics;
        statistics.reserved_bytes.front().peak = state.peakBytes;
        return statistics;
    }

private:
    static void report(void *address, std::int64_t change)
    {
        state.allocatedBytes += change;
        state.cachedBytes = std::max<std::int64_t>(state.cachedBytes - change, 0);
        state.peakBytes = std::max(state.peakBytes, state.allocatedBytes);
        if (state.reportsBlocks)
            c10::reportMemoryUsageToProfiler(address, change, state.allocatedBytes, state.peakBytes, simulatedDevice);
    }

    static void release(void *context)
    {
        const std::unique_ptr<std::vector<char>> data(static_cast<std::vector<char> *>(context));
        report(data->data(), -std::ssize(*data));
    }
};

class Generator final : public c10::GeneratorImpl
{
public:
    Generator()
        : GeneratorImpl(simulatedDevice, c10::DispatchKeySet(c10::DispatchKey::PrivateUse1))
    {}

    void set_current_seed(std::uint64_t /*seed*/) override {}
    void set_offset(std::uint64_t /*offset*/) override {}
    std::uint64_t get_offset() const override { return 0; }
    std::uint64_t current_seed() const override { return 0; }
    std::uint64_t seed() override { return 0; }
    void set_state(const c10::TensorImpl & /*state*/) override { checkIsSound(); }
    c10::intrusive_ptr<c10::TensorImpl> get_state() const override { return at::empty({0}).getIntrusivePtr(); }

protected:
    GeneratorImpl *clone_impl() const override { return new Generator; }
};

struct BackendHooks final : at::PrivateUse1HooksInterface
{
    bool isBuilt() const override { return true; }
    bool isAvailable() const override { return true; }
    bool hasPrimaryContext(c10::DeviceIndex /*index*/) const override { return true; }
    const at::Generator &getDefaultGenerator(c10::DeviceIndex /*index*/) const override { return generator; }

    at::Generator generator = at::make_generator<Generator>();
};

c10::Allocator *allocator()
{
    return c10::GetAllocator(c10::kPrivateUse1);
}

constexpr c10::DispatchKeySet keys(c10::DispatchKey::PrivateUse1);

// NOLINTBEGIN(performance-unnecessary-value-param): the dispatcher fixes these signatures
at::Tensor empty(c10::IntArrayRef sizes, std::optional<at::ScalarType> dtype, std::optional<at::Layout> /*layout*/,
                 std::optional<at::Device> /*device*/, std::optional<bool> /*pinned*/,
                 std::optional<at::MemoryFormat> format)
{
    return at::detail::empty_generic(sizes, allocator(), keys, dtype.value_or(at::kFloat), format);
}

at::Tensor emptyStrided(c10::IntArrayRef sizes, c10::IntArrayRef strides, std::optional<at::ScalarType> dtype,
                        std::optional<at::Layout> /*layout*/, std::optional<at::Device> /*device*/,
                        std::optional<bool> /*pinned*/)
{
    return at::detail::empty_strided_generic(sizes, strides, allocator(), keys, dtype.value_or(at::kFloat));
}
// NOLINTEND(performance-unnecessary-value-param)

at::Tensor onHost(const at::Tensor &tensor)
{
    return tensor.is_cpu() ? tensor
                           : at::from_blob(tensor.data_ptr(), tensor.sizes(), tensor.strides(), tensor.scalar_type());
}

at::Tensor copyFrom(const at::Tensor &source, const at::Tensor &destination, bool /*nonBlocking*/)
{
    onHost(destination).copy_(onHost(source));
    return destination;
}

at::Tensor product(const at::Tensor &left, const at::Tensor &right)
{
    TORCH_CHECK(left.device() == right.device(), "Expected all tensors to be on the same device");
    if (state.beforeProduct)
        state.beforeProduct();
    const c10::DataPtr workspace = allocator()->allocate(Simulation::workspaceBytes);
    launch(Simulation::productNs);
    return at::mm(onHost(left), onHost(right)).to(simulatedDevice);
}

// Any other operator runs on the host, and its results are copied back.
void fallBack(const c10::OperatorHandle &op, jit::Stack *stack)
{
    const std::size_t count = op.schema().arguments().size();
    for (IValue &value : std::span(*stack).last(count)) {
        if (value.isTensor() && value.toTensor().defined())
            value = onHost(value.toTensor());
        else if (value.isTensorList())
            value = c10::fmap(value.toTensorVector(), onHost);
        else if (value.isDevice())
            value = c10::Device(c10::kCPU);
    }
    launch(Simulation::otherNs);
    state.operators.push_back(op.schema().name());
    op.callBoxed(stack);
    if (op.schema().is_mutable())
        return; // it has written into the device's memory
    for (IValue &value : std::span(*stack).last(op.schema().returns().size())) {
        if (value.isTensor())
            value = value.toTensor().to(simulatedDevice);
    }
}

} // namespace

TORCH_LIBRARY_IMPL(aten, PrivateUse1, library)
{
    library.impl("empty.memory_format", empty);
    library.impl("empty_strided", emptyStrided);
    library.impl("_copy_from", copyFrom);
    library.impl("mm", product);
    library.impl("as_strided", at::native::as_strided_tensorimpl);
    library.impl("view", at::native::view);
    library.impl("_reshape_alias", at::native::_reshape_alias);
    for (const char *name : {"add.Tensor", "ones", "aminmax", "index_select", "repeat", "cat", "sort", "mul.Tensor",
                             "sqrt", "_foreach_lerp_.Scalar"})
        library.impl(name, torch::CppFunction::makeFromBoxedFunction<fallBack>());
}

TORCH_LIBRARY_IMPL(_, PrivateUse1, library)
{
    library.fallback(torch::CppFunction::makeFromBoxedFunction<fallBack>());
}

Simulation &simulation()
{
    [[maybe_unused]] static const bool isRegistered = [] {
        const c10::impl::DeviceGuardImplRegistrar guard(c10::kPrivateUse1, new Guard);
        c10::register_privateuse1_backend("simulated"); // or autograd finds no accelerator
        c10::SetAllocator(c10::kPrivateUse1, new Allocator);
        at::RegisterPrivateUse1HooksInterface(new BackendHooks);
        return true;
    }();
    return state;
}

} // namespace lscope::test
