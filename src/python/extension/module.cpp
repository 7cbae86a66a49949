#include "python/extension/bindings.h"

// NOLINTNEXTLINE(readability-identifier-naming,bugprone-reserved-identifier): Python finds it by this name
PyMODINIT_FUNC PyInit__native()
{
    static std::vector<PyMethodDef> functions = [] {
        std::vector<PyMethodDef> all = lscope::profileFunctions();
        for (const auto &more : {lscope::recordingFunctions(), lscope::blockFunctions(), lscope::passFunctions(),
                                 lscope::dryRunFunctions()})
            all.insert(all.end(), more.begin(), more.end());
        all.push_back(lscope::tuningFunction());
        all.emplace_back();
        return all;
    }();
    static PyModuleDef definition{PyModuleDef_HEAD_INIT, "layerscope._native", nullptr, -1, functions.data()};
    lscope::Owned module(PyModule_Create(&definition));
    PyObject *error = PyErr_NewExceptionWithDoc(
        "layerscope.Error", "An error in Layerscope itself. The model's exceptions pass through unchanged.", nullptr,
        nullptr);
    const lscope::Owned bases(error ? PyTuple_Pack(2, error, PyExc_ValueError) : nullptr);
    PyObject *usageError =
        bases ? PyErr_NewExceptionWithDoc("layerscope.UsageError", "A bad argument.", bases.get(), nullptr) : nullptr;
    if (!module || usageError == nullptr || PyModule_AddObjectRef(module.get(), "Error", error) < 0
        || PyModule_AddObjectRef(module.get(), "UsageError", usageError) < 0
        || PyModule_AddStringConstant(module.get(), "version", LAYERSCOPE_VERSION) < 0)
        return nullptr;
    lscope::setErrorTypes(error, usageError);
    return module.release();
}
