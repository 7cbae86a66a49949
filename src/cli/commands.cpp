#include "cli/commands.h"

#include "cli/terminal.h"
#include "engine/doctor.h"
#include "engine/makeengine.h"
#include "engine/sweeping.h"
#include "formats/files.h"
#include "formats/profilefile.h"
#include "profile/strings.h"

#include <unistd.h>

#include <algorithm>
#include <format>

namespace lscope {
namespace {

void deliver(const std::string &text, const Options &options)
{
    clearProgress();
    if (!options.outputFile.empty())
        writeFile(options.outputFile, text);
    else if (!writeAll(STDOUT_FILENO, text))
        throw Error("Cannot write to standard output: " + lowered(std::generic_category().message(errno)) + '.',
                    "Check where it goes.");
}

// Before any work is done, so that none is lost to a typo.
void checkDestinations(const Options &options)
{
    const auto isSameFile = [](const std::string &a, const std::string &b) {
        std::error_code ignored;
        return !a.empty() && !b.empty()
               && std::filesystem::weakly_canonical(std::filesystem::absolute(a), ignored)
                      == std::filesystem::weakly_canonical(std::filesystem::absolute(b), ignored);
    };
    for (const std::string &file : {options.outputFile, options.saveFile}) {
        if (isSameFile(file, options.source.file) || isSameFile(file, options.laterFile))
            throw Error::usage(std::format("Writing to {} would destroy the file that is being read.", inQuotes(file)),
                               "Choose another name.");
        if (!file.empty())
            checkWritable(file);
    }
    if (isSameFile(options.outputFile, options.saveFile))
        throw Error::usage("-o and --save name the same file.", "Give each a file of its own.");
}

void printProfile(std::shared_ptr<const Profile> profile, const Options &options)
{
    const Views views(std::move(profile));
    deliver(report(views, options.report), options);
    const bool showsWarnings = (options.report.view == "summary" && options.report.format != Format::Trace)
                               || (options.report.view.empty() && options.report.format == Format::Text);
    if (!showsWarnings) {
        for (const std::string &warning : summaryOf(views).warnings)
            printWarning(warning);
    }
}

void confirmProposals(Engine &engine, ModelDescription &model, const Options &options, const Job &job)
{
    const auto isGuess = [](const Argument &argument) { return argument.proposal.source != InputSource::File; };
    const std::string name = chooseMethod(model.methods, options.settings.method).name;
    Method &method = *std::ranges::find(model.methods, name, &Method::name);
    if (std::ranges::none_of(method.arguments, isGuess))
        return;
    try {
        const std::vector<Input> inputs = engine.confirmInputs({.method = name}, job);
        for (std::size_t i = 0; i < inputs.size(); ++i)
            method.arguments.at(i).proposal = inputs[i];
    } catch (const Error &error) {
        job.throwIfStopped();
        for (Argument &argument : method.arguments)
            argument.proposal.source = isGuess(argument) ? InputSource::Guessed : InputSource::File;
        printWarning("A trial run with the proposed inputs failed. " + error.problem().message);
    }
}

void inspect(const Options &options, const Job &job)
{
    const auto engine = makeEngine(options.target);
    ModelDescription model = engine->open(options.source, job);
    const bool hasObviousMethod =
        model.methods.size() == 1 || (!model.methods.empty() && model.methods.front().name == "forward");
    const bool listsInputs = options.report.view.empty() && options.report.format == Format::Text;
    if (options.report.view == "inputs" || (listsInputs && (hasObviousMethod || !options.settings.method.empty())))
        confirmProposals(*engine, model, options, job);
    deliver(report(std::make_shared<const ModelDescription>(std::move(model)), options.settings.method, options.report),
            options);
}

void profile(const Options &options, const Job &job)
{
    checkSettings(options.settings);
    checkReportOptions(options.report);
    const auto engine = makeEngine(options.target);
    engine->open(options.source, job);
    auto profile = std::make_shared<const Profile>(engine->profile(options.settings, job));
    if (!options.saveFile.empty())
        saveProfile(*profile, options.saveFile);
    printProfile(std::move(profile), options);
}

int compareProfiles(const Options &options)
{
    constexpr int gateExceededCode = 3;
    const Views before(std::make_shared<const Profile>(loadProfile(options.source.file)));
    const Views after(std::make_shared<const Profile>(loadProfile(options.laterFile)));
    const Comparison comparison = compare(before, after);
    deliver(report(comparison, options.report), options);
    if (options.report.format != Format::Text) {
        for (const std::string &note : notesOf(comparison))
            printNote(note);
    }
    const double change = changePct(comparison.beforeTimeNs, comparison.afterTimeNs).value_or(0);
    if (!options.failAbovePct || change <= *options.failAbovePct)
        return 0;
    printProblem(
        {.message = std::format("The model's time changed by {}, which is above the limit of {}%.",
                                formatted(Unit::Change, change), *options.failAbovePct),
         .hint = comparison.verdict == Verdict::Same
                     ? std::format("These two runs can differ by {:.0f}% from noise alone.", comparison.thresholdPct)
                     : "See which layers with --filter verdict:slower."},
        false);
    return gateExceededCode;
}

void sweep(const Options &options, const Job &job)
{
    checkSettings(options.settings);
    checkSweep(options.sweep, options.settings);
    report(Sweep(), options.report); // a wrong format need not wait for the runs
    const auto engine = makeEngine(options.target);
    engine->open(options.source, job);
    const Sweep result = runSweep(*engine, options.settings, options.sweep, job);
    std::shared_ptr<const Profile> last;
    for (const SweepPoint &point : result.points)
        last = point.profile ? point.profile : last;
    if (last && !options.saveFile.empty())
        saveProfile(*last, options.saveFile);
    deliver(report(result, options.report), options);
    if (options.report.format != Format::Text)
        printNote(conclusionOf(result));
    if (last) {
        for (const std::string &warning : summaryOf(Views(last)).warnings)
            printWarning(warning);
    }
}

int doctor(const Options &options, const Job &job)
{
    const Diagnosis diagnosis = diagnose(*makeEngine(options.target), job);
    deliver(diagnosis.text, options);
    return diagnosis.isHealthy ? 0 : 1;
}

} // namespace

int runCommand(const Options &options, const Job &job)
{
    checkDestinations(options);
    if (options.command == Command::Doctor)
        return doctor(options, job);
    if (options.command == Command::Compare)
        return compareProfiles(options);
    if (options.command == Command::Sweep)
        sweep(options, job);
    else if (options.command == Command::Inspect)
        inspect(options, job);
    else if (options.command == Command::Profile)
        profile(options, job);
    else
        printProfile(std::make_shared<const Profile>(loadProfile(options.source.file)), options);
    return 0;
}

} // namespace lscope
