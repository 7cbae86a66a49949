// The part of Document that runs a model in several ways: what-ifs, tuning and sweeps.
#include "document/document.h"

#include "engine/filetuning.h"
#include "engine/sweeping.h"
#include "style/text.h"

namespace lscope {

void Document::profileInTurn(const Settings &before, const Settings &after)
{
    startRun([=, this, isFolded = isFolded()](std::unique_ptr<Engine> &engine, const Job &job) {
        constexpr double mostSeconds = 10;
        ProfilePair pair;
        try {
            pair = engine->profileInTurn({before, after, {}, mostSeconds}, job);
        } catch (const Error &error) {
            if (error.problem().cause != Cause::OutOfMemory) // as two copies of a large model are
                throw;
            pair = {engine->profile(before, job), engine->profile(after, job)};
        }
        const auto baseline = std::make_shared<const Views>(std::make_shared<const Profile>(std::move(pair.before)));
        return [this, results = Results(std::make_shared<const Profile>(std::move(pair.after)), baseline, isFolded)] {
            showPair(results);
            emit profiled();
        };
    });
}

void Document::tune(const Settings &settings)
{
    setTuning({});
    startRun([=, this, baseline = baseline(), isFolded = isFolded()](std::unique_ptr<Engine> &engine, const Job &job) {
        const auto showSoFar = [this](const Tuning &soFar) {
            QMetaObject::invokeMethod(this, [this, soFar] { setTuning(soFar); }, Qt::QueuedConnection);
        };
        const Tuning tuning = tuneFile(*engine, settings, defaultTuningSeconds, job, showSoFar);
        return [this, tuning, original = Results(tuning.original, baseline, isFolded)] {
            setTuning(tuning);
            if (!views())
                showMeasured(original);
        };
    });
}

void Document::setTuning(Tuning tuning)
{
    m_tuning = std::move(tuning);
    emit tuningChanged();
}

void Document::showPair(std::shared_ptr<const Profile> before, std::shared_ptr<const Profile> after)
{
    m_background.start([this, before = std::move(before), after = std::move(after), isFolded = isFolded()] {
        return [this, after, results = Results(after, std::make_shared<const Views>(before), isFolded)] {
            // Another file may have been opened meanwhile.
            if (std::ranges::count(m_tuning.rows, after, &TuningRow::after) > 0)
                showPair(results);
        };
    });
}

void Document::showPair(Results results)
{
    m_baselineFile.clear();
    m_results.setBaseline(results.baseline);
    showMeasured(std::move(results));
    emit baselineChanged();
    emit pairShown();
}

void Document::sweep(const Settings &settings, const SweepRequest &request)
{
    startRun([=, this](std::unique_ptr<Engine> &engine, const Job &job) {
        // The points so far stay on show, even after a Cancel.
        const auto showSoFar = [this](const Sweep &soFar) {
            QMetaObject::invokeMethod(this, [this, soFar] { setSweep(soFar); }, Qt::QueuedConnection);
        };
        return [this, result = runSweep(*engine, settings, request, job, showSoFar)] {
            setSweep(result);
            if (views() || m_wantedPoint || result.points.empty())
                return;
            std::size_t last = 0;
            for (std::size_t index = 0; index < result.points.size(); ++index)
                last = result.points[index].profile ? index : last;
            showSweepPoint(last);
        };
    });
}

void Document::showSweepPoint(std::size_t index)
{
    const SweepPoint &point = m_sweep.points.at(index);
    const bool isOnShow = views() && &views()->profile() == point.profile.get();
    m_wantedPoint = isOnShow ? nullptr : point.profile;
    if (!m_wantedPoint)
        return;
    const QString name = QString("%1=%2").arg(toQt(m_sweep.request.dimension)).arg(point.value);
    m_background.start([this, name, profile = point.profile, baseline = baseline(), isFolded = isFolded()] {
        return [this, name, profile, results = Results(profile, baseline, isFolded)] {
            if (m_wantedPoint != profile)
                return;
            m_wantedPoint.reset();
            if (!views())
                return showMeasured(results);
            if (std::exchange(m_visitedPoint, name).isEmpty())
                m_setAside = m_results;
            if (&m_setAside.views->profile() == profile.get())
                return leaveSweepPoint();
            showWithSelection(results);
        };
    });
}

void Document::leaveSweepPoint()
{
    if (m_visitedPoint.isEmpty())
        return;
    Results results = m_setAside;
    forgetSweepPoint();
    showWithSelection(std::move(results));
}

void Document::forgetSweepPoint()
{
    m_wantedPoint.reset();
    m_visitedPoint.clear();
    discard(std::exchange(m_setAside, {}));
}

void Document::setSweep(Sweep sweep)
{
    m_sweep = std::move(sweep);
    emit sweepChanged();
}

} // namespace lscope
