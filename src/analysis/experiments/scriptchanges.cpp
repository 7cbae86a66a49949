#include "analysis/experiments/scriptchanges.h"

#include "analysis/figures/blocks.h"
#include "analysis/figures/roofline.h"
#include "analysis/tables/folding.h"
#include "analysis/tables/summary.h"
#include "base/strings.h"

#include <cmath>
#include <format>
#include <map>

namespace lscope {
namespace {

// What decides whether a change could matter. The shares are those of one iteration.
struct Script
{
    Script(const Views &views, const ScriptFacts &known, int coreCount)
        : facts(known)
        , run(views.profile().run)
        , cores(coreCount)
    {
        const PhaseTimes times = phaseTimesOf(views);
        const auto shareOf = [&](Figure ns) {
            return percentOf(ns, views.table(View::Tree)->wholeNs).value_or(0) / 100;
        };
        data = shareOf(times.dataNs);
        optimizer = shareOf(times.optimizerNs);
        model = shareOf(times.forwardNs) + shareOf(times.backwardNs);
        for (const Row &row : views.table(View::Operators)->rows) {
            if (row.totalMacs > 0)
                (isConvolution(row.op) ? convolutions : matmuls) += shareOf(row.totalTimeNs);
        }
        const std::vector<std::string_view> types = productTypesOf(views.profile());
        isFloat32 = !types.empty() && types.front() == "float32";
    }

    // Enough to keep up with the rest. Each worker would repeat an iterable data set, unless that is made for them.
    int wantedWorkers() const
    {
        constexpr int mostWorkers = 16;
        const double needed = std::max(facts.workers, 1) * (facts.workers > 0 ? 1 : data) / std::max(1 - data, 0.01);
        const int most = facts.isIterable && facts.workers < 2 ? 1 : std::clamp(cores, 2, mostWorkers);
        return std::min(static_cast<int>(std::ceil(needed)) + 1, most);
    }

