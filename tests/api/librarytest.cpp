#include "api/layerscope/layerscope.h"

#include "support/customoperators.h"
#include "support/testing.h"

#include <ATen/Parallel.h>
#include <torch/csrc/jit/serialization/import.h>
#include <torch/library.h>

#include <QTemporaryDir>

#include <future>
#include <sstream>

namespace lscope::test {

class LibraryTest : public QObject
{
    Q_OBJECT

    static layerscope::Options quick() { return {.warmup = 1, .iterations = 3, .threads = 1}; }

    static std::string messageOf(const std::function<void()> &action)
    {
        try {
            action();
        } catch (const layerscope::Error &error) {
            return error.what();
        }
        return {};
    }

private Q_SLOTS:
    void givesRowsTextAndAFile()
    {
        const auto profile =
            layerscope::profile(torch::jit::load(modelFile("residual")), {at::rand({2, 3, 32, 32})}, quick());
        const auto rows = profile.rows("layers", {.sort = "macs", .top = 2});
        QCOMPARE(rows.size(), 2U);
        QCOMPARE(rows[0].text("path"), "stem");
        QCOMPARE(rows[0].number("macs"), 2.0 * 8 * 8 * 8 * 75);
        QCOMPARE(rows[0].number("kernel_time_ns"), std::nullopt);
        QCOMPARE(profile.rows("inputs").at(0).text("text"), "float32[2,3,32,32]");

        const QTemporaryDir folder;
        const std::string file = folder.filePath("run.lsprof").toStdString();
        profile.save(file);
        std::ostringstream before;
        std::ostringstream after;
        profile.print(before, "tree");
        layerscope::Profile::load(file).print(after, "tree");
        VERIFY_CONTAINS(before.str(), "├─ stem");
        QCOMPARE(after.str(), before.str());
    }

    void leavesTheModuleAndTheProcessAsTheyWere()
    {
        const torch::jit::Module trained = torch::jit::load(modelFile("traced_training"));
        const auto mean = [&] { return trained.attr("1").toModule().attr("running_mean").toTensor(); };
        const at::Tensor input = at::ones({3, 4});
        const at::Tensor meanBefore = mean().clone();
        const at::Tensor randomBefore = at::globalContext().defaultGenerator(at::kCPU).get_state();
        at::set_num_threads(2);
        layerscope::profile(trained, {input}, quick());
        QVERIFY(trained.is_training() && at::GradMode::is_enabled());
        QVERIFY(mean().equal(meanBefore));
        QVERIFY(at::globalContext().defaultGenerator(at::kCPU).get_state().equal(randomBefore));
        QCOMPARE(at::get_num_threads(), 2);

        torch::jit::Module stateful = torch::jit::load(modelFile("stateful"));
        const at::Tensor changed = at::zeros({4});
        layerscope::profile(stateful, {changed}, quick());
        QVERIFY(changed.equal(at::zeros({4})));
        QVERIFY_THROWS_NO_EXCEPTION(stateful.forward({changed})); // it asserts that it has never run
    }

    void aSecondCallDoesNotLookAtARunningModule()
    {
        torch::jit::Module module("Grows");
        const auto countParameters = [&] {
            return layerscope::profile(module, {at::ones({3})}, quick()).rows("tree").at(0).number("params");
        };
        // The second call starts while the first has the weight at seven elements.
        std::future<std::optional<double>> second;
        std::atomic<bool> hasStarted = false;
        torch::Library library(torch::Library::DEF, "custom", std::nullopt, __FILE__, __LINE__);
        library.def("pause(Tensor x) -> Tensor", [&](const at::Tensor &x) {
            if (!hasStarted.exchange(true)) {
                second = std::async(std::launch::async, countParameters);
                second.wait_for(std::chrono::milliseconds(200));
            }
            return x.clone();
        });
        module.register_parameter("weight", at::ones({4}), false);
        module.define("def forward(self, x):\n    self.weight = torch.cat([self.weight, x])\n"
                      "    return custom.pause(x)\n",
                      std::make_shared<WithCustomOperators>());
        QCOMPARE(countParameters(), 4.0);
        QCOMPARE(second.get(), 4.0);
    }

    void trainingLeavesTheCallersGradients()
    {
        const torch::jit::Module module = torch::jit::load(modelFile("skips"));
        const auto weightOf = [&](const char *layer) {
            return module.attr(layer).toModule().attr("weight").toTensor();
        };
        weightOf("wide").mutable_grad() = at::ones({64, 16});
        layerscope::Options options = quick();
        options.mode = "training";
        const auto profile = layerscope::profile(module, {at::rand({2, 16})}, options);
        QVERIFY(profile.rows("tree").at(0).number("backward_time_ns") > 0);
        QVERIFY(weightOf("wide").grad().equal(at::ones({64, 16})));
        QVERIFY(!weightOf("narrow").grad().defined());
        QVERIFY(!module.is_training());
    }

    void worksInsideInferenceMode()
    {
        const c10::InferenceMode inference;
        const auto profile = layerscope::profile(torch::jit::load(modelFile("stateful")), {at::zeros({4})}, quick());
        QVERIFY(profile.rows("calls").size() > 1);
    }

    void failuresArePublicErrors()
    {
        const torch::jit::Module module = torch::jit::load(modelFile("residual"));
        VERIFY_CONTAINS(messageOf([&] { layerscope::profile(module, {at::rand({1, 5, 8, 8})}); }), "in stem (Conv2d)");
        VERIFY_CONTAINS(messageOf([&] { layerscope::profile(module, {}); }), "missing value for argument 'x'");
        VERIFY_CONTAINS(messageOf([&] { layerscope::profile(module, {at::rand({1, 3, 8, 8})}, {.mode = "fast"}); }),
                        "inference, autograd");
        const auto profile = layerscope::profile(module, {at::rand({1, 3, 8, 8})}, quick());
        VERIFY_CONTAINS(messageOf([&] { profile.rows("nodes"); }), "no view");
        VERIFY_CONTAINS(messageOf([&] { profile.rows("ops").at(0).number("path"); }), "no column");
    }
};

REGISTER_TEST(LibraryTest)

} // namespace lscope::test

#include "librarytest.moc"
