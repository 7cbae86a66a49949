#include "support/captures.h"

#include "measure/collectivewaits.h"
#include "measure/profileof.h"

#include <algorithm>

namespace lscope::test {

using Kind = Event::Kind;

Script::Script()
    : m_capture{.run = {.modelFile = "train.py",
                        .device = "cpu",
                        .mode = Mode::Training,
                        .threads = 1,
                        .origin = Origin::Python,
                        .isRecording = true},
                .modules = {{-1, "", "Net"}, {0, "first", "Linear"}, {0, "block", "Block"}, {2, "fc", "Linear"}},
                .hasMemory = true}
{
    linkModules(m_capture.modules);
    add({});
}

Script &Script::add(Event event)
{
    if (event.isTimed()) {
        event.thread = m_thread;
        event.amount = m_nowNs;
        event.key = event.kind == Kind::NodeBegin ? event.key : m_nodesMade.at(m_thread);
    }
    m_capture.events.push_back(event);
    return *this;
}

OperandsId Script::tensors(const Shapes &shapes)
{
    std::vector<std::int64_t> words;
    for (const std::vector<std::int64_t> &shape : shapes) {
        words.push_back(operandWord(OperandTag::Tensor, shape.size(), NumberKind::Other, 4));
        std::ranges::copy(shape, std::back_inserter(words));
    }
    return m_capture.operands.add(words);
}

Script &Script::onThread(std::uint8_t thread)
{
    m_thread = thread;
    return *this;
}

Script &Script::wait(std::int64_t ns)
{
    m_nowNs += ns;
    return *this;
}

Script &Script::call(Path module, const Shapes &inputs)
{
    return add({.kind = Kind::CallBegin, .subject = module, .operands = tensors(inputs)});
}

Script &Script::leave()
{
    return add({.kind = Kind::CallEnd});
}

Script &Script::op(const std::string &name, const Shapes &inputs)
{
    add({.kind = Kind::OperatorBegin, .subject = m_capture.operators.define(name).id, .operands = tensors(inputs)});
    ++m_nodesMade.at(m_thread);
    return *this;
}

Script &Script::done(const Shapes &outputs)
{
    return add({.kind = Kind::OperatorEnd, .operands = tensors(outputs)});
}

Script &Script::product(std::int64_t ns, const std::string &name)
{
    return op(name, {{2, 3}, {3, 4}}).wait(ns).done({{2, 4}});
}

Script &Script::node(std::int64_t number, const std::string &name)
{
    return add({.kind = Kind::NodeBegin, .text = TextPool(m_capture.texts).add(name), .key = number});
}

Script &Script::nodeDone()
{
    return add({.kind = Kind::NodeEnd});
}

Script &Script::range(const std::string &name)
{
    const auto [role, title] = roleOfRange(name);
    m_ranges.push_back(static_cast<std::int32_t>(m_capture.events.size()));
    return add({.kind = Kind::RangeBegin,
                .detail = static_cast<std::uint8_t>(role),
                .subject = m_ranges.back(),
                .text = TextPool(m_capture.texts).add(std::string(title))});
}

Script &Script::rangeDone()
{
    add({.kind = Kind::RangeEnd, .subject = m_ranges.back()});
    m_ranges.pop_back();
    return *this;
}

Script &Script::hold(std::int64_t address, std::int64_t bytes, BlockKind kind, std::int32_t owner)
{
    return add({.kind = Kind::Held,
                .detail = static_cast<std::uint8_t>(kind),
                .subject = owner,
                .amount = bytes,
                .key = address});
}

Script &Script::allocate(std::int64_t address, std::int64_t bytes, std::uint8_t flags)
{
    return add({.kind = Kind::Allocation, .flags = flags, .amount = bytes, .key = address});
}

Capture Script::capture() const
{
    return Script(*this).onThread(0).add({}).m_capture;
}

Profile Script::profile() const
{
    return profileOf(capture());
}

Script trainingScript(int iterations)
{
    Script script;
    script.hold(1, 1000, BlockKind::Weights, Script::First);
    for (std::int64_t iteration = 0; iteration < iterations; ++iteration) {
        script.range("enumerate(DataLoader)#_SingleProcessDataLoaderIter.__next__")
            .wait(5000)
            .free(2)
            .allocate(2, 100)
            .rangeDone();
        script.call(Script::Net, {{2, 3}})
            .layer(Script::First, 10'000)
            .call(Script::Block)
            .layer(Script::Fc, 20'000)
            .leave()
            .leave();
        script.op("aten::sum").wait(1000).done().onThread(1);
        script.node(3 * iteration + 2, "SumBackward0").wait(2000).nodeDone();
        script.node(3 * iteration + 1).product(20'000).product(20'000).nodeDone();
        script.node(3 * iteration).product(10'000).product(10'000).allocate(3, 1000).nodeDone();
        script.node(-1, "torch::autograd::AccumulateGrad").nodeDone().onThread(0);
        script.range("Optimizer.step#Adam.step").wait(7000).free(3).endIteration().rangeDone();
    }
    return script;
}

Profile unevenTrainingProfile(int largerIteration)
{
    constexpr std::int64_t tinyCount = 500;
    Script script;
    script.hold(1, 1000, BlockKind::Weights, Script::First);
    for (std::int64_t iteration = 0; const std::int64_t dataNs : {300'000, 520'000, 980'000}) {
        script.range("enumerate(DataLoader)#_SingleProcessDataLoaderIter.__next__").wait(dataNs).rangeDone();
        script.call(Script::Net, {{2, 3}}).layer(Script::First, 50'000).call(Script::Block).call(Script::Fc);
        script.product(100'000).allocate(2, iteration == largerIteration ? 7000 : 4000).leave().leave().leave();
        const std::int64_t node = iteration++ * (tinyCount + 2);
        script.onThread(1).node(node + 1).product(200'000).free(2).nodeDone();
        script.node(node).product(100'000).nodeDone().onThread(0);
        for (std::int64_t tiny = 0; tiny < tinyCount; ++tiny)
            script.op("aten::add").allocate(10 + tiny, 100).free(9 + tiny).wait(100).done();
        script.free(9 + tinyCount).endIteration();
    }
    return script.profile();
}

Profile rankProfile(std::int64_t rank, std::int64_t lateNs)
{
    Script script;
    script.call(Script::Net).layer(Script::First, 1'000'000).call(Script::Block).layer(Script::Fc, 1'000'000 + lateNs);
    script.leave().leave().node(1).product(1'000'000).op("c10d::allreduce_").done().nodeDone();
    script.onThread(1).range("gloo:all_reduce").op("aten::copy_").wait(7'000'000 - lateNs).done().rangeDone();
    Capture capture = script.onThread(0).endIteration().capture();
    capture.run.rank = rank;
    addCollectiveWaits(capture);
    return profileOf(capture);
}

} // namespace lscope::test
