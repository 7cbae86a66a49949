#pragma once

#include "measure/capture.h"

namespace lscope::test {

// Writes a made-up capture of the modules Net, with `first` and `block`, and `block.fc`.
// Time passes only where it is told to, and each operator makes one node of autograd's.
class Script
{
public:
    enum Path : std::uint8_t { Net, First, Block, Fc };
    using Shapes = std::vector<std::vector<std::int64_t>>;

    Script();

    Script &onThread(std::uint8_t thread);
    Script &wait(std::int64_t ns);
    Script &call(Path module, const Shapes &inputs = {});
    Script &leave();
    Script &op(const std::string &name, const Shapes &inputs = {});
    Script &done(const Shapes &outputs = {});
    // A whole product of a 2×3 and a 3×4 matrix: 24 MACs.
    Script &product(std::int64_t ns, const std::string &name = "aten::mm");
    Script &layer(Path module, std::int64_t ns) { return call(module, {{2, 3}}).product(ns).leave(); }
    // Of the operator with this number among thread 0's; -1 only stores a gradient.
    Script &node(std::int64_t number, const std::string &name = "MmBackward0");
    Script &nodeDone();
    Script &range(const std::string &name);
    Script &rangeDone();
    Script &endIteration() { return add({.kind = Event::Kind::IterationEnd}); }

    Script &hold(std::int64_t address, std::int64_t bytes, BlockKind kind = BlockKind::Other,
                 std::int32_t owner = otherModule);
    Script &allocate(std::int64_t address, std::int64_t bytes, std::uint8_t flags = 0);
    Script &free(std::int64_t address) { return add({.kind = Event::Kind::Free, .key = address}); }
    Script &add(Event event);

    Capture capture() const;
    Profile profile() const;

private:
    OperandsId tensors(const Shapes &shapes);

    Capture m_capture;
    std::uint8_t m_thread = 0;
    std::int64_t m_nowNs = 0;
    std::array<std::int64_t, 4> m_nodesMade{}; // by thread
    std::vector<std::int32_t> m_ranges;
};

// Two iterations, each: data 5 µs, `first` 10 µs, `block.fc` 20 µs, a loss 1 µs, their backward steps of twice
// that, and Adam 7 µs. Each product has 24 MACs, and each gradient 48.
Script trainingScript(int iterations = 2);

// Three uneven iterations, whose mean is 1.1 ms. They wait 300, 520 and 980 µs for data. Then `first` takes 50 µs and
// `block.fc` 100 µs, backward takes twice that, and a loop of 500 tiny operators takes 50 µs. `first` has 1,000 bytes
// of weights. `block.fc` keeps 4,000 bytes for backward, or 7,000 in the iteration of that index. Each tiny operator
// makes 100 bytes, which the next one frees.
Profile unevenTrainingProfile(int largerIteration = -1);

// One iteration of 10 ms of a rank whose `block.fc` takes 1 ms and `lateNs` more. It spends the rest waiting for gloo.
Profile rankProfile(std::int64_t rank, std::int64_t lateNs = 0);

} // namespace lscope::test
