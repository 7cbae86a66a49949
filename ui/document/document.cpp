#include "document/document.h"

#include "analysis/links.h"
#include "document/preferences.h"
#include "engine/makeengine.h"
#include "formats/profilefile.h"

#include <QFileInfo>

namespace lscope {
namespace {

// Made in the worker, so that switching tabs never waits.
std::shared_ptr<const Views> prepared(std::shared_ptr<const Profile> profile)
{
    auto views = std::make_shared<const Views>(std::move(profile));
    for (std::size_t view = 0; view < Names<View>::all.size(); ++view)
        views->table(static_cast<View>(view));
    return views;
}

} // namespace

Document::Document()
{
    connect(&m_worker, &Worker::busyChanged, this, [](bool isBusy) {
        if (!isBusy)
            preferences::setRunningModel({});
    });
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
    preferences::ForModel choices = preferences::forModel(modelFile);
    choices.libraries.removeAll(library);
    choices.libraries.append(library);
    preferences::setForModel(modelFile, choices);
    openModel(modelFile, m_target, modelFile == m_file);
}

void Document::openProfile(const QString &file)
{
    m_isOpening = true;
    m_worker.start([this, file](std::unique_ptr<Engine> &engine, const Job &job) {
        job.report("Opening the profile");
        const auto views = prepared(std::make_shared<const Profile>(loadProfile(file.toStdString())));
        job.throwIfStopped();
        engine->close();
        return [this, file, views] {
            m_file = file;
            m_model.reset();
            show(views, views->table(View::Tree), {});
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
            if (!keepsResults || !m_views)
                show(nullptr, modules, {});
            emit opened();
        };
    });
}

void Document::profile(const Settings &settings)
{
    m_isOpening = false;
    preferences::setRunningModel(m_target == Target() ? m_file : QString());
    m_worker.start([this, settings](std::unique_ptr<Engine> &engine, const Job &job) {
        const auto profile = std::make_shared<const Profile>(engine->profile(settings, job));
        return [this, profile, views = prepared(profile)] {
            show(views, views->table(View::Tree),
                 carriedOver(m_selection.subject(), *m_moduleTable->modules, *profile));
            m_worker.startQuietly([profile, file = preferences::lastProfileFile().toStdString()](Engine &) {
                saveProfile(*profile, file);
            });
            emit profiled();
        };
    });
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

void Document::show(std::shared_ptr<const Views> views, std::shared_ptr<const Table> modules, const Subject &selected)
{
    // A subject holds indices, which mean nothing in the new tables.
    m_selection.select({});
    m_views = std::move(views);
    m_moduleTable = std::move(modules);
    emit resultsChanged();
    m_selection.select(selected);
}

} // namespace lscope
