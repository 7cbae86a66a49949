#include "base/repeats.h"
#include "base/strings.h"
#include "engine/fitsearch.h"
#include "profile/dimension.h"
#include "support/profiles.h"
#include "support/testing.h"

#include <cmath>
#include <format>
#include <random>
#include <set>

namespace lscope::test {

// Seeded property tests of the logic under sweeps.
class SearchTest : public QObject
{
    Q_OBJECT

    std::mt19937 m_random{7}; // NOLINT(bugprone-random-generator-seed,cert-msc32-c,cert-msc51-cpp)

    std::int64_t below(std::int64_t end) { return std::uniform_int_distribution<std::int64_t>(0, end - 1)(m_random); }

private slots:
    void theSearchFindsTheExactLimit()
    {
        for (int round = 0; round < 600; ++round) {
            const std::int64_t limit = 1 + below(std::int64_t{1} << below(20));
            const double power = round % 2 == 0 ? 1 : 2;
            const bool runsOutOfMemory = round % 3 == 0;
            std::multiset<std::int64_t> tried;
            const auto cost = [&](double value) { return 100 + std::pow(value, power); };
            const auto probe = [&](std::int64_t value) {
                tried.insert(value);
                const double load = cost(static_cast<double>(value)) / cost(static_cast<double>(limit) + 0.5);
                return load > 1 && runsOutOfMemory ? Probe() : Probe{load <= 1, load};
            };
            QCOMPARE(largestThatFits(probe), limit);
            QCOMPARE(std::set(tried.begin(), tried.end()).size(), tried.size());
            QCOMPARE_LE(tried.size(), power == 1 && !runsOutOfMemory ? 11U : 50U);
            QCOMPARE_LE(*tried.rbegin(), 8 * limit);
        }
    }

    void theSearchKnowsItsEnds()
    {
        QCOMPARE(largestThatFits([](std::int64_t) { return Probe{false, 2}; }), 0);
        QCOMPARE(largestThatFits([](std::int64_t) { return Probe{true, 0.5}; }, 100), 100);
        // Batch norm in training takes no batch of one.
        QCOMPARE(largestThatFits([](std::int64_t value) { return Probe{value > 1 && value <= 9, {}, value == 1}; }), 9);
    }

    void aDimensionIsReplacedOnlyWhereItIsASize()
    {
        QCOMPARE(withDimension("float32[N,3,N]", "N", 8), "float32[8,3,8]");
        QCOMPARE(withDimension("N=Nx3x32", "N", 8), "N=8x3x32");
        QCOMPARE(withDimension("{N: int64[N, NN]:0..9}", "N", 8), "{N: int64[8, NN]:0..9}");
        QCOMPARE(withDimension("\"N\"", "N", 8), std::nullopt);
        QCOMPARE(withDimension("@N.npy", "N", 8), std::nullopt);
        QCOMPARE(withBatchNamed("(float32[2,3], float32[], 4)", "N"), "(float32[N,3], float32[], 4)");
    }

    void namedSizesAreSetAndReadBack()
    {
        const DynamicSizes dynamic{{{"batch", 2}, {"length", 8}}, {{"batch", "length"}, {"", "2*length-1", "batch"}}};
        const std::string pattern = withDimensionsNamed("[float32[3,15], int64[2]:0..9]", dynamic.dimensions[1]);
        QCOMPARE(pattern, "[float32[3,2*length-1], int64[batch]:0..9]");
        QCOMPARE(withDimension(pattern, "length", 5), "[float32[3,9], int64[batch]:0..9]");
        QCOMPARE(toText(sizesIn(dynamic, {"int64[4,6]", "@cache.npy"})), "batch=4, length=6");
        for (const char *text : {"length=128", " length = 128,", "batch: 2; length 128"})
            QCOMPARE(toText(parseNamedSizes(text, dynamic.sizes)), "batch=2, length=128");
        VERIFY_CONTAINS(problemOf([&] { parseNamedSizes("size=1", dynamic.sizes); }).hint, "batch=2, length=8");
        VERIFY_CONTAINS(problemOf([&] { parseNamedSizes("batch=", dynamic.sizes); }).message, "needs a whole number");
    }

    void equalTensorsAreCounted()
    {
        const std::string pair = "(float32[1,8], float32[1,8])";
        QCOMPARE(withRepeatsCounted(std::format("past: [{}], n: (1, 1, 1, 1)", joined(std::vector(30, pair), ", "))),
                 std::format("past: [30 × {}], n: (1, 1, 1, 1)", pair));
        QCOMPARE(withRepeatsCounted("a: int8[1], b: int8[1], c: int8[1], d: int8[1], e: \"[, \""),
                 "a … d: 4 × int8[1], e: \"[, \"");
        for (int round = 0; round < 500; ++round) {
            std::string text;
            for (auto length = below(14); length > 0; --length)
                text += std::array{"[", "]", "(", ")", ", ", "\"", "a: ", "1"}.at(below(8));
            if (const std::string counted = withRepeatsCounted(text); !contains(counted, "×"))
                QCOMPARE(counted, text);
        }
    }

    void namingTheBatchAndFillingItInGivesTheTextBack()
    {
        for (int round = 0; round < 300; ++round) {
            const std::int64_t batch = 1 + below(500);
            const std::string tensor = std::format("float32[{},{}]", batch, below(50));
            const std::string text =
                std::array{tensor, std::format("[{0}, {0}]", tensor), std::format("{{a: {}, b: {}}}", tensor, below(9))}
                    .at(below(3));
            QCOMPARE(withDimension(withBatchNamed(text, "batch"), "batch", batch), text);
        }
    }

    void valuesAreWholeAndPositive()
    {
        QCOMPARE(parseDimensionValues(" 1, 2,16 "), (std::vector<std::int64_t>{1, 2, 16}));
        for (const char *text : {"", "0", "-1", "1,,2", "1.5", "two", "99999999999999999999"})
            QVERIFY2(problemOf([&] { parseDimensionValues(text); }).kind == ProblemKind::Usage, text);
    }
};

REGISTER_TEST(SearchTest)

} // namespace lscope::test

#include "searchtest.moc"
