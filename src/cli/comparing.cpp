#include "cli/comparing.h"

#include "base/files.h"
#include "base/strings.h"
#include "cli/output.h"
#include "cli/terminal.h"
#include "cli/workload.h"
#include "profile/profilefile.h"
#include "traces/tracefile.h"

#include <unistd.h>

#include <format>

namespace lscope {
namespace {

bool isSaved(const std::string &file)
{
    return isProfileFile(file) || isTraceFile(file);
}

ProfilePair openBoth(const Options &options, const Job &job)
{
    if (!options.optionForModels.empty()) {
        throw Error::usage(std::format("{} is for two model files or scripts, and these have been measured already.",
                                       options.optionForModels),
                           "Leave it out, or give two model files or scripts.");
    }
    Profile before = openSaved(options.source.file, options, job);
    return {std::move(before), openSaved(options.laterFile, options, job)};
}

ProfilePair measureBoth(const Options &options, const Job &job)
{
    checkComparisonOptions(options.report);
    return NamedWorkload(options, job)
        .get()
        .runInTurn({}, {.file = options.laterFile}, options.budgetSeconds.value_or(InTurn().seconds), job);
}

} // namespace

Profile openSaved(const std::string &file, const Options &options, const Job &job)
{
    const std::string &device = options.settings.device;
    Profile profile = openProfile(file, {device, [&](double share) {
                                             job.throwIfStopped();
                                             job.report("Reading the trace", share);
                                         }});
    if (!isTraceFile(file) && options.command == Command::Report && !isOneOf(device, "auto " + profile.run.device)) {
        throw Error::usage(std::format("{} holds only the figures of {}.", inQuotes(file), profile.run.device),
                           "--device chooses among the devices of a trace.");
    }
    return profile;
}

int compareFiles(const Options &options, const Job &job)
{
    constexpr int gateExceededCode = 3;
    const bool areModels = !isSaved(options.source.file) && !isSaved(options.laterFile);
    ProfilePair pair = areModels ? measureBoth(options, job) : openBoth(options, job);
    const Views before(std::make_shared<const Profile>(std::move(pair.before)));
    const Views after(std::make_shared<const Profile>(std::move(pair.after)));
    const Comparison comparison = compare(before.folded(options.report.fold), after.folded(options.report.fold));
    deliver(report(comparison, options.report), options);
    if (options.report.format != Format::Text) {
        for (const std::string &note : notesOf(comparison))
            printNote(note);
    }
    for (const std::string &warning : areModels ? after.profile().run.warnings : std::vector<std::string>())
        printWarning(warning);
    if (options.gate.empty())
        return 0;
    const GateResult result = judge(options.gate, comparison, areModels);
    std::ranges::for_each(result.notes, printNote);
    if (result.breaches.empty())
        return 0;
    writeAll(STDERR_FILENO, std::format("error: {}\n", joined(result.breaches, "\n")));
    return gateExceededCode;
}

} // namespace lscope
