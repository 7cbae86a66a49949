#pragma once

#include "analysis/summary.h"
#include "document/selection.h"
#include "document/worker.h"
#include "engine/doctor.h"
#include "engine/remoteengine.h"

namespace lscope {

// The open model and its profile. Everything slow happens in the worker, and whatever fails or is
// cancelled there leaves the document as it was.
class Document : public QObject
{
    Q_OBJECT

public:
    Document();

    // A model or a saved profile.
    void open(const QString &file);
    // Also moves the engine, and the open model with it, to the target.
    void open(const QString &file, const Target &target);
    void setTarget(const Target &target);
    void addLibrary(const QString &modelFile, const QString &library);
    void profile(const Settings &settings);
    void diagnose();
    void preloadEngine();

    QString file() const { return m_file; }
    QString lastTriedFile() const { return m_lastTriedFile; }
    const Target &target() const { return m_target; }
    const Machine &machine() const { return m_machine; }
    bool isOpening() const { return m_isOpening && m_worker.isBusy(); }

    // Each is null while there is none. A saved profile has views but no model.
    const std::shared_ptr<const ModelDescription> &model() const { return m_model; }
    const std::shared_ptr<const Views> &views() const { return m_views; }
    const std::shared_ptr<const Table> &moduleTable() const { return m_moduleTable; }

    Selection &selection() { return m_selection; }
    Worker &worker() { return m_worker; }

signals:
    void opened();
    void machineChanged();
    void resultsChanged(); // the views or the modules
    void profiled();
    void diagnosed(const lscope::Diagnosis &diagnosis);

private:
    void openProfile(const QString &file);
    void openModel(const QString &file, const Target &target, bool keepsResults);
    void show(std::shared_ptr<const Views> views, std::shared_ptr<const Table> modules, const Subject &selected);

    QString m_file;
    QString m_lastTriedFile;
    Target m_target;
    Machine m_machine;
    bool m_isOpening = false;
    std::shared_ptr<const ModelDescription> m_model;
    std::shared_ptr<const Views> m_views;
    std::shared_ptr<const Table> m_moduleTable;
    Selection m_selection;
    Target m_engineTarget; // the worker's thread only
    Worker m_worker;       // last, so that it stops before the rest is destroyed
};

} // namespace lscope
