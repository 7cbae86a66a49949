#include "base/strings.h"
#include "profile/profilefile.h"
#include "report/report.h"
#include "support/captures.h"
#include "support/profiles.h"
#include "support/testing.h"
#include "support/traces.h"

namespace lscope::test {

// The figures of made-up traces.
class TraceTest : public QObject
{
    Q_OBJECT

    static QString csv(const Profile &profile, const std::string &view, const std::string &columns)
    {
        const std::vector<std::string_view> names = split(columns, ' ');
        const std::string text =
            report(viewsOf(profile), {.view = view, .format = Format::Csv, .columns = {names.begin(), names.end()}});
        return qt(text).trimmed().section("\r\n", 1).replace("\r\n", " ");
    }

    static QString csv(const TraceScript &trace, const std::string &view, const std::string &columns)
    {
        return csv(trace.profile(), view, columns);
    }

    static std::string warningsOf(const Profile &profile) { return joined(summaryOf(viewsOf(profile)).warnings, "\n"); }

private slots:
    void kernelsLandOnTheModulesThatLaunchedThem()
    {
        QCOMPARE(csv(trainingTrace(), "tree", "path type kernel_time_ns backward_kernel_time_ns macs backward_macs"),
                 ",Trace,130000,280000,4096,4096 Net_0,Net,120000,230000,4096,4096 "
                 "Net_0.Linear_0,Linear,100000,200000,4096,4096 Net_0.ReLU_0,ReLU,20000,30000,0,0 "
                 "(communication),,,50000,,0 (optimizer),SGD,10000,0,0,0");
        QCOMPARE(csv(trainingTrace(), "ops", "op kernel_time_ns backward_kernel_time_ns"),
                 "aten::linear,100000, aten::relu,20000, aten::add_,10000, aten::threshold_backward,,30000 "
                 "aten::mm,,200000 c10d::allreduce_,,50000 (between operators),0,0");
    }

    void aStepLastsUntilItsWorkIsDoneAndAWaitIsTheCollectives()
    {
        QCOMPARE(csv(trainingTrace(), "calls", "path phase time_ns host_time_ns idle_time_ns"),
                 ",,,, Net_0.Linear_0,forward,130000,50000,30000 Net_0.ReLU_0,forward,20000,50000,0 "
                 "Net_0.ReLU_0,backward,50000,100000,20000 Net_0.Linear_0,backward,230000,120000,30000 "
                 "(communication),backward,50000,60000,0 Net_0.Linear_0,backward,0,20000,0 "
                 "(optimizer),optimizer,520000,600000,510000");
        const Views views = viewsOf(trainingTrace().profile());
        QCOMPARE(summaryOf(views).idlePct, 59.0);
        VERIFY_CONTAINS(
            report(views, {.view = "findings"}),
            "idle for 59% of the time (590 µs), waiting for the CPU. 510 µs of the idle time is in (optimizer)");
    }

    void aCollectiveThatNothingWaitsForHidesNoWork()
    {
        TraceScript trace;
        trace.op("c10d::allreduce_", 0, 10).launch(5).kernel("ncclKernel_AllReduce", 10, 500, 9);
        trace.op("aten::relu", 10, 20).launch(15).kernel("relu", 20, 600);
        QCOMPARE(csv(trace, "calls", "path time_ns kernel_time_ns"),
                 ",, (communication),10000,490000 (other),590000,580000");
    }

    void workOnASecondStreamCostsOnlyWhatIsWaitedFor()
    {
        const auto timesWith = [](double castStart, double secondStart) {
            TraceScript trace;
            trace.op("aten::relu", 0, 10).launch(5).kernel("first", 10, 1000);
            trace.op("aten::to", 10, 20).launch(15).kernel("cast", castStart, castStart + 50, 21);
            trace.op("aten::sin", 20, 30).launch(25).kernel("second", secondStart, secondStart + 1000);
            trace.op("aten::cos", 30, 40).launch(35).kernel("third", 2050, 3000);
            return csv(trace, "calls", "time_ns");
        };
        QCOMPARE(timesWith(1900, 1000), " 1000000 0 1000000 1000000");
        QCOMPARE(timesWith(2000, 1000), " 1000000 50000 1000000 950000");
        QCOMPARE(timesWith(1000, 1050), " 1000000 50000 1000000 950000");
    }

