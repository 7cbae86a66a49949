#pragma once

#include "base/json.h"
#include "profile/profile.h"

namespace lscope::test {

// Writes a made-up trace as torch.profiler would. Times are microseconds.
class TraceScript
{
public:
    static constexpr int mainThread = 100;

    TraceScript &onThread(int thread);
    TraceScript &onDevice(int device);
    TraceScript &span(const std::string &category, const std::string &name, double start, double end,
                      Json args = Json::object());
    TraceScript &step(int number, double start, double end);
    TraceScript &module(const std::string &name, double start, double end);
    // Of float tensors with these sizes. `node` is autograd's number.
    TraceScript &op(const std::string &name, double start, double end, const std::vector<std::vector<int>> &sizes = {},
                    int node = -1);
    TraceScript &node(const std::string &name, double start, double end, int number, int makerThread = 1);
    TraceScript &launch(double at, const std::string &name = "cudaLaunchKernel");
    // Of the last launch. Before any, it is from before the trace.
    TraceScript &kernel(const std::string &name, double start, double end, int stream = 7);
    TraceScript &memory(double at, std::int64_t address, std::int64_t bytes, std::int64_t total);

    Json &lastEvent() { return m_events.back(); }
    Json json() const;
    Profile profile(const std::string &device = {}) const;

private:
    Json m_events = Json::array();
    int m_thread = mainThread;
    int m_device = 0;
    int m_launches = 1000;
};

// One training step of 1,000 µs on a GPU, with Net_0 around Linear_0 and ReLU_0. Its kernels take 100 and 20 µs
// forward, 30 and 200 backward, 50 in an all-reduce and 10 in the optimiser.
TraceScript trainingTrace();

} // namespace lscope::test
