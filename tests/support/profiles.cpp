#include "support/profiles.h"

#include <algorithm>
#include <numeric>
#include <stdexcept>

namespace lscope::test {

Profile smallProfile()
{
    Profile profile;
    profile.run = {.modelFile = "/models/small.pt",
                   .method = "forward",
                   .inputs = {{"x", "float32[1,4]", InputSource::Guessed}},
                   .device = "cpu",
                   .deviceName = "Test CPU",
                   .threads = 2,
                   .warmup = 1,
                   .initialBytes = 10'000};
    profile.modules = {{-1, "", "Net", "", 65, 260, 0, 0},      {0, "stem", "Conv2d", "3, 8", 30, 120, 30, 120},
                       {0, "block", "Block", "", 20, 80, 0, 0}, {2, "fc", "Linear", "", 20, 80, 20, 80},
                       {0, "idle", "Linear", "", 5, 20, 5, 20}, {0, "=head", "Linear", "", 10, 40, 10, 40}};
    linkModules(profile.modules);
    TextPool texts(profile.texts);
    const Tensors tensors{texts.add("1×4"), texts.add("1×8"), 16, 32};
    const TextId add = texts.add("aten::add_");
    const TextId linear = texts.add("aten::linear");
    const TextId relu = texts.add("aten::relu");
    profile.calls = {{0, 0, 5, tensors}, {1, 0, 1, tensors}, {2, 1, 4, tensors},
                     {3, 1, 2, tensors}, {3, 3, 4, tensors}, {5, 4, 5, tensors}};
    profile.steps = {{1, 0, texts.add("3, 8"), texts.add("net.py:7"), tensors, {1000, 0, 11'000, 11'000}},
                     {3, 0, 0, 0, tensors, {200, 800, 11'200, 12'000}},
                     {2, add, 0, 0, tensors, {0, 0, 10'200, 11'200}},
                     {3, 0, 0, 0, tensors, {200, 100, 10'200, 10'500}},
                     {5, 0, 0, 0, tensors, {40, 0, 10'040, 10'240}}};
    const Memory some{8, 0, 10'008, 10'008};
    profile.operators = {{0, texts.add("aten::conv2d"), 5000, 500, notMeasured, tensors, some},
                         {1, linear, 700, 70, 30, tensors, some},
                         {1, relu, 0, 0, 10, tensors, some},
                         {2, add, 0, 0, notMeasured, tensors, some},
                         {3, linear, 700, 70, 9, tensors, some},
                         {3, relu, 0, 0, 9, tensors, some},
                         {4, linear, 100, 10, notMeasured, tensors, some}};
    using enum BlockKind;
    profile.blocks = {{9000, Weights, texts.add("weight 8×3"), 1, -1, 0, 0, 12},
                      {1000, Input, tensors.inputShapes, 0, -1, 0, 0, 12},
                      {1000, Activation, tensors.outputShapes, 1, 0, 2, 2, 7},
                      {800, Scratch, 0, 3, 1, 1, 4, 5},
                      {200, Activation, tensors.outputShapes, 3, 1, 3, 4, 9},
                      {200, Activation, tensors.outputShapes, 3, 3, 4, 8, 11},
                      {100, Scratch, 0, 3, 3, 3, 8, 9},
                      {40, Activation, tensors.outputShapes, 5, 4, -1, 10, 12}};
    profile.stepTimes.ns = {100, 400, 50, 200, 250, /**/ 90, 300, 50, 290, 250, /**/ 500, 420, 50, 190, 250};
    profile.hookedPassNs = {1000, 980, 1410};
    profile.plainPassNs = {990, 800, 500};
    return profile;
}

Profile longProfile(std::int32_t steps)
{
    Profile profile;
    profile.run = {.modelFile = "long.pt", .method = "forward", .device = "cpu", .threads = 1, .initialBytes = 4096};
    profile.modules = {{.type = "Sequential"}};
    profile.calls = {{0, 0, steps, {}}};
    const TextId tanh = TextPool(profile.texts).add("aten::tanh");
    for (std::int32_t step = 0; step < steps; ++step) {
        const std::int64_t bytes = 64 + step * 7919LL % 1000;
        profile.modules.push_back({0, std::to_string(step), "Tanh"});
        profile.calls.push_back({step + 1, step, step + 1, {}});
        profile.steps.push_back({step + 1, 0, 0, 0, {}, {bytes, 0, 4096 + bytes, 4096 + 2 * bytes}});
        profile.operators.push_back({.step = step, .name = tanh});
        profile.stepTimes.ns.push_back(step == steps / 2 ? 90'000 : 1000 + step * 104729LL % 2000);
    }
    linkModules(profile.modules);
    profile.hookedPassNs = profile.plainPassNs = {steps * 2000LL};
    return profile;
}

Profile layeredProfile(const std::vector<std::int64_t> &microseconds)
{
    constexpr int passes = 9;
    Profile profile = longProfile(static_cast<std::int32_t>(microseconds.size()));
    profile.stepTimes.ns.clear();
    for (int pass = 0; pass < passes; ++pass) {
        for (const std::int64_t time : microseconds)
            profile.stepTimes.ns.push_back(1000 * time);
    }
    profile.hookedPassNs.assign(passes, 1000 * std::reduce(microseconds.begin(), microseconds.end()));
    profile.plainPassNs = profile.hookedPassNs;
    return profile;
}

Profile ratedProfile(const std::vector<RatedLayer> &layers)
{
    std::vector<std::int64_t> microseconds(layers.size());
    std::ranges::transform(layers, microseconds.begin(), &RatedLayer::microseconds);
    Profile profile = layeredProfile(microseconds);
    profile.run.peakRates = {{{"float32", 100e9}, {"float16", 2e9}}, {{0, 10e9}}};
    TextPool texts(profile.texts);
    for (Operator &op : profile.operators) {
        const RatedLayer &layer = layers[op.step];
        op.name = texts.add(layer.op);
        op.macs = layer.macs;
        op.macBytes = layer.macs > 0 ? layer.bytes : 0;
        op.macType = layer.macs > 0 ? texts.add(layer.type) : 0;
        op.tensors = {0, texts.add("1×8×4×4"), layer.bytes / 2, layer.bytes / 2};
    }
    return profile;
}

Profile transformerProfile(std::int32_t iterations)
{
    constexpr std::int32_t blocks = 30;
    constexpr std::int64_t weightBytes = 2 * blocks * 1000;
    Profile profile;
    profile.run = {.modelFile = "chat.py",
                   .device = "cpu",
                   .threads = 1,
                   .initialBytes = weightBytes,
                   .origin = Origin::Python,
                   .isRecording = true};
    profile.modules = {
        {-1, "", "Lm", "", 15'000, 60'000}, {0, "embed", "Embedding"}, {0, "layers", "ModuleList", "", 15'000, 60'000}};
    for (std::int32_t block = 0; block < blocks; ++block) {
        const auto parent = static_cast<std::int32_t>(profile.modules.size());
        profile.modules.insert(profile.modules.end(), {{2, std::to_string(block), "Block", "", 500, 2000},
                                                       {parent, "attn", "Attention", "", 250, 1000, 250, 1000},
                                                       {parent, "mlp", "Mlp", "", 250, 1000, 250, 1000}});
    }
    profile.modules.push_back({0, "head", "Linear"});
    linkModules(profile.modules);

    const TextId product = TextPool(profile.texts).add("aten::mm");
    const auto call = [&](std::int32_t module, std::int32_t steps, std::int64_t ns) {
        const std::int32_t first = profile.allSteps().end;
        profile.calls.push_back({module, first, first + steps});
        for (std::int32_t step = first; step < first + steps; ++step) {
            const Memory memory{100, 0, weightBytes + 100, weightBytes + (step == 0 ? 100 : 200)};
            profile.steps.push_back({module, steps > 1 ? product : 0, 0, 0, {}, memory});
            profile.operators.push_back({step, product, 7, 7, ns, {}, memory});
            profile.stepTimes.ns.push_back(ns);
            profile.blocks.push_back({100, BlockKind::Activation, 0, module, step, -1, Moment{step + 1}.index(),
                                      Moment{step + 2, true}.index()});
        }
    };
    for (std::int32_t iteration = 0; iteration < iterations; ++iteration) {
        const std::int32_t first = profile.allSteps().end;
        call(1, 1, 50'000);
        for (std::int32_t block = 0; block < blocks; ++block) {
            call(4 + 3 * block, 5, 2000);
            call(5 + 3 * block, 5, 3000);
        }
        call(3 + 3 * blocks, 1, 200'000);
        profile.ranges.push_back({RangeKind::Iteration, 0, {first, profile.allSteps().end}});
        profile.hookedPassNs.push_back(1'000'000);
    }
    const std::int32_t endMoment = Moment{profile.allSteps().end + 1}.index();
    profile.blocks.back().endMoment = endMoment;
    for (std::int32_t module = 0; module < std::ssize(profile.modules); ++module) {
        if (profile.modules[module].ownParams > 0)
            profile.blocks.push_back({1000, BlockKind::Weights, 0, module, -1, -1, 0, endMoment});
    }
    return profile;
}

Views viewsOf(Profile profile)
{
    return Views(std::make_shared<const Profile>(std::move(profile)));
}

const Row &rowAt(const Table &table, std::string_view path, std::string_view op)
{
    const auto found = std::ranges::find_if(table.rows, [&](const Row &row) {
        return row.path == path && row.op == op && row.subject.kind != Subject::Kind::Start;
    });
    if (found == table.rows.end())
        throw std::out_of_range("no row for " + std::string(path) + ' ' + std::string(op));
    return *found;
}

} // namespace lscope::test