    void aCollectiveWithinAnOperatorIsNotThatOnes()
    {
        TraceScript trace;
        trace.module("Row_0", 0, 100)
            .op("custom::linear", 0, 100)
            .op("aten::relu", 0, 50)
            .launch(5)
            .kernel("relu", 10, 20);
        trace.launch(60).kernel("ncclDevKernel_AllReduce", 70, 90);
        QCOMPARE(csv(trace, "layers", "path kernel_time_ns"), "Row_0,10000 (communication),20000");
    }

    void aGraphsKernelsCountOnceAndItsMacsAreUnknown()
    {
        TraceScript trace;
        trace.op("aten::mm", 0, 10, {{2, 3}, {3, 4}})
            .launch(20, "cudaGraphLaunch")
            .kernel("a", 30, 50)
            .kernel("b", 40, 70, 8);
        QCOMPARE(csv(trace, "ops", "op calls kernel_time_ns macs"),
                 "aten::mm,1,0,24 cudaGraphLaunch,1,50000, (between operators),,0,");
        VERIFY_CONTAINS(warningsOf(trace.profile()), "cannot be counted from a trace: cudaGraphLaunch");
    }

    void workFromBeforeTheTraceIsLeftOut()
    {
        TraceScript trace;
        trace.kernel("old", 0, 300).op("aten::relu", 0, 10).launch(5).kernel("relu", 300, 320);
        QCOMPARE(csv(trace, "calls", "time_ns kernel_time_ns idle_time_ns"), ",, 20000,20000,0");
        VERIFY_CONTAINS(warningsOf(trace.profile()), "300 µs in 1 kernel launched before the trace began");
        VERIFY_CONTAINS(warningsOf(trace.launch(8).profile()), "no record of 1 launched kernel");
    }

    void aLaunchFollowsItsOperatorAcrossASkewOfClocks()
    {
        TraceScript trace;
        trace.op("aten::relu", 0, 10).op("aten::tanh", 10, 20).onThread(999).launch(12);
        trace.lastEvent()["args"]["External id"] = 1;
        QCOMPARE(csv(trace.kernel("relu", 15, 18), "ops", "op kernel_time_ns"),
                 "aten::relu,3000 aten::tanh,0 (between operators),0");
    }

    void aRepeatedForwardPassFindsItsModuleWithoutParents()
    {
        TraceScript trace;
        trace.module("Net_0", 0, 20)
            .op("CheckpointFunction", 1, 19, {}, 3)
            .module("Linear_0", 2, 18)
            .op("aten::mm", 3, 17, {{2, 3}, {3, 4}});
        trace.onThread(101).node("CheckpointFunctionBackward", 30, 100, 3).module("Linear_0", 35, 50);
        trace.op("aten::mm", 36, 49, {{2, 3}, {3, 4}}, 3)
            .node("MmBackward0", 60, 90, 3, 2)
            .op("aten::mm", 65, 85, {{2, 4}, {4, 3}});
        QCOMPARE(csv(trace, "tree", "path calls macs backward_macs").section(' ', 1, 2),
                 "Net_0,1,24,48 Net_0.Linear_0,1,24,48");
    }

    void callsThatDoNotNestAreMadeTo()
    {
        TraceScript trace;
        trace.module("Net_0", 0, 100).op("aten::relu", 0, 12).module("Linear_0", 10, 130).op("aten::mm", 20, 30);
        QCOMPARE(csv(trace, "tree", "path time_ns"), ",100000 Net_0,100000 Net_0.Linear_0,90000");
    }

    void eachProfilerStepWithWorkIsAnIteration()
    {
        TraceScript trace;
        trace.op("aten::zeros", 0, 10).step(4, 10, 110).step(5, 110, 310).step(6, 310, 315);
        trace.span("user_annotation", "enumerate(DataLoader)#_SingleProcessDataLoaderIter.__next__", 10, 40);
        trace.span("user_annotation", "mine", 40, 110).op("aten::relu", 40, 110).op("aten::relu", 110, 310);
        QCOMPARE(csv(trace, "ranges", "kind name time_ns"),
                 "iteration,4,100000 data,DataLoader,30000 user,mine,70000 iteration,5,200000");
    }

