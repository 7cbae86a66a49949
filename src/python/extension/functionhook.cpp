#include "python/extension/functionhook.h"

#include <dlfcn.h>

namespace lscope {
namespace {

// The start of every type object since Python 3.8, which the limited API hides.
struct TypeStart
{
    PyVarObject base;
    const char *name;
    Py_ssize_t basicSize;
    Py_ssize_t itemSize;
    void *dealloc;
    Py_ssize_t vectorCallOffset;
};

VectorCall &vectorCallOf(PyObject *function)
{
    const Py_ssize_t offset = reinterpret_cast<const TypeStart *>(Py_TYPE(function))->vectorCallOffset;
    return *reinterpret_cast<VectorCall *>(reinterpret_cast<char *>(function) + offset);
}

// From Python 3.12 on, this also makes the interpreter give up what it has cached about the function.
void setVectorCall(PyObject *function, VectorCall call)
{
    static const auto set =
        reinterpret_cast<void (*)(PyObject *, VectorCall)>(dlsym(RTLD_DEFAULT, "PyFunction_SetVectorcall"));
    if (set)
        set(function, call);
    else
        vectorCallOf(function) = call;
}

} // namespace

void FunctionHook::install(PyObject *function, VectorCall hook)
{
    remove();
    if (std::string_view(reinterpret_cast<const TypeStart *>(Py_TYPE(function))->name) != "function")
        throw Error("Another tool has replaced a PyTorch method that Layerscope needs to hook.",
                    "Run without that tool.");
    m_function = shared(function);
    m_original = vectorCallOf(function);
    setVectorCall(function, hook);
}

void FunctionHook::remove()
{
    if (m_function)
        setVectorCall(m_function.get(), m_original);
    m_function.reset();
}

std::span<PyObject *const> allArguments(PyObject *const *arguments, std::size_t count, PyObject *keywords)
{
    // The highest bit is a flag.
    return {arguments, (count << 1U >> 1U) + (keywords ? static_cast<std::size_t>(PyTuple_Size(keywords)) : 0)};
}

} // namespace lscope
