#include "live/sideheap.h"
#include "support/testing.h"

#include <algorithm>
#include <future>
#include <random>
#include <span>

namespace lscope::test {
namespace {

// Whether blocks of any size keep what is written into them, while others come and go.
bool blocksStayWhole(std::uint8_t seed)
{
    std::mt19937 random(seed);
    std::array<std::span<std::uint8_t>, 40> blocks;
    bool areWhole = true;
    for (int turn = 0; turn < 3000; ++turn) {
        const std::size_t place = random() % blocks.size();
        const auto filling = static_cast<std::uint8_t>(seed + place);
        std::span<std::uint8_t> &block = blocks.at(place);
        areWhole = areWhole && std::ranges::count(block, filling) == std::ssize(block)
                   && sideheap::release(block.data()) == (block.data() != nullptr);
        const std::size_t bytes = random() % 5000 >> random() % 13;
        block = {static_cast<std::uint8_t *>(sideheap::allocate(bytes)), bytes};
        if (block.data() == nullptr || reinterpret_cast<std::uintptr_t>(block.data()) % alignof(std::max_align_t) != 0)
            return false;
        std::ranges::fill(block, filling);
    }
    return std::ranges::all_of(blocks, [](auto block) { return sideheap::release(block.data()); }) && areWhole;
}

} // namespace

class SideHeapTest : public QObject
{
    Q_OBJECT

private slots:
    void init() { sideheap::setOpen(true); }
    void cleanup() { sideheap::setOpen(false); }

    void blocksStayWholeOnSeveralThreads()
    {
        auto other = std::async(std::launch::async, blocksStayWhole, 100);
        QVERIFY(blocksStayWhole(1));
        QVERIFY(other.get());
    }

    void itTakesBlocksBackOnceClosedAndOnlyItsOwn()
    {
        void *block = sideheap::allocate(sideheap::largestBlock);
        QCOMPARE(sideheap::allocate(sideheap::largestBlock + 1), nullptr);
        sideheap::setOpen(false);
        QCOMPARE(sideheap::allocate(1), nullptr);
        QVERIFY(sideheap::release(block));
        QVERIFY(!sideheap::release(std::make_unique<int>().get()));
    }

    void itClosesWhenFullAndGivesItsBlocksOutAgain()
    {
        std::vector<void *> blocks;
        while (void *block = sideheap::allocate(sideheap::largestBlock))
            blocks.push_back(block);
        QCOMPARE_LE(blocks.size() * sideheap::largestBlock, sideheap::spaceBytes);
        QCOMPARE_GE(4 * blocks.size() * sideheap::largestBlock, sideheap::spaceBytes);
        QVERIFY(std::ranges::all_of(blocks, sideheap::release));
        QCOMPARE(sideheap::allocate(sideheap::largestBlock), nullptr);
        sideheap::setOpen(true);
        void *again = sideheap::allocate(sideheap::largestBlock);
        QVERIFY(std::ranges::find(blocks, again) != blocks.end());
        sideheap::release(again);
    }
};

REGISTER_TEST(SideHeapTest)

} // namespace lscope::test

#include "sideheaptest.moc"
