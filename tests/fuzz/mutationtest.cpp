#include "fuzz/targets.h"
#include "support/testing.h"

#include <random>

namespace lscope::test {

// A quick, seeded round of what packaging/sanitize does at length.
class MutationTest : public QObject
{
    Q_OBJECT

    static void mutate(std::string &bytes, std::mt19937 &random)
    {
        constexpr std::string_view punctuation = "[](){},:.\"'\\@<>=-x0 9e\n\t";
        const std::size_t at = random() % (bytes.size() + 1);
        switch (random() % 6) {
        case 0:
            bytes.erase(at, random() % 4);
            break;
        case 1:
            bytes.insert(at, bytes.substr(random() % (bytes.size() + 1), random() % 8));
            break;
        case 2:
            bytes.replace(at, 1, 1, punctuation[random() % punctuation.size()]);
            break;
        default:
            bytes.replace(at, 1, 1, static_cast<char>(random() % 2 == 0 ? random() : random() % 8));
        }
    }

private slots:
    void parsersRefuseOrSurviveAnything_data()
    {
        QTest::addColumn<int>("index");
        for (int index = 0; const FuzzTarget &target : fuzzTargets())
            QTest::newRow(target.name) << index++;
    }

    void parsersRefuseOrSurviveAnything()
    {
        QFETCH(const int, index);
        const FuzzTarget &target = fuzzTargets()[index];
        std::mt19937 random(7); // NOLINT(bugprone-random-generator-seed): repeatable
        for (const std::string &seed : target.seeds()) {
            for (int round = 0; round < 1500; ++round) {
                std::string bytes = seed;
                for (int change = 0; change <= round % 3; ++change)
                    mutate(bytes, random);
                QVERIFY_THROWS_NO_EXCEPTION(target.run(bytes));
            }
        }
    }
};

REGISTER_TEST(MutationTest)

} // namespace lscope::test

#include "mutationtest.moc"
