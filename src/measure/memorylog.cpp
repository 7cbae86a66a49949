#include "measure/memorylog.h"

#include <algorithm>
#include <unordered_map>

namespace lscope {
namespace {

// Replays the log, and follows each block from its allocation to its free.
class BlockTracker
{
public:
    BlockTracker(const MemoryLog &log, const std::vector<std::size_t> &momentPositions, const Profile &profile)
        : m_log(log)
        , m_momentPositions(momentPositions)
        , m_steps(profile.steps)
    {}

    std::vector<Block> run()
    {
        for (const MemoryLog::Held &held : m_log.held)
            add(held.address, held.block);
        auto sighting = m_log.sightings.begin();
        for (std::size_t position = 0; position <= m_log.events.size(); ++position) {
            for (; sighting != m_log.sightings.end() && sighting->position <= position; ++sighting)
                see(*sighting);
            if (position == m_log.events.size() || m_steps.empty())
                continue;
            moveTo(position);
            const AllocatorEvent &event = m_log.events[position];
            event.bytes > 0 ? allocate(event) : release(event, position);
        }
        std::erase_if(m_blocks, [](const Block &block) { return block.firstMoment >= block.endMoment; });
        return std::move(m_blocks);
    }

private:
    void moveTo(std::size_t position)
    {
        while (m_step + 1 < std::ssize(m_steps) && m_log.steps[m_step].end <= position)
            ++m_step;
        while (m_nextMoment < std::ssize(m_momentPositions) && m_momentPositions[m_nextMoment] <= position)
            ++m_nextMoment;
    }

    void add(const void *address, Block block)
    {
        block.endMoment = static_cast<std::int32_t>(m_momentPositions.size());
        m_blockAt[address] = m_blocks.size();
        m_blocks.push_back(block);
    }

    void allocate(const AllocatorEvent &event)
    {
        const Step &step = m_steps[m_step];
        add(event.address, {.bytes = event.bytes,
                            .kind = step.phase == Phase::Forward ? BlockKind::Activation : BlockKind::Gradient,
                            .module = step.module,
                            .step = m_step,
                            .firstMoment = m_nextMoment});
    }

    void release(const AllocatorEvent &event, std::size_t position)
    {
        const auto entry = m_blockAt.extract(event.address);
        // As in the ledger, what was there before the pass counts throughout.
        if (!entry || m_blocks[entry.mapped()].step < 0)
            return;
        Block &block = m_blocks[entry.mapped()];
        block.endMoment = m_nextMoment;
        // No hook sees what autograd saved or what an operator keeps to itself, but its last user frees it.
        if (position >= m_log.steps[m_step].begin && position < m_log.steps[m_step].end) {
            block.lastUseStep = m_step;
            if (block.step == m_step)
                block.kind = BlockKind::Scratch;
        }
    }

    void see(const MemoryLog::Sighting &sighting)
    {
        const auto entry = m_blockAt.find(sighting.address);
        if (entry == m_blockAt.end())
            return;
        Block &block = m_blocks[entry->second];
        block.lastUseStep = std::max(block.lastUseStep, sighting.usingStep);
        if (block.content == 0)
            block.content = sighting.content;
    }

    const MemoryLog &m_log;
    const std::vector<std::size_t> &m_momentPositions;
    const std::vector<Step> &m_steps;
    std::int32_t m_step = 0; // that the event in hand belongs to, with the bookkeeping before it
    std::int32_t m_nextMoment = 0;
    std::vector<Block> m_blocks;
    std::unordered_map<const void *, std::size_t> m_blockAt;
};

} // namespace

void settleMemory(const MemoryLog &log, Profile &profile)
{
    const Ledger ledger(log.events, profile.run.initialBytes);
    std::vector<std::size_t> momentPositions{0, 0};
    for (std::size_t step = 0; step < profile.steps.size(); ++step) {
        const std::size_t from = momentPositions.back();
        const auto [begin, end] = log.steps[step];
        profile.steps[step].memory = ledger.during(from, begin, end);
        momentPositions.insert(momentPositions.end(), {ledger.peakPosition(from, begin, end), end});
    }
    for (std::size_t op = 0; op < profile.operators.size(); ++op)
        profile.operators[op].memory =
            ledger.during(log.operators[op].begin, log.operators[op].begin, log.operators[op].end);
    profile.blocks = BlockTracker(log, momentPositions, profile).run();
}

} // namespace lscope
