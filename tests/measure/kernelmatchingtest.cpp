#include "measure/kernelmatching.h"
#include "support/testing.h"

namespace lscope::test {

// What traces cannot show of the matching. tests/traces has the rest.
class KernelMatchingTest : public QObject
{
    Q_OBJECT

    static GpuActivity::Work work(TextId name, std::int64_t startNs, std::int64_t launch, std::int64_t op = 0)
    {
        return {{name, startNs, 10}, launch, op};
    }

private slots:
    void workWithoutALaunchGoesByItsOperatorOrIsLeftOut()
    {
        const KernelMatch match =
            matchKernels({.operators = {{1, 100, 200}},
                          .launches = {{.id = 50, .startNs = 300, .startsKernel = true}},
                          .work = {work(1, 500, 51, 1), work(2, 600, 52, 9), work(3, 150, 49, 1)}});
        QCOMPARE(match.launched.size(), 1U);
        QVERIFY(match.launched[0].work.name == 1 && match.launched[0].launch.startNs == 100);
        QVERIFY(match.unmatched.size() == 1 && match.unmatched[0].name == 2);
        QVERIFY(match.earlier.size() == 1 && match.earlier[0].name == 3);
        QCOMPARE(whyIncomplete(match), "CUPTI has no record of 1 launched kernel.");
    }

    void aPassHasWhatItLaunchedWhateverTheStamps()
    {
        KernelMatch match = matchKernels({.operators = {{1, 10, 20}, {2, 110, 120}},
                                          .launches = {{41, 1, 105}, {42, 2, 95}, {43, 1, 15, 0, 0, true}},
                                          .work = {work(1, 130, 41), work(2, 96, 42)}});
        match.keepFrom(100);
        QCOMPARE(match.launched.size(), 1U);
        QVERIFY(match.launched[0].work.name == 2 && match.launched[0].launch.startNs == 110);
        QCOMPARE(whyIncomplete(match), "");
    }
};

REGISTER_TEST(KernelMatchingTest)

} // namespace lscope::test

#include "kernelmatchingtest.moc"