    void memoryFollowsTheAllocatorsOwnTotal()
    {
        QCOMPARE(csv(trainingTrace(), "peak", "bytes kind path"),
                 "5000,other, 1024,activation,Net_0.Linear_0 1024,activation,Net_0.ReLU_0");
        TraceScript trace;
        trace.op("aten::relu", 0, 10).memory(2, 64, 100, 1100).memory(4, 128, -300, 800);
        trace.op("aten::tanh", 10, 20).memory(12, 256, 50, 2850); // another thread has taken 2,000
        QCOMPARE(csv(trace, "calls", "layer_bytes live_bytes peak_bytes"), ",1000,1000 100,800,1100 50,2850,2850");
    }

    void ofSeveralGpusOneIsShown()
    {
        TraceScript trace;
        trace.op("aten::relu", 0, 10).launch(2).kernel("small", 5, 10).onDevice(1).launch(4).kernel("large", 5, 50);
        QCOMPARE(trace.profile().run.deviceName, "Second GPU");
        VERIFY_CONTAINS(warningsOf(trace.profile()), "2 GPUs, and these figures are of cuda:1");
        QCOMPARE(csv(trace, "layers", "time_ns kernel_time_ns"), "50000,45000");
        QCOMPARE(csv(trace.profile("cuda:0"), "layers", "time_ns kernel_time_ns"), "10000,5000");
        QCOMPARE(csv(trace.profile("cpu"), "layers", "time_ns kernel_time_ns"), "10000,");
        QCOMPARE(problemOf([&] { trace.profile("cuda:5"); }).hint, "It has: cuda:1, cuda:0, cpu.");
    }

    void whatATraceLacksIsNotMeasured()
    {
        const Profile profile = TraceScript().launch(0).kernel("void gemm<float>()", 5, 25).profile();
        QCOMPARE(csv(profile, "tree", "kernel_time_ns macs peak_bytes params input_bytes"), "20000,,,, 20000,,,,");
        QCOMPARE(csv(profile, "ops", "op").section(' ', 0, 0), "gemm<float>()");
        for (const char *option : {"with_stack", "record_shapes", "profile_memory", "ProfilerActivity.CPU"})
            VERIFY_CONTAINS(warningsOf(profile), option);
        // Without the values of its stride, as in older traces.
        QCOMPARE(csv(TraceScript().op("aten::conv2d", 0, 9, {{1, 3, 8, 8}, {4, 3, 3, 3}}), "layers", "macs"), "");
    }

    void theOverviewLeadsWithWhatCostsMost()
    {
        const auto overview = [](const Profile &profile) {
            return qt(report(viewsOf(profile), {})).section("\n\n", 1, 1);
        };
        const QString training = overview(trainingTrace().profile());
        QVERIFY2(training.indexOf("(optimizer)") < training.indexOf("Linear_0"), qPrintable(training));
        // By its forward time alone, the layer with the slow gradient would be last.
        const QString slowGradient = overview(Script()
                                                  .layer(Script::First, 10'000)
                                                  .layer(Script::Fc, 20'000)
                                                  .node(0)
                                                  .product(90'000)
                                                  .nodeDone()
                                                  .profile());
        QVERIFY2(slowGradient.indexOf("first") < slowGradient.indexOf("block.fc"), qPrintable(slowGradient));
        VERIFY_CONTAINS(overview(TraceScript().launch(0).kernel("void gemm<float>()", 5, 25).profile()), "gemm<float>");
    }

    void aSavedTraceIsTheSame()
    {
        const Profile profile = trainingTrace().profile();
        const Views saved = viewsOf(decodeProfile(encodeProfile(profile), "saved"));
        for (const std::string &view : viewNames())
            QCOMPARE(report(saved, {.view = view, .format = Format::Json}),
                     report(viewsOf(profile), {.view = view, .format = Format::Json}));
    }

    void kernelTimesAreCompared()
    {
        const auto withKernel = [](double end) {
            return viewsOf(TraceScript().op("aten::relu", 0, 5).launch(1).kernel("k", 10, end).profile());
        };
        VERIFY_CONTAINS(
            report(compare(withKernel(20), withKernel(25)),
                   {.format = Format::Csv,
                    .columns = {"before_kernel_time_ns", "after_kernel_time_ns", "kernel_time_change_pct"}}),
            "10000,15000,50");
    }
};

REGISTER_TEST(TraceTest)

} // namespace lscope::test

#include "tracetest.moc"
