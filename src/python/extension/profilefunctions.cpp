#include "python/extension/bindings.h"

#include "analysis/experiments/gate.h"
#include "base/destination.h"
#include "base/files.h"
#include "base/strings.h"
#include "profile/profilefile.h"
#include "report/chartjson.h"
#include "report/report.h"
#include "report/textsections.h"
#include "traces/tracefile.h"

#include <format>

namespace lscope {
namespace {

constexpr const char *capsuleName = "layerscope.Profile";

ReportOptions optionsIn(const Json &json)
{
    const auto count = [&](const char *key) {
        const auto value = json.value(key, std::optional<int>());
        if (value < 0 && value)
            throw Error::usage(std::format("{} cannot be negative.", key), "");
        return value;
    };
    const std::string values = json.value("values", "pass");
    if (!fromName<Values>(values))
        throw Error::usage(std::format("There are no values {}.", inQuotes(values)),
                           std::format("Choose one of: {}.", joined(Names<Values>::all, ", ")));
    ReportOptions options{.view = json.value("view", ""),
                          .format = json.value("format", Format::Text),
                          .values = fromName<Values>(values).value_or(Values::Pass),
                          .query = {json.value("filter", ""), json.value("sort", ""), json.value("reverse", false),
                                    count("top"), count("depth")},
                          .columns = json.value("columns", std::vector<std::string>()),
                          .fold = json.value("fold", false),
                          .width = json.value("width", std::size_t{0}),
                          .withSource = json.value("with_source", false)};
    if (json.contains("steps"))
        options.steps = parseStepNumbers(json.at("steps").get<std::string>());
    return options;
}

Profile load(const Bytes &file, const std::string &device)
{
    const auto heedCtrlC = [](double /*share*/) {
        if (PyErr_CheckSignals() != 0)
            throw PythonError();
    };
    return openProfile(file.data, {device, heedCtrlC});
}

void save(const Views &views, const Bytes &file)
{
    checkReplaceableByProfile(file.data, {});
    saveProfile(views.profile(), file.data);
}

void checkSaving(const Bytes &file, const Bytes &script)
{
    checkReplaceableByProfile(file.data, {script.data});
    checkWritable(file.data);
}

std::string comparisonOf(const Views &before, const Views &after, const Json &options)
{
    const ReportOptions chosen = optionsIn(options);
    return report(compare(before.folded(chosen.fold), after.folded(chosen.fold)), chosen);
}

std::string formatOfExport(const Bytes &file)
{
    const std::optional<Format> format = formatOfFile(file.data);
    if (!format)
        throw Error::usage(std::format("The ending of {} names no format.", inQuotes(file.data)),
                           "Use .html, .csv or .json. To keep a whole profile, use save().");
    checkReplaceable(file.data, {});
    checkWritable(file.data);
    return std::string(nameOf(*format));
}

// Empty if the gate holds.
std::string breachesOf(const Views &before, const Views &after, const std::string &gate)
{
    return joined(judge(parseGate(gate), compare(before, after), false).breaches, "\n");
}

} // namespace

const Views &viewsIn(PyObject *capsule)
{
    const void *views = PyCapsule_GetPointer(capsule, capsuleName);
    if (!views)
        throw PythonError();
    return *static_cast<const Views *>(views);
}

Owned toPython(Profile profile)
{
    return owned(PyCapsule_New(
        new Views(std::make_shared<const Profile>(std::move(profile))), capsuleName,
        [](PyObject *capsule) { delete static_cast<Views *>(PyCapsule_GetPointer(capsule, capsuleName)); }));
}

std::vector<PyMethodDef> profileFunctions()
{
    return {
        exported<load>("load"),
        exported<save>("save"),
        exported<[](const Bytes &file) { return Bytes{setGoodProfileAside(file.data).value_or("")}; }>(
            "set_good_aside"),
        exported<checkSaving>("check_writable"),
        exported<[](const Views &views) { return Bytes{encodeProfile(views.profile())}; }>("encode"),
        exported<[](const Bytes &bytes) { return decodeProfile(bytes.data, "the pickled profile"); }>("decode"),
        exported<[](const Views &views, const Json &options) { return report(views, optionsIn(options)); }>("report"),
        exported<comparisonOf>("compare"),
        exported<formatOfExport>("format_of_export"),
        exported<[](const Bytes &file, const std::string &text) { writeFile(file.data, text); }>("write"),
        exported<breachesOf>("breaches"),
        exported<[](const Json &turns) {
            const std::array<std::vector<std::int64_t>, 2> ns = turns;
            return pairedTurns(ns[0], ns[1], 1, true).isTight();
        }>("are_enough_turns"),
        exported<[](const Views &views, std::int64_t width, std::int64_t height) {
            return dumped(openingChartsJson(views, static_cast<double>(width), static_cast<double>(height)));
        }>("charts"),
        exported<[](const Views &views) { return printable(outcomeText(views)); }>("outcome"),
        exported<[](const std::string &text) { return parseSize(text); }>("parse_size")};
}

} // namespace lscope
