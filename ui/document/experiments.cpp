#include "document/experiments.h"

#include "document/lastprofiles.h"
#include "engine/sweeping.h"
#include "engine/tuning.h"
#include "style/text.h"

namespace lscope {

Experiments::Experiments(Source &source, ShownResults &results, Background &background)
    : m_source(source)
    , m_results(results)
    , m_background(background)
    , m_lastProfileFile(lastprofiles::newFile())
{
    connect(&source, &Source::replaced, this, [this] {
        setSweep({});
        setTuning({});
        forgetSweepPoint();
    });
}

void Experiments::profile(const WorkloadSource &what, const Changes &changes)
{
    const auto showing = [this, file = m_source.file(), resultsOf = m_results.maker()](Profile profile) {
        profile.run.modelFile = file.toStdString();
        return Worker::Delivery([this, results = resultsOf(std::make_shared<const Profile>(std::move(profile)))] {
            showMeasured(results);
            emit profiled();
        });
    };
    const auto isShown = std::make_shared<bool>(false); // a script may go on long after it has been recorded
    const auto run = [=](Workload &workload, const Job &job) {
        Profile profile = workload.run({changes}, job);
        return *isShown ? Worker::Delivery([] {}) : showing(std::move(profile));
    };
    m_source.start(what, run, [=, this](Profile profile) {
        *isShown = QMetaObject::invokeMethod(this, showing(std::move(profile)), Qt::QueuedConnection);
    });
}

void Experiments::tryChanges(const WorkloadSource &what, const Changes &changes)
{
    m_source.start(what, [=, this, isFolded = m_results.isFolded()](Workload &workload, const Job &job) {
        constexpr double mostSeconds = 10;
        ProfilePair pair;
        try {
            pair = workload.runInTurn({}, {changes}, mostSeconds, job);
        } catch (const Error &error) {
            if (error.problem().cause != Cause::OutOfMemory) // as two copies of a large model are
                throw;
            pair = workload.Workload::runInTurn({}, {changes}, mostSeconds, job);
        }
        const auto baseline = std::make_shared<const Views>(std::make_shared<const Profile>(std::move(pair.before)));
        return [this, results = Results(std::make_shared<const Profile>(std::move(pair.after)), baseline, isFolded)] {
            showWithOwnBaseline(results);
            emit profiled();
        };
    });
}

void Experiments::tune(const WorkloadSource &what)
{
    setTuning({});
    m_source.start(what, [this, resultsOf = m_results.maker()](Workload &workload, const Job &job) {
        const auto showSoFar = [this](const Tuning &soFar) {
            QMetaObject::invokeMethod(this, [this, soFar] { setTuning(soFar); }, Qt::QueuedConnection);
        };
        const Tuning tuning = lscope::tune(workload, {}, job, showSoFar);
        return [this, tuning, original = resultsOf(tuning.original)] {
            setTuning(tuning);
            if (!m_results.views())
                showMeasured(original);
        };
    });
}

void Experiments::showPair(std::shared_ptr<const Profile> before, std::shared_ptr<const Profile> after)
{
    m_background.start(m_chosen,
                       [this, before = std::move(before), after = std::move(after), isFolded = m_results.isFolded()] {
                           return [this, results = Results(after, std::make_shared<const Views>(before), isFolded)] {
                               showWithOwnBaseline(results);
                           };
                       });
}

void Experiments::showWithOwnBaseline(Results results)
{
    const std::shared_ptr<const Views> baseline = results.baseline;
    m_results.setBaseline(baseline);
    showMeasured(std::move(results));
    m_results.setBaseline(baseline); // now that its comparison is there, the panes turn to that
    emit pairShown();
}

void Experiments::sweep(const WorkloadSource &what, const SweepRequest &request)
{
    m_source.start(what, [=, this](Workload &workload, const Job &job) {
        // The points so far stay on show, even after a Cancel.
        const auto showSoFar = [this](const Sweep &soFar) {
            QMetaObject::invokeMethod(this, [this, soFar] { setSweep(soFar); }, Qt::QueuedConnection);
        };
        return [this, result = runSweep(workload, request, job, showSoFar)] {
            setSweep(result);
            if (m_results.views() || m_chosen.isPending() || result.points.empty())
                return;
            std::size_t last = 0;
            for (std::size_t index = 0; index < result.points.size(); ++index)
                last = result.points[index].profile ? index : last;
            showSweepPoint(last);
        };
    });
}

void Experiments::showSweepPoint(std::size_t index)
{
    const SweepPoint &point = m_sweep.points.at(index);
    m_chosen.withdraw();
    if (!point.profile || (m_results.views() && &m_results.views()->profile() == point.profile.get()))
        return;
    const QString name = QString("%1=%2").arg(toQt(m_sweep.request.dimension)).arg(point.value);
    m_background.start(m_chosen, [this, name, profile = point.profile, resultsOf = m_results.maker()] {
        return [this, name, profile, results = resultsOf(profile)] {
            if (!m_results.views())
                return showMeasured(results);
            if (std::exchange(m_visitedPoint, name).isEmpty())
                m_setAside = m_results.current();
            if (&m_setAside.views->profile() == profile.get())
                return leaveSweepPoint();
            m_results.show(results, true);
        };
    });
}

void Experiments::leaveSweepPoint()
{
    if (m_visitedPoint.isEmpty())
        return;
    Results results = m_setAside;
    forgetSweepPoint();
    m_results.show(std::move(results), true);
}

void Experiments::forgetSweepPoint()
{
    m_chosen.withdraw();
    m_visitedPoint.clear();
    m_background.discard(std::exchange(m_setAside, {}));
}

void Experiments::setSweep(Sweep sweep)
{
    m_sweep = std::move(sweep);
    emit sweepChanged();
}

void Experiments::setTuning(Tuning tuning)
{
    m_tuning = std::move(tuning);
    emit tuningChanged();
}

void Experiments::showMeasured(Results results)
{
    forgetSweepPoint();
    m_results.show(std::move(results), true);
    m_background.start([views = m_results.views(), file = m_lastProfileFile] {
        lastprofiles::keep(views->profile(), file);
        return Background::Delivery();
    });
}

QString Experiments::lastProfileFile() const
{
    const bool isBeingKept = m_source.canProfile() && m_results.views() && m_background.isBusy();
    return isBeingKept || QFileInfo::exists(m_lastProfileFile) ? m_lastProfileFile : lastprofiles::newest();
}

} // namespace lscope
