#include "live/instanceindex.h"
#include "support/testing.h"

#include <map>
#include <random>

namespace lscope::test {

class InstanceIndexTest : public QObject
{
    Q_OBJECT

private slots:
    void itAnswersAsAMapDoesInAnyOrder()
    {
        const std::array<char, 6> objects{};
        std::mt19937 random(7); // NOLINT(bugprone-random-generator-seed,cert-msc32-c,cert-msc51-cpp)
        InstanceIndex index;
        std::map<const void *, std::vector<std::int32_t>> expected;
        for (std::int32_t turn = 0; turn < 5000; ++turn) {
            const void *object = &objects.at(random() % objects.size());
            if (const auto action = random() % 8; action == 0) {
                index.add(object, turn);
                expected[object].push_back(turn);
            } else if (action == 1) {
                index.forget(object);
                expected.erase(object);
            } else {
                QVERIFY(std::ranges::equal(index.nodesOf(object), expected[object]));
            }
        }
    }
};

REGISTER_TEST(InstanceIndexTest)

} // namespace lscope::test

#include "instanceindextest.moc"
