// Checks against CUDA's own figures. A plain program, so that a GPU server needs neither Qt nor Python.
#include "analysis/figures/blocks.h"
#include "analysis/tables/summary.h"
#include "base/error.h"
#include "base/strings.h"
#include "script/passes/measurement.h"
#include "script/passes/selfcheck.h"
#include "support/customoperators.h"

#include <c10/core/CachingDeviceAllocator.h>
#include <c10/core/Event.h>
#include <c10/core/impl/VirtualGuardImpl.h>
#include <torch/library.h>
#include <unistd.h>

#include <iostream>

extern "C" lscope::Engine *layerscopeCreateEngine();

namespace lscope {
namespace {

constexpr int skipped = 77;
constexpr std::int64_t side = 4096;

// It launches its kernel itself, as an extension does, and its name starts like those of CUDA's own calls.
at::Tensor doubled(const at::Tensor &tensor)
{
    const at::DisableRecordFunctionGuard unseen;
    return tensor * 2;
}

class GpuTests
{
public:
    int run()
    {
        for (const Check &check : checkDevice(*m_device, {}))
            expect(check.passed, check.text);
        comparesWithCuda();
        trains();
        survivesRunningOutOfMemory();
        catchesBadIds();
        findsTheKernelsOfACustomOperator();
        benchmarksAfterARunWithout();
        std::cout << m_passed << " passed, " << m_failed << " failed\n";
        return m_failed == 0 ? 0 : 1;
    }

private:
    void expect(bool holds, const std::string &what)
    {
        ++(holds ? m_passed : m_failed);
        std::cout << (holds ? "ok      " : "FAILED  ") << what << '\n';
    }

    void expectNear(Figure measured, double expected, double tolerance, std::string_view what)
    {
        expect(measured && std::abs(static_cast<double>(*measured) / expected - 1) <= tolerance,
               std::format("{}: {} against {:.0f}", what, measured.value_or(notMeasured), expected));
    }

    std::shared_ptr<const Profile> profile(const jit::Module &module, const at::Tensor &input,
                                           Mode mode = Mode::Inference) const
    {
        const ScriptModel model(module);
        const Settings settings{.mode = mode, .warmup = 4, .iterations = 15};
        const Job job;
        Measurement measurement(model, "forward", *m_device, settings, std::nullopt, job);
        measurement.describe({input});
        return std::make_shared<const Profile>(measurement.finish());
    }

    std::string failureOf(const jit::Module &module, const at::Tensor &input) const
    {
        try {
            profile(module, input);
        } catch (const Error &error) {
            return error.problem().message;
        }
        return {};
    }

    static c10::CachingAllocator::Stat allocated()
    {
        return c10::getDeviceAllocator(c10::kCUDA)->getDeviceStats(0).allocated_bytes.front();
    }

    void comparesWithCuda()
    {
        const at::NoGradGuard noGradients;
        const jit::Module module = makeGradedModel({2, 4, 8}, side, m_device->handle());
        const at::Tensor input = at::ones({side, side}, m_device->handle());
        const Views views(profile(module, input));
        const Summary summary = summaryOf(views);
        const Row &root = views.table(View::Tree)->rows.front();

        const ScriptModel model(module);
        const ScopedGraph scoped = inlineMethod(model, "forward", m_device->handle());
        const Program plain = Program::plain(scoped, std::vector<bool>(scoped.sites.size()));
        const Hooks hooks({});
        const c10::Stream stream = c10::impl::VirtualGuardImpl(c10::kCUDA).getStream(m_device->handle());
        c10::Event start(c10::kCUDA, c10::EventFlag::BACKEND_DEFAULT);
        c10::Event end(c10::kCUDA, c10::EventFlag::BACKEND_DEFAULT);
        constexpr int passes = 10;
        c10::getDeviceAllocator(c10::kCUDA)->resetPeakStats(0);
        const std::int64_t before = allocated().current;
        start.record(stream);
        for (int pass = 0; pass < passes; ++pass) {
            jit::Stack stack{module._ivalue(), input};
            plain.run(stack);
        }
        end.record(stream);
        end.synchronize();

        const double passNs = start.elapsedTime(end) * 1e6 / passes;
        expectNear(summary.plainPass.median, passNs, 0.1, "A pass against CUDA's events, in ns");
        expectNear(root.timeNs, passNs, 0.1, "The layers' sum against CUDA's events, in ns");
        expectNear(root.kernelTimeNs, passNs, 0.1, "Kernel time against CUDA's events, in ns");
        expect(root.hostTimeNs && root.hostTimeNs < root.timeNs.value_or(0) / 2,
               "No hook makes the host wait for the GPU");
        expectNear(summary.peakBytes.value_or(0) - views.profile().run.initialBytes,
                   static_cast<double>(allocated().peak - before), 0,
                   "The peak above the start against the allocator's, in bytes");
        expect(views.profile().run.reservedBytes >= summary.peakBytes, "Reserved memory covers the peak");
    }

