#include "measure/ratecache.h"

#include "analysis/figures/load.h"
#include "base/files.h"
#include "base/homefolder.h"
#include "base/hostclock.h"
#include "base/hostmemory.h"
#include "base/json.h"
#include "measure/preemptionwatch.h"

#include <sys/utsname.h>
#include <unistd.h>

#include <format>
#include <fstream>
#include <mutex>

namespace lscope {
namespace {

using Rates = std::map<std::string, std::pair<double, std::time_t>>; // with when each was measured

// The machines of a cluster share a home folder.
std::filesystem::path ratesFile()
{
    utsname machine{};
    ::uname(&machine);
    return cacheFolder() / "rates" / (std::string(machine.nodename) + ".json");
}

Rates storedRates()
try {
    constexpr std::time_t monthSeconds = 30LL * 24 * 3600;
    Rates rates = parsedJson(readFile(ratesFile()));
    std::erase_if(rates, [](const auto &entry) { return entry.second.second < std::time(nullptr) - monthSeconds; });
    return rates;
} catch (const std::exception &) { // it is only a cache
    return {};
}

void store(const Rates &rates)
try {
    std::filesystem::create_directories(ratesFile().parent_path());
    writeFile(ratesFile(), dumped(rates));
} catch (const std::exception &) { // NOLINT(bugprone-empty-catch): the next process measures again
}

// Other programs take memory bandwidth and cache, even if they never take our processor.
class OthersWatch
{
public:
    bool wereBusy() const
    {
        constexpr double busyShare = 0.25;       // of all the machine's processors
        constexpr double roundingSeconds = 0.03; // Linux counts in ticks of 10 ms
        const double allSeconds =
            1e-9 * static_cast<double>((hostNowNs() - m_startNs) * ::sysconf(_SC_NPROCESSORS_ONLN));
        return usedSeconds() - m_usedAtStart > busyShare * allSeconds + roundingSeconds;
    }

private:
    static double usedSeconds()
    {
        std::string name;
        double user = 0;
        double nice = 0;
        double system = 0;
        std::ifstream("/proc/stat") >> name >> user >> nice >> system;
        return (user + nice + system) / static_cast<double>(::sysconf(_SC_CLK_TCK))
               - static_cast<double>(std::clock()) / CLOCKS_PER_SEC;
    }

    std::int64_t m_startNs = hostNowNs();
    double m_usedAtStart = usedSeconds();
};

} // namespace

double cachedRate(const Run &run, const std::string &name, const std::function<double()> &measure)
{
    static std::mutex mutex;
    static std::map<std::string, double> known;
    const std::string key = std::format("{} {}, {} threads of {} cores, TF32 {}, {}: {}", run.device, run.deviceName,
                                        run.threads, usableCores(), run.tf32, run.libraries, name);
    const std::scoped_lock lock(mutex);
    double &rate = known[key];
    if (rate > 0)
        return rate;
    Rates stored = storedRates();
    if (rate = stored[key].first; rate > 0)
        return rate;
    static const OthersWatch others; // since the first rate, because one rate takes too few ticks to tell
    ProcessWaitWatch waits;
    waits.waitNs(thisThreadId());
    const std::int64_t startNs = hostNowNs();
    rate = measure();
    // A virtual GPU has a real one's name. NOLINTNEXTLINE(concurrency-mt-unsafe): nothing sets a variable meanwhile
    const bool isReal = std::getenv("LAYERSCOPE_VIRTUAL_GPUS") == nullptr;
    const bool wasQuiet = !isDisturbed(hostNowNs() - startNs, waits.waitNs(thisThreadId()))
                          && (run.device != "cpu" || !others.wereBusy());
    if (rate > 0 && isReal && wasQuiet) {
        stored[key] = {rate, std::time(nullptr)};
        store(stored);
    }
    return rate;
}

} // namespace lscope
