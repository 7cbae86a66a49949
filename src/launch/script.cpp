#include "launch/script.h"

#include "base/error.h"
#include "base/files.h"
#include "base/homefolder.h"
#include "base/strings.h"
#include "base/units.h"
#include "launch/childprocess.h"
#include "launch/localengine.h"
#include "profile/profilefile.h"

#include <unistd.h>

#include <format>

namespace lscope {
namespace {

namespace fs = std::filesystem;

// The arguments never pass through the shell's parser. A second shell waits beside the script for our end of its input
// to close, however we end, and then asks the script alone to end: a loader whose workers die raises an error. It
// reads the output if we have gone, so that a print cannot break a checkpoint off, and last ends what is left.
constexpr const char *scriptWrapper = R"(exec 2>&1 3<&0 4</dev/stdout </dev/null
(trap '' TERM; read -r _ <&3; kill -TERM $$
while kill -0 $$ && kill -0 $PPID; do sleep 0.2; done
cat <&4 &
while kill -0 $$; do sleep 0.2; done; kill -KILL 0) >/dev/null 2>&1 &
cd -- "$0" && exec "$@" 3<&- 4<&-)";

bool isThere(const fs::path &file)
{
    std::error_code ignored;
    return fs::exists(file, ignored);
}

// With this program's own package, where it has one, so that the script's Python need not have Layerscope.
std::vector<std::string> commandFor(const ScriptRun &script, const std::string &folder, const fs::path &profile)
{
    std::vector<std::string> command{"/bin/sh", "-c", scriptWrapper, folder, withHomeFolder(script.python), "-u"};
    const std::array packages{programFolder() / "..", programFolder() / "../python/layerscope",
                              programFolder() / "../lib/python/layerscope"};
    const auto *own =
        std::ranges::find_if(packages, [](const fs::path &package) { return isThere(package / "_native.abi3.so"); });
    if (own == packages.end())
        command.insert(command.end(), {"-m", "layerscope"});
    else
        command.push_back((*own / "_standalone.py").lexically_normal());
    command.insert(command.end(), {"--for-window", script.keepsLast ? "--last" : "--stop", "--save", profile});
    for (const auto &[option, value] : {std::pair<const char *, std::optional<std::int64_t>>("--warmup", script.warmup),
                                        {"--iterations", script.iterations},
                                        {"--memory-limit", script.memoryLimit},
                                        {"--world-size", script.worldSize}}) {
        if (value)
            command.insert(command.end(), {option, std::to_string(*value)});
    }
    if (!script.dryRun.empty())
        command.insert(command.end(), {"--dry-run", script.dryRun});
    if (!script.trial.empty())
        command.insert(command.end(), {"--trial", script.trial});
    if (script.isInSeries || !script.trial.empty())
        command.emplace_back("--in-series");
    command.insert(command.end(), {"--", script.file});
    command.insert(command.end(), script.arguments.begin(), script.arguments.end());
    return command;
}

// Takes the lines of progress that _scriptsession.py writes out of the output. One that is not whole yet stays.
std::string takeOutput(std::string &unread, const Job &job)
{
    constexpr std::string_view marker = "\036layerscope ";
    std::string output;
    for (std::size_t start = 0; (start = unread.find(marker)) != std::string::npos;) {
        const std::size_t end = unread.find('\n', start);
        output += unread.substr(0, start);
        if (end == std::string::npos) {
            unread.erase(0, start);
            return output;
        }
        const std::string line = unread.substr(start + marker.size(), end - start - marker.size());
        const std::size_t space = line.find(' ');
        job.report(printable(line.substr(space + 1)), parseQuantity(Unit::Ratio, line.substr(0, space)).value_or(-1));
        unread.erase(0, end + 1);
    }
    return output + std::exchange(unread, {});
}

// A rank of a distributed job adds its number to the name.
std::optional<fs::path> profileIn(const fs::path &folder)
{
    for (const fs::directory_entry &file : fs::directory_iterator(folder)) {
        if (file.path().extension() == ".lsprof" && file.path().stem().extension() != ".previous")
            return file.path();
    }
    return std::nullopt;
}

Error noProfile(const ScriptRun &script, std::string_view output, const std::string &ending)
{
    constexpr std::string_view noModules = "layerscope: No PyTorch module was called";
    std::vector<std::string_view> lines = split(trimmed(output), '\n');
    std::erase_if(lines, [](std::string_view line) { return trimmed(line).empty(); });
    if (ending != "exit code 0" && lines.size() > 1 && lines.back().starts_with(noModules))
        lines.pop_back();
    const std::string last = printable(shortened(lines.empty() ? "" : trimmed(lines.back()), 300));
    if (ending == "exit code 127" || ending == "exit code 126")
        return {std::format("Cannot start the Python {}.", inQuotes(script.python)), "Choose another Python.", last};
    return {std::format("{} ended with {}, and left no profile{}", inQuotes(script.file), ending,
                        last.empty() ? "." : ": " + last),
            contains(last, "No module named layerscope") ? "Install Layerscope into that Python's environment."
            : contains(last, "No module named")          ? "Choose the Python whose environment the script needs."
                                                         : "The script's output may show the cause."};
}

} // namespace

