#pragma once

#include "traces/rawtrace.h"

namespace lscope {

// Which of a trace's threads go into its capture, and under which numbers. The one that runs the user's code is 0.
class TraceThreads
{
public:
    static constexpr int leftOut = -1;

    // The spans are in time order. Beside a GPU, threads that have no bearing on it are left out.
    TraceThreads(const RawTrace &trace, bool isOnGpu, std::vector<std::string> &warnings);

    int numberOf(std::int32_t thread) const { return m_numbers[thread]; }
    // Of the thread that made a node, which the profiler numbers in a way of its own.
    int makerOf(const RawTrace::Span &node) const;

private:
    void findMakers(const RawTrace &trace);

    std::vector<int> m_numbers;
    std::map<std::int32_t, int> m_makers;
};

} // namespace lscope
