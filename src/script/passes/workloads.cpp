#include "script/passes/workloads.h"

#include "probes/tensors.h"

namespace lscope {
namespace {

std::function<void()> operatorFor(const Workload &workload, c10::Device device, at::Tensor &buffer)
{
    using enum Workload::Kind;
    const at::TensorOptions options = at::TensorOptions(device).dtype(dtypeNamed(workload.type));
    if (workload.kind == Product || workload.kind == Convolution) {
        buffer.reset(); // the bandwidths come first
        const auto format = workload.kind == Product ? at::MemoryFormat::Contiguous : at::MemoryFormat::ChannelsLast;
        const at::Tensor first = at::empty(workload.first, options, format).fill_(1);
        const at::Tensor second = at::empty(workload.second, options, format).fill_(1);
        if (workload.kind == Convolution)
            return [=] { at::conv2d(first, second); };
        return [=] { first.is_floating_point() ? at::linear(first, second) : at::_int_mm(first, second.t()); };
    }
    const std::int64_t count = c10::multiply_integers(workload.first);
    if (const std::int64_t needed = workload.kind == Copy ? 2 * count : count;
        !buffer.defined() || buffer.numel() < needed)
        buffer = at::ones({needed}, options);
    const at::Tensor first = buffer.narrow(0, 0, count).view(workload.first);
    if (workload.kind == Copy)
        return [first, second = buffer.narrow(0, count, count)] { second.copy_(first); };
    if (workload.kind == Sum)
        return [first] { first.sum(); };
    return [first, vector = first.narrow(0, 0, 1)] { at::linear(vector, first); };
}

} // namespace

PrepareWorkload workloadsOn(const Device &device)
{
    return [&device, buffer = at::Tensor()](const Workload &workload) mutable -> RunWorkload {
        try {
            const std::function<void()> once = operatorFor(workload, device.handle(), buffer);
            once();
            return [&device, once](int count) {
                for (int done = 0; done < count; ++done)
                    once();
                device.synchronize();
            };
        } catch (const c10::Error &) {
            return {};
        }
    };
}

} // namespace lscope
