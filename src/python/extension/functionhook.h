#pragma once

#include "python/extension/cpython.h"

#include <span>

namespace lscope {

using VectorCall = PyObject *(*)(PyObject * function, PyObject *const *arguments, std::size_t count,
                                 PyObject *keywords);

// Routes the calls of one Python function through C, by the pointer that Python keeps in it for JIT compilers.
// No attribute changes and no frame is added, so neither Dynamo's guards nor pickle, tracebacks or a fused path
// that looks for hooks can tell.
class FunctionHook
{
public:
    void install(PyObject *function, VectorCall hook);
    void remove();

    // Still valid after remove(), for calls that are under way.
    VectorCall original() const { return m_original; }

private:
    Owned m_function;
    VectorCall m_original = nullptr;
};

// The positional and keyword arguments of such a call.
std::span<PyObject *const> allArguments(PyObject *const *arguments, std::size_t count, PyObject *keywords);

} // namespace lscope
