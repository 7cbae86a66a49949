#include "live/hostblocks.h"
#include "live/packedevents.h"
#include "support/testing.h"

#include <map>
#include <random>

namespace lscope::test {
namespace {

auto fieldsOf(const Event &event)
{
    return std::tuple(event.kind, event.flags, event.thread, event.detail, event.subject, event.operands, event.text,
                      event.amount, event.key);
}

bool areEqual(const std::vector<Event> &left, const std::vector<Event> &right)
{
    return std::ranges::equal(left, right, {}, fieldsOf, fieldsOf);
}

} // namespace

class EventLogTest : public QObject
{
    Q_OBJECT

    // Of any length and sign.
    std::int64_t anyNumber()
    {
        const auto number = static_cast<std::int64_t>(m_random());
        return number >> m_random() % 64;
    }

    Event anyEvent()
    {
        return {.kind = static_cast<Event::Kind>(m_random() % Event::kindCount),
                .flags = static_cast<std::uint8_t>(anyNumber()),
                .thread = static_cast<std::uint8_t>(anyNumber()),
                .detail = static_cast<std::uint8_t>(anyNumber()),
                .subject = static_cast<std::int32_t>(anyNumber()),
                .operands = static_cast<OperandsId>(anyNumber()),
                .text = static_cast<TextId>(anyNumber()),
                .amount = anyNumber(),
                .key = anyNumber()};
    }

    std::vector<Event> anyEvents(std::size_t count)
    {
        std::vector<Event> events(count);
        std::ranges::generate(events, [&] { return anyEvent(); });
        return events;
    }

    std::mt19937_64 m_random{7}; // NOLINT(bugprone-random-generator-seed,cert-msc32-c,cert-msc51-cpp)

private slots:
    void packedEventsComeBackAsTheyWere()
    {
        PackedEvents packed;
        for (int round = 0; round < 100; ++round) {
            std::vector<Event> expected;
            for (std::size_t batches = m_random() % 6; batches > 0; --batches) {
                const std::vector<Event> batch = anyEvents(m_random() % 1000);
                packed.append(batch);
                expected.insert(expected.end(), batch.begin(), batch.end());
            }
            QCOMPARE(packed.size(), expected.size());
            std::vector<Event> events = anyEvents(m_random() % 3);
            expected.insert(expected.end(), events.begin(), events.end());
            packed.moveInFrontOf(events);
            QVERIFY2(areEqual(events, expected), qPrintable(QString::number(round)));
            QCOMPARE(packed.size(), 0U);
        }
    }

    void packedEventsOutgrowTheirFirstBlock()
    {
        const std::vector<Event> batch = anyEvents(10'000);
        PackedEvents packed;
        std::vector<Event> expected;
        while (packed.bytes() < PackedEvents::firstBlockBytes + 100'000) {
            packed.append(batch);
            expected.insert(expected.end(), batch.begin(), batch.end());
        }
        std::vector<Event> events;
        packed.moveInFrontOf(events);
        QVERIFY(areEqual(events, expected));
    }

    void theEventsOfLayersPackIntoAQuarter()
    {
        using Kind = Event::Kind;
        std::vector<Event> events;
        for (std::int32_t layer = 0; layer < 1000; ++layer) {
            const std::int64_t ticks = 123'456'789'000 + 15'000LL * layer;
            const std::int64_t block = 0x55aa'0000'0000 + 64 * static_cast<std::int64_t>(m_random() % 10'000);
            events.insert(events.end(), {{.kind = Kind::CallBegin, .subject = layer, .operands = 3, .amount = ticks},
                                         {.kind = Kind::Allocation, .subject = layer, .amount = 64, .key = block},
                                         {.kind = Kind::CallEnd, .operands = 4, .amount = ticks + 9000},
                                         {.kind = Kind::Free, .key = block}});
        }
        PackedEvents packed;
        packed.append(events);
        QCOMPARE_LT(4 * packed.bytes(), events.size() * sizeof(Event));
    }

    void equalOperandsShareTheirNumber()
    {
        OperandPool pool;
        std::map<std::vector<std::int64_t>, OperandsId> known;
        for (int round = 0; round < 20'000; ++round) {
            // Often the last list again, or one that it begins with.
            std::vector<std::int64_t> words(m_random() % (round % 10 == 0 ? 10 : 3));
            std::ranges::generate(words, [&] { return m_random() % 2; });
            const OperandsId id = pool.add(RawOperands{words.data(), words.size()});
            QVERIFY(std::ranges::equal(pool.wordsOf(id), words));
            QCOMPARE(id, known.try_emplace(words, id).first->second);
        }
        QCOMPARE(pool.size(), known.size());
    }

    void theHostsBlocksAgreeWithAMap()
    {
        // From fewer blocks than count as new to many more.
        for (const std::uint64_t addresses : {3, 12, 500}) {
            HostBlocks blocks;
            std::map<std::int64_t, std::int64_t> expected;
            std::int64_t bytes = 0;
            for (int round = 1; round < 2000; ++round) {
                const auto address = static_cast<std::int64_t>(64 * (1 + m_random() % addresses));
                QCOMPARE(blocks.contains(address), expected.contains(address));
                if (expected.contains(address) || m_random() % 4 == 0) {
                    blocks.remove(address);
                    bytes -= expected[address];
                    expected.erase(address);
                } else {
                    blocks.add({address, round});
                    bytes += expected[address] = round;
                }
                QCOMPARE(blocks.bytes(), bytes);
                std::multimap<std::int64_t, std::int64_t> visited;
                blocks.forEach([&](HostBlocks::Block block) { visited.emplace(block.address, block.bytes); });
                QVERIFY(std::ranges::equal(visited, expected));
            }
        }
    }
};

REGISTER_TEST(EventLogTest)

} // namespace lscope::test

#include "eventlogtest.moc"