Profile recordScript(const ScriptRun &script, const Job &job, const ScriptListener &listener)
{
    using namespace std::chrono_literals;
    static constexpr std::size_t mostAtOnce = 1 << 16; // of a script that floods, only the newest is passed on
    const std::string folder = withHomeFolder(script.folder);
    checkReadable(fs::path(folder) / script.file);
    const TemporaryFolder scratch;
    job.report("Starting the script");
    ChildProcess process(commandFor(script, folder, scratch.path() / "run.lsprof"));
    std::string unread;
    std::string unsent;
    std::string tail;
    const auto keepEnd = [](std::string &text) { text.erase(0, text.size() - std::min(text.size(), mostAtOnce)); };
    bool isShown = false;
    bool wasSaved = false;
    for (auto nextOutput = std::chrono::steady_clock::now();;) {
        if (job.stop.stop_requested())
            process.closeInput();
        if (job.force.stop_requested())
            process.kill();
        const auto bytes = process.exchange(50ms);
        unsent += takeOutput(unread += bytes.value_or(""), job);
        keepEnd(unsent);
        if (bytes && std::chrono::steady_clock::now() < nextOutput)
            continue;
        nextOutput = std::chrono::steady_clock::now() + 200ms;
        keepEnd(tail += unsent);
        if (!unsent.empty())
            listener.onOutput(std::exchange(unsent, {}));
        if (!bytes)
            break;
        // Most scripts end within one round of saving.
        if (const auto file = isShown ? std::nullopt : profileIn(scratch.path());
            file && listener.onSaved && std::exchange(wasSaved, true) && !job.stop.stop_requested()) {
            listener.onSaved(loadProfile(*file));
            job.report("The profile is saved. Waiting for the script to end");
            isShown = true;
        }
    }
    const std::string ending = process.stop();
    job.throwIfStopped();
    if (const auto file = profileIn(scratch.path()))
        return loadProfile(*file);
    throw noProfile(script, tail, ending);
}

std::vector<std::string> pythonsFor(const std::string &script)
{
    std::vector<std::string> pythons;
    const fs::path folder = fs::path(script).parent_path();
    const auto consider = [&](const fs::path &python) {
        if (isThere(folder / python) && std::ranges::count(pythons, python.native()) == 0)
            pythons.push_back(python);
    };
    fs::path up;
    for (fs::path at = folder; at != at.parent_path(); at = at.parent_path(), up /= "..") {
        for (const char *environment : {".venv", "venv", ".env", "env", ".conda", ".pixi/envs/default"})
            consider(up / environment / "bin/python");
    }
    std::error_code ignored;
    for (const fs::directory_entry &entry : fs::directory_iterator(folder, ignored)) {
        if (isThere(entry.path() / "pyvenv.cfg"))
            consider(entry.path().filename() / "bin/python");
    }
    for (const char *variable : {"VIRTUAL_ENV", "CONDA_PREFIX", "LAYERSCOPE_PYTHON_PREFIX"}) {
        if (const char *prefix = std::getenv(variable)) // NOLINT(concurrency-mt-unsafe): nothing sets a variable
            consider(fs::path(prefix) / "bin/python");
    }
    pythons.emplace_back("python3");
    return pythons;
}

} // namespace lscope
