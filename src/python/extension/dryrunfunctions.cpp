#include "python/extension/bindings.h"

#include "dryrun/gpuchoice.h"
#include "dryrun/protection.h"
#include "profile/profilejson.h"
#include "python/extension/watch.h"

#include <sys/prctl.h>

#include <csignal>

namespace lscope {
namespace {

class PythonGuessListener final : public GuessListener
{
public:
    explicit PythonGuessListener(PyObject *function)
        : m_function(shared(function))
    {}

    void guessed(Guess guess) noexcept override
    {
        const PyGILState_STATE state = PyGILState_Ensure();
        if (!Owned(PyObject_CallFunction(m_function.get(), "i", static_cast<int>(guess))))
            PyErr_WriteUnraisable(m_function.get());
        PyGILState_Release(state);
    }

private:
    Owned m_function;
};

void computeValues(PyObject *onGuess)
{
    static auto *const listener = new PythonGuessListener(onGuess);
    if (!Recorder::instance().probe().computeValues(*listener))
        throw Error("The dry run cannot track the operators of this PyTorch version.", "Use PyTorch 2.11 to 2.16.");
}

std::string protect(const Bytes &scratch, PyObject *folders, PyObject *caches, const Json &json, bool isDryRun)
{
    const auto pathsIn = [](PyObject *list) {
        const std::vector<std::string> names = filesIn(list);
        return std::vector<std::filesystem::path>(names.begin(), names.end());
    };
    const Variables movable = json;
    const Variables variables =
        protectFiles({scratch.data, pathsIn(folders), pathsIn(caches), {movable.begin(), movable.end()}, !isDryRun});
    ::prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (isDryRun) // or each small write to a large tensor would take 2 MiB
        ::prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
    return dumped(variables);
}

std::string planDryRun(const std::string &gpu, std::int64_t memoryLimit, int worldSize)
{
    return dumped(
        plannedDryRun(dryRunGpuNamed(gpu), memoryLimit < 0 ? std::nullopt : std::optional(memoryLimit), worldSize));
}

void prepare(const Json &dryRun)
{
    prepareVirtualGpu(dryRun.get<DryRun>(), [] { Recorder::instance().noteSync(); });
}

void skipInitialisation(PyObject *parameter)
{
    if (void *tensor = Watch::tensors().implOf(parameter))
        Recorder::instance().probe().skipInitialisation(tensor);
}

} // namespace

std::vector<PyMethodDef> dryRunFunctions()
{
    return {exported<planDryRun>("plan_dry_run"),
            exported<[](const std::string &gpu, const Bytes &programs) {
                return dumped(virtualGpuVariables(dryRunGpuNamed(gpu), programs.data));
            }>("virtual_gpu_variables"),
            exported<protect>("protect_files"),
            exported<[] { return std::string(protectionNote); }>("protection_note"),
            exported<prepare>("prepare_virtual_gpu"),
            exported<computeValues>("compute_values"),
            exported<skipInitialisation>("skip_initialisation"),
            exported<[](bool areSkipped) { Recorder::instance().probe().skipLargeCopies(areSkipped); }>(
                "skip_large_copies")};
}

} // namespace lscope
