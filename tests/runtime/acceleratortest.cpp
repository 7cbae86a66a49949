#include "runtime/simulateddevice.h"

#include "analysis/summary.h"
#include "base/strings.h"
#include "fileengine/loader.h"
#include "script/passes/measurement.h"
#include "script/passes/selfcheck.h"
#include "support/profiles.h"
#include "support/testing.h"

#include <torch/csrc/profiler/orchestration/observer.h>

namespace lscope::test {

// The real accelerator code, on the simulated device.
class AcceleratorTest : public QObject
{
    Q_OBJECT

    static constexpr std::int64_t side = 10; // 400 bytes, which the allocator rounds up to 512

    static Views measure(const jit::Module &module, const at::Tensor &input, int iterations = 3,
                         std::optional<Mode> mode = {}, Optimizer optimizer = Optimizer::None)
    {
        const auto device = makeAcceleratorDevice(simulatedDevice, "Simulated");
        const ScriptModel model(module);
        const Settings settings{.mode = mode, .optimizer = optimizer, .warmup = 1, .iterations = iterations};
        const Job job;
        Measurement measurement(model, "forward", *device, settings, std::nullopt, job);
        measurement.describe({input.to(simulatedDevice)});
        return viewsOf(measurement.finish());
    }

    static Views measureGraded(int iterations = 3)
    {
        return measure(makeGradedModel({4, 1, 2}, side, simulatedDevice), at::ones({side, side}), iterations);
    }

    static std::string warningsOf(const Views &views) { return joined(summaryOf(views).warnings, " "); }

private Q_SLOTS:
    void init() { simulation() = {}; }

    void timeLandsOnTheLayerThatRanNotTheOneThatLaunched()
    {
        const Views views = measureGraded();
        const std::vector<Row> &steps = views.table(View::Calls)->rows;
        // Only the first kernel has to wait for its launch.
        QCOMPARE(steps.at(1).timeNs, 4 * Simulation::productNs + Simulation::launchNs);
        QCOMPARE(steps.at(2).timeNs, Simulation::productNs);
        QCOMPARE(steps.at(3).timeNs, 2 * Simulation::productNs);
        QCOMPARE(summaryOf(views).overheadPct, 0.0);
        QVERIFY(steps.at(1).hostTimeNs > 0);
    }

    void backwardTimeLandsOnTheLayerThatCausedIt()
    {
        const Views views =
            measure(makeGradedModel({1, 1, 1}, side, simulatedDevice), at::ones({side, side}), 3, Mode::Training);
        const auto productsOf = [&](const char *layer) {
            return rowAt(*views.table(View::Tree), layer).backwardTimeNs.value_or(0) / Simulation::productNs;
        };
        // One for the weight's gradient and one for the input's, which the first layer can spare.
        QCOMPARE((QList{productsOf("0"), productsOf("1"), productsOf("2")}), (QList<std::int64_t>{1, 2, 2}));
        QCOMPARE(summaryOf(views).overheadPct, 0.0);
    }

    void eachPassWaitsOnceAndMakesNoEvent()
    {
        measureGraded(3);
        const Simulation few = std::exchange(simulation(), {});
        measureGraded(13);
        // Ten more hooked passes, ten more plain ones, and two more for the operators.
        QCOMPARE(simulation().waits - few.waits, 22);
        QCOMPARE(simulation().eventsCreated, few.eventsCreated);
    }

    void memoryComesInTheAllocatorsBlocks()
    {
        const Views views = measureGraded();
        const Row &single = views.table(View::Calls)->rows.at(2);
        QCOMPARE(views.profile().run.initialBytes, 4 * 512);
        QCOMPARE(single.layerBytes, 512);
        QCOMPARE(single.scratchBytes, 3072);
        QCOMPARE(single.liveBytes, 5 * 512);
        QCOMPARE(summaryOf(views).peakBytes, 6 * 512 + 3072);
        QCOMPARE(views.profile().run.reservedBytes, 6 * 512 + 3072);
    }

    void whatTheDeviceCannotReportIsNotMeasured()
    {
        simulation().reportsBlocks = false;
        const Views views = measureGraded();
        QCOMPARE(summaryOf(views).peakBytes, Figure());
        QCOMPARE(views.table(View::Tree)->rows.front().layerBytes, Figure());
        VERIFY_CONTAINS(warningsOf(views), "allocator reported nothing");
        // Kineto ran and found every step's end, but this device has no CUPTI.
        QCOMPARE(views.table(View::Tree)->rows.front().kernelTimeNs, Figure());
        VERIFY_CONTAINS(warningsOf(views), "Kineto saw no kernels");
    }

    void outOfMemoryNamesTheLayerAndFreesEverything()
    {
        const Problem problem =
            problemOf([] { measure(makeGradedModel({1, 1}, 256, simulatedDevice), at::ones({256, 256})); });
        QCOMPARE(problem.message, "Out of memory in 0 (Repeat), given 256×256: Tried to allocate 262144 bytes.");
        QCOMPARE(problem.cause, Cause::OutOfMemory);
        QCOMPARE(simulation().allocatedBytes, 0);
        QCOMPARE(measureGraded().profile().steps.size(), 3U);
    }

