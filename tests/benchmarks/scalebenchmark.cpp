// What a profile costs, from the file to its printed views, apart from libtorch's own loading. packaging/bench runs it.
//
//   layerscope_scale_benchmark MODEL DEVICE PASSES INPUT
//
// It prints JSON: the seconds of each stage, and the bytes by which the process grew.
#include "base/hostmemory.h"
#include "engine/enginethread.h"
#include "launch/localengine.h"
#include "profile/profilefile.h"
#include "report/report.h"

#include <malloc.h>
#include <nlohmann/json.hpp>

#include <format>
#include <fstream>
#include <future>
#include <iostream>

namespace lscope {
namespace {

constexpr std::string_view libtorchsStage = "Loading the model";

std::int64_t peakResidentBytes()
{
    std::ifstream status("/proc/self/status");
    for (std::string word; status >> word && word != "VmHWM:";) {
    }
    std::int64_t kibibytes = 0;
    status >> kibibytes;
    return kibibytes * 1024;
}

class StageMeter
{
public:
    void enter(const std::string &stage)
    {
        if (stage == m_stage)
            return;
        if (!m_stage.empty())
            m_seconds[m_stage] += std::chrono::duration<double>(std::chrono::steady_clock::now() - m_start).count();
        if (m_stage == libtorchsStage)
            countMemoryFromHere();
        m_stage = stage;
        m_start = std::chrono::steady_clock::now();
    }

    nlohmann::json finish()
    {
        enter({});
        if (m_loadedBytes == 0)
            throw std::logic_error(std::format("no stage is called \"{}\" any more", libtorchsStage));
        const double loading = m_seconds.extract(std::string(libtorchsStage)).mapped();
        return {{"libtorch_seconds", loading}, {"seconds", m_seconds}, {"bytes", peakResidentBytes() - m_loadedBytes}};
    }

private:
    void countMemoryFromHere()
    {
        malloc_trim(0); // or what the loader has freed would be room that costs nothing
        if (!(std::ofstream("/proc/self/clear_refs") << "5" << std::flush))
            throw std::runtime_error("this system cannot reset a process's peak memory");
        m_loadedBytes = residentBytes();
    }

    std::string m_stage;
    std::chrono::steady_clock::time_point m_start;
    std::map<std::string, double> m_seconds;
    std::int64_t m_loadedBytes = 0;
};

void run(const std::vector<std::string> &arguments)
{
    const Settings settings{.inputs = {arguments.at(3)},
                            .device = arguments.at(1),
                            .threads = 1,
                            .warmup = 1,
                            .iterations = std::stoi(arguments.at(2))};
    Engine &engine = *makeLocalEngine().release(); // as in the programs, it is never taken down
    StageMeter meter;
    const Job job{{}, [&](const Progress &progress) { meter.enter(progress.stage); }};
    engine.open({.file = arguments.front()}, job);
    const Views views(std::make_shared<const Profile>(engine.profile(settings, job)));
    meter.enter("Saving");
    std::size_t written = encodeProfile(views.profile()).size();
    meter.enter("Printing");
    for (const char *view : {"", "calls", "tree"})
        written += report(views, {.view = view, .format = *view == 0 ? Format::Text : Format::Csv}).size();

    nlohmann::json result = meter.finish();
    result.update(
        {{"modules", views.profile().modules.size()}, {"steps", views.profile().steps.size()}, {"written", written}});
    std::cout << result << '\n' << std::flush;
}

} // namespace
} // namespace lscope

int main(int argc, char **argv)
{
    try {
        std::packaged_task<void()> task([&] { lscope::run({argv + 1, argv + argc}); });
        std::future<void> done = task.get_future();
        lscope::startEngineThread(std::ref(task));
        done.get();
    } catch (const std::exception &error) {
        std::cerr << "error: " << error.what() << '\n';
        std::_Exit(1);
    }
    std::_Exit(0);
}
