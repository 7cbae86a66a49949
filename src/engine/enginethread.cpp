#include "engine/enginethread.h"

#include "base/error.h"
#include "engine/engine.h"

#include <pthread.h>

#include <future>
#include <memory>

namespace lscope {

void startEngineThread(std::function<void()> work)
{
    using Work = std::function<void()>;
    const auto run = [](void *argument) -> void * {
        (*std::unique_ptr<Work>(static_cast<Work *>(argument)))();
        return nullptr;
    };
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, engineStackBytes);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    auto owned = std::make_unique<Work>(std::move(work));
    pthread_t thread{};
    const int code = pthread_create(&thread, &attributes, run, owned.get());
    pthread_attr_destroy(&attributes);
    if (code != 0)
        throw Error("Cannot start the measuring thread.", "Check the limits on threads and address space (ulimit).");
    std::ignore = owned.release(); // the thread has it now
}

void runOnNewEngineThread(const std::function<void()> &work)
{
    const auto task = std::make_shared<std::packaged_task<void()>>(work);
    std::future<void> done = task->get_future();
    startEngineThread([task] { (*task)(); });
    done.get();
}

} // namespace lscope
