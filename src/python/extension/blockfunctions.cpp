#include "python/extension/bindings.h"

#include "python/extension/watch.h"

namespace lscope {
namespace {

PyObject *adopt(PyObject *arguments)
{
    PyObject *objects = nullptr;
    parse(arguments, "O!", &PyList_Type, &objects);
    for (Py_ssize_t index = 0; index < PyList_Size(objects); ++index) {
        if (void *tensor = Watch::tensors().implOf(PyList_GetItem(objects, index)))
            Recorder::instance().probe().adopt(tensor);
    }
    return none();
}

PyObject *label(PyObject *arguments)
{
    PyObject *tensor = nullptr;
    const char *kind = nullptr;
    int node = 0;
    PyObject *name = nullptr;
    parse(arguments, "OsiU", &tensor, &kind, &node, &name);
    void *impl = Watch::tensors().implOf(tensor);
    if (!impl)
        return PyLong_FromLong(0);
    return PyLong_FromLongLong(Recorder::instance().label(impl, fromName<BlockKind>(kind).value_or(BlockKind::Other),
                                                          node, Recorder::instance().log().textId(textOf(name))));
}

PyObject *setOwner(PyObject *arguments)
{
    PyObject *parameter = nullptr;
    int node = 0;
    PyObject *name = nullptr;
    parse(arguments, "OiU", &parameter, &node, &name);
    Watch::required().gradientLabels().setOwner(parameter, node, textOf(name));
    return none();
}

// A sharded gradient has no block of its own, and only Python knows the tensor in it that has.
std::int64_t labelGradient(PyObject *parameter, PyObject *localGradientOf)
{
    void *impl = Watch::tensors().implOf(parameter);
    void *gradient = impl ? Recorder::instance().probe().gradientOf(impl) : nullptr;
    if (!gradient)
        return 0;
    if (const std::int64_t bytes = Watch::required().gradientLabels().label(parameter, gradient))
        return bytes;
    const Owned local = owned(PyObject_CallFunctionObjArgs(localGradientOf, parameter, nullptr));
    gradient = Watch::tensors().implOf(local.get());
    return gradient ? Watch::required().gradientLabels().label(parameter, gradient) : 0;
}

PyObject *labelGradients(PyObject *arguments)
{
    PyObject *parameters = nullptr;
    PyObject *localGradientOf = nullptr;
    parse(arguments, "O!O", &PyList_Type, &parameters, &localGradientOf);
    Owned sizes = owned(PyDict_New());
    for (Py_ssize_t index = 0; index < PyList_Size(parameters); ++index) {
        PyObject *parameter = PyList_GetItem(parameters, index);
        const std::int64_t bytes = labelGradient(parameter, localGradientOf);
        if (bytes > 0
            && PyDict_SetItem(sizes.get(), owned(PyLong_FromVoidPtr(parameter)).get(),
                              owned(PyLong_FromLongLong(bytes)).get())
                   != 0)
            throw PythonError();
    }
    return sizes.release();
}

PyObject *blockAddress(PyObject *arguments)
{
    PyObject *tensor = nullptr;
    parse(arguments, "O", &tensor);
    void *impl = Watch::tensors().implOf(tensor);
    return PyLong_FromLongLong(impl ? addressOf(Recorder::instance().probe().blockOf(impl).address) : 0);
}

PyObject *hold(PyObject *arguments)
{
    long long address = 0;
    long long bytes = 0;
    int node = 0;
    const char *kind = nullptr;
    parse(arguments, "LLsi", &address, &bytes, &kind, &node);
    Recorder::instance().hold(pointerAt(address), bytes, fromName<BlockKind>(kind).value_or(BlockKind::Other), node);
    return none();
}

PyObject *setHostLimit(PyObject *arguments)
{
    long long bytes = 0;
    parse(arguments, "L", &bytes);
    Recorder::instance().log().setHostLimit(bytes);
    return none();
}

} // namespace

std::vector<PyMethodDef> blockFunctions()
{
    return {{"adopt", guarded<adopt>},
            {"label", guarded<label>},
            {"set_owner", guarded<setOwner>},
            {"label_gradients", guarded<labelGradients>},
            {"block_address", guarded<blockAddress>},
            {"hold", guarded<hold>},
            {"set_host_limit", guarded<setHostLimit>}};
}

} // namespace lscope
