#pragma once

#include <cstdint>
#include <vector>

namespace lscope {

int thisThreadId(); // the system's

// Asks Linux whether it has taken the processor from the threads that run the model.
class PreemptionWatch
{
public:
    // Another program gets the processor for a millisecond or more, so a shorter lap needs no question.
    static constexpr std::int64_t shortestLapNs = 500'000;

    explicit PreemptionWatch(std::vector<int> threadIds);

    // Call these two off the clock: they read a file for each thread.
    void start();
    std::int64_t waitNs() const; // since start(), summed over the threads; notMeasured if the system does not say

    // Whether any thread of the process has been pre-empted since the last question. One system call.
    bool wasPreempted();

private:
    std::int64_t totalWaitNs() const;

    std::vector<int> m_threadIds;
    std::int64_t m_waitAtStartNs = 0;
    long m_switchesAtStart = 0;
    long m_switchesSeen = 0;
};

} // namespace lscope
