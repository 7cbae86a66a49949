#include "document/worker.h"

#include "launch/makeengine.h"

#include <QtConcurrentRun>

#include <format>

namespace lscope {

Worker::Worker(QObject *parent)
    : QObject(parent)
    , m_engine(makeEngine({}))
{
    m_pool.setMaxThreadCount(1);
    m_pool.setExpiryTimeout(-1); // libtorch keeps thread pools and workspaces for each thread
    m_pool.setStackSize(engineStackBytes);
    m_progressTimer.setInterval(150);
    connect(&m_progressTimer, &QTimer::timeout, this, &Worker::showProgress);
    m_deadline.setSingleShot(true);
    connect(&m_deadline, &QTimer::timeout, this, [this] {
        m_hasTimedOut = !m_stop.stop_requested();
        m_stop.request_stop();
    });
    connect(&m_watcher, &QFutureWatcherBase::finished, this, &Worker::finish);
}

void Worker::stopAndWait()
{
    m_stop.request_stop();
    force();
    m_pool.waitForDone();
}

void Worker::start(Task task)
{
    if (m_isRunning) {
        cancel();
        m_next = std::move(task);
        return;
    }
    m_isRunning = true;
    m_hasTimedOut = false;
    m_stop = {};
    m_force = {};
    const Job job{m_stop.get_token(),
                  [this](const Progress &progress) {
                      const std::scoped_lock lock(m_progressMutex);
                      m_progress = progress;
                  },
                  m_force.get_token()};
    // An exception would only mark the future as cancelled, so a failure is a delivery like any other.
    m_watcher.setFuture(QtConcurrent::run(&m_pool, [this, job, task = std::move(task)]() -> Delivery {
        try {
            return task(m_engine, job);
        } catch (...) {
            return [this, problem = currentProblem()] { fail(problem); };
        }
    }));
    m_progressTimer.start();
    if (!std::exchange(m_isBusy, true))
        emit busyChanged(true);
}

void Worker::cancel()
{
    m_next = {};
    m_stop.request_stop();
}

void Worker::limitTime(std::chrono::seconds limit)
{
    m_deadline.start(limit);
}

void Worker::fail(Problem problem)
{
    if (m_hasTimedOut && problem.kind == ProblemKind::Cancelled) {
        problem = {.message =
                       std::format("The run was stopped at its time limit of {} s.", m_deadline.interval() / 1000),
                   .hint = "Raise the limit under the settings button, or reduce the workload."};
    }
    emit failed(problem);
}

void Worker::startQuietly(std::function<void(Engine &)> work)
{
    m_pool.start([this, work = std::move(work)] {
        try {
            work(*m_engine);
        } catch (const std::exception &) { // NOLINT(bugprone-empty-catch): as promised
        }
    });
}

bool Worker::stopWithin(std::chrono::milliseconds wait)
{
    cancel();
    return m_pool.waitForDone(QDeadlineTimer(wait));
}

void Worker::finish()
{
    m_isRunning = m_runsScript = m_canForce = false;
    m_ticksSinceCancel = 0;
    m_progressTimer.stop();
    m_deadline.stop();
    m_progress.reset();
    Task next = std::exchange(m_next, {});
    m_watcher.future().takeResult()();
    if (next) {
        start(std::move(next));
    } else if (!m_isRunning) { // the delivery may have started another task
        m_isBusy = false;
        emit busyChanged(false);
    }
}

void Worker::showProgress()
{
    std::unique_lock lock(m_progressMutex);
    const std::optional<Progress> progress = std::exchange(m_progress, std::nullopt);
    lock.unlock();
    if (m_stop.stop_requested() && m_runsScript) {
        emit progressed({"Waiting for the script to end. It may be saving a checkpoint"});
        if (++m_ticksSinceCancel * m_progressTimer.interval() > 1000 && !std::exchange(m_canForce, true))
            emit forceOffered();
    } else if (m_stop.stop_requested() && !m_next) {
        emit progressed({"Cancelling"});
    } else if (progress) {
        emit progressed(*progress);
    }
}

} // namespace lscope
