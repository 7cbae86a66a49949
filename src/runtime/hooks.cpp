#include "runtime/hooks.h"

#include "profile/error.h"

#include <torch/csrc/jit/runtime/operator.h>

namespace lscope {
namespace {

// Not thread-local, which would cost a lookup in every hook. measure() lets one pass run at a time.
Hooks *activeHooks = nullptr;

std::int32_t popSite(jit::Stack &stack)
{
    const auto site = static_cast<std::int32_t>(stack.back().toInt());
    stack.pop_back();
    return site;
}

template<void (Hooks::*Hook)(std::int32_t, IValues)>
void observe(jit::Stack &stack)
{
    const auto count = static_cast<std::size_t>(jit::pop(stack).toInt());
    const IValues inputs = jit::last(stack, count);
    (Hooks::active().*Hook)(static_cast<std::int32_t>(inputs.front().toInt()), inputs.slice(1));
    jit::drop(stack, count);
}

// TorchScript's integer % does not check, and the processor ends the process.
void checkDivisor(jit::Stack &stack)
{
    if (jit::pop(stack).toInt() == 0)
        throw std::domain_error("integer division or modulo by zero");
}

void completedFuture(jit::Stack &stack)
{
    auto future = c10::make_intrusive<c10::ivalue::Future>(c10::AnyType::get());
    future->markCompleted(jit::pop(stack));
    stack.emplace_back(std::move(future));
}

void isSameObject(jit::Stack &stack)
{
    const IValue other = jit::pop(stack);
    stack.back() = stack.back().is(other);
}

c10::Symbol define(const std::string &name, const char *signature, void (*operation)(jit::Stack &))
{
    const std::string qualified = "layerscope::" + name;
    jit::registerOperator({qualified + signature, jit::Operation(operation), c10::AliasAnalysisKind::CONSERVATIVE});
    return c10::Symbol::fromQualString(qualified);
}

} // namespace

Hooks::Hooks(std::stop_token stop)
    : m_stop(std::move(stop))
{
    activeHooks = this;
}

Hooks::~Hooks()
{
    activeHooks = nullptr;
}

Hooks &Hooks::active()
{
    if (activeHooks->m_stop.stop_requested()) [[unlikely]]
        throw Error::cancelled();
    return *activeHooks;
}

const HookOperators &hookOperators()
{
    static const HookOperators operators{
        define("mark", "(int site) -> ()", [](jit::Stack &stack) { Hooks::active().mark(popSite(stack)); }),
        define("checkpoint", "(int site) -> ()", [](jit::Stack &stack) { Hooks::active().checkpoint(popSite(stack)); }),
        define("begin", "(...) -> ()", observe<&Hooks::begin>),
        define("end", "(...) -> ()", observe<&Hooks::end>),
        define("check_divisor", "(int divisor) -> ()", checkDivisor),
        define("completed_future", "(t value) -> Future(t)", completedFuture),
        define("is_same_object", "(Any a, Any b) -> bool", isSameObject),
    };
    return operators;
}

} // namespace lscope