    void trains()
    {
        const Views views(profile(makeGradedModel({1, 1, 1}, side, m_device->handle()),
                                  at::ones({side, side}, m_device->handle()), Mode::Training));
        const Row &middle = views.table(View::Tree)->rows.at(2);
        expectNear(middle.backwardTimeNs, 2.0 * static_cast<double>(middle.timeNs.value_or(0)), 0.2,
                   "A product's backward time against twice its forward time, in ns");
        Figure sum;
        for (const Row &row : views.table(View::Peak)->rows)
            add(sum, row.block->bytes);
        expect(sum && sum == summaryOf(views).peakBytes, "The blocks add up to the peak of a training step");
    }

    void survivesRunningOutOfMemory()
    {
        jit::Module module("Greedy");
        module.define("def forward(self, x):\n    return (x + 1).repeat([1048576, 1048576])\n");
        const at::Tensor input = at::ones({4}, m_device->handle());
        const std::int64_t before = allocated().current;
        const std::string message = failureOf(module, input);
        expect(message.starts_with("Out of memory in Greedy at aten::repeat"),
               "Out of memory names its place: " + message);
        expect(allocated().current == before, "Out of memory frees everything");
    }

    void catchesBadIds()
    {
        jit::Module module("Table");
        module.register_parameter("weight", at::ones({33, 4}, m_device->handle()), false);
        module.define("def forward(self, x):\n    return torch.embedding(self.weight, x)\n");
        const auto idsOf = [&](int id) { return at::full({2}, id, at::kLong).to(m_device->handle()); };
        const std::string message = failureOf(module, idsOf(40));
        expect(message.find("33 rows") != std::string::npos, "A bad id is caught before its kernel: " + message);
        expect(failureOf(module, idsOf(20)).empty(), "CUDA still works afterwards");
    }

    void findsTheKernelsOfACustomOperator()
    {
        torch::Library library(torch::Library::DEF, "custom", std::nullopt, __FILE__, __LINE__);
        library.def("doubled(Tensor x) -> Tensor", doubled);
        jit::Module module("Extended");
        module.register_attribute("training", c10::BoolType::get(), false);
        module.define("def forward(self, x):\n    return custom.doubled(x)\n",
                      std::make_shared<test::WithCustomOperators>());
        const auto result = profile(module, at::ones({4}, m_device->handle()));
        expect(result->kernels.size() == 1, "A custom operator has its kernel. " + joined(result->run.warnings, " "));
    }

    // Only a search among cuDNN's plans allocates more than the passes do.
    void benchmarksAfterARunWithout()
    {
        jit::Module module("Convolution");
        module.register_parameter("weight", at::rand({64, 64, 5, 5}), false);
        module.define("def forward(self, x):\n    return torch.conv2d(x, self.weight)\n");
        const auto file = std::filesystem::temp_directory_path() / std::format("layerscope-{}.pt", ::getpid());
        module.save(file);
        const std::unique_ptr<Engine> engine(layerscopeCreateEngine());
        engine->open({file}, {});
        const auto bytesAllocatedWith = [&](bool benchmark) {
            const std::int64_t before = allocated().allocated;
            engine->profile(
                {.inputs = {"32x64x56x56"}, .device = "cuda", .cudnnBenchmark = benchmark, .isTimed = false}, {});
            return allocated().allocated - before;
        };
        bytesAllocatedWith(false);
        const std::int64_t without = bytesAllocatedWith(false);
        // NOLINTNEXTLINE(concurrency-mt-unsafe): nothing sets it
        const bool hasOnePlan = std::getenv("LAYERSCOPE_VIRTUAL_GPUS") != nullptr;
        expect(bytesAllocatedWith(true) > without || hasOnePlan,
               "cuDNN tries its plans in a later run of the same process");
        expect(bytesAllocatedWith(false) == without, "and a run without that gets its own plan back");
        std::filesystem::remove(file);
    }

    std::unique_ptr<Device> m_device = std::make_unique<Device>("cuda:0");
    int m_passed = 0;
    int m_failed = 0;
};

} // namespace
} // namespace lscope

int main()
{
    std::cout << std::unitbuf; // or a crash would take the results before it along
    try {
        if (const std::string note = lscope::describeMachine().note; !note.empty()) {
            std::cout << "Skipped. " << note << '\n';
            return lscope::skipped;
        }
        return lscope::GpuTests().run();
    } catch (const std::exception &error) {
        std::cout << "FAILED  " << error.what() << '\n';
        return 1;
    }
}
