#include "document/document.h"

#include "analysis/links.h"
#include "document/preferences.h"
#include "engine/makeengine.h"
#include "engine/sweeping.h"
#include "formats/profilefile.h"

#include <QFileInfo>

namespace lscope {
namespace {

void setRemembered(const QString &modelFile, const QString &library, bool isRemembered)
{
    preferences::ForModel choices = preferences::forModel(modelFile);
    choices.libraries.removeAll(library);
    if (isRemembered)
        choices.libraries.append(library);
    preferences::setForModel(modelFile, choices);
}

} // namespace

Document::Document()
{
    connect(&m_worker, &Worker::busyChanged, this, [](bool isBusy) {
        if (!isBusy)
            preferences::setRunningModel({});
    });
    connect(&m_watcher, &FileWatcher::savedAnew, this, &Document::fileSavedAnew);
}

void Document::open(const QString &file)
{
    open(file, m_target);
}

void Document::open(const QString &file, const Target &target)
{
    m_lastTriedFile = QFileInfo(file).absoluteFilePath();
    if (isProfileFile(m_lastTriedFile.toStdString()))
        openProfile(m_lastTriedFile);
    else
        openModel(m_lastTriedFile, target, false);
}

void Document::setTarget(const Target &target)
{
    openModel(m_model ? m_file : QString(), target, true);
}

void Document::addLibrary(const QString &modelFile, const QString &library)
{
    setRemembered(modelFile, library, true);
    openModel(modelFile, m_target, modelFile == m_file);
}

void Document::forgetLibrary(const QString &modelFile, const QString &library)
{
    setRemembered(modelFile, library, false);
    openModel(modelFile, m_target, modelFile == m_file);
}

void Document::openProfile(const QString &file)
{
    m_isOpening = true;
    m_worker.start([this, file, baseline = baseline()](std::unique_ptr<Engine> &engine, const Job &job) {
        job.report("Opening the profile");
        const Results results(std::make_shared<const Profile>(loadProfile(file.toStdString())), baseline);
        job.throwIfStopped();
        engine->close();
        return [this, file, results] {
            m_file = file;
            m_model.reset();
            m_watcher.watch({});
            setSweep({});
            show(results, results.views->table(View::Tree), {});
            emit opened();
        };
    });
}

void Document::openModel(const QString &file, const Target &target, bool keepsResults)
{
    ModelSource source{.file = file.toStdString()};
    for (const QString &library : preferences::forModel(file).libraries)
        source.libraries.push_back(library.toStdString());
    m_isOpening = true;
    preferences::setRunningModel(target == Target() ? file : QString());
    m_worker.start([=, this](std::unique_ptr<Engine> &engine, const Job &job) {
        job.report("Starting the engine");
        std::unique_ptr<Engine> moved = target == m_engineTarget ? nullptr : makeEngine(target);
        Engine &chosen = moved ? *moved : *engine;
        const Machine machine = chosen.machine(job);
        const auto model =
            file.isEmpty() ? nullptr : std::make_shared<const ModelDescription>(chosen.open(source, job));
        const auto modules = model ? structureTable(model) : nullptr;
        if (moved)
            engine = std::move(moved);
        m_engineTarget = target;
        return [=, this] {
            m_target = target;
            m_machine = machine;
            emit machineChanged();
            if (!model)
                return;
            m_file = file;
            m_model = model;
            m_watcher.watch(file);
            if (!keepsResults || !views()) {
                setSweep({});
                show({}, modules, {});
            }
            emit opened();
        };
    });
}

void Document::reload(bool keepsResults)
{
    openModel(m_file, m_target, keepsResults);
}

void Document::startRun(Worker::Task task)
{
    m_isOpening = false;
    preferences::setRunningModel(m_target == Target() ? m_file : QString());
    m_worker.start(std::move(task));
}

void Document::profile(const Settings &settings)
{
    startRun([this, settings, baseline = baseline()](std::unique_ptr<Engine> &engine, const Job &job) {
        return [this, results = Results(std::make_shared<const Profile>(engine->profile(settings, job)), baseline)] {
            showMeasured(results);
            emit profiled();
        };
    });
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
            std::size_t last = 0;
            for (std::size_t index = 0; index < result.points.size(); ++index)
                last = result.points[index].profile ? index : last;
            showSweepPoint(last);
        };
    });
}

void Document::showSweepPoint(std::size_t index)
{
    const auto profile = m_sweep.points.at(index).profile;
    if (profile && (!views() || &views()->profile() != profile.get()))
        showMeasured({profile, baseline()});
}

void Document::setSweep(Sweep sweep)
{
    m_sweep = std::move(sweep);
    emit sweepChanged();
}

void Document::pinBaseline()
{
    setBaseline(views());
}

void Document::openBaseline(const QString &file)
{
    m_isOpening = true;
    m_worker.start([this, file](std::unique_ptr<Engine> & /*engine*/, const Job &job) {
        job.report("Opening the baseline");
        const Results opened(std::make_shared<const Profile>(loadProfile(file.toStdString())), nullptr);
        return [this, views = opened.views] { setBaseline(views); };
    });
}

void Document::unpinBaseline()
{
    setBaseline(nullptr);
}

void Document::setBaseline(std::shared_ptr<const Views> views)
{
    m_results.compareWith(std::move(views));
    emit baselineChanged();
}

void Document::diagnose()
{
    m_isOpening = false;
    m_worker.start([this](std::unique_ptr<Engine> &engine, const Job &job) {
        return [this, diagnosis = lscope::diagnose(*engine, job)] { emit diagnosed(diagnosis); };
    });
}

void Document::preloadEngine()
{
    m_worker.startQuietly([](Engine &engine) { engine.machine({}); });
}

void Document::show(Results results, std::shared_ptr<const Table> modules, const Subject &selected)
{
    // A subject holds indices, which mean nothing in the new tables.
    m_selection.select({});
    results.compareWith(baseline()); // it may have been pinned while the worker ran
    std::swap(m_results, results);
    m_moduleTable = std::move(modules);
    emit resultsChanged();
    m_selection.select(selected);
    // Freeing the tables of a long profile would stall the window.
    m_worker.startQuietly([former = std::move(results)](Engine &) {});
}

void Document::showMeasured(Results results)
{
    const std::shared_ptr<const Table> tree = results.views->table(View::Tree);
    show(std::move(results), tree, carriedOver(m_selection.subject(), *m_moduleTable->modules, *tree->profile));
    m_worker.startQuietly([profile = tree->profile, file = preferences::lastProfileFile().toStdString()](Engine &) {
        saveProfile(*profile, file);
    });
}

} // namespace lscope
