#include "probes/callbackswitch.h"
#include "probes/torch.h"
#include "support/testing.h"

#include <ATen/ThreadLocalState.h>

#include <random>
#include <thread>

namespace lscope::test {
namespace {

template<int Number>
struct Counter
{
    static std::unique_ptr<at::ObserverContext> starts(const at::RecordFunction &function)
    {
        count += function.needsInputs() ? 1 : 0;
        return nullptr;
    }

    static at::RecordFunctionCallback callback(at::RecordScope scope = at::RecordScope::FUNCTION)
    {
        return at::RecordFunctionCallback(starts).needsInputs(true).scopes({scope});
    }

    static bool seesAnOperator()
    {
        count = 0;
        at::empty({1});
        return count > 0;
    }

    static inline int count = 0;
};

using Ours = Counter<0>;
using Theirs = Counter<1>;

} // namespace

class CallbackSwitchTest : public QObject
{
    Q_OBJECT

private Q_SLOTS:
    void cleanup() { at::clearCallbacks(); }

    void thisLibtorchIsKnown()
    {
        QVERIFY(CallbackSwitch().isQuick());
        at::addThreadLocalCallback(Ours::callback());
        QVERIFY(CallbackSwitch().isQuick());
    }

    void itHoldsWhateverElseHappensToTheCallbacks()
    {
        std::mt19937 random(3); // NOLINT(bugprone-random-generator-seed,cert-msc32-c,cert-msc51-cpp)
        CallbackSwitch callbackSwitch;
        at::CallbackHandle ours = at::addThreadLocalCallback(Ours::callback());
        bool isOn = true;
        at::CallbackHandle theirs = 0;
        bool isTheirsForOperators = false;
        const auto addOrRemoveTheirs = [&](auto add, at::RecordScope scope) {
            isTheirsForOperators = theirs == 0 && scope == at::RecordScope::FUNCTION;
            if (theirs == 0)
                theirs = add(Theirs::callback(scope));
            else
                at::removeCallback(std::exchange(theirs, 0));
        };
        const std::vector<std::function<void()>> actions{
            [&] {
                callbackSwitch.turnOff(ours);
                isOn = false;
            },
            [&] {
                callbackSwitch.turnOn(ours);
                isOn = true;
            },
            [&] { addOrRemoveTheirs(at::addThreadLocalCallback, at::RecordScope::FUNCTION); },
            [&] { addOrRemoveTheirs(at::addThreadLocalCallback, at::RecordScope::USER_SCOPE); },
            [&] { addOrRemoveTheirs(at::addGlobalCallback, at::RecordScope::FUNCTION); },
            [&] { const at::ThreadLocalStateGuard guard{at::ThreadLocalState()}; },
            [&] {
                at::removeCallback(ours);
                ours = at::addThreadLocalCallback(Ours::callback());
                isOn = true;
            }};
        for (int round = 0; round < 5000; ++round) {
            actions[random() % (random() % 2 == 0 ? 2 : actions.size())]();
            if (random() % 2 == 0) // an operator can bring the list up to date
                continue;
            QCOMPARE(Ours::seesAnOperator(), isOn);
            QCOMPARE(Theirs::seesAnOperator(), isTheirsForOperators);
        }
    }

    void aThreadInheritsItsPosition()
    {
        const auto anotherThreadSees = [] {
            bool sees = false;
            std::jthread([&sees, state = at::ThreadLocalState()] {
                const at::ThreadLocalStateGuard guard(state);
                sees = Ours::seesAnOperator();
            }).join();
            return sees;
        };
        CallbackSwitch callbackSwitch;
        const at::CallbackHandle ours = at::addThreadLocalCallback(Ours::callback());
        callbackSwitch.turnOff(ours);
        QVERIFY(!anotherThreadSees());
        callbackSwitch.turnOn(ours);
        QVERIFY(anotherThreadSees());
    }
};

REGISTER_TEST(CallbackSwitchTest)

} // namespace lscope::test

#include "callbackswitchtest.moc"