    void theOptimiserStepsAllParametersTogether()
    {
        const Views views = measure(makeGradedModel({1, 1, 1}, 64, simulatedDevice), at::ones({64, 64}), 3,
                                    Mode::Training, Optimizer::AdamW);
        constexpr std::int64_t matrix = 64 * 64 * 4;
        const Row &step = views.table(View::Calls)->rows.back();
        QCOMPARE(step.scratchBytes, 3 * matrix); // every denominator at once
        QCOMPARE(step.peakBytes, (1 + 3 * 5) * matrix);
        QVERIFY(std::ranges::count(simulation().operators, "aten::_foreach_lerp_") > 0);
    }

    void aDeviceAssertIsALostDeviceAndNamesItsLayer()
    {
        simulation().beforeProduct = [count = 0]() mutable { simulation().isLost = ++count >= 5; };
        const Problem problem = problemOf([] { measureGraded(); });
        QCOMPARE(problem.cause, Cause::DeviceLost);
        VERIFY_CONTAINS(problem.message, "The GPU failed in 1 (Repeat)");
    }

    void otherErrorsLeaveTheDeviceUsable_data()
    {
        QTest::addColumn<QString>("error");
        QTest::addColumn<QString>("message");
        QTest::newRow("driver") << "CUDA error: out of memory" << "Out of memory in 0";
        QTest::newRow("cuBLAS") << "CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling" << "Out of memory in 0";
        QTest::newRow("cuDNN") << "cuDNN error: CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED"
                               << "Out of memory";
        QTest::newRow("grid") << "CUDA error: invalid configuration argument" << "The model failed in 0";
        QTest::newRow("old GPU") << "CUDA error: no kernel image is available" << "has no code for the GPU";
    }

    void otherErrorsLeaveTheDeviceUsable()
    {
        QFETCH(const QString, error);
        QFETCH(const QString, message);
        simulation().beforeProduct = [&] { TORCH_CHECK(false, error.toStdString()); };
        const Problem problem = problemOf([] { measureGraded(); });
        VERIFY_CONTAINS(problem.message, message);
        QVERIFY(problem.cause != Cause::DeviceLost);
    }

    void theKernelPassCostsTheProfileOnlyIfTheDeviceIsLost()
    {
        const auto isListingKernels = [] {
            return torch::profiler::impl::profilerType() == torch::profiler::impl::ActiveProfilerType::KINETO;
        };
        simulation().beforeProduct = [&] {
            if (isListingKernels())
                throw std::runtime_error("an accident");
        };
        VERIFY_CONTAINS(warningsOf(measureGraded()), "Kernel times were not measured: an accident");

        simulation().beforeProduct = [&] { simulation().isLost |= isListingKernels(); };
        QCOMPARE(problemOf([] { measureGraded(); }).cause, Cause::DeviceLost);
    }

    void aBadIdNeverReachesItsKernel()
    {
        jit::Module module("Table");
        module.register_parameter("weight", at::ones({33, 4}).to(simulatedDevice), false);
        module.define("def forward(self, x):\n    return torch.embedding(self.weight, x)\n");
        VERIFY_CONTAINS(problemOf([&] { measure(module, at::full({2}, 33, at::kLong)); }).message,
                        "embedding of 33 rows");
    }

    void weightsAndTracedDevicesMoveToTheDevice()
    {
        const jit::Module linear = loadModel({modelFile("half")}, simulatedDevice, {}).model->root();
        QCOMPARE((*linear.parameters().begin()).device(), simulatedDevice);
        for (const char *file : {"makes_ones", "traced_on_gpu"}) {
            const Views views = measure(loadModel({modelFile(file)}, simulatedDevice, {}).model->root(), at::ones({4}));
            QCOMPARE(rowAt(*views.table(View::Calls), "", "aten::ones").layerBytes, 512);
        }
    }

    void aChildIsLookedUpInItsOwnStep()
    {
        const ScriptModel model(loadModel({modelFile("digits")}, c10::kCPU, {}).model->root());
        QStringList order;
        forEachNode(inlineMethod(model, "forward", c10::kCPU).graph->block(), [&](const jit::Node *node) {
            if (node->kind() == ScopedGraph::leave())
                order << "end";
            else if (node->kind() == c10::prim::GetAttr && node->output()->type()->is_module())
                order << qt(node->s(c10::attr::name));
        });
        QCOMPARE(order.join(' '), "0 end end end 3 end end"); // only the two layers with weights need theirs
    }

    void gpuSwitchesAreSetRecordedAndPutBack()
    {
        const auto switches = [] {
            Run run;
            ProcessSettings::recordGpuSwitches(run);
            return run.tf32 + ", " + run.cudnnBenchmark;
        };
        QCOMPARE(switches(), "convolutions only, off");
        for (const bool isOn : {true, false}) {
            const ProcessSettings settings(*makeCpuDevice(), {.tf32 = isOn, .cudnnBenchmark = isOn});
            QCOMPARE(switches(), isOn ? "on, on" : "off, off");
            QCOMPARE(at::globalContext().allowTF32CuBLAS(), isOn); // throws if the two interfaces disagree
        }
        QCOMPARE(switches(), "convolutions only, off");
    }
};

REGISTER_TEST(AcceleratorTest)

} // namespace lscope::test

#include "acceleratortest.moc"
