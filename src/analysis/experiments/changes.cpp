#include "analysis/experiments/changes.h"

#include "analysis/figures/roofline.h"
#include "analysis/tables/views.h"
#include "base/strings.h"

#include <format>
#include <set>

namespace lscope {
namespace {

// "1×64×56×56" has four.
std::size_t dimensionsIn(std::string_view shape)
{
    const std::size_t sign = shape.find("×");
    return sign == std::string_view::npos ? 1 : 1 + dimensionsIn(shape.substr(sign + 1));
}

// Of a plain tensor of floating-point numbers; none for any other input.
std::optional<std::size_t> dimensionsOf(const Input &input)
{
    if (!input.text.starts_with("float") && !input.text.starts_with("bfloat"))
        return std::nullopt;
    return std::ranges::count(input.text, ',') + 1;
}

// A container of tensors, or a file of them.
bool mayHoldFloats(const Input &input)
{
    return contains(input.text, "float") || contains(input.text, "@");
}

// What decides whether a change applies.
struct Original
{
    explicit Original(const Profile &profile)
        : run(profile.run)
    {
        for (const Operator &op : profile.operators) {
            const std::string_view name = profile.text(op.name);
            const bool isConvolving = op.macs > 0 && isConvolution(name);
            convolves |= isConvolving;
            convolvesImages |= isConvolving && dimensionsIn(profile.text(op.tensors.outputShapes)) > 3;
            hasLinear |= name == "aten::linear" && profile.text(op.macType) == "float32";
        }
        const Views views({std::shared_ptr<void>(), &profile});
        for (const Row &row : views.table(View::Operators)->rows) {
            wholeNs += totalNsOf(row);
            (isConvolution(row.op) ? convolutionsNs : matmulsNs) += row.macs > 0 ? totalNsOf(row) : 0;
        }
        const std::vector<std::string_view> types = productTypesOf(profile);
        hasProducts = !types.empty();
        isFloat32 = run.dtype.empty() && (types.empty() || types.front() == "float32");
    }

    // Roughly the most that the change could save. Fewer threads help where there is little to multiply.
    double gainNsOf(std::string_view change) const
    {
        if (isOneOf(change, "channels-last cudnn-benchmark"))
            return 0.3 * convolutionsNs;
        if (isOneOf(change, "int8 tf32"))
            return 0.5 * matmulsNs;
        if (change.starts_with("threads="))
            return 0.1 * (wholeNs - convolutionsNs - matmulsNs);
        return (change == "bfloat16" ? 0.6 : 0.05) * (convolutionsNs + matmulsNs); // float16 is its second best
    }

