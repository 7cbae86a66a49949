#include "cli/terminal.h"

#include "base/files.h"
#include "base/strings.h"
#include "engine/jobwarning.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <format>
#include <mutex>
#include <utility>

namespace lscope {
namespace {

std::size_t widthOf(int descriptor)
{
    winsize size{};
    return ::ioctl(descriptor, TIOCGWINSZ, &size) == 0 ? size.ws_col : 0;
}

void replaceProgressLine(const std::string &line)
{
    static std::mutex mutex;
    static std::string shown;
    const std::scoped_lock lock(mutex);
    if (std::exchange(shown, line) != line)
        writeAll(STDERR_FILENO, "\r\033[K" + line);
}

} // namespace

std::size_t terminalWidth()
{
    const char *columns = std::getenv("COLUMNS"); // NOLINT(concurrency-mt-unsafe): read before any thread starts
    const long asked = columns ? std::strtol(columns, nullptr, 10) : 0;
    return asked > 0 ? std::min(asked, 10'000L) : widthOf(STDOUT_FILENO);
}

void showProgress(const Progress &progress)
{
    if (const std::string warning = warningIn(progress); !warning.empty()) {
        static std::string printed; // a model may be loaded several times
        if (std::exchange(printed, warning) != warning)
            printWarning(warning);
        return;
    }
    static const bool isTerminal = ::isatty(STDERR_FILENO) == 1;
    if (!isTerminal)
        return;
    constexpr int cells = 24;
    std::string line;
    for (int cell = 0; progress.fraction >= 0 && cell < cells; ++cell)
        line += cell < progress.fraction * cells ? "█" : "░";
    line += std::format("{}{}…", line.empty() ? "" : " ", printable(progress.stage));
    replaceProgressLine(shortened(line, std::max<std::size_t>(widthOf(STDERR_FILENO), 41) - 1));
}

void clearProgress()
{
    replaceProgressLine({});
}

void printNote(std::string_view note)
{
    clearProgress();
    writeAll(STDERR_FILENO, std::format("note: {}\n", printable(note)));
}

void printWarning(std::string_view warning)
{
    clearProgress();
    writeAll(STDERR_FILENO, std::format("warning: {}\n", printable(warning)));
}

void printProblem(const Problem &problem, bool verbose)
{
    clearProgress();
    std::string text =
        std::format("{}{}\n", problem.kind == ProblemKind::Cancelled ? "" : "error: ", printable(problem.message));
    if (!problem.hint.empty())
        text += printable(problem.hint) + '\n';
    const auto addIndented = [&](std::string_view lines) {
        for (const std::string_view line : split(lines, '\n'))
            text += std::format("    {}\n", printable(line));
    };
    if (!problem.python.empty())
        addIndented(problem.python);
    if (verbose && !problem.details.empty())
        addIndented(problem.details);
    writeAll(STDERR_FILENO, text);
}

} // namespace lscope