    const ScriptFacts &facts;
    const Run &run;
    int cores;
    bool isOnGpu = run.device != "cpu";
    bool isFloat32 = false;
    double data = 0, optimizer = 0, model = 0, convolutions = 0, matmuls = 0;
};

enum class Place : std::uint8_t { Loader, Optimizer, Model, Call, Top };

// In the code, {0} is the model's name, {1} the change's value, {2} the optimiser's class and {3} the device.
struct ScriptChange
{
    std::string_view name;
    double (*gain)(const Script &); // roughly the most that it could save, as a share of an iteration
    Place place;
    std::string_view code;
    std::string_view trainerSetting, lightningSetting; // where the framework has one
};

double noGain(const Script & /*script*/)
{
    return 0;
}

constexpr auto scriptChanges = std::to_array<ScriptChange>({
    {"workers=",
     [](const Script &was) {
         return !was.facts.loaderSource.empty() && was.wantedWorkers() > was.facts.workers ? was.data : 0;
     },
     Place::Loader, "DataLoader(..., num_workers={1}, persistent_workers=True)",
     "dataloader_num_workers={1}, dataloader_persistent_workers=True", ""},
    {"pin-memory",
     [](const Script &was) { return was.isOnGpu && !was.facts.loaderSource.empty() && !was.facts.isPinned ? 0.03 : 0; },
     Place::Loader, "DataLoader(..., pin_memory=True)", "dataloader_pin_memory=True", ""},
    {"bfloat16", [](const Script &was) { return was.isFloat32 ? 0.6 * (was.convolutions + was.matmuls) : 0; },
     Place::Call,
     "with torch.autocast(\"{3}\", dtype=torch.bfloat16):\n    ...  # the forward pass and the loss, but not "
     "backward()",
     "bf16=True", "precision=\"bf16-mixed\""},
    {"tf32",
     [](const Script &was) { return was.isFloat32 && was.isOnGpu && was.run.tf32 != "on" ? 0.5 * was.matmuls : 0; },
     Place::Model, "torch.set_float32_matmul_precision(\"high\")", "tf32=True", ""},
    {"channels-last", [](const Script &was) { return 0.3 * was.convolutions; }, Place::Model,
     "{0}.to(memory_format=torch.channels_last)", "", ""},
    {"cudnn-benchmark",
     [](const Script &was) { return was.isOnGpu && was.run.cudnnBenchmark != "on" ? 0.1 * was.convolutions : 0; },
     Place::Model, "torch.backends.cudnn.benchmark = True", "", "benchmark=True"},
    {"fused-optimizer", [](const Script &was) { return was.facts.fusable.empty() ? 0 : 0.7 * was.optimizer; },
     Place::Optimizer, "torch.optim.{2}(..., fused=True)", "optim=\"adamw_torch_fused\"", ""},
    {"compile", noGain, Place::Model, "{0}.compile()", "torch_compile=True", ""},
    {"expandable-segments", noGain, Place::Top,
     "import os\nos.environ[\"PYTORCH_CUDA_ALLOC_CONF\"] = \"expandable_segments:True\"", "", ""},
    {"checkpoint=", noGain, Place::Model, "", "", ""},
});

const ScriptChange &rowFor(std::string_view change)
{
    const std::string_view name = nameWithoutValue(change);
    return scriptChanges.at(std::ranges::find(scriptChanges, name, &ScriptChange::name) - scriptChanges.begin());
}

bool isIdentifier(std::string_view name)
{
    return !name.empty() && std::ranges::all_of(name, isWordCharacter) && !isDigit(name.front());
}

// A name comes from the model, and must not become code.
std::string moduleCode(const std::string &model, std::string_view path)
{
    if (path.empty())
        return model;
    if (std::ranges::all_of(split(path, '.'), isIdentifier))
        return std::format("{}.{}", model, path);
    std::string literal;
    for (const char letter : printable(path))
        literal += (letter == '"' || letter == '\\' ? "\\" : "") + std::string(1, letter);
    return std::format("{}.get_submodule(\"{}\")", model, literal);
}

struct Blocks
{
    std::string list; // the code for their container
    std::string slice;
    std::string otherThan; // a condition on `number` that holds for the rest; empty if there is none
};

Blocks blocksIn(std::string_view change, const std::string &model)
{
    const std::string_view path = change.substr(change.find('=') + 1);
    const std::size_t dot = path.rfind('.');
    const std::string list = moduleCode(model, dot == std::string_view::npos ? "" : path.substr(0, dot));
    const std::vector<std::string_view> ends = split(path.substr(dot + 1), '-');
    if (ends.front() == "*")
        return {list};
    const int end = std::stoi(std::string(ends.back())) + 1;
    return {list, std::format("[{}:{}]", ends.front(), end),
            std::format("number not in range({}, {})", ends.front(), end)};
}

// Empty for all blocks of a model that the Trainer's own setting checkpoints.
std::string checkpointCode(const Changes &changes, const ScriptFacts &facts, const std::string &model)
{
    std::vector<std::string> lines;
    for (const std::string &change : changes) {
        if (!change.starts_with("checkpoint="))
            continue;
        const Blocks blocks = blocksIn(change, model);
        if (facts.ownCheckpointing.empty()) {
            lines.push_back(std::format("for block in {}{}:\n    block.forward = partial(checkpoint, block.forward, "
                                        "use_reentrant=False)",
                                        blocks.list, blocks.slice));
        } else if (!blocks.otherThan.empty()) {
            lines.push_back(std::format("for number, block in enumerate({}):\n    if {}:\n        "
                                        "block.gradient_checkpointing = False",
                                        blocks.list, blocks.otherThan));
        }
    }
    if (lines.empty() && facts.framework == "trainer")
        return {};
    lines.insert(lines.begin(),
                 facts.ownCheckpointing.empty()
                     ? "from functools import partial\nfrom torch.utils.checkpoint import checkpoint"
                     : std::format("{}.{}_enable({{\"use_reentrant\": False}})", model, facts.ownCheckpointing));
    return joined(lines, "\n");
}

std::string shortSourceOf(std::string_view source)
{
    return printable(source.substr(source.rfind('/') + 1));
}

// With a comment that says where it belongs.
Edit placed(Place place, const std::string &code, const ScriptFacts &facts, const Run &run)
{
    const auto at = [&](const std::string &source, std::string_view where) {
        return Edit{std::format("# {} {}\n{}", where, shortSourceOf(source), code), source};
    };
    switch (place) {
    case Place::Loader:
        return at(facts.loaderSource, "Add this to the call at");
    case Place::Optimizer:
        return at(facts.optimizerSource, "Add this to the call at");
    case Place::Call:
        return at(facts.callSource, "Put this around");
    case Place::Top:
        return at(run.modelFile + ":1", "Put this before PyTorch is imported, at");
    default:
        break;
    }
    if (!facts.modelSource.empty())
        return at(facts.modelSource, "Put this before");
    return facts.framework.empty() ? at(facts.callSource, "Put this before the loop that reaches")
                                   : at(facts.loopSource, "Put this before");
}

} // namespace

Changes scriptCandidatesFor(const Views &original, const ScriptFacts &facts, int cores)
{
    constexpr double leastGain = 0.02;
    const Script was(original, facts, cores);
    std::multimap<double, std::string, std::greater<>> byGain;
    for (const ScriptChange &change : scriptChanges) {
        if (const double gain = change.gain(was); gain >= leastGain)
            byGain.emplace(gain, std::string(change.name)
                                     + (change.name == "workers=" ? std::to_string(was.wantedWorkers()) : ""));
    }
    Changes changes;
    for (const auto &[gain, name] : byGain)
        changes.push_back(name);
    return changes;
}

bool isWorthCompiling(const Views &original, const ScriptFacts &facts)
{
    constexpr double leastModelShare = 0.3;
    return !facts.isCompiled && Script(original, facts, 1).model >= leastModelShare;
}

Changes memoryCandidatesFor(const Views &original, const ScriptFacts &facts)
{
    const Script was(original, facts, 1);
    Changes changes;
    if (was.isOnGpu && !facts.hasExpandableSegments)
        changes.emplace_back("expandable-segments");
    if (!facts.fusable.empty())
        changes.emplace_back("fused-optimizer");
    if (was.isFloat32)
        changes.emplace_back("bfloat16");
    return changes;
}

CheckpointPlan::CheckpointPlan(const Views &original)
{
    constexpr double leastShare = 0.05; // of what all blocks make
    const Table &tree = *original.folded().table(View::Tree);
    const Folding &folding = *tree.folding;
    double whole = 0;
    for (std::int32_t row = 1; row < std::ssize(folding.modules) && original.profile().run.mode == Mode::Training;) {
        const Module &module = folding.modules[row];
        if (folding.copies[row] < 2 || module.subtreeEnd == row + 1) {
            ++row;
            continue;
        }
        const std::string &first = original.profile().modules[folding.firstCopy[row]].name;
        if (!first.empty() && first.size() < 9 && std::ranges::all_of(first, isDigit)
            && tree.rows[row].layerBytes > 0) {
            m_groups.push_back({module.path, std::stoi(first), folding.copies[row],
                                static_cast<double>(tree.rows[row].layerBytes.value_or(0))});
            whole += m_groups.back().bytes;
        }
        row = module.subtreeEnd;
    }
    std::erase_if(m_groups, [&](const Group &group) { return group.bytes < leastShare * whole; });
    std::ranges::stable_sort(m_groups, std::ranges::greater(),
                             [](const Group &group) { return group.bytes / group.count; });
}

int CheckpointPlan::blockCount() const
{
    int count = 0;
    for (const Group &group : m_groups)
        count += group.count;
    return count;
}

// The first blocks of a group go first, because the last one's activations are needed again at once.
Changes CheckpointPlan::changesFor(int blocks) const
{
    Changes changes;
    for (const Group &group : m_groups) {
        const int count = std::min(blocks, group.count);
        blocks -= count;
        const std::string start = group.path.substr(0, group.path.rfind('.') + 1) + std::to_string(group.firstNumber);
        if (count == group.count)
            changes.push_back("checkpoint=" + group.path);
        else if (count > 0)
            changes.push_back("checkpoint=" + start
                              + (count > 1 ? std::format("-{}", group.firstNumber + count - 1) : ""));
    }
    return changes;
}

Edit editFor(const Changes &changes, const ScriptFacts &facts, const Run &original)
{
    const std::string model = isIdentifier(facts.modelName) ? facts.modelName : "model";
    const std::string_view optimizer = facts.fusable;
    const std::string_view device = split(original.device, ':').front();
    std::vector<Edit> parts;
    std::vector<std::string> settings;
    bool hasCheckpointed = false;
    for (const std::string &change : changes) {
        const ScriptChange &row = rowFor(change);
        const std::string value = change.substr(row.name.size());
        const auto filled = [&](std::string_view code) {
            return std::vformat(code, std::make_format_args(model, value, optimizer, device));
        };
        const std::string_view setting = facts.framework == "trainer"     ? row.trainerSetting
                                         : facts.framework == "lightning" ? row.lightningSetting
                                                                          : "";
        if (!setting.empty()) {
            settings.push_back(filled(setting));
        } else if (!row.code.empty()) {
            parts.push_back(placed(row.place, filled(row.code), facts, original));
        } else if (std::exchange(hasCheckpointed, true)) {
            continue;
        } else if (const std::string code = checkpointCode(changes, facts, model); code.empty()) {
            settings.push_back(facts.ownCheckpointing + "=True");
        } else {
            parts.push_back(placed(row.place, code, facts, original));
        }
    }
    if (!settings.empty()) {
        parts.insert(
            parts.begin(),
            {std::format("# Add this to the settings of the trainer that runs at {}\n{}(..., {})",
                         shortSourceOf(facts.loopSource),
                         facts.framework == "trainer" ? "TrainingArguments" : "Trainer", joined(settings, ", ")),
             facts.loopSource});
    }
    return {joined(parts, "\n", [](const Edit &part) { return part.code; }), parts.empty() ? "" : parts.front().source};
}

} // namespace lscope
