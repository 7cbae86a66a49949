#include "script/graph/hooks.h"

#include "base/error.h"
#include "script/graph/scopedgraph.h"

#include <torch/csrc/jit/runtime/operator.h>

namespace lscope {
namespace {

// Not thread-local, which would cost a lookup in every hook. measure() lets one pass run at a time.
Hooks *activeHooks = nullptr;

[[noreturn, gnu::noinline]] void throwCancelled()
{
    throw Error::cancelled();
}

template<void (Hooks::*Hook)(std::int32_t)>
jit::Operation notifying(const jit::Node *node)
{
    return [site = ScopedGraph::siteOf(node)](jit::Stack & /*stack*/) { (Hooks::active().*Hook)(site); };
}

template<void (Hooks::*Hook)(std::int32_t, IValues)>
jit::Operation observing(const jit::Node *node)
{
    return [site = ScopedGraph::siteOf(node), count = node->inputs().size()](jit::Stack &stack) {
        (Hooks::active().*Hook)(site, jit::last(stack, count));
        jit::drop(stack, count);
    };
}

// Shared by the nodes of one operator, so that each operation stays small enough to need no allocation.
struct HeldOperation : torch::CustomClassHolder
{
    explicit HeldOperation(jit::Operation operation)
        : run(std::move(operation))
    {}

    jit::Operation run;
};

jit::Operation runningThenMarking(const jit::Node *node)
{
    auto *held = dynamic_cast<HeldOperation *>(node->ival(c10::attr::value).toCapsule().get());
    return [held, site = ScopedGraph::siteOf(node)](jit::Stack &stack) {
        held->run(stack);
        Hooks::active().mark(site);
    };
}

jit::Operation readingSlot(const jit::Node *node)
{
    return [slot = static_cast<std::size_t>(node->i(c10::attr::index))](jit::Stack &stack) {
        stack.back() = IValue(stack.back().toObjectRef().getSlot(slot));
    };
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

// Each node gets an operation of its own. That takes a variadic signature: for any other, the interpreter
// reuses the first node's.
c10::Symbol definePerNode(const std::string &name, const std::string &result, jit::OperationCreator creator)
{
    const std::string qualified = "layerscope::" + name;
    jit::registerOperator({qualified + "(...) -> " + result, creator, c10::AliasAnalysisKind::CONSERVATIVE});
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
        throwCancelled(); // out of line, so that the rest fits into each hook
    return *activeHooks;
}

c10::Symbol defineOperator(const std::string &name, const char *signature, void (*operation)(jit::Stack &))
{
    const std::string qualified = "layerscope::" + name;
    jit::registerOperator({qualified + signature, jit::Operation(operation), c10::AliasAnalysisKind::CONSERVATIVE});
    return c10::Symbol::fromQualString(qualified);
}

IValue heldOperation(const jit::Operator &op)
{
    return IValue::make_capsule(c10::make_intrusive<HeldOperation>(op.getOperation()));
}

const HookOperators &hookOperators()
{
    static const HookOperators operators{
        definePerNode("mark", "()", notifying<&Hooks::mark>),
        definePerNode("checkpoint", "()", notifying<&Hooks::checkpoint>),
        definePerNode("begin", "()", observing<&Hooks::begin>),
        definePerNode("end", "()", observing<&Hooks::end>),
        defineOperator("check_divisor", "(int divisor) -> ()", checkDivisor),
        defineOperator("completed_future", "(t value) -> Future(t)", completedFuture),
        defineOperator("is_same_object", "(Any a, Any b) -> bool", isSameObject),
        definePerNode("read_slot", "Any", readingSlot),
        definePerNode("run_and_mark", "...", runningThenMarking),
    };
    return operators;
}

} // namespace lscope
