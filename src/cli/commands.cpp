#include "cli/commands.h"

#include "analysis/findings/verdict.h"
#include "base/strings.h"
#include "cli/comparing.h"
#include "cli/output.h"
#include "cli/terminal.h"
#include "cli/workload.h"
#include "dryrun/gpuchoice.h"
#include "dryrun/protection.h"
#include "engine/doctor.h"
#include "engine/sweeping.h"
#include "engine/tuning.h"
#include "launch/makeengine.h"
#include "report/textsections.h"
#include "traces/rankfiles.h"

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
        if (const Run &run = views.profile().run; run.dryRun && run.outcome == Outcome::Done)
            printNote(verdictText(views));
        for (const std::string &warning : summaryOf(views).warnings)
            printWarning(warning);
    }
}

void reportOn(const Options &options, const Job &job)
{
    checkReportOptions(options.report);
    auto profile = std::make_shared<const Profile>(openSaved(options.source.file, options, job));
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
        const std::vector<Input> inputs = engine.profile({.method = name, .isTimed = false}, job).run.inputs;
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

int profile(const Options &options, const Job &job)
{
    checkReportOptions(options.report);
    const auto profile = std::make_shared<const Profile>(NamedWorkload(options, job).get().run({}, job));
    save(*profile, options);
    printProfile(profile, options);
    if (profile->run.outcome == Outcome::Done)
        return 0;
    printProblem({.message = (profile->run.dryRun ? verdictText : outcomeText)(Views(profile)),
                  .hint = "The profile shows what ran before the failure."},
                 false);
    return 1;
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
    if (last && last->run.dryRun)
        printNote(assumptionsText(*last));
    if (last) {
        for (const std::string &warning : summaryOf(Views(last)).warnings)
            printWarning(warning);
    }
}

void sweep(const Options &options, const Job &job, PartialResults &partialResults)
{
    SweepRequest request = options.sweep;
    if (const std::string &gpu = options.target.dryRun; !gpu.empty())
        request.dryRun =
            plannedDryRun(dryRunGpuNamed(gpu), options.source.memoryLimit, options.script.worldSize.value_or(1));
    request.wantsTimes = wantsTimes(options) && !request.dryRun;
    checkSweep(request);
    checkHasSize(workloadSourceOf(options), request.dimension);
    report(Sweep(), options.report); // a wrong format need not wait for the runs
    NamedWorkload workload(options, job);
    if (request.dryRun && workload.get().scriptFacts() != nullptr)
        printNote(protectionNote);

    std::string earlyVerdict;
    const auto keep = [&](const Sweep &sweep) {
        partialResults.keep([sweep, earlyVerdict, &options] { printSweep(sweep, earlyVerdict, options); });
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
        keep(runSweep(workload.get(), request, job, onPoint));
    } catch (const Error &error) {
        // Any other error is the sweep's answer, such as that nothing fits, and overrules the points before it.
        if (error.problem().kind != ProblemKind::Cancelled && error.problem().cause != Cause::DeviceLost)
            partialResults.keep({});
        throw;
    }
    partialResults.deliver();
}

void showRanks(const Options &options, const Job &job)
{
    report(std::vector<Rank>(), options.report); // a wrong format need not wait for the files
    const auto [ranks, note] = readRanks(options.rankFiles, {{}, [&](double share) {
                                                                 job.throwIfStopped();
                                                                 job.report("Reading the ranks", share);
                                                             }});
    if (!note.empty())
        printNote(note);
    deliver(report(ranks, options.report), options);
    if (options.report.format != Format::Text)
        printNote(conclusionOf(ranks));
}

void tuneModel(const Options &options, const Job &job, PartialResults &partialResults)
{
    report(Tuning(), options.report); // a wrong format need not wait for the runs
    NamedWorkload workload(options, job);
    const auto keep = [&](const Tuning &tuning) {
        partialResults.keep([tuning, &options] {
            deliver(report(tuning, options.report), options);
            if (tuning.goal && options.report.format != Format::Text)
                printNote(conclusionOf(tuning));
            if (tuning.original && tuning.original->run.dryRun && !tuning.original->run.dryRun->isExact)
                std::ranges::for_each(tuning.original->run.warnings, printWarning);
        });
    };
    if (workload.get().scriptFacts() != nullptr)
        printNote(protectionNote);
    keep(tune(workload.get(), options.budgetSeconds, job, [&](const Tuning &soFar) {
        keep(soFar);
        if (const TuningRow &row = soFar.rows.back(); !row.changes.empty() && row.outcome != timeIsUp)
            printNote(resultText(row));
    }));
    partialResults.deliver();
}

int doctor(const Options &options, const Job &job)
{
    const Diagnosis diagnosis = diagnose(*makeEngine(options.target), job);
    deliver(diagnosis.text, options);
    return diagnosis.isHealthy ? 0 : 1;
}

} // namespace

int runCommand(const Options &options, const Job &job, PartialResults &partialResults)
{
    checkDestinations(options);
    if (options.command == Command::Doctor)
        return doctor(options, job);
    if (options.command == Command::Compare)
        return compareFiles(options, job);
    if (options.command == Command::Profile)
        return profile(options, job);
    if (options.command == Command::Sweep)
        sweep(options, job, partialResults);
    else if (options.command == Command::Ranks)
        showRanks(options, job);
    else if (options.command == Command::Tune)
        tuneModel(options, job, partialResults);
    else if (options.command == Command::Gpus)
        deliver(reportOfGpus(options.report), options);
    else if (options.command == Command::Inspect)
        inspect(options, job);
    else
        reportOn(options, job);
    return 0;
}

} // namespace lscope
