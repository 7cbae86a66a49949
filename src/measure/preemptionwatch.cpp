#include "measure/preemptionwatch.h"

#include "profile/profile.h"

#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <format>
#include <fstream>
#include <utility>

namespace lscope {
namespace {

long involuntarySwitches()
{
    rusage usage{};
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_nivcsw; // NOLINT(cppcoreguidelines-pro-type-union-access)
}

} // namespace

int thisThreadId()
{
    return static_cast<int>(::syscall(SYS_gettid));
}

PreemptionWatch::PreemptionWatch(std::vector<int> threadIds)
    : m_threadIds(std::move(threadIds))
{}

std::int64_t PreemptionWatch::totalWaitNs() const
{
    std::int64_t total = 0;
    for (const int thread : m_threadIds) {
        std::int64_t runningNs = 0;
        std::int64_t waitingNs = 0;
        if (!(std::ifstream(std::format("/proc/self/task/{}/schedstat", thread)) >> runningNs >> waitingNs))
            return notMeasured;
        total += waitingNs;
    }
    return total;
}

void PreemptionWatch::start()
{
    m_waitAtStartNs = totalWaitNs();
    m_switchesAtStart = m_switchesSeen = involuntarySwitches();
}

std::int64_t PreemptionWatch::waitNs() const
{
    // A thread that wakes up waits a little too. That is part of its work.
    const bool wasNeverPreempted = involuntarySwitches() == m_switchesAtStart;
    const std::int64_t total = wasNeverPreempted ? m_waitAtStartNs : totalWaitNs();
    return total == notMeasured || m_waitAtStartNs == notMeasured ? notMeasured : total - m_waitAtStartNs;
}

bool PreemptionWatch::wasPreempted()
{
    const long switches = involuntarySwitches();
    return std::exchange(m_switchesSeen, switches) != switches;
}

} // namespace lscope
