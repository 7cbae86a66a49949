#include "support/traces.h"

#include "traces/tracefile.h"

namespace lscope::test {

constexpr double origin = 3'743'411'230'000.125; // as large as a real trace's times

TraceScript &TraceScript::onThread(int thread)
{
    m_thread = thread;
    return *this;
}

TraceScript &TraceScript::onDevice(int device)
{
    m_device = device;
    return *this;
}

TraceScript &TraceScript::span(const std::string &category, const std::string &name, double start, double end,
                               Json args)
{
    args["Ev Idx"] = m_events.size();
    m_events.push_back({{"ph", "X"},
                        {"cat", category},
                        {"name", name},
                        {"pid", mainThread},
                        {"tid", m_thread},
                        {"ts", origin + start},
                        {"dur", end - start},
                        {"args", std::move(args)}});
    return *this;
}

TraceScript &TraceScript::step(int number, double start, double end)
{
    return span("user_annotation", "ProfilerStep#" + std::to_string(number), start, end);
}

TraceScript &TraceScript::module(const std::string &name, double start, double end)
{
    return span("python_function", "nn.Module: " + name, start, end)
        .span("python_function", "net.py(3): forward", start, end);
}

TraceScript &TraceScript::op(const std::string &name, double start, double end,
                             const std::vector<std::vector<int>> &sizes, int node)
{
    Json args{{"External id", m_events.size() + 1}};
    if (!sizes.empty())
        args.update({{"Input Dims", sizes}, {"Input type", std::vector<std::string>(sizes.size(), "float")}});
    if (node >= 0)
        args.update({{"Sequence number", node}, {"Fwd thread id", 0}});
    return span("cpu_op", name, start, end, args);
}

TraceScript &TraceScript::node(const std::string &name, double start, double end, int number, int makerThread)
{
    const Json args = number < 0 ? Json::object() : Json{{"Sequence number", number}, {"Fwd thread id", makerThread}};
    return span("cpu_op", "autograd::engine::evaluate_function: " + name, start, end, args)
        .span("cpu_op", name, start + 0.5, end - 0.5, args);
}

TraceScript &TraceScript::launch(double at, const std::string &name)
{
    return span("cuda_runtime", name, at, at + 1, {{"correlation", ++m_launches}});
}

TraceScript &TraceScript::kernel(const std::string &name, double start, double end, int stream)
{
    span("kernel", name, start, end, {{"correlation", m_launches}, {"device", m_device}});
    m_events.back().update({{"pid", m_device}, {"tid", stream}});
    return *this;
}

TraceScript &TraceScript::memory(double at, std::int64_t address, std::int64_t bytes, std::int64_t total)
{
    span(
        "cpu_instant_event", "[memory]", at, at,
        {{"Addr", address}, {"Bytes", bytes}, {"Total Allocated", total}, {"Device Type", 1}, {"Device Id", m_device}});
    m_events.back()["ph"] = "i";
    return *this;
}

Json TraceScript::json() const
{
    return {{"deviceProperties", {{{"id", 0}, {"name", "First GPU"}}, {{"id", 1}, {"name", "Second GPU"}}}},
            {"traceEvents", m_events},
            {"versions", {{"torch", "2"}}}};
}

Profile TraceScript::profile(const std::string &device) const
{
    return decodeTrace(json().dump(), "trace.json", device);
}

TraceScript trainingTrace()
{
    TraceScript trace;
    trace.step(7, 0, 1000).module("Net_0", 0, 100).module("Linear_0", 0, 50).module("ReLU_0", 50, 100);
    trace.op("aten::linear", 0, 50, {{8, 16}, {32, 16}}, 5).op("aten::mm", 10, 40, {{8, 16}, {16, 32}}, 5);
    trace.memory(15, 4096, 1024, 6024).launch(20).kernel("gemm", 30, 130);
    trace.op("aten::relu", 50, 100, {{8, 32}}, 6).memory(55, 8192, 1024, 7048).launch(60).kernel("relu", 130, 150);
    trace.onThread(101).node("ReluBackward0", 100, 200, 6).op("aten::threshold_backward", 110, 190, {{8, 32}});
    trace.launch(120).kernel("threshold", 150, 180).memory(195, 8192, -1024, 6024);
    trace.node("MmBackward0", 200, 300, 5)
        .op("aten::mm", 210, 290, {{32, 8}, {8, 16}})
        .launch(220)
        .kernel("gemm", 230, 430);
    trace.node("torch::autograd::AccumulateGrad", 300, 400, -1).op("c10d::allreduce_", 320, 380).launch(330);
    trace.kernel("ncclDevKernel_AllReduce(int)", 430, 480, 9);
    trace.onThread(TraceScript::mainThread).span("user_annotation", "Optimizer.step#SGD.step", 400, 1000);
    trace.op("aten::add_", 410, 430, {{32, 16}}).launch(420).kernel("add", 480, 490);
    return trace;
}

} // namespace lscope::test
