#include "cli/commands.h"

#include "base/strings.h"
#include "cli/output.h"
#include "cli/terminal.h"
#include "engine/doctor.h"
#include "engine/sweeping.h"
#include "launch/makeengine.h"
#include "traces/tracefile.h"

#include <algorithm>
#include <format>

namespace lscope {
namespace {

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

Profile opened(const std::string &file, const Options &options, const Job &job)
{
    const std::string &device = options.settings.device;
    Profile profile = openProfile(file, {device, [&](double share) {
                                             job.throwIfStopped();
                                             job.report("Reading the trace", share);
                                         }});
    if (!isTraceFile(file) && options.command == Command::Report && !isOneOf(device, "auto " + profile.run.device)) {
        throw Error::usage(std::format("{} holds the figures of {} alone.", inQuotes(file), profile.run.device),
                           "--device chooses among the devices of a trace.");
    }
    return profile;
}

void reportOn(const Options &options, const Job &job)
{
    checkReportOptions(options.report);
    auto profile = std::make_shared<const Profile>(opened(options.source.file, options, job));
    save(*profile, options);
    printProfile(std::move(profile), options);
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
    if (!listsInputs)
        std::ranges::for_each(model.warnings, printWarning);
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
    save(*profile, options);
    printProfile(std::move(profile), options);
}

// A run that has no time, or that broke off, would pass any gate.
void checkGateCanJudge(const Profile &profile, Figure timeNs, const std::string &file)
{
    if (timeNs > 0 && profile.run.outcome == Outcome::Done)
        return;
    throw Error(std::format("--fail-above cannot judge {}: {}.", inQuotes(file),
                            timeNs > 0 ? std::format("its run did not end well ({})", nameOf(profile.run.outcome))
                                       : "it has no time"),
                "Measure it again.");
}

int compareProfiles(const Options &options, const Job &job)
{
    constexpr int gateExceededCode = 3;
    const Views before(std::make_shared<const Profile>(opened(options.source.file, options, job)));
    const Views after(std::make_shared<const Profile>(opened(options.laterFile, options, job)));
    const Comparison comparison = compare(before.folded(options.report.fold), after.folded(options.report.fold));
    deliver(report(comparison, options.report), options);
    if (options.report.format != Format::Text) {
        for (const std::string &note : notesOf(comparison))
            printNote(note);
    }
    if (!options.failAbovePct)
        return 0;
    checkGateCanJudge(before.profile(), comparison.beforeTimeNs, options.source.file);
    checkGateCanJudge(after.profile(), comparison.afterTimeNs, options.laterFile);
    const double change = changePct(comparison.beforeTimeNs, comparison.afterTimeNs).value_or(0);
    if (change <= *options.failAbovePct)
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

// A memory budget is answered by peaks alone, and timing a large model takes minutes.
bool wantsTimes(const Options &options)
{
    return !options.sweep.memoryBudget || options.sweep.timeBudget || options.report.format != Format::Text
           || !options.saveFile.empty() || options.settings.iterations || options.settings.warmup;
}

void printSweep(const Sweep &sweep, const std::string &earlyVerdict, const Options &options)
{
    std::shared_ptr<const Profile> last;
    for (const SweepPoint &point : sweep.points)
        last = point.profile ? point.profile : last;
    const std::string text = report(sweep, options.report);
    try {
        if (last)
            save(*last, options);
    } catch (const Error &) {
        deliver(text, options); // a full disk need not cost the points too
        throw;
    }
    deliver(text, options);
    if (options.report.format != Format::Text && conclusionOf(sweep) != earlyVerdict)
        printNote(conclusionOf(sweep));
    if (last) {
        for (const std::string &warning : summaryOf(Views(last)).warnings)
            printWarning(warning);
    }
}

void sweep(const Options &options, const Job &job, Salvage &salvage)
{
    SweepRequest request = options.sweep;
    request.wantsTimes = wantsTimes(options);
    checkSettings(options.settings);
    checkSweep(request, options.settings);
    report(Sweep(), options.report); // a wrong format need not wait for the runs
    const auto engine = makeEngine(options.target);
    engine->open(options.source, job);

    std::string earlyVerdict;
    const auto keep = [&](const Sweep &sweep) {
        salvage.keep([sweep, earlyVerdict, &options] { printSweep(sweep, earlyVerdict, options); });
    };
    const auto onPoint = [&](const Sweep &soFar) {
        if (request.wantsTimes && soFar.beyond && earlyVerdict.empty()) {
            earlyVerdict = conclusionOf(soFar);
            printNote(earlyVerdict);
        }
        const auto isResult = [](const SweepPoint &point) { return point.failure.empty() || point.isOutOfMemory; };
        if (std::ranges::any_of(soFar.points, isResult))
            keep(soFar);
    };
    try {
        keep(runSweep(*engine, options.settings, request, job, onPoint));
    } catch (const Error &error) {
        // Any other error is the sweep's answer, such as that nothing fits, and overrules the points before it.
        if (error.problem().kind != ProblemKind::Cancelled && error.problem().cause != Cause::DeviceLost)
            salvage.keep({});
        throw;
    }
    salvage.deliver();
}

int doctor(const Options &options, const Job &job)
{
    const Diagnosis diagnosis = diagnose(*makeEngine(options.target), job);
    deliver(diagnosis.text, options);
    return diagnosis.isHealthy ? 0 : 1;
}

} // namespace

int runCommand(const Options &options, const Job &job, Salvage &salvage)
{
    checkDestinations(options);
    if (options.command == Command::Doctor)
        return doctor(options, job);
    if (options.command == Command::Compare)
        return compareProfiles(options, job);
    if (options.command == Command::Sweep)
        sweep(options, job, salvage);
    else if (options.command == Command::Inspect)
        inspect(options, job);
    else if (options.command == Command::Profile)
        profile(options, job);
    else
        reportOn(options, job);
    return 0;
}

} // namespace lscope
