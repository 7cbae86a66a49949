#include "script/passes/processsettings.h"

#include "base/strings.h"

#include <ATen/Parallel.h>
#include <torch/csrc/jit/runtime/print_handler.h>

#include <iostream>

namespace lscope {
namespace {

std::mutex oneRunAtATime;

bool usesTf32(at::Float32Op op)
{
    return at::globalContext().float32Precision(at::Float32Backend::CUDA, op) == at::Float32Precision::TF32;
}

class Quiet final : c10::WarningHandler
{
public:
    Quiet() { jit::setPrintHandler(print); }
    Quiet(const Quiet &) = delete;
    Quiet &operator=(const Quiet &) = delete;

    ~Quiet() override
    {
        jit::setPrintHandler(m_oldPrint);
        printed.clear();
    }

private:
    // Every pass prints the same again.
    static void print(const std::string &text)
    {
        if (printed.size() < 3 && printed.insert(text).second)
            std::cerr << joined(split(text, '\n'), "\n", printable);
    }

    void process(const c10::Warning & /*warning*/) override {}

    static inline thread_local std::set<std::string> printed;
    jit::PrintHandler m_oldPrint = jit::getPrintHandler();
    c10::WarningUtils::WarningHandlerGuard m_warnings{this};
};

} // namespace

Scope quietModel()
{
    return std::make_shared<Quiet>();
}

ProcessSettings::ProcessSettings(const Device &device, const Settings &settings, const ProcessSettings *partner)
    : m_turn(partner ? std::unique_lock<std::mutex>() : std::unique_lock(oneRunAtATime))
    , m_defaults(partner ? partner->m_defaults : Switches::current())
    , m_wanted{settings.threads.value_or(m_defaults.threads), settings.tf32.value_or(m_defaults.productsUseTf32),
               settings.tf32.value_or(m_defaults.convolutionsUseTf32),
               settings.cudnnBenchmark.value_or(m_defaults.cudnnBenchmark)}
    , m_generators{at::globalContext().defaultGenerator(c10::kCPU)}
    , m_quiet(quietModel())
    , m_device(device.select())
{
    if (!device.handle().is_cpu())
        m_generators.push_back(at::globalContext().defaultGenerator(device.handle()));
    for (at::Generator &generator : m_generators)
        m_undo.emplace_back([generator, state = generator.get_state()]() mutable { generator.set_state(state); });

    // Without this the interpreter hides an exception's type in a runtime_error.
    const bool rethrew = std::exchange(FLAGS_torch_jit_enable_rethrow_caught_exception, true);
    m_undo.emplace_back([rethrew] { FLAGS_torch_jit_enable_rethrow_caught_exception = rethrew; });

    m_undo.emplace_back([found = Switches::current()] { found.set(); });
    apply();
}

ProcessSettings::Switches ProcessSettings::Switches::current()
{
    return {at::get_num_threads(), usesTf32(at::Float32Op::MATMUL), usesTf32(at::Float32Op::CONV),
            at::globalContext().benchmarkCuDNN()};
}

// PyTorch's older TF32 switches are the ones that set both of its interfaces alike. With the two at
// odds, cuBLAS and cuDNN calls throw.
void ProcessSettings::Switches::set() const
{
    at::Context &context = at::globalContext();
    const Switches now = current();
    if (now.threads != threads)
        at::set_num_threads(threads);
    if (now.productsUseTf32 != productsUseTf32 || now.convolutionsUseTf32 != convolutionsUseTf32) {
        context.setAllowTF32CuBLAS(productsUseTf32);
        context.setAllowTF32CuDNN(convolutionsUseTf32);
    }
    context.setBenchmarkCuDNN(cudnnBenchmark);
}

void ProcessSettings::recordGpuSwitches(Run &run)
{
    const bool products = usesTf32(at::Float32Op::MATMUL);
    const bool convolutions = usesTf32(at::Float32Op::CONV);
    run.tf32 = products == convolutions ? (products ? "on" : "off")
               : products               ? "matrix products only"
                                        : "convolutions only";
    run.cudnnBenchmark = at::globalContext().benchmarkCuDNN() ? "on" : "off";
}

ProcessSettings::~ProcessSettings()
{
    for (const auto &undo : m_undo) {
        try {
            undo();
        } catch (const std::exception &) { // NOLINT(bugprone-empty-catch)
            // Only the generator of a lost device gets here, and the run's own error already says so.
        }
    }
}

void ProcessSettings::reseed()
{
    for (at::Generator &generator : m_generators) {
        const std::scoped_lock lock(generator.mutex());
        generator.set_current_seed(0);
    }
}

} // namespace lscope
