#include "cli/options.h"

#include "base/error.h"
#include "base/strings.h"
#include "dryrun/gpuchoice.h"
#include "launch/workloads.h"
#include "profile/dimension.h"

#include <CLI/CLI.hpp>

#include <algorithm>
#include <format>

namespace lscope {
namespace {

constexpr const char *examples = R"(Examples:
  layerscope-cli profile train.py -- --batch 32
  layerscope-cli profile train.py --dry-run L4
  layerscope-cli profile model.pt
  layerscope-cli profile model.pt --input 8x3x224x224 --view tree --save run.lsprof
  layerscope-cli profile model.pt --via 'ssh gpu1'
  layerscope-cli report run.lsprof --view layers --sort time --filter 'type:conv time>1ms'
  layerscope-cli report run.lsprof --view calls --format csv -o calls.csv
  layerscope-cli report run.lsprof -o run.html
  layerscope-cli report trace.json.gz --view tree --depth 3
  layerscope-cli profile model.pt --mode training --view peak
  layerscope-cli compare before.lsprof after.lsprof --fail-above peak=2,macs=0
  layerscope-cli compare old.pt2 new.pt2 --fail-above 5
  layerscope-cli tune model.pt
  layerscope-cli tune train.py -- --batch 32
  layerscope-cli tune train.py --dry-run L4
  layerscope-cli ranks train.rank*.lsprof
  layerscope-cli sweep train.py --vary N=8,16,32 -- --batch '{N}'
  layerscope-cli sweep model.pt --input 'float32[N,3,224,224]' --vary N --fit-memory 4GiB)";

// A vector option would split "[1,3]" at its comma.
void addRepeatable(CLI::App &app, const char *name, const char *typeName, std::vector<std::string> &values,
                   const char *help)
{
    app.add_option_function<std::string>(
           name, [&values](const std::string &value) { values.push_back(value); }, help)
        ->trigger_on_parse()
        ->type_name(typeName);
}

// CLI11 reads 010 as octal, and scripts pad their numbers.
CLI::Option *addCount(CLI::App &app, const char *name, std::optional<int> &count, const char *help)
{
    const auto withoutPadding = [](const std::string &given) {
        std::string text(trimmed(given));
        const std::size_t first = text.starts_with('+') || text.starts_with('-') ? 1 : 0;
        while (text.size() > first + 1 && text[first] == '0' && isDigit(text[first + 1]))
            text.erase(first, 1);
        return text;
    };
    return app.add_option(name, count, help)->transform(withoutPadding)->type_name("N");
}

// No column's name has a space, so spaces separate as commas do.
std::vector<std::string> columnNames(const std::vector<std::string> &given)
{
    std::string text = joined(given, ",");
    std::ranges::replace_if(text, isSpace, ',');
    std::vector<std::string> names;
    for (const std::string_view name : split(text, ',')) {
        if (!name.empty())
            names.emplace_back(name);
    }
    return names;
}

template<typename Enum, typename Destination>
void addChoice(CLI::App &app, const char *name, Destination &destination, const char *help)
{
    const std::vector<std::string> names(Names<Enum>::all.begin(), Names<Enum>::all.end());
    const auto set = [&destination](const std::string &value) { destination = fromName<Enum>(value).value_or(Enum{}); };
    app.add_option_function<std::string>(name, set, help)->check(CLI::IsMember(names))->type_name("");
}

void addSeconds(CLI::App &app, const char *name, std::optional<double> &seconds, const char *help)
{
    const auto set = [name, &seconds](const std::string &text) {
        seconds = parseQuantity(Unit::Ratio, text.ends_with('s') ? text.substr(0, text.size() - 1) : text);
        if (!seconds || *seconds <= 0 || *seconds > 1e9)
            throw CLI::ValidationError(name, inQuotes(text) + " is not a number of seconds above 0");
    };
    app.add_option_function<std::string>(name, set, help)->type_name("SECONDS");
}

void addTarget(CLI::App &app, Options &options)
{
    app.option_defaults()->group("Where it runs");
    app.add_flag("--isolate", options.target.isolate, "Run in a child process");
    CLI::Option *via = app.add_option("--via", options.target.launcher, "Run through a launcher, such as 'ssh gpu1'")
                           ->type_name("COMMAND");
    app.add_option("--remote-cli", options.target.remoteCli, "The layerscope-cli that the launcher starts")
        ->type_name("PATH")
        ->needs(via);
    addSeconds(app, "--timeout", options.timeoutSeconds, "Give up after this long, loading included");
}

void addModelOptions(CLI::App &app, Options &options)
{
    app.option_defaults()->group("The model");
    app.add_option("--method", options.settings.method, "Default: forward, else the only method")->type_name("NAME");
    addRepeatable(app, "--library", "PATH", options.source.libraries, "A library of custom operators to load first");
    const auto setLimit = [&](const std::string &text) { options.source.memoryLimit = parseSize(text); };
    app.add_option_function<std::string>("--memory-limit", setLimit, "Such as 512MiB. Default: most of the free memory")
        ->type_name("SIZE");
}

void addModel(CLI::App &app, Options &options)
{
    app.add_option("MODEL", options.source.file,
                   "A TorchScript file or a torch.export archive; or a script, with its arguments after --")
        ->required()
        ->type_name("");
    addModelOptions(app, options);
}

void addMeasuring(CLI::App &app, Options &options)
{
    Settings &settings = options.settings;
    app.option_defaults()->group("Measuring");
    addRepeatable(app, "--input", "[NAME=]TEXT", settings.inputs,
                  "One for each argument, such as float32[1,3,224,224] or @batch.npy. Default: proposed from the file");
    app.add_option("--device", settings.device, "auto, cpu or cuda[:N]. auto takes CUDA where there is one")
        ->type_name("DEVICE");
    addChoice<Mode>(app, "--mode", settings.mode, "Default: inference");
    addChoice<Optimizer>(app, "--optimizer", settings.optimizer,
                         "In training: also run this optimiser's step. Default: none");
    addCount(app, "--warmup", settings.warmup,
             "Warm-up passes, which are not timed. Default: until the time is steady");
    addCount(app, "--iterations", settings.iterations,
             "Timed passes. Default: until the time is steady, within a few seconds");
    addCount(app, "--threads", settings.threads, "Default: libtorch's choice");
    app.add_option("--tf32", settings.tf32, "On a GPU. Default: PyTorch's, on for convolutions only")
        ->type_name("on|off");
    app.add_option("--cudnn-benchmark", settings.cudnnBenchmark, "On a GPU: let cuDNN try its algorithms. Default: off")
        ->type_name("on|off");
    app.add_option("--dtype", settings.dtype, "Convert weights and inputs to bf16, fp16, fp32 or fp64")->type_name("T");
    app.add_flag("--channels-last", settings.channelsLast, "Convert weights and inputs to that memory format");
}

void addScript(CLI::App &app, ScriptRun &script)
{
    app.option_defaults()->group("A script");
    app.add_option("--python", script.python, "Default: an environment beside the script, else the active one")
        ->type_name("PATH");
    app.add_flag("--last", script.keepsLast,
                 "Run the script to its end, and keep its last iterations. Default: stop it after a few");
}

void addDryRun(CLI::App &app, Options &options)
{
    const auto choose = [&](const std::string &name) { options.target.dryRun = dryRunGpuNamed(name).name; };
    app.add_option_function<std::string>("--dry-run", choose,
                                         "Predict the memory on that GPU, such as L4, without having one")
        ->type_name("GPU")
        ->group("Where it runs");
}

void addDryRunOfAnything(CLI::App &app, Options &options)
{
    constexpr int largestWorldSize = 1'000'000;
    addDryRun(app, options);
    app.get_option("--dry-run")->excludes("--device");
    addCount(app, "--world-size", options.script.worldSize, "In a dry run: simulate rank 0 of a torchrun job")
        ->check(CLI::Range(1, largestWorldSize).description(""))
        ->needs("--dry-run")
        ->group("A script");
}

// An option that would be ignored is refused.
void checkOptionsApply(const CLI::App &command, Options &options)
{
    const bool isScript = isScriptFile(options.source.file);
    if (isScript && options.command == Command::Inspect)
        throw Error::usage("inspect takes a model file, not a script.", "Use profile, sweep, tune or compare.");
    if (!isScript && options.command == Command::Tune && !options.target.dryRun.empty())
        throw Error::usage("A dry run measures no time, so it cannot tune a model file.",
                           "Give a training script, or find the largest batch with sweep.");
    if (options.command == Command::Compare && isScript != isScriptFile(options.laterFile))
        throw Error::usage("A script can only be compared with another.", "Save its profile first, and compare that.");
    if (!isScript && options.command == Command::Compare && !options.target.dryRun.empty())
        throw Error::usage("compare takes --dry-run only for two scripts.",
                           "Save each dry run with profile --dry-run --save, and compare the two profiles.");
    if (options.report.withSource && options.report.format != Format::Html)
        throw Error::usage("--with-source is for an HTML page.", "Add -o report.html, or leave it out.");
    for (const CLI::Option *given : command.parse_order()) {
        const std::string name = given->get_name();
        const bool isForFiles = given->get_group() == "The model" || given->get_group() == "Measuring";
        if (isScript && isForFiles && given->nonpositional() && !isOneOf(name, "--warmup --iterations --memory-limit"))
            throw Error::usage(name + " is for a model file, and a script chooses that for itself.",
                               "Give the script's own arguments after --.");
        if (!isScript && !options.target.dryRun.empty() && isOneOf(name, "--warmup --iterations --threads --optimized"))
            throw Error::usage(name + " is about time, and a dry run measures none.", "Leave it out.");
        if (!isScript && given->get_group() == "A script")
            throw Error::usage(name + " is for a script.", "Leave it out, or give a .py file.");
        if ((isForFiles || given->get_group() == "Where it runs") && name != "--device")
            options.optionForModels = name;
    }
}

void addSweeping(CLI::App &app, SweepRequest &sweep)
{
    app.option_defaults()->group("Sweeping");
    const auto vary = [&](const std::string &text) {
        const std::size_t equals = text.find('=');
        sweep.dimension = trimmed(text.substr(0, equals));
        if (equals != std::string::npos)
            sweep.values = parseDimensionValues(text.substr(equals + 1));
    };
    app.add_option_function<std::string>(
           "--vary", vary,
           "A name that stands for a size in an --input or, as {NAME}, in a script's arguments, and its values")
        ->type_name("NAME[=1,2,4]")
        ->required();
    app.add_option_function<std::string>(
           "--fit-memory", [&](const std::string &text) { sweep.memoryBudget = parseSize(text); },
           "Find the largest value whose peak is within this, such as 4GiB")
        ->type_name("SIZE");
    app.add_option_function<std::string>(
           "--fit-time", [&](const std::string &text) { sweep.timeBudget = parseMilliseconds(text); },
           "Find the largest value whose pass takes this long at most")
        ->type_name("MS");
}

void addTraceDevice(CLI::App &app, Options &options)
{
    app.add_option("--device", options.settings.device, "Of a trace: cpu or cuda:N. Default: its busiest GPU")
        ->type_name("DEVICE");
}

void addComparing(CLI::App &app, Options &options)
{
    app.add_option("BEFORE", options.source.file, "The baseline: a .lsprof file, a trace, a model file or a script")
        ->required()
        ->type_name("");
    app.add_option("AFTER", options.laterFile, "The one to judge")->required()->type_name("");
    // When it is given again, a later limit replaces only the earlier one of its name.
    const auto setGate = [&](const std::string &text) {
        for (const auto &[cost, limitPct] : parseGate(text))
            options.gate[cost] = limitPct;
    };
    app.add_option_function<std::string>("--fail-above", setGate,
                                         "Exit with 3 if a cost rose by more percent. A bare number limits the time")
        ->trigger_on_parse()
        ->type_name("peak=2,macs=0,time=10");
    addModelOptions(app, options);
    addMeasuring(app, options);
    addScript(app, options.script);
    app.get_option("--device")->description("auto, cpu or cuda[:N]. For traces, the default is their busiest GPU");
    addSeconds(app, "--budget", options.budgetSeconds, "Time two model files or scripts for this long. Default: 20");
    addTarget(app, options);
    addDryRunOfAnything(app, options);
}

void addFormat(CLI::App &app, Options &options)
{
    app.option_defaults()->group("Output");
    addChoice<Format>(app, "--format", options.report.format,
                      "Default: by the ending of -o (.html, .csv, .json), else text. A trace is for Perfetto");
    app.add_flag("--with-source", options.report.withSource, "In an HTML page: add the text of the costliest lines");
    app.add_option("-o,--output", options.outputFile, "Write to this file; - is standard output")->type_name("FILE");
}

void addOutput(CLI::App &app, Options &options, const std::vector<std::string> &views)
{
    ReportOptions &report = options.report;
    const CLI::Range notNegative(0, std::numeric_limits<int>::max());
    addFormat(app, options);
    if (!views.empty()) {
        app.add_option("--view", report.view, "Default: an overview")->check(CLI::IsMember(views))->type_name("");
        addChoice<Values>(app, "--values", report.values,
                          "Sums for each pass (the default), for each call, or over all passes");
    }
    if (std::ranges::count(views, "ranges") > 0) {
        app.add_option_function<std::string>(
               "--steps", [&report](const std::string &text) { report.steps = parseStepNumbers(text); },
               "Sum only the calls from number A to B. The ranges view lists the numbers")
            ->type_name("A..B");
    }
    app.add_flag("--fold", report.fold, "One row for repeated blocks, such as layers.*.mlp, with their sums");
    app.add_option("--sort", report.query.sort, "Numbers sort largest first")->type_name("COLUMN");
    app.add_flag("--reverse", report.query.reversed, "Sort the other way");
    addCount(app, "--top", report.query.top, "Only the first rows")->check(notNegative.description(""));
    app.add_option("--filter", report.query.filter, "Text in a path, type or operator; or 'type:conv time>1ms'")
        ->type_name("TEXT");
    addCount(app, "--depth", report.query.depth, "Leave out deeper modules; the root is 0")
        ->check(notNegative.description(""));
    app.add_option("--columns", report.columns, "Only these, in this order")
        ->delimiter(',')
        ->allow_extra_args(false)
        ->type_name("A,B");
}

} // namespace

