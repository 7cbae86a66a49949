#include "fuzz/targets.h"

#include "engine/childprocess.h"
#include "engine/protocol.h"
#include "formats/npy.h"
#include "formats/picklescan.h"
#include "formats/profilefile.h"
#include "formats/report.h"
#include "formats/zip.h"
#include "profile/inputparser.h"
#include "profile/strings.h"
#include "support/profiles.h"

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
    for (const std::string &view : viewNames()) {
        report(views, {.view = view, .values = Values::Total, .width = 60});
        report(views, {.view = view, .format = Format::Json, .values = Values::Call});
    }
}

// Checksums stop almost every change to an archive, so this one changes its entries, laid end to end.
ZipEntries profileEntries()
{
    const std::string bytes = encodeProfile(smallProfile());
    const ZipReader archive = ZipReader::fromMemory(bytes);
    ZipEntries entries;
    for (const std::string &name : archive.names())
        entries.emplace_back(name, archive.read(name));
    return entries;
}

void profileContent(std::string_view bytes)
{
    static const ZipEntries original = profileEntries();
    ZipEntries entries = original;
    for (auto &[name, content] : entries) {
        content = bytes.substr(0, content.size());
        bytes.remove_prefix(content.size());
    }
    showEverything(zipped(entries, false));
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
        {"npy", [](std::string_view bytes) { isAccepted([&] { decodeNpy(std::string(bytes), "fuzzed"); }); }, npySeeds},
        {"pickle", [](std::string_view bytes) { countPickledObjects(bytes); },
         [] {
             return Seeds{"\x80\x02"
                          "cm\nM\nq\x01)\x81}(K\x05\x8a\x01zXub."};
         }},
        {"profile", showEverything, [] { return Seeds{encodeProfile(smallProfile())}; }},
        {"profile-content", profileContent,
         [] { return Seeds{joined(profileEntries(), "", [](const auto &entry) { return entry.second; })}; }},
        {"protocol", protocol, protocolSeeds},
    });
    return targets;
}

} // namespace lscope::test
