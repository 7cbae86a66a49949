#include "script/graph/modeoperators.h"

#include "script/graph/hooks.h"

#include <ATen/autocast_mode.h>

namespace lscope {
namespace {

// A switch of this thread, which is put back when the interpreter lets go of this.
class Mode final : public torch::CustomClassHolder
{
public:
    static IValue begin(std::function<void()> undo)
    {
        return IValue::make_capsule(c10::make_intrusive<Mode>(std::move(undo)));
    }

    explicit Mode(std::function<void()> undo)
        : m_undo(std::move(undo))
        , m_outer(c10::intrusive_ptr<Mode>::reclaim_copy(std::exchange(innermost, this)))
    {}

    Mode(const Mode &) = delete;
    Mode &operator=(const Mode &) = delete;

    ~Mode() override
    {
        m_undo();
        innermost = m_outer.get();
    }

private:
    static inline thread_local Mode *innermost = nullptr;
    std::function<void()> m_undo;
    c10::intrusive_ptr<Mode> m_outer; // after a failure the registers go in any order, but this one must end first
};

void beginGradMode(jit::Stack &stack)
{
    const bool isEnabled = stack.back().toBool();
    stack.back() = Mode::begin([was = at::GradMode::is_enabled()] { at::GradMode::set_enabled(was); });
    at::GradMode::set_enabled(isEnabled);
}

void beginAutocast(jit::Stack &stack)
{
    namespace autocast = at::autocast;
    const std::vector<IValue> settings = jit::pop(stack, 4);
    const c10::DeviceType device = settings[0].toDevice().type();
    stack.push_back(Mode::begin([device, dtype = autocast::get_autocast_dtype(device),
                                 wasEnabled = autocast::is_autocast_enabled(device),
                                 didCache = autocast::is_autocast_cache_enabled()] {
        if (autocast::decrement_nesting() == 0)
            autocast::clear_cache();
        autocast::set_autocast_dtype(device, dtype);
        autocast::set_autocast_enabled(device, wasEnabled);
        autocast::set_autocast_cache_enabled(didCache);
    }));
    autocast::increment_nesting();
    if (!settings[1].isNone())
        autocast::set_autocast_dtype(device, settings[1].toScalarType());
    autocast::set_autocast_enabled(device, settings[2].toBool());
    if (!settings[3].isNone())
        autocast::set_autocast_cache_enabled(settings[3].toBool());
}

} // namespace

const ModeOperators &modeOperators()
{
    static const ModeOperators operators{
        defineOperator("begin_grad_mode", "(bool enabled) -> Capsule", beginGradMode),
        defineOperator("begin_autocast", "(Device device, int? dtype, bool enabled, bool? cache) -> Capsule",
                       beginAutocast),
        defineOperator("end_mode", "(Capsule mode) -> ()", [](jit::Stack &stack) { stack.pop_back(); }),
    };
    return operators;
}

} // namespace lscope