std::optional<Options> parseOptions(int argc, const char *const *argv)
{
    Options options;
    CLI::App app("Measures the time, memory and MACs of every layer of a PyTorch model.", "layerscope-cli");
    app.set_version_flag("--version", "layerscope-cli " LAYERSCOPE_VERSION);
    app.get_formatter()->enable_footer_formatting(false);
    app.require_subcommand(0, 1);
    app.option_defaults()->take_last();
    app.add_flag("--verbose", options.verbose, "Add libtorch's own text to an error");
    const auto addCommand = [&](Command command, const char *name, const char *help) -> CLI::App & {
        CLI::App &subcommand = *app.add_subcommand(name, help);
        subcommand.add_flag("--verbose", options.verbose, "Add libtorch's own text to an error");
        return *subcommand.callback([&options, command] { options.command = command; });
    };

    CLI::App &inspect =
        addCommand(Command::Inspect, "inspect", "Show a model's modules, parameters and proposed inputs");
    addModel(inspect, options);
    addOutput(inspect, options, {"tree", "inputs"});
    addTarget(inspect, options);

    CLI::App &profile = addCommand(Command::Profile, "profile", "Measure a model file or a script, and print a view");
    addModel(profile, options);
    addMeasuring(profile, options);
    profile.add_flag("--optimized", options.settings.optimized,
                     "Also time it with TorchScript's optimiser on, without hooks");
    addScript(profile, options.script);
    profile.add_option("--save", options.saveFile, "Save the whole profile")->type_name("FILE.lsprof")->group("Output");
    addOutput(profile, options, viewNames());
    addTarget(profile, options);
    addDryRunOfAnything(profile, options);

    CLI::App &report =
        addCommand(Command::Report, "report", "Print a view of a saved profile, or of a torch.profiler trace");
    report.add_option("PROFILE", options.source.file, "A .lsprof file, or a trace (.json or .json.gz)")
        ->required()
        ->type_name("");
    addTraceDevice(report, options);
    report.add_option("--save", options.saveFile, "Save it as a profile")->type_name("FILE.lsprof");
    addOutput(report, options, viewNames());

    CLI::App &compare =
        addCommand(Command::Compare, "compare", "Compare two profiles, traces, model files or scripts, layer by layer");
    addComparing(compare, options);
    addOutput(compare, options, {});

    CLI::App &ranks =
        addCommand(Command::Ranks, "ranks", "Show the ranks of a distributed job side by side, and the straggler");
    ranks.add_option("PROFILE", options.rankFiles, "Each rank's .lsprof file or trace")
        ->required()
        ->take_all()
        ->type_name("");
    addFormat(ranks, options);

    CLI::App &sweep = addCommand(Command::Sweep, "sweep", "Profile at several sizes, or find the largest that fits");
    addModel(sweep, options);
    addSweeping(sweep, options.sweep);
    addMeasuring(sweep, options);
    sweep.add_option("--save", options.saveFile, "Save the profile of the last value that ran")
        ->type_name("FILE.lsprof")
        ->group("Output");
    addScript(sweep, options.script);
    addFormat(sweep, options);
    addTarget(sweep, options);
    addDryRunOfAnything(sweep, options);

    CLI::App &tune =
        addCommand(Command::Tune, "tune", "Try ways to make a model or a script faster, or to make a script fit");
    addModel(tune, options);
    addMeasuring(tune, options);
    addScript(tune, options.script);
    tune.add_option_function<std::string>(
            "--fit-memory", [&](const std::string &text) { options.source.memoryLimit = parseSize(text); },
            "Find the cheapest changes that bring it within this, such as 16GiB")
        ->type_name("SIZE");
    addFormat(tune, options);
    addSeconds(tune, "--budget", options.budgetSeconds,
               "The time for all trials together. Default: 60, or 300 for a script");
    addTarget(tune, options);
    addDryRunOfAnything(tune, options);

    addFormat(addCommand(Command::Gpus, "gpus", "List the GPUs that --dry-run takes, with their memory and peak rates"),
              options);
    addTarget(addCommand(Command::Doctor, "doctor", "Show versions and devices, and check each device"), options);
    addDryRun(
        addCommand(Command::Serve, "serve", "Run the engine over standard input and output, for --isolate and --via"),
        options);
    app.footer(examples);

    const std::span words(argv, argc);
    const auto end = std::ranges::find(words, std::string_view("--"));
    if (end != words.end() && std::any_of(words.begin(), end, isScriptFile)) {
        options.script.arguments.assign(std::next(end), words.end());
        argc = static_cast<int>(end - words.begin());
    }
    try {
        app.parse(argc, argv);
    } catch (const CLI::Success &request) {
        app.exit(request);
        return std::nullopt;
    } catch (const CLI::ParseError &error) {
        const std::string command =
            app.get_subcommands().empty() ? "" : app.get_subcommands().front()->get_name() + ' ';
        throw Error::usage(printable(shortened(error.what(), 300)),
                           std::format("See layerscope-cli {}--help.", command));
    }
    if (app.get_subcommands().empty())
        throw Error::usage("No command was given.", "Try layerscope-cli profile MODEL, or see layerscope-cli --help.");
    const CLI::App &command = *app.get_subcommands().front();
    if (!options.outputFile.empty() && command.count("--format") == 0)
        options.report.format = formatOfFile(options.outputFile).value_or(Format::Text);
    checkOptionsApply(command, options);
    options.report.columns = columnNames(options.report.columns);
    options.report.query.sort = trimmed(options.report.query.sort);
    if (options.outputFile == "-")
        options.outputFile.clear();
    if (options.saveFile == "-")
        options.saveFile = standardOutput;
    return options;
}

} // namespace lscope
