#pragma once

#include <QFileSystemWatcher>
#include <QTimer>

#include <filesystem>

namespace lscope {

// Tells when a file has been saved anew, once the writing seems to be over.
class FileWatcher : public QObject
{
    Q_OBJECT

public:
    FileWatcher();

    void watch(const QString &file); // or nothing

signals:
    void savedAnew();

private:
    using Stamp = std::pair<std::filesystem::file_time_type, std::uintmax_t>; // modified, size

    Stamp stamp() const;
    void look();

    QString m_file;
    Stamp m_known;
    Stamp m_lastSeen;
    QFileSystemWatcher m_watcher;
    QTimer m_settling;
};

} // namespace lscope
