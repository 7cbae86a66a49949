#include "python/extension/cpython.h"

namespace lscope {
namespace {

PyObject *errorType = nullptr;

} // namespace

Owned owned(PyObject *object)
{
    if (!object)
        throw PythonError();
    return Owned(object);
}

Owned shared(PyObject *borrowed)
{
    Py_IncRef(borrowed);
    return Owned(borrowed);
}

std::string textOf(PyObject *text)
{
    const Owned bytes = owned(PyUnicode_AsEncodedString(text, "utf-8", "replace"));
    return {PyBytes_AsString(bytes.get()), static_cast<std::size_t>(PyBytes_Size(bytes.get()))};
}

PyObject *toPython(std::string_view text)
{
    return PyUnicode_DecodeUTF8(text.data(), static_cast<Py_ssize_t>(text.size()), "replace");
}

PyObject *none()
{
    return shared(Py_None).release();
}

void setErrorType(PyObject *type)
{
    errorType = type;
}

PyObject *raiseCurrent()
{
    try {
        throw;
    } catch (const PythonError &) {
        return nullptr;
    } catch (...) {
        const Problem problem = currentProblem();
        const Owned message(toPython(problem.message + (problem.hint.empty() ? "" : ' ' + problem.hint)));
        PyErr_SetObject(errorType, message.get());
        return nullptr;
    }
}

} // namespace lscope
