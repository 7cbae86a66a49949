#include "fuzz/targets.h"

#include "base/strings.h"
#include "base/zip.h"
#include "fuzz/exportseed.h"
#include "launch/childprocess.h"
#include "launch/protocol.h"
#include "modelfile/npy.h"
#include "modelfile/picklescan.h"
#include "profile/inputparser.h"
#include "profile/profilefile.h"
#include "pt2/parse/inputs.h"
#include "pt2/parse/parser.h"
#include "pt2/parse/sizeexpression.h"
#include "report/report.h"
#include "support/captures.h"
#include "support/profiles.h"
#include "support/traces.h"
#include "traces/tracefile.h"

namespace lscope::test {
namespace {

using Seeds = std::vector<std::string>;

template<typename Refusal = Error, typename Action>
bool isAccepted(Action action)
{
    try {
        action();
        return true;
    } catch (const Refusal &) {
        return false;
    }
}

void inputText(std::string_view bytes)
{
    using Kind = ArgumentType::Kind;
    const ArgumentType optional{Kind::Union, {{Kind::None, {}}, {}}};
    const ArgumentType pair{Kind::Tuple, {{Kind::Number, {}}, {Kind::List, {optional}}}};
    for (const ArgumentType &type : {optional, pair, {Kind::Dict, {{Kind::String, {}}, optional}}, {Kind::Any, {}}}) {
        InputSpec spec;
        // Without a declared type, a bare shape's canonical text is that of a list.
        if (isAccepted([&] { spec = parseInput(bytes, type); }) && type.kind != Kind::Any
            && parseInput(toText(spec), type) != spec)
            throw std::logic_error("the canonical text reads differently: " + toText(spec));
    }
}

void filterText(std::string_view bytes)
{
    static const Views views = viewsOf(smallProfile());
    isAccepted([&] { selectRows(*views.table(View::Calls), {.filter = std::string(bytes)}); });
}

void showEverything(std::string_view archive)
{
    Profile profile;
    if (!isAccepted([&] { profile = decodeProfile(archive, "fuzzed"); }))
        return;
    const Views views = viewsOf(std::move(profile));
    report(views, {.width = 80});
    report(views, {.format = Format::Html});
    for (const std::string &view : viewNames()) {
        report(views, {.view = view, .values = Values::Total, .width = 60});
        report(views, {.view = view, .format = Format::Json, .values = Values::Call});
    }
}

void trace(std::string_view json)
{
    std::string archive;
    if (isAccepted([&] { archive = encodeProfile(decodeTrace(json, "fuzzed")); })) {
        decodeProfile(archive, "saved"); // whatever opens can be kept
        showEverything(archive);
    }
}

// Few changes to a trace's text leave it JSON, so this one makes events of the bytes, four to each.
void traceEvents(std::string_view bytes)
{
    TraceScript script;
    for (; bytes.size() >= 4; bytes.remove_prefix(4)) {
        const auto at = [&](std::size_t index) { return static_cast<unsigned char>(bytes[index]); };
        const double start = at(1);
        const double end = start + at(2);
        const int detail = at(3) % 4;
        constexpr std::array ranges{"Optimizer.step#SGD.step", "enumerate(DataLoader)#a", "mine", "ProfilerStep#1"};
        constexpr std::array operators{"aten::mm", "c10d::allreduce_", "Wrapper", "aten::conv1d"};
        script.onThread(TraceScript::mainThread + at(0) / 8 % 3);
        const std::array<std::function<void()>, 8> adders{
            [&] { script.module("Net_" + std::to_string(detail), start, end); },
            [&] { script.op(operators.at(detail), start, end, {{at(3), 3}, {3, at(2)}}, at(3) / 32); },
            [&] { script.node("Backward", start, end, detail - 1, at(3) / 128 + 1); },
            [&] { script.span("user_annotation", ranges.at(detail), start, end); },
            [&] { script.launch(start, detail == 0 ? "cudaGraphLaunch" : "cudaLaunchKernel"); },
            [&] { script.kernel(detail == 0 ? "ncclKernel" : "kernel", start, end); },
            [&] { script.memory(start, detail, at(2) - 128, at(3)); },
            [&] { script.onDevice(detail % 2); }};
        adders.at(at(0) % 8)();
    }
    trace(script.json().dump());
}

// Checksums stop almost every change to an archive, so this one changes its entries, laid end to end.
template<Profile (*Make)()>
ZipEntries profileEntries()
{
    const std::string bytes = encodeProfile(Make());
    const ZipReader archive = ZipReader::fromMemory(bytes);
    ZipEntries entries;
    for (const std::string &name : archive.names())
        entries.emplace_back(name, archive.read(name));
    return entries;
}

template<Profile (*Make)()>
void profileContent(std::string_view bytes)
{
    static const ZipEntries original = profileEntries<Make>();
    ZipEntries entries = original;
    for (auto &[name, content] : entries) {
        content = bytes.substr(0, content.size());
        bytes.remove_prefix(content.size());
    }
    showEverything(zipped(entries, false));
}

template<Profile (*Make)()>
Seeds contentSeeds()
{
    return {joined(profileEntries<Make>(), "", [](const auto &entry) { return entry.second; })};
}

Profile recording()
{
    return trainingScript(3).profile();
}

void protocol(std::string_view bytes)
{
    MessageReader reader;
    reader.add(bytes);
    isAccepted<std::invalid_argument>([&] {
        while (const auto message = reader.next()) {
            isAccepted<Json::exception>([&] { message->body.at("settings").get<Settings>(); });
            isAccepted<Json::exception>([&] {
                ModelDescription model = message->body.at("result");
                linkModules(model.modules);
            });
        }
    });
    isAccepted([&] { splitWords(bytes); });
}

// The program and then its weights, with a zero byte between them.
void exportProgram(std::string_view bytes)
{
    const std::size_t split = std::min(bytes.find('\0'), bytes.size());
    const ExportTexts texts{std::string(bytes.substr(0, split)),
                            std::string(bytes.substr(std::min(split + 1, bytes.size()))), R"({"config": {}})"};
    const auto parseAndCheck = [&] {
        const ExportProgram program = parseExportProgram(texts, [](const std::string &) { return 16; });
        std::vector<InputSpec> inputs;
        std::ranges::transform(program.inputs, std::back_inserter(inputs), exampleOf);
        checkExportInputs(program, inputs);
    };
    isAccepted([&] { isAccepted<std::invalid_argument>([&] { isAccepted<UnsupportedExport>(parseAndCheck); }); });
}

// Most changes to its text are no longer JSON, so this one takes the bytes as a list of changes to its values.
void exportContent(std::string_view bytes)
{
    static const Json original = Json::parse(exportSeedProgram);
    static const std::vector<Json::json_pointer> places = [] {
        std::vector<Json::json_pointer> all;
        const Json flat = original.flatten();
        for (const auto &leaf : flat.items()) {
            for (Json::json_pointer place(leaf.key()); !place.empty(); place.pop_back()) {
                if (std::ranges::find(all, place) == all.end())
                    all.push_back(place);
            }
        }
        return all;
    }();
    Json changed = original;
    for (bytes = bytes.substr(0, 32); bytes.size() >= 4; bytes.remove_prefix(4)) {
        const auto placeAt = [&](std::size_t at) { return places[littleEndian(bytes.substr(at, 2)) % places.size()]; };
        if (changed.contains(placeAt(0)))
            changed[placeAt(0)] = original[placeAt(2)];
    }
    exportProgram(changed.dump() + '\0' + exportSeedWeights);
}

Seeds exportSeeds()
{
    // A seed that is refused would test nothing beyond the refusal.
    parseExportProgram({exportSeedProgram, exportSeedWeights, R"({"config": {}})"},
                       [](const std::string &) { return 16; });
    return {Json::parse(exportSeedProgram).dump() + '\0' + exportSeedWeights};
}

void sizeExpression(std::string_view bytes)
{
    evaluateSizeExpression(bytes, [](const std::string &name) { return std::ssize(name); });
}

Seeds npySeeds()
{
    const std::string header = "{'descr': '>f4', 'fortran_order': False, 'shape': (2, 3), }\n";
    return {std::string("\x93NUMPY\x01\x00", 8) + static_cast<char>(header.size()) + '\0' + header
            + std::string(24, 'x')};
}

Seeds protocolSeeds()
{
    const ModelDescription model{"m.pt", smallProfile().modules, {{"forward", {{}}}}, {}};
    return {"banner\n" + encodeMessage({{{"settings", Settings{.inputs = {"x"}, .threads = 2}}}, "data"}),
            encodeMessage({{{"result", model}}, {}})};
}

} // namespace

std::span<const FuzzTarget> fuzzTargets()
{
    static const auto targets = std::to_array<FuzzTarget>({
        {"input", inputText,
         [] {
             return Seeds{"int64[1,128]:0..30522", "(2.5, [none, 1x3×4:ones])", "{a: @x.npy, 'b\\'': torch.Size([2])}"};
         }},
        {"filter", filterText, [] { return Seeds{"type:conv time > 1.5 ms memory<=10MiB", "aten::add path=\"a b\""}; }},
        {"npy", [](std::string_view bytes) { isAccepted([&] { decodeNpyHeader(bytes, bytes.size(), "fuzzed"); }); },
         npySeeds},
        {"pickle", [](std::string_view bytes) { countPickledObjects(bytes); },
         [] {
             return Seeds{"\x80\x02"
                          "cm\nM\nq\x01)\x81}(K\x05\x8a\x01zXub."};
         }},
        {"export", exportProgram, exportSeeds},
        {"export-content", exportContent, [] { return Seeds{"\x01\x01\x01\x01", "ABAB"}; }},
        {"size-expression", sizeExpression,
         [] {
             return Seeds{"Add(Mul(Integer(2), Symbol('s0', positive=True)), FloorDiv(Integer(-7), Integer(2)))",
                          "not (L['x'][0].size()[1] ** 9 << 3) % 4 == -math.trunc(0.5*max(1, 2)) // 3 or 1 / 2 > 0"};
         }},
        {"profile", showEverything, [] { return Seeds{encodeProfile(smallProfile())}; }},
        {"profile-content", profileContent<smallProfile>, contentSeeds<smallProfile>},
        {"recording-content", profileContent<recording>, contentSeeds<recording>},
        {"trace", trace, [] { return Seeds{trainingTrace().json().dump()}; }},
        {"trace-events", traceEvents, [] { return Seeds{"@ z1A!01D%11E&21F'91J@@2IA 1LB11MC 0CP00C  3A111"}; }},
        {"protocol", protocol, protocolSeeds},
    });
    return targets;
}

} // namespace lscope::test