    const Run &run;
    double wholeNs = 0, convolutionsNs = 0, matmulsNs = 0; // of the operators
    bool isOnCpu = run.device == "cpu";
    bool convolves = false, convolvesImages = false, hasLinear = false, hasProducts = false, isFloat32 = false;
};

struct ChangeKind
{
    std::string_view name, family;
    std::string_view title; // as a what-if
    std::string_view code;  // with {} for its value. A conversion has none, since several make one call of to()
    bool (*applies)(const Original &);
    void (*make)(Settings &, int value);
};

constexpr auto changeTable = std::to_array<ChangeKind>({
    {"channels-last", "layout", "&Channels-Last", "",
     [](const Original &was) { return was.convolvesImages && !was.run.channelsLast; },
     [](Settings &settings, int) { settings.channelsLast = true; }},
    {"bfloat16", "type", "Half Precision, &bfloat16", "", [](const Original &was) { return was.isFloat32; },
     [](Settings &settings, int) { settings.dtype = "bfloat16"; }},
    {"int8", "type", "", "model = torch.ao.quantization.quantize_dynamic(model, {{torch.nn.Linear}})",
     [](const Original &was) {
         return was.isFloat32 && was.isOnCpu && was.hasLinear && was.run.mode == Mode::Inference;
     },
     [](Settings &settings, int) { settings.int8Weights = true; }},
    {"tf32", "type", "", "torch.set_float32_matmul_precision('high')",
     [](const Original &was) { return was.isFloat32 && !was.isOnCpu && was.hasProducts && was.run.tf32 != "on"; },
     [](Settings &settings, int) { settings.tf32 = true; }},
    {"cudnn-benchmark", "cudnn", "", "torch.backends.cudnn.benchmark = True",
     [](const Original &was) { return !was.isOnCpu && was.convolves && was.run.cudnnBenchmark != "on"; },
     [](Settings &settings, int) { settings.cudnnBenchmark = true; }},
    {"threads=", "threads", "", "torch.set_num_threads({})", [](const Original &was) { return was.isOnCpu; },
     [](Settings &settings, int count) { settings.threads = count; }},
    {"float16", "type", "Half Precision, &float16", "", [](const Original &was) { return was.isFloat32; },
     [](Settings &settings, int) { settings.dtype = "float16"; }},
    {"compile", "compiler", "", "model = torch.compile(model)", [](const Original &) { return false; },
     [](Settings &settings, int) { settings.compiles = true; }},
});

// With its value, or 0.
std::pair<const ChangeKind &, int> changeNamed(std::string_view text)
{
    const std::size_t end = nameWithoutValue(text).size();
    return {
        changeTable.at(std::ranges::find(changeTable, text.substr(0, end), &ChangeKind::name) - changeTable.begin()),
        end < text.size() ? std::stoi(std::string(text.substr(end))) : 0};
}

std::vector<std::string> conversionsFor(const Settings &changed, const Run &original)
{
    const bool hasVolumes =
        std::ranges::any_of(original.inputs, [](const Input &input) { return dimensionsOf(input) == 5; });
    std::vector<std::string> statements;
    const auto convert = [&](const std::string &name, bool takesLayout) {
        std::vector<std::string> arguments;
        if (!changed.dtype.empty())
            arguments.push_back("torch." + changed.dtype);
        if (takesLayout && changed.channelsLast)
            arguments.push_back(std::format("memory_format=torch.channels_last{}", hasVolumes ? "_3d" : ""));
        if (!arguments.empty())
            statements.push_back(std::format("{0} = {0}.to({1})", name, joined(arguments, ", ")));
    };
    convert("model", true);
    for (const Input &input : original.inputs) {
        // A name comes from the model, and must not become code.
        const bool isName =
            !input.name.empty() && std::ranges::all_of(input.name, isWordCharacter) && !isDigit(input.name.front());
        if (!isName && original.inputs.size() > 1)
            continue;
        const std::string name = original.inputs.size() == 1 ? "x" : input.name;
        if (const auto dimensions = dimensionsOf(input))
            convert(name, dimensions == (hasVolumes ? 5 : 4));
        else if (!changed.dtype.empty() && mayHoldFloats(input))
            statements.push_back(std::format("{0} = torch.utils._pytree.tree_map_only(torch.Tensor, lambda t: "
                                             "t.to(torch.{1}) if t.is_floating_point() else t, {0})",
                                             name, changed.dtype));
    }
    return statements;
}

} // namespace

Changes candidatesFor(const Profile &original, int cores)
{
    const Original was(original);
    Changes changes;
    for (const ChangeKind &change : changeTable) {
        if (change.applies(was) && change.family != "threads")
            changes.emplace_back(change.name);
        for (const int threads : std::set<int, std::greater<>>{cores, cores / 2, was.run.threads / 2}) {
            if (change.applies(was) && change.family == "threads" && threads > 0 && threads != was.run.threads)
                changes.push_back(std::format("{}{}", change.name, threads));
        }
    }
    std::ranges::stable_sort(changes, std::ranges::greater(),
                             [&](const std::string &name) { return was.gainNsOf(name); });
    return changes;
}

std::vector<std::pair<std::string, std::string>> whatIfsFor(const Run &original, int cores)
{
    std::vector<std::pair<std::string, std::string>> offers;
    for (const ChangeKind &change : changeTable) {
        if (!change.title.empty())
            offers.emplace_back(change.name, change.title);
    }
    const int most = std::max(cores, original.threads);
    for (int power = 1; power < 2 * most; power *= 2) {
        if (const int threads = std::min(power, most); threads != original.threads)
            offers.emplace_back(std::format("threads={}", threads), counted(threads, "Thread"));
    }
    return offers;
}

Changes inTableOrder(Changes changes)
{
    std::ranges::stable_sort(changes, {}, [](const std::string &change) {
        const auto *kind = std::ranges::find(changeTable, nameWithoutValue(change), &ChangeKind::name);
        return kind == changeTable.end() ? -1 : kind - changeTable.begin();
    });
    return changes;
}

std::string_view nameWithoutValue(std::string_view change)
{
    return change.substr(0, contains(change, "=") ? change.find('=') + 1 : change.size());
}

std::string_view familyOf(std::string_view change)
{
    const auto *kind = std::ranges::find(changeTable, nameWithoutValue(change), &ChangeKind::name);
    return kind == changeTable.end() ? nameWithoutValue(change)
                                     : kind->family; // one that only scripts have stands alone
}

Settings withChanges(Settings settings, const Changes &changes)
{
    for (const std::string &name : changes) {
        const auto [change, value] = changeNamed(name);
        change.make(settings, value);
    }
    return settings;
}

std::string codeFor(const Changes &changes, const Run &original)
{
    std::vector<std::string> statements = conversionsFor(withChanges({}, changes), original);
    for (const std::string &name : changes) {
        if (const auto [change, value] = changeNamed(name); !change.code.empty())
            statements.push_back(std::vformat(change.code, std::make_format_args(value)));
    }
    return joined(statements, "; ");
}

} // namespace lscope
